/* Runs ingest's commits on libuv's thread pool, one at a time, so that the loop never waits for the disk.
 * Whatever arrives during one commit goes into the next, and the busier the store, the larger the groups. */
#pragma once

#include "receiver/health.h"
#include "receiver/ingest.h"

#include <uv.h>

struct committer_handlers {
    void (*before)(void *context); /* the last chance to add to a commit */
    void (*after)(void *context);
    void (*corrupt)(void *context, const char *reason); /* no more commits follow */
};

struct committer;

struct committer *committer_create(uv_loop_t *loop, struct ingest *ingest, struct health *health,
                                   struct committer_handlers handlers, void *context);

/* Lets a commit that is under way end, and begins no other. Free it once the loop has run dry. */
void committer_stop(struct committer *committer);
void committer_free(struct committer *committer);
