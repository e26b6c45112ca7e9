/* Publishes each station's newest forecast to an MQTT broker, retained, as PREFIX/STATION/forecast: when a
 * block arrives, when the clock rolls it forward or turns it stale, and for every station on connecting.
 * PREFIX/status is "online" or "offline". It has its own thread, reconnects by itself, and queues nothing, so
 * a backlog or a broker's outage never replays as if it were live. */
#pragma once

#include "receiver/fleet.h"
#include "receiver/health.h"

struct publisher_settings {
    const char *broker; /* HOST:PORT, or NULL for no publishing */
    const char *prefix;
    const char *user, *password_file; /* or NULL */
    const char *ca_file;              /* turns TLS on; or NULL */
};

/* Without connecting. */
bool publisher_check(const struct publisher_settings *settings, struct error *err);

struct publisher;

/* Keeps no pointer into the settings. A broker that is down is no failure. */
struct publisher *publisher_start(const struct publisher_settings *settings, struct fleet *fleet,
                                  struct health *health, struct error *err);

/* Takes NULL too. */
void publisher_stop(struct publisher *publisher);
