#include "sender/call.h"

#include "base/memory.h"
#include "base/units.h"
#include "link/connection.h"

#include <stdlib.h>

enum {
    WATCH_MS = 250,    /* how often bytes are counted while any are in flight */
    ANSWER_MS = 20000, /* after the receiver's TCP has acknowledged the question */
    WRITE_BYTES = 700, /* reserved for a write, beside twice its size */
};

enum ending { ENDING_NOT, ENDING_COMPLETED, ENDING_FAILED, ENDING_HUNG_UP, ENDING_LOST };

struct call {
    struct errand *errand;
    const struct call_handlers *handlers;
    void *context;
    struct connection *connection;
    uv_timer_t watch;
    struct dispatch dispatch;

    enum ending ending;
    struct call_result result;
    bool in_flight;    /* a write has not yet settled or been answered */
    bool carried;      /* a block */
    int64_t active_ms; /* the last write or answer */
    int64_t pause_ms;  /* before the write in flight */
    int64_t moving_ms; /* when bytes were last seen waiting for the peer's TCP */
    uint64_t billed_bytes;
};

static int64_t now_ms(const struct call *call)
{
    return (int64_t)uv_now(call->watch.loop);
}

static void count_traffic(struct call *call)
{
    struct traffic traffic = connection_take_traffic(call->connection);
    call->billed_bytes += traffic.billed_bytes;
    meter_spend(call->errand->meter, traffic, wall_clock_s());
}

/* The errand's problem is set. */
static void fail(struct call *call, enum setback setback)
{
    call->ending = ENDING_FAILED;
    call->result.setback = setback;
    dispatch_lost(&call->dispatch, call->errand->queue);
    connection_abort(call->connection);
}

static void fail_because(struct call *call, enum setback setback, const char *reason)
{
    error_set(&call->errand->problem, STATUS_FAILED, "%s: %s", call->errand->settings->connect, reason);
    fail(call, setback);
}

static void fail_for_budget(struct call *call)
{
    errand_explain_hold(call->errand);
    fail(call, SETBACK_UNREACHABLE);
}

static void complete(struct call *call)
{
    call->ending = ENDING_COMPLETED;
    call->result.completed = true;
    connection_finish(call->connection, NULL);
}

static bool can_go_on_paying(struct errand *errand)
{
    return errand_allowance(errand) >= ERRAND_CLOSING_BYTES &&
           (errand->meter->reserved_bytes >= ERRAND_CLOSING_BYTES ||
            errand_reserve(errand, ERRAND_ATTEMPT_BYTES));
}

static void on_watch(uv_timer_t *timer)
{
    struct call *call = timer->data;
    struct errand *errand = call->errand;
    count_traffic(call);
    if (call->ending != ENDING_NOT)
        return;
    bool settled = call->result.reached && connection_settled(call->connection);
    if (!settled)
        call->moving_ms = now_ms(call);
    if (settled && !call->dispatch.awaiting) {
        uv_timer_stop(timer);
        call->in_flight = false;
        errand->meter->totals->last_delivery_s = wall_clock_s();
        errand_settle(errand, true, true);
    } else if (!can_go_on_paying(errand)) {
        fail_for_budget(call);
    } else if (now_ms(call) - call->moving_ms > ANSWER_MS) {
        idling_died(&errand->idling, call->pause_ms);
        fail_because(call, SETBACK_UNREACHABLE, "no answer");
    }
}

static struct dispatch_wish make_wish(const struct call *call)
{
    const struct errand *errand = call->errand;
    enum link_choice link = errand->settings->link;
    bool blocks = errand->queue->sent < errand->queue->next;
    return (struct dispatch_wish){
        .confirm =
            errand->must_call || (blocks && idling_doubts(&errand->idling, now_ms(call) - call->active_ms)),
        .last = errand->finishing || link == LINK_CHOICE_RECONNECT ||
                (link == LINK_CHOICE_AUTO && idling_should_close(&errand->idling, errand->block_gap_ms)),
        .max_bytes = errand_room(errand, 0),
        .unseen_bytes = errand->unseen_bytes,
    };
}

static void send_frames(struct call *call, const struct buffer *frames)
{
    int64_t pause_ms = now_ms(call) - call->active_ms;
    connection_send(call->connection, frames);
    call->pause_ms = call->in_flight ? MAX(call->pause_ms, pause_ms) : pause_ms;
    call->in_flight = true;
    call->carried |= call->errand->queue->sent > call->dispatch.last_write;
    call->active_ms = call->moving_ms = now_ms(call);
    if (!uv_is_active((uv_handle_t *)&call->watch))
        uv_timer_start(&call->watch, on_watch, WATCH_MS, WATCH_MS);
}

void call_poke(struct call *call)
{
    struct errand *errand = call->errand;
    if (!call->result.reached || call->ending != ENDING_NOT || call->dispatch.awaiting)
        return;
    if (errand->meter->capped && errand->queue->sent < errand->queue->next)
        count_traffic(call);
    bool starting = !call->dispatch.started;
    struct dispatch_wish wish = make_wish(call);
    struct buffer frames = {0};
    enum dispatch_written written = dispatch_write(&call->dispatch, errand->queue, wish, &frames);
    if (written == DISPATCH_NOTHING) {
        errand->must_call = false;
        if (wish.last)
            complete(call);
    } else if (written == DISPATCH_UNREADABLE) {
        fail_because(call, SETBACK_UNREACHABLE, "a queued block cannot be read");
    } else if (written == DISPATCH_WRITTEN && wish.max_bytes > 0 &&
               errand_reserve(errand, WRITE_BYTES + 2 * (double)frames.size)) {
        errand->unseen_bytes = starting ? 0 : errand->unseen_bytes;
        send_frames(call, &frames);
    } else {
        fail_for_budget(call);
    }
    buffer_free(&frames);
}

static void on_ready(void *context, struct connection *connection)
{
    (void)connection;
    struct call *call = context;
    call->result.reached = true;
    call->active_ms = now_ms(call);
    call_poke(call);
}

static void take_acceptance(struct call *call)
{
    struct errand *errand = call->errand;
    const struct queue *queue = errand->queue;
    /* An answer that moves nothing on is no delivery, or a block that never gets through would be retried
     * flat out. */
    if (queue->acknowledged > errand->progress || queue->acknowledged == queue->next) {
        errand->meter->totals->last_delivery_s = wall_clock_s();
        call->handlers->delivered(call->context);
    }
    errand->commit_wanted |= queue->acknowledged > errand->progress + 1;
    errand->progress = queue->acknowledged;
    errand->must_call = false;
    if (call->dispatch.closing)
        complete(call);
}

static void take_redirection(struct errand *errand, enum dispatch_outcome outcome,
                             const Slipcast__Answer *answer)
{
    errand->progress = MIN(errand->progress, errand->queue->sent);
    if (outcome == DISPATCH_RESUMED)
        log_debug("resuming at block %llu", (unsigned long long)errand->queue->sent);
    else if (outcome == DISPATCH_GAP)
        log_limited(&errand->notices, LOG_LEVEL_WARNING,
                    "the receiver has lost readings that are no longer kept here, which leaves a gap");
    else if (outcome == DISPATCH_SKIPPED)
        log_limited(
            &errand->notices, LOG_LEVEL_ERROR,
            "the receiver cannot decode block %llu; going on from the next key block, which leaves a gap",
            (unsigned long long)answer->sequence);
    else if (answer->has_last_time_s && answer->origin == 0)
        log_limited(&errand->notices, LOG_LEVEL_INFO,
                    "the receiver already has this station's readings up to %s, and takes only later ones",
                    format_time(answer->last_time_s).text);
    else
        log_limited(&errand->notices, LOG_LEVEL_INFO,
                    "the receiver already has readings of this station, and takes only new ones");
}

static void take_missing_model(struct call *call, uint64_t model_id)
{
    const struct settings *settings = call->errand->settings;
    char id[MODEL_ID_TEXT];
    model_id_text(model_id, id);
    error_set(&call->errand->problem, STATUS_FAILED,
              "the receiver lacks model %s, so blocks wait: copy %s into its --models folder", id,
              model_id == settings->model->id ? settings->model_path
                                              : "the model file that this station used before");
    fail(call, SETBACK_MODEL_MISSING);
}

static void on_message(void *context, struct connection *connection, const ProtobufCMessage *message)
{
    (void)connection;
    struct call *call = context;
    const Slipcast__Answer *answer = (const Slipcast__Answer *)message;
    idling_survived(&call->errand->idling, call->pause_ms);
    call->active_ms = now_ms(call);
    call->pause_ms = 0;
    enum dispatch_outcome outcome =
        dispatch_answer(&call->dispatch, call->errand->queue, answer, dispatch_draw_epoch());
    if (outcome == DISPATCH_ACCEPTED)
        take_acceptance(call);
    else if (outcome == DISPATCH_MODEL_MISSING)
        take_missing_model(call, answer->model);
    else if (outcome == DISPATCH_TOO_NEW)
        fail_because(call, SETBACK_REFUSED, "the receiver is too old for this sender, and needs upgrading");
    else if (outcome == DISPATCH_NONSENSE)
        fail_because(call, SETBACK_UNREACHABLE, "the receiver's answer fits nothing that was sent");
    else
        take_redirection(call->errand, outcome, answer);
    call_poke(call);
}

static void take_loss(struct call *call, enum connection_end end, const char *reason)
{
    struct errand *errand = call->errand;
    const struct settings *settings = errand->settings;
    call->ending = ENDING_LOST;
    call->result.setback = end == CONNECTION_REFUSED ? SETBACK_REFUSED : SETBACK_UNREACHABLE;
    if (end == CONNECTION_REFUSED)
        error_set(&errand->problem, STATUS_FAILED,
                  "%s: %s. The receiver's --keys folder needs a copy of %s named %s.key", settings->connect,
                  reason, settings->key_path, settings->station);
    else
        error_set(&errand->problem, STATUS_FAILED, "%s %s: %s",
                  call->result.reached ? "lost the connection to" : "cannot reach", settings->connect,
                  reason);
    if (call->dispatch.informed)
        idling_died(&errand->idling, call->in_flight ? call->pause_ms : now_ms(call) - call->active_ms);
    if (call->in_flight)
        dispatch_lost(&call->dispatch, errand->queue);
    /* A receiver that went away may come back without the last blocks. A budget leaves that to the next call.
     */
    errand->must_call |= errand->finishing || (call->carried && !errand->meter->capped);
}

static void on_watch_closed(uv_handle_t *watch)
{
    struct call call = *(struct call *)watch->data;
    free(watch->data);
    call.handlers->ended(call.context, call.result);
}

static void on_closed(void *context, struct connection *connection, enum connection_end end,
                      const char *reason)
{
    (void)connection;
    struct call *call = context;
    struct errand *errand = call->errand;
    count_traffic(call);
    if (call->ending == ENDING_NOT)
        take_loss(call, end, reason);
    if (call->ending == ENDING_COMPLETED)
        idling_closed(&errand->idling);
    errand->unseen_bytes += call->result.reached ? 0 : call->billed_bytes;
    errand_settle(errand, call->result.completed, false);
    call->connection = NULL;
    uv_close((uv_handle_t *)&call->watch, on_watch_closed);
}

struct call *call_start(uv_loop_t *loop, const struct sockaddr *receiver, struct errand *errand,
                        const struct call_handlers *handlers, void *context)
{
    static const struct connection_handlers connection_handlers = {on_ready, on_message, on_closed};
    struct call *call = allocate(1, sizeof *call);
    *call = (struct call){.errand = errand, .handlers = handlers, .context = context};
    uv_timer_init(loop, &call->watch);
    call->watch.data = call;
    uv_timer_start(&call->watch, on_watch, WATCH_MS, WATCH_MS);
    call->connection = connection_open(loop, receiver, errand->settings->role, &connection_handlers, call);
    return call;
}

bool call_is_idle(const struct call *call)
{
    return call->result.reached && !call->in_flight && call->ending == ENDING_NOT;
}

void call_hang_up(struct call *call)
{
    if (call->ending != ENDING_NOT)
        return;
    call->ending = ENDING_HUNG_UP;
    error_set(&call->errand->problem, STATUS_FAILED, "closed the connection to %s",
              call->errand->settings->connect);
    if (call->result.reached && connection_settled(call->connection)) {
        connection_finish(call->connection, NULL);
        return;
    }
    dispatch_lost(&call->dispatch, call->errand->queue);
    connection_abort(call->connection);
}
