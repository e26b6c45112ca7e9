/* The thread that serves HTTP, with a loop and a store connection of its own, so that no client, however slow
 * or greedy, ever runs on the thread that ingests. */
#pragma once

#include "receiver/fleet.h"
#include "receiver/health.h"
#include "receiver/http/guard.h"

struct web_settings {
    const char *state_folder;
    int listener; /* stays the caller's, so that connections queue while the server restarts */
    struct guard guard;
    unsigned max_connections;
};

struct web;

struct web *web_start(const struct web_settings *settings, struct fleet *fleet, struct health *health,
                      struct error *err);

/* Cuts every connection and waits for the thread. Takes NULL too. */
void web_stop(struct web *web);
