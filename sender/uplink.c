#include "sender/uplink.h"

#include "base/memory.h"
#include "base/units.h"
#include "sender/call.h"
#include "sender/resolver.h"

#include <math.h>
#include <stdlib.h>

enum {
    ONCE_ATTEMPTS = 6, /* in a row without progress */
    ONCE_PATIENCE_MS = 15000,
};

struct uplink {
    struct errand errand;
    void (*changed)(void *context);
    void *context;

    struct resolver resolver;
    struct call *call;
    uv_timer_t retry;
    struct backoff backoff;
    struct random rng;
    int failures;
    int64_t failing_since_ms;

    uint64_t known_next; /* the queue's end when last seen */
    int64_t block_ms;    /* when that moved */

    bool troubled, held_by_budget, gave_up, stopping, retry_closed;
    struct log_limit problems;
};

static void step(struct uplink *uplink);

static int64_t now_ms(const struct uplink *uplink)
{
    return (int64_t)uv_now(uplink->retry.loop);
}

static bool has_business(const struct errand *errand)
{
    const struct queue *queue = errand->queue;
    return errand->must_call || queue->sent < queue->next ||
           (errand->finishing && queue->acknowledged < queue->next);
}

static void on_retry(uv_timer_t *timer)
{
    step(timer->data);
}

/* The errand's problem is set. */
static void back_off(struct uplink *uplink, enum setback setback)
{
    uplink->troubled = true;
    if (uplink->failures++ == 0)
        uplink->failing_since_ms = now_ms(uplink);
    bool exhausted =
        uplink->failures >= ONCE_ATTEMPTS || now_ms(uplink) - uplink->failing_since_ms > ONCE_PATIENCE_MS;
    uplink->gave_up = uplink->errand.settings->once && (setback != SETBACK_UNREACHABLE || exhausted);
    if (uplink->gave_up)
        return;
    int64_t wait_ms = backoff_next_ms(&uplink->backoff, setback, &uplink->rng);
    log_limited(&uplink->problems, setback == SETBACK_UNREACHABLE ? LOG_LEVEL_WARNING : LOG_LEVEL_ERROR,
                "%s; trying again in %s", uplink->errand.problem.message,
                format_age(ceil((double)wait_ms / 1000)).text);
    uv_timer_start(&uplink->retry, on_retry, (uint64_t)wait_ms, 0);
}

static void on_delivered(void *context)
{
    struct uplink *uplink = context;
    if (uplink->troubled)
        log_limited(&uplink->errand.notices, LOG_LEVEL_INFO, "delivering to %s again",
                    uplink->errand.settings->connect);
    uplink->troubled = false;
    uplink->failures = 0;
    uplink->backoff = (struct backoff){0};
}

static void on_call_ended(void *context, struct call_result result)
{
    struct uplink *uplink = context;
    uplink->call = NULL;
    if (result.completed)
        on_delivered(uplink);
    bool another_address = !result.reached && resolver_next(&uplink->resolver);
    if (!result.completed && !another_address && !uplink->stopping && has_business(&uplink->errand))
        back_off(uplink, result.setback);
    step(uplink);
}

static void count_look_up(struct errand *errand, uint64_t billed_bytes)
{
    meter_spend(errand->meter, (struct traffic){.billed_bytes = billed_bytes}, wall_clock_s());
    errand->unseen_bytes += billed_bytes;
}

static void on_resolved(void *context, const char *failure, uint64_t billed_bytes)
{
    struct uplink *uplink = context;
    struct errand *errand = &uplink->errand;
    count_look_up(errand, billed_bytes);
    if (failure) {
        error_set(&errand->problem, STATUS_FAILED, "cannot look up %s: %s", errand->settings->address.host,
                  failure);
        errand_settle(errand, false, false);
        back_off(uplink, SETBACK_UNREACHABLE);
    }
    step(uplink);
}

/* A connection is no use if the cap leaves too little for the next block. */
static bool can_pay_for_call(struct uplink *uplink)
{
    struct errand *errand = &uplink->errand;
    const struct queue *queue = errand->queue;
    if (!errand->meter->capped)
        return true;
    if (!budget_may_connect(errand->meter->budget, wall_clock_s()))
        return false;
    const struct queued_block *block =
        queue->sent < queue->next ? queue->fetch(queue->context, queue->sent) : NULL;
    double overhead_bytes = link_cost_total(link_cost_of_connection()) +
                            (resolver_current(&uplink->resolver) ? 0 : RESOLVER_LOOKUP_BYTES);
    return errand_room(errand, overhead_bytes) > (block ? block->bytes.size + block->summary.size : 0) &&
           errand_reserve(errand, ERRAND_ATTEMPT_BYTES);
}

static void start_call(struct uplink *uplink)
{
    static const struct call_handlers handlers = {on_delivered, on_call_ended};
    struct errand *errand = &uplink->errand;
    const struct sockaddr *receiver = resolver_current(&uplink->resolver);
    bool was_held = uplink->held_by_budget;
    uplink->held_by_budget = !can_pay_for_call(uplink);
    if (uplink->held_by_budget) {
        errand_explain_hold(errand);
        uplink->troubled = true;
        uplink->gave_up = errand->settings->once;
        if (!was_held && !uplink->gave_up)
            log_warning("%s", errand->problem.message);
    } else if (receiver) {
        uplink->call = call_start(uplink->retry.loop, receiver, errand, &handlers, uplink);
    } else {
        resolver_look_up(&uplink->resolver, uplink->retry.loop, on_resolved, uplink);
    }
}

static void step(struct uplink *uplink)
{
    bool active =
        !uplink->stopping && !uplink->gave_up && !outbox_is_corrupt(producer_outbox(uplink->errand.producer));
    if (active && uplink->call)
        call_poke(uplink->call);
    else if (active && !uplink->resolver.lookup && !uv_is_active((uv_handle_t *)&uplink->retry) &&
             has_business(&uplink->errand))
        start_call(uplink);
    uplink->changed(uplink->context);
}

struct uplink *uplink_create(uv_loop_t *loop, const struct settings *settings, struct producer *producer,
                             void (*changed)(void *context), void *context)
{
    struct uplink *uplink = allocate(1, sizeof *uplink);
    struct queue *queue = outbox_queue(producer_outbox(producer));
    struct meter *meter = producer_meter(producer);
    uplink->errand = (struct errand){
        .settings = settings,
        .producer = producer,
        .queue = queue,
        .meter = meter,
        /* A first call shows a wrong key at once, and refills a restored receiver. A budget pays for it only
           once. */
        .must_call = !meter->capped || meter->totals->last_delivery_s == 0,
        .progress = queue->acknowledged,
        .commit_wanted = true,
        .settled_bytes = meter->totals->billed_bytes,
    };
    uplink->changed = changed;
    uplink->context = context;
    uplink->rng.state = dispatch_draw_epoch();
    resolver_start(&uplink->resolver, &settings->address);
    uv_timer_init(loop, &uplink->retry);
    uplink->retry.data = uplink;
    return uplink;
}

void uplink_free(struct uplink *uplink)
{
    free(uplink);
}

void uplink_poke(struct uplink *uplink)
{
    struct errand *errand = &uplink->errand;
    if (errand->queue->next != uplink->known_next) {
        errand->block_gap_ms = uplink->block_ms > 0 ? now_ms(uplink) - uplink->block_ms : 0;
        uplink->block_ms = now_ms(uplink);
        uplink->known_next = errand->queue->next;
    }
    if (!uplink->call || call_is_idle(uplink->call))
        errand->must_call |= budget_call_due(errand->meter->budget, wall_clock_s());
    step(uplink);
}

void uplink_finish(struct uplink *uplink)
{
    uplink->errand.finishing = true;
    step(uplink);
}

void uplink_interrupt(struct uplink *uplink)
{
    uplink->errand.progress = 0;
    uplink->errand.finishing = false;
    if (uplink->call)
        call_hang_up(uplink->call);
}

static void on_retry_closed(uv_handle_t *timer)
{
    ((struct uplink *)timer->data)->retry_closed = true;
}

void uplink_stop(struct uplink *uplink)
{
    uplink->stopping = true;
    if (uplink->resolver.lookup)
        count_look_up(&uplink->errand, RESOLVER_LOOKUP_BYTES);
    resolver_abandon(&uplink->resolver);
    uv_close((uv_handle_t *)&uplink->retry, on_retry_closed);
    if (uplink->call)
        call_hang_up(uplink->call);
}

enum uplink_state uplink_state(const struct uplink *uplink)
{
    const struct queue *queue = uplink->errand.queue;
    if (uplink->call)
        return UPLINK_WORKING;
    if (uplink->stopping)
        return uplink->retry_closed ? UPLINK_STOPPED : UPLINK_WORKING;
    if (uplink->gave_up)
        return UPLINK_GAVE_UP;
    return has_business(&uplink->errand) || queue->acknowledged < queue->next ? UPLINK_WORKING
                                                                              : UPLINK_DELIVERED;
}

const char *uplink_problem(const struct uplink *uplink)
{
    return uplink->troubled ? uplink->errand.problem.message : NULL;
}
