/* The sender's event loop: polls the input, keeps the uplink going, and obeys signals. */
#pragma once

#include "sender/settings.h"

/* Runs until SIGTERM, SIGINT or, with --once or a stream, the end of the input. Takes over the settings, and
 * on SIGHUP loads new ones from the same arguments. Sets *stranded if a DNS look-up is still running, which
 * exit() would wait for. */
bool daemon_run(struct settings *settings, int argc, char **argv, bool *stranded, struct error *err);
