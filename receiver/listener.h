/* The stations' connections: accepts and authenticates them, and carries their messages to ingest and its
 * answers back. It runs on ingest's thread. */
#pragma once

#include "receiver/health.h"
#include "receiver/ingest.h"

#include <uv.h>

struct listener_settings {
    int socket; /* listening; stays the caller's */
    const char *keys_folder;
    size_t max_stations, max_strangers; /* connections that have proved a key, and that have not */
};

struct listener;

/* The keys folder's name must outlive it. */
struct listener *listener_create(uv_loop_t *loop, const struct listener_settings *settings,
                                 struct ingest *ingest, struct health *health);
bool listener_start(struct listener *listener, struct error *err);

/* Tells ingest what connections have cost since they were last counted. Call it before each commit, and now
 * and then for the answers that followed the last. */
void listener_count_traffic(struct listener *listener);

/* Reads again from connections that were paused because too much waited for a commit. */
void listener_resume(struct listener *listener);

/* Drops connections whose key is gone or replaced. Looks at `count` of them, in turn. */
void listener_check_keys(struct listener *listener, size_t count);

/* Cuts every connection. Free it once the loop has run dry. */
void listener_stop(struct listener *listener);
void listener_free(struct listener *listener);
