/* systemd's readiness and watchdog protocol, sd_notify(3). Without systemd these do nothing. */
#pragma once

#include <stdint.h>

/* "READY=1" once serving, "WATCHDOG=1", "STOPPING=1" or "STATUS=text". Never blocks. */
void notify_service(const char *state);

/* How often to send "WATCHDOG=1" from the event loop, or 0 if nobody is watching. */
uint64_t notify_watchdog_interval_ms(void);
