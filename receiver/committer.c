#include "receiver/committer.h"

#include "base/log.h"
#include "base/memory.h"

#include <stdlib.h>
#include <time.h>

/* After a commit the store rests this many times the processor time that it took. A commit costs by the
 * station and not by the block, so under load this makes groups larger, at no cost to a quiet receiver. */
enum { REST_FACTOR = 4, MIN_REST_MS = 2, MAX_REST_MS = 500, RETRY_MS = 1000 };

struct committer {
    struct ingest *ingest;
    struct health *health;
    struct committer_handlers handlers;
    void *context;
    uv_prepare_t watch;
    uv_timer_t rest;
    uv_work_t work;
    bool busy, stopped;
    double cpu_ms;
    struct log_limit failures;
};

static double thread_cpu_ms(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
}

static void write_commit(uv_work_t *work)
{
    struct committer *committer = work->data;
    const double start_ms = thread_cpu_ms();
    if (committer->health->store_failing)
        database_shrink_log(ingest_database(committer->ingest));
    ingest_write_commit(committer->ingest);
    committer->cpu_ms = thread_cpu_ms() - start_ms;
}

static void on_rested(uv_timer_t *rest)
{
    ((struct committer *)rest->data)->busy = false;
}

static void note_failure(struct committer *committer, const struct error *err)
{
    committer->health->failed_commits++;
    if (database_fault(ingest_database(committer->ingest)) == DATABASE_CORRUPT)
        committer->handlers.corrupt(committer->context, err->message);
    else if (!committer->health->store_failing)
        log_limited(&committer->failures, LOG_LEVEL_ERROR,
                    "cannot commit, so stations keep their blocks until this is put right: %s", err->message);
}

static void end_commit(uv_work_t *work, int status)
{
    (void)status;
    struct committer *committer = work->data;
    struct health *health = committer->health;
    struct error err;
    const int64_t blocks = ingest_end_commit(committer->ingest, &err);
    if (blocks < 0) {
        note_failure(committer, &err);
    } else {
        health->commits++;
        health->blocks += (uint64_t)blocks;
        if (health->store_failing)
            log_limited(&committer->failures, LOG_LEVEL_INFO, "the store can be written again");
    }
    health->store_failing = blocks < 0;
    if (committer->stopped)
        return;
    committer->handlers.after(committer->context);
    const double rest_ms =
        blocks < 0 ? RETRY_MS : CLAMP(REST_FACTOR * committer->cpu_ms, MIN_REST_MS, MAX_REST_MS);
    uv_timer_start(&committer->rest, on_rested, (uint64_t)rest_ms, 0);
}

/* Each time that the loop is about to wait. */
static void on_watch(uv_prepare_t *watch)
{
    struct committer *committer = watch->data;
    if (committer->busy || !ingest_pending_bytes(committer->ingest))
        return;
    committer->busy = true;
    committer->handlers.before(committer->context);
    ingest_begin_commit(committer->ingest);
    uv_queue_work(watch->loop, &committer->work, write_commit, end_commit);
}

struct committer *committer_create(uv_loop_t *loop, struct ingest *ingest, struct health *health,
                                   struct committer_handlers handlers, void *context)
{
    struct committer *committer = allocate(1, sizeof *committer);
    *committer =
        (struct committer){.ingest = ingest, .health = health, .handlers = handlers, .context = context};
    uv_prepare_init(loop, &committer->watch);
    uv_timer_init(loop, &committer->rest);
    committer->watch.data = committer->rest.data = committer->work.data = committer;
    uv_prepare_start(&committer->watch, on_watch);
    return committer;
}

void committer_stop(struct committer *committer)
{
    committer->stopped = true;
    uv_close((uv_handle_t *)&committer->watch, NULL);
    uv_close((uv_handle_t *)&committer->rest, NULL);
}

void committer_free(struct committer *committer)
{
    free(committer);
}
