/* The running receiver: one thread ingests, one commits, one serves HTTP and one publishes to MQTT. */
#pragma once

#include "receiver/settings.h"

/* Serves until SIGTERM or SIGINT. The settings must have been checked; SIGHUP parses the arguments again. */
bool receiver_serve(const struct receiver_settings *settings, int argc, char **argv, struct error *err);
