#include "sender/uplink.h"

#include "base/memory.h"
#include "base/units.h"
#include "link/backoff.h"
#include "link/connection.h"
#include "link/idling.h"
#include "sender/resolver.h"

#include <math.h>
#include <stdlib.h>

enum {
    WATCH_MS = 250,    /* how often bytes are counted while any are in flight */
    ANSWER_MS = 20000, /* after the receiver's TCP has acknowledged the question */
    ONCE_ATTEMPTS = 6, /* in a row without progress */
    ONCE_PATIENCE_MS = 15000,
    /* Under a budget. */
    ATTEMPT_BYTES = 2500, /* reserved for a connection, retransmissions included */
    WRITE_BYTES = 700,    /* reserved for a write, beside twice its size */
    CLOSING_BYTES = 250,  /* a connection is cut with this much left, to pay for what is on its way */
    UNCOMMITTED_BYTES = 4000,
};

/* One connection's. */
struct call {
    struct connection *connection;
    struct dispatch dispatch;
    bool ready, ending;
    bool in_flight; /* a write has not yet settled or been answered */
    bool carried;   /* a block */
    bool completed; /* it was closed because everything is delivered */
    bool failed;    /* it was closed for `setback` */
    enum setback setback;
    int64_t active_ms; /* the last write or answer */
    int64_t pause_ms;  /* before the write in flight */
    int64_t moving_ms; /* when bytes were last seen waiting for the peer's TCP */
    uint64_t billed_bytes;
};

struct uplink {
    const struct settings *settings;
    struct producer *producer;
    struct queue *queue;
    struct meter *meter;
    void (*changed)(void *context);
    void *context;

    uv_timer_t timer; /* the back-off between calls, the watch during one */
    struct resolver resolver;
    struct call call;
    struct backoff backoff;
    struct idling idling;
    struct random rng;

    bool must_call; /* though there may be no block to send */
    bool held;      /* by the budget */
    bool finishing, gave_up, stopping, timer_closed;
    int failures;
    int64_t failing_since_ms;
    uint64_t known_next; /* the queue's end when last seen */
    int64_t block_ms, block_gap_ms;
    uint64_t unseen_bytes;
    uint64_t progress;       /* the most that was ever acknowledged */
    int64_t committed_bytes; /* the billed total at the last commit made here; -1 before it */

    bool troubled;
    struct error problem;
    struct log_limit problems, notices;
};

static void step(struct uplink *uplink);

static int64_t now_ms(const struct uplink *uplink)
{
    return (int64_t)uv_now(uplink->timer.loop);
}

static double allowance(const struct uplink *uplink)
{
    return budget_allowance(uplink->meter->budget, wall_clock_s());
}

static bool reserve(struct uplink *uplink, double bytes)
{
    return producer_reserve(uplink->producer, fmin(bytes, allowance(uplink)), wall_clock_s());
}

static void count_traffic(struct uplink *uplink)
{
    struct traffic traffic = connection_take_traffic(uplink->call.connection);
    uplink->call.billed_bytes += traffic.billed_bytes;
    meter_spend(uplink->meter, traffic, wall_clock_s());
}

/* Without a budget, the figures of a routine delivery wait for the next block's commit. */
static void settle_accounts(struct uplink *uplink, bool delivered)
{
    int64_t now_s = wall_clock_s(), billed_bytes = uplink->meter->totals->billed_bytes;
    if (delivered)
        budget_delivered(uplink->meter->budget, now_s);
    uplink->meter->reserved_bytes = 0;
    bool notable =
        uplink->committed_bytes < 0 ? delivered : billed_bytes - uplink->committed_bytes >= UNCOMMITTED_BYTES;
    if (uplink->meter->capped || notable)
        producer_commit(uplink->producer, now_s);
    if (delivered || notable)
        uplink->committed_bytes = billed_bytes;
}

static void on_retry(uv_timer_t *timer)
{
    step(timer->data);
}

/* `problem` is set. */
static void back_off(struct uplink *uplink, enum setback setback)
{
    uplink->troubled = true;
    if (uplink->failures++ == 0)
        uplink->failing_since_ms = now_ms(uplink);
    bool exhausted =
        uplink->failures >= ONCE_ATTEMPTS || now_ms(uplink) - uplink->failing_since_ms > ONCE_PATIENCE_MS;
    uplink->gave_up = uplink->settings->once && (setback != SETBACK_UNREACHABLE || exhausted);
    if (uplink->gave_up)
        return;
    int64_t wait_ms = backoff_next_ms(&uplink->backoff, setback, &uplink->rng);
    log_limited(&uplink->problems, setback == SETBACK_UNREACHABLE ? LOG_LEVEL_WARNING : LOG_LEVEL_ERROR,
                "%s; trying again in %s", uplink->problem.message,
                format_age(ceil((double)wait_ms / 1000)).text);
    uv_timer_start(&uplink->timer, on_retry, (uint64_t)wait_ms, 0);
}

static void describe_hold(struct uplink *uplink)
{
    const char *trouble = producer_trouble(uplink->producer);
    struct budget_status status = budget_status(uplink->meter->budget, wall_clock_s());
    if (trouble)
        error_set(&uplink->problem, STATUS_FAILED, "nothing is sent while its cost cannot be recorded: %s",
                  trouble);
    else
        error_set(&uplink->problem, STATUS_FAILED,
                  "the budget allows no delivery now (%s of %s used in the cycle that ends %s), so readings "
                  "stay queued",
                  format_bytes(status.spent_bytes).text, format_bytes(status.cap_bytes).text,
                  format_time(status.cycle_end_s).text);
}

/* `problem` is set. */
static void fail_call(struct uplink *uplink, enum setback setback)
{
    uplink->call.ending = uplink->call.failed = true;
    uplink->call.setback = setback;
    connection_abort(uplink->call.connection);
}

static void note_delivery(struct uplink *uplink)
{
    if (uplink->troubled)
        log_limited(&uplink->notices, LOG_LEVEL_INFO, "delivering to %s again", uplink->settings->connect);
    uplink->troubled = false;
    uplink->failures = 0;
    uplink->backoff = (struct backoff){0};
    uplink->meter->totals->last_delivery_s = wall_clock_s();
}

static void on_watch(uv_timer_t *timer)
{
    struct uplink *uplink = timer->data;
    struct call *call = &uplink->call;
    count_traffic(uplink);
    if (call->ending)
        return;
    bool settled = call->ready && connection_settled(call->connection);
    if (!settled)
        call->moving_ms = now_ms(uplink);
    if (settled && !call->dispatch.awaiting) {
        uv_timer_stop(timer);
        call->in_flight = false;
        uplink->meter->totals->last_delivery_s = wall_clock_s();
        settle_accounts(uplink, true);
    } else if (allowance(uplink) < CLOSING_BYTES ||
               (uplink->meter->reserved_bytes < CLOSING_BYTES && !reserve(uplink, ATTEMPT_BYTES))) {
        describe_hold(uplink);
        fail_call(uplink, SETBACK_UNREACHABLE);
    } else if (now_ms(uplink) - call->moving_ms > ANSWER_MS) {
        error_set(&uplink->problem, STATUS_FAILED, "%s does not answer", uplink->settings->connect);
        fail_call(uplink, SETBACK_UNREACHABLE);
    }
}

static bool should_close(const struct uplink *uplink)
{
    enum link_choice link = uplink->settings->link;
    return uplink->finishing || link == LINK_CHOICE_RECONNECT ||
           (link == LINK_CHOICE_AUTO && idling_should_close(&uplink->idling, uplink->block_gap_ms));
}

static void complete_call(struct uplink *uplink)
{
    uplink->call.ending = uplink->call.completed = true;
    connection_finish(uplink->call.connection, NULL);
}

static void send_frames(struct uplink *uplink, const struct buffer *frames, int64_t pause_ms)
{
    struct call *call = &uplink->call;
    connection_send(call->connection, frames);
    call->pause_ms = call->in_flight ? MAX(call->pause_ms, pause_ms) : pause_ms;
    call->in_flight = true;
    call->carried |= uplink->queue->sent > call->dispatch.last_write;
    call->active_ms = call->moving_ms = now_ms(uplink);
    if (!uv_is_active((uv_handle_t *)&uplink->timer))
        uv_timer_start(&uplink->timer, on_watch, WATCH_MS, WATCH_MS);
}

static void write_blocks(struct uplink *uplink)
{
    struct call *call = &uplink->call;
    if (uplink->meter->capped && uplink->queue->sent < uplink->queue->next)
        count_traffic(uplink);
    int64_t pause_ms = now_ms(uplink) - call->active_ms;
    bool starting = !call->dispatch.started, blocks = uplink->queue->sent < uplink->queue->next;
    double room = fmin((allowance(uplink) - 2 * CLOSING_BYTES) / 2, FRAME_MAX_UPSTREAM_BYTES);
    struct dispatch_wish wish = {
        .confirm = uplink->must_call || (blocks && idling_doubts(&uplink->idling, pause_ms)),
        .last = should_close(uplink),
        .max_bytes = (size_t)fmax(room, 0),
        .unseen_bytes = uplink->unseen_bytes,
    };
    struct buffer frames = {0};
    enum dispatch_written written = dispatch_write(&call->dispatch, uplink->queue, wish, &frames);
    if (written == DISPATCH_WRITTEN && room > 0 && reserve(uplink, WRITE_BYTES + 2 * (double)frames.size)) {
        uplink->unseen_bytes = starting ? 0 : uplink->unseen_bytes;
        send_frames(uplink, &frames, pause_ms);
    } else if (written == DISPATCH_UNREADABLE) {
        error_set(&uplink->problem, STATUS_FAILED, "a queued block cannot be read");
        fail_call(uplink, SETBACK_UNREACHABLE);
    } else if (written != DISPATCH_NOTHING) {
        describe_hold(uplink);
        fail_call(uplink, SETBACK_REFUSED);
    } else if (!call->dispatch.awaiting) {
        uplink->must_call = false;
        if (wish.last && (uplink->finishing || !call->in_flight))
            complete_call(uplink);
    }
    buffer_free(&frames);
}

static void on_ready(void *context, struct connection *connection)
{
    (void)connection;
    struct uplink *uplink = context;
    uplink->call.ready = true;
    uplink->call.active_ms = now_ms(uplink);
    if (!uplink->call.ending)
        write_blocks(uplink);
}

static void take_acceptance(struct uplink *uplink)
{
    const struct queue *queue = uplink->queue;
    /* An answer that moves nothing on is no delivery, or a block that never gets through would be retried
     * flat out. */
    if (queue->acknowledged > uplink->progress || queue->acknowledged == queue->next)
        note_delivery(uplink);
    if (queue->acknowledged > uplink->progress + 1)
        uplink->committed_bytes = -1;
    uplink->progress = queue->acknowledged;
    uplink->must_call = false;
    if (uplink->call.dispatch.closing)
        complete_call(uplink);
}

static void explain_missing_model(struct uplink *uplink, uint64_t model_id)
{
    const struct settings *settings = uplink->settings;
    char id[MODEL_ID_TEXT];
    model_id_text(model_id, id);
    error_set(&uplink->problem, STATUS_FAILED,
              "the receiver lacks model %s, so blocks wait: copy %s into its --models folder", id,
              model_id == settings->model->id ? settings->model_path
                                              : "the model file that this station used before");
}

static void on_message(void *context, struct connection *connection, const ProtobufCMessage *message)
{
    (void)connection;
    struct uplink *uplink = context;
    struct call *call = &uplink->call;
    const Slipcast__Answer *answer = (const Slipcast__Answer *)message;
    idling_survived(&uplink->idling, call->pause_ms);
    call->active_ms = now_ms(uplink);
    call->pause_ms = 0;
    switch (dispatch_answer(&call->dispatch, uplink->queue, answer, dispatch_draw_epoch())) {
    case DISPATCH_ACCEPTED:
        take_acceptance(uplink);
        break;
    case DISPATCH_RESUMED:
        log_debug("resuming at block %llu", (unsigned long long)uplink->queue->sent);
        uplink->progress = MIN(uplink->progress, uplink->queue->sent);
        break;
    case DISPATCH_REJOINED:
        log_limited(&uplink->notices, LOG_LEVEL_INFO,
                    "the receiver has this station from another store; it will pass over readings that it "
                    "already has%s%s",
                    answer->has_last_time_s && !answer->origin ? ", up to " : "",
                    answer->has_last_time_s && !answer->origin ? format_time(answer->last_time_s).text : "");
        uplink->progress = uplink->queue->sent;
        break;
    case DISPATCH_GAP:
        log_limited(&uplink->notices, LOG_LEVEL_WARNING,
                    "the receiver has lost readings that are no longer kept here, which leaves a gap");
        uplink->progress = uplink->queue->sent;
        break;
    case DISPATCH_SKIPPED:
        log_limited(
            &uplink->problems, LOG_LEVEL_ERROR,
            "the receiver cannot decode block %llu; going on from the next key block, which leaves a gap",
            (unsigned long long)answer->sequence);
        break;
    case DISPATCH_MODEL_MISSING:
        explain_missing_model(uplink, answer->model);
        fail_call(uplink, SETBACK_MODEL_MISSING);
        break;
    case DISPATCH_TOO_NEW:
        error_set(&uplink->problem, STATUS_FAILED, "the receiver is too old for this sender: upgrade it");
        fail_call(uplink, SETBACK_REFUSED);
        break;
    case DISPATCH_NONSENSE:
        error_set(&uplink->problem, STATUS_FAILED, "the receiver's answer fits nothing that was sent");
        fail_call(uplink, SETBACK_UNREACHABLE);
        break;
    }
    if (!call->ending)
        write_blocks(uplink);
}

static void explain_end(struct uplink *uplink, enum connection_end end, const char *reason)
{
    const struct settings *settings = uplink->settings;
    if (end == CONNECTION_REFUSED)
        error_set(&uplink->problem, STATUS_FAILED,
                  "%s: %s. The receiver's --keys folder needs a copy of %s named %s.key", settings->connect,
                  reason, settings->key_path, settings->station);
    else
        error_set(&uplink->problem, STATUS_FAILED, "%s %s: %s",
                  uplink->call.ready ? "lost the connection to" : "cannot reach", settings->connect, reason);
}

static void take_loss(struct uplink *uplink, const struct call *call, enum connection_end end)
{
    struct queue *queue = uplink->queue;
    if (call->dispatch.informed && (!call->failed || call->dispatch.awaiting))
        idling_died(&uplink->idling, call->in_flight ? call->pause_ms : now_ms(uplink) - call->active_ms);
    if (call->in_flight || call->failed)
        dispatch_lost(&call->dispatch, queue);
    /* A receiver that went away may come back without the last blocks. A budget leaves that to the next call.
     */
    uplink->must_call |= uplink->finishing || (call->carried && !uplink->meter->capped);
    if (!uplink->must_call && queue->sent == queue->next)
        return;

    if (end == CONNECTION_REFUSED)
        resolver_next(&uplink->resolver);
    if (call->failed || end == CONNECTION_REFUSED)
        back_off(uplink, call->failed ? call->setback : SETBACK_REFUSED);
    else if (call->ready || !resolver_next(&uplink->resolver))
        back_off(uplink, SETBACK_UNREACHABLE);
}

static void on_closed(void *context, struct connection *connection, enum connection_end end,
                      const char *reason)
{
    (void)connection;
    struct uplink *uplink = context;
    count_traffic(uplink);
    if (!uplink->call.failed && !uplink->call.completed)
        explain_end(uplink, end, reason);
    struct call call = uplink->call;
    uplink->call = (struct call){0};
    uplink->unseen_bytes += call.ready ? 0 : call.billed_bytes;
    if (!uplink->stopping)
        uv_timer_stop(&uplink->timer);
    if (call.completed)
        idling_closed(&uplink->idling);
    else if (!uplink->stopping)
        take_loss(uplink, &call, end);
    settle_accounts(uplink, call.completed);
    step(uplink);
}

static void dial(struct uplink *uplink)
{
    static const struct connection_handlers handlers = {on_ready, on_message, on_closed};
    uplink->call.connection = connection_open(uplink->timer.loop, resolver_current(&uplink->resolver),
                                              uplink->settings->role, &handlers, uplink);
    uv_timer_start(&uplink->timer, on_watch, WATCH_MS, WATCH_MS);
}

static void on_resolved(void *context, const char *failure, uint64_t billed_bytes)
{
    struct uplink *uplink = context;
    meter_spend(uplink->meter, (struct traffic){.billed_bytes = billed_bytes}, wall_clock_s());
    uplink->unseen_bytes += billed_bytes;
    if (failure) {
        error_set(&uplink->problem, STATUS_FAILED, "cannot look up %s: %s", uplink->settings->address.host,
                  failure);
        settle_accounts(uplink, false);
        back_off(uplink, SETBACK_UNREACHABLE);
    }
    step(uplink);
}

static void start_call(struct uplink *uplink)
{
    if (!budget_may_connect(uplink->meter->budget, wall_clock_s()) || !reserve(uplink, ATTEMPT_BYTES)) {
        describe_hold(uplink);
        if (!uplink->held && !uplink->settings->once)
            log_warning("%s", uplink->problem.message);
        uplink->troubled = uplink->held = true;
        uplink->gave_up = uplink->settings->once;
        return;
    }
    uplink->held = false;
    if (resolver_current(&uplink->resolver))
        dial(uplink);
    else
        resolver_look_up(&uplink->resolver, uplink->timer.loop, on_resolved, uplink);
}

static bool has_business(const struct uplink *uplink)
{
    const struct queue *queue = uplink->queue;
    return uplink->must_call || queue->sent < queue->next ||
           (uplink->finishing && queue->acknowledged < queue->next);
}

static void step(struct uplink *uplink)
{
    const struct call *call = &uplink->call;
    bool active =
        !uplink->stopping && !uplink->gave_up && !outbox_is_corrupt(producer_outbox(uplink->producer));
    if (active && call->ready && !call->ending)
        write_blocks(uplink);
    else if (active && !call->connection && !uplink->resolver.lookup &&
             !uv_is_active((uv_handle_t *)&uplink->timer) && has_business(uplink))
        start_call(uplink);
    uplink->changed(uplink->context);
}

struct uplink *uplink_create(uv_loop_t *loop, const struct settings *settings, struct producer *producer,
                             void (*changed)(void *context), void *context)
{
    struct uplink *uplink = allocate(1, sizeof *uplink);
    *uplink = (struct uplink){
        .settings = settings,
        .producer = producer,
        .queue = outbox_queue(producer_outbox(producer)),
        .meter = producer_meter(producer),
        .changed = changed,
        .context = context,
        .rng = {dispatch_draw_epoch()},
        .committed_bytes = -1,
    };
    uplink->progress = uplink->queue->acknowledged;
    /* A first call shows a wrong key at once, and refills a restored receiver. A budget pays for it only
     * once. */
    uplink->must_call = !uplink->meter->capped || uplink->meter->totals->last_delivery_s == 0;
    resolver_start(&uplink->resolver, &settings->address);
    uv_timer_init(loop, &uplink->timer);
    uplink->timer.data = uplink;
    return uplink;
}

void uplink_free(struct uplink *uplink)
{
    free(uplink);
}

void uplink_poke(struct uplink *uplink)
{
    if (uplink->queue->next != uplink->known_next) {
        uplink->block_gap_ms = uplink->block_ms > 0 ? now_ms(uplink) - uplink->block_ms : 0;
        uplink->block_ms = now_ms(uplink);
        uplink->known_next = uplink->queue->next;
    }
    if (!uplink->call.in_flight && !uplink->call.ending)
        uplink->must_call |= budget_call_due(uplink->meter->budget, wall_clock_s());
    step(uplink);
}

void uplink_finish(struct uplink *uplink)
{
    uplink->finishing = true;
    step(uplink);
}

void uplink_interrupt(struct uplink *uplink)
{
    uplink->progress = 0;
    uplink->call.dispatch = (struct dispatch){0};
    error_set(&uplink->problem, STATUS_FAILED, "the queue is being rebuilt");
    if (uplink->call.connection)
        fail_call(uplink, SETBACK_UNREACHABLE);
}

static void on_timer_closed(uv_handle_t *timer)
{
    struct uplink *uplink = timer->data;
    uplink->timer_closed = true;
    uplink->changed(uplink->context);
}

void uplink_stop(struct uplink *uplink)
{
    struct call *call = &uplink->call;
    uplink->stopping = call->ending = true;
    if (uplink->resolver.lookup)
        meter_spend(uplink->meter, (struct traffic){.billed_bytes = RESOLVER_LOOKUP_BYTES}, wall_clock_s());
    resolver_abandon(&uplink->resolver);
    uv_close((uv_handle_t *)&uplink->timer, on_timer_closed);
    if (call->ready && connection_settled(call->connection)) {
        connection_finish(call->connection, NULL);
    } else if (call->connection) {
        dispatch_lost(&call->dispatch, uplink->queue);
        connection_abort(call->connection);
    }
}

enum uplink_state uplink_state(const struct uplink *uplink)
{
    if (uplink->call.connection)
        return UPLINK_WORKING;
    if (uplink->stopping)
        return uplink->timer_closed ? UPLINK_STOPPED : UPLINK_WORKING;
    if (uplink->gave_up)
        return UPLINK_GAVE_UP;
    return has_business(uplink) || uplink->queue->acknowledged < uplink->queue->next ? UPLINK_WORKING
                                                                                     : UPLINK_DELIVERED;
}

const char *uplink_problem(const struct uplink *uplink)
{
    return uplink->troubled ? uplink->problem.message : NULL;
}
