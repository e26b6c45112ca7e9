#include "sender/daemon.h"

#include "base/memory.h"
#include "base/notify.h"
#include "base/units.h"
#include "sender/status.h"
#include "sender/uplink.h"
#include "store/folder.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    POLL_LEAST_MS = 20, /* just after a line came; then it slows down */
    POLL_MOST_MS = 1000,
    CATCH_UP_MS = 30000, /* the longest that reading a backlog keeps blocks from being sent */
};

static const int signal_numbers[] = {SIGTERM, SIGINT, SIGHUP};

enum outcome { OUTCOME_NONE, OUTCOME_DONE, OUTCOME_FAILED, OUTCOME_RELOAD };

struct daemon {
    int argc;
    char **argv;
    struct settings *settings, *next_settings;
    struct inlet *inlet;
    struct producer *producer;
    struct uplink *uplink;

    uv_loop_t loop;
    uv_signal_t signals[COUNT_OF(signal_numbers)];
    uv_timer_t poller, watchdog;
    uv_idle_t hurry; /* runs while the input has more */
    uv_poll_t stream;
    bool watching_stream;

    enum outcome outcome;
    struct error *failure;
    bool finishing, stopping;
    enum producer_state state;
    struct error input_problem;
    int64_t activity, active_ms, poked_ms;
};

static void conclude(struct daemon *daemon, enum outcome outcome)
{
    if (daemon->outcome == OUTCOME_NONE || daemon->outcome == OUTCOME_RELOAD)
        daemon->outcome = outcome;
    uv_stop(&daemon->loop);
}

static void fail(struct daemon *daemon, const char *message)
{
    error_set(daemon->failure, STATUS_FAILED, "%s", message);
    conclude(daemon, OUTCOME_FAILED);
}

static bool input_is_troubled(const struct daemon *daemon)
{
    return daemon->state == PRODUCER_NO_INPUT || daemon->state == PRODUCER_NO_ROOM ||
           daemon->state == PRODUCER_UNREADABLE;
}

static void on_uplink_changed(void *context)
{
    struct daemon *daemon = context;
    enum uplink_state state = uplink_state(daemon->uplink);
    if (daemon->stopping || outbox_is_corrupt(producer_outbox(daemon->producer)))
        return;
    if (state == UPLINK_GAVE_UP)
        fail(daemon, uplink_problem(daemon->uplink));
    else if (state == UPLINK_DELIVERED && daemon->finishing && input_is_troubled(daemon))
        fail(daemon, daemon->input_problem.message);
    else if (state == UPLINK_DELIVERED && daemon->finishing)
        conclude(daemon, OUTCOME_DONE);
}

static void pump(struct daemon *daemon);

static void on_poll(uv_timer_t *timer)
{
    pump(timer->loop->data);
}

static void on_hurry(uv_idle_t *idle)
{
    pump(idle->loop->data);
}

static void on_stream(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    pump(poll->loop->data);
}

static void schedule(struct daemon *daemon)
{
    const struct totals *totals = producer_meter(daemon->producer)->totals;
    int64_t now_ms = (int64_t)uv_now(&daemon->loop),
            activity = totals->readings + totals->bad_lines + totals->repeated_rows;
    if (activity != daemon->activity)
        daemon->active_ms = now_ms;
    daemon->activity = activity;
    int64_t wait_ms = CLAMP((now_ms - daemon->active_ms) / 8, POLL_LEAST_MS, POLL_MOST_MS);
    uv_timer_start(&daemon->poller, on_poll, (uint64_t)wait_ms, 0);

    if (daemon->state == PRODUCER_BUSY)
        uv_idle_start(&daemon->hurry, on_hurry);
    else
        uv_idle_stop(&daemon->hurry);
    if (daemon->watching_stream && daemon->state == PRODUCER_CAUGHT_UP && !daemon->finishing)
        uv_poll_start(&daemon->stream, UV_READABLE, on_stream);
    else if (daemon->watching_stream)
        uv_poll_stop(&daemon->stream);
}

/* A stream that ends without --once leaves its open block for the next run to fill. */
static void finish(struct daemon *daemon)
{
    daemon->finishing = true;
    if (daemon->state == PRODUCER_CAUGHT_UP && inlet_unfinished(daemon->inlet))
        log_warning("%s ends in the middle of a line, which is left for the next run",
                    inlet_name(daemon->inlet));
    if (daemon->settings->once && !input_is_troubled(daemon))
        producer_flush(daemon->producer, wall_clock_s());
    uplink_finish(daemon->uplink);
}

static void read_input(struct daemon *daemon)
{
    enum producer_state before = daemon->state;
    enum producer_state state = daemon->state =
        producer_run(daemon->producer, wall_clock_s(), &daemon->input_problem);
    bool stream = inlet_stream_fd(daemon->inlet) >= 0;
    bool never_read = producer_meter(daemon->producer)->totals->readings == 0;
    if (state == PRODUCER_UNREADABLE && never_read) {
        fail(daemon, daemon->input_problem.message);
    } else if (inlet_ended(daemon->inlet) ? state != PRODUCER_BUSY && state != PRODUCER_NO_ROOM
                                          : daemon->settings->once && state != PRODUCER_BUSY &&
                                                (!stream || state != PRODUCER_CAUGHT_UP)) {
        finish(daemon);
    } else if (state != before && state == PRODUCER_NO_INPUT) {
        log_warning("%s; waiting for it", daemon->input_problem.message);
    } else if (state != before && input_is_troubled(daemon)) {
        log_error("%s; %s", daemon->input_problem.message,
                  state == PRODUCER_NO_ROOM ? "reading no more until there is room"
                                            : "no reading is sent until this is put right");
    }
}

static bool rebuild(struct daemon *daemon)
{
    struct error err;
    uplink_interrupt(daemon->uplink);
    daemon->finishing = false;
    daemon->poked_ms = (int64_t)uv_now(&daemon->loop);
    if (producer_rebuild(daemon->producer, wall_clock_s(), &err))
        return true;
    fail(daemon, err.message);
    return false;
}

static void pump(struct daemon *daemon)
{
    if (daemon->outcome != OUTCOME_NONE ||
        (outbox_is_corrupt(producer_outbox(daemon->producer)) && !rebuild(daemon)))
        return;
    if (!daemon->finishing)
        read_input(daemon);
    /* A backlog is read first, so that a rebuilt sender can tell which of its blocks the receiver lacks. */
    uv_update_time(&daemon->loop);
    int64_t now_ms = (int64_t)uv_now(&daemon->loop);
    bool reading_on = daemon->state == PRODUCER_BUSY && now_ms - daemon->poked_ms < CATCH_UP_MS;
    if (daemon->outcome == OUTCOME_NONE && !reading_on) {
        daemon->poked_ms = now_ms;
        uplink_poke(daemon->uplink);
    }
    schedule(daemon);
}

static bool can_reload(struct daemon *daemon, const struct settings *next, struct error *err)
{
    const struct settings *current = daemon->settings;
    if (strcmp(next->state, current->state) != 0 || strcmp(next->input, current->input) != 0 ||
        next->once != current->once)
        return FAIL(err, "changing --state, --input or --once needs a restart");
    return producer_commit(daemon->producer, wall_clock_s()) ||
           FAIL(err, "%s", producer_trouble(daemon->producer));
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->loop->data;
    if (number != SIGHUP) {
        if (daemon->settings->once)
            fail(daemon, "stopped by a signal before everything was delivered");
        conclude(daemon, OUTCOME_DONE);
        return;
    }
    if (daemon->outcome != OUTCOME_NONE)
        return;
    struct error err;
    struct settings *next = settings_load(daemon->argc, daemon->argv, &err);
    if (next && can_reload(daemon, next, &err)) {
        daemon->next_settings = next;
        conclude(daemon, OUTCOME_RELOAD);
    } else {
        log_error("keeping the old settings: %s", err.message);
        settings_free(next);
    }
}

static void on_watchdog(uv_timer_t *timer)
{
    (void)timer;
    notify_service("WATCHDOG=1");
}

static void describe(void *context, struct buffer *out)
{
    struct daemon *daemon = context;
    struct meter *meter = producer_meter(daemon->producer);
    const char *problem =
        input_is_troubled(daemon) ? daemon->input_problem.message : uplink_problem(daemon->uplink);
    meter_refresh(meter, wall_clock_s());
    status_describe(producer_outbox(daemon->producer), meter->totals, true,
                    problem ? problem : producer_trouble(daemon->producer), out);
}

static void announce(const struct settings *settings)
{
    char id[MODEL_ID_TEXT];
    model_id_text(settings->model->id, id);
    log_message(settings->once ? LOG_LEVEL_DEBUG : LOG_LEVEL_INFO,
                "station %s is sending to %s with model %s", settings->station, settings->connect, id);
    notify_service("READY=1");
}

/* Runs with one set of settings. */
static void serve(struct daemon *daemon)
{
    const struct settings *settings = daemon->settings;
    const struct producer_setup setup = {settings->state,       DATABASE_VERIFY, settings->model,
                                         &settings->model_file, settings->rule,  &settings->reading,
                                         daemon->inlet};
    log_start(settings->log_level);
    daemon->producer = producer_open(&setup, wall_clock_s(), daemon->failure);
    daemon->outcome = daemon->producer ? OUTCOME_NONE : OUTCOME_FAILED;
    if (!daemon->producer)
        return;
    daemon->uplink = uplink_create(&daemon->loop, settings, daemon->producer, on_uplink_changed, daemon);
    struct status_server *status = status_serve(&daemon->loop, settings->state, describe, daemon);
    daemon->finishing = daemon->stopping = false;
    daemon->state = PRODUCER_BUSY;
    uv_update_time(&daemon->loop);
    daemon->poked_ms = daemon->active_ms = (int64_t)uv_now(&daemon->loop);
    announce(settings);
    schedule(daemon);
    while (daemon->outcome == OUTCOME_NONE)
        uv_run(&daemon->loop, UV_RUN_DEFAULT);

    daemon->stopping = true;
    uv_idle_stop(&daemon->hurry);
    if (daemon->watching_stream)
        uv_poll_stop(&daemon->stream);
    status_server_close(status);
    uplink_stop(daemon->uplink);
    while (uplink_state(daemon->uplink) != UPLINK_STOPPED)
        uv_run(&daemon->loop, UV_RUN_ONCE);
    producer_meter(daemon->producer)->reserved_bytes = 0;
    producer_commit(daemon->producer, wall_clock_s());
    uplink_free(daemon->uplink);
    producer_close(daemon->producer);
}

static void start_handles(struct daemon *daemon)
{
    uv_loop_t *loop = &daemon->loop;
    loop->data = daemon;
    for (size_t i = 0; i < COUNT_OF(signal_numbers); i++) {
        uv_signal_init(loop, &daemon->signals[i]);
        uv_signal_start(&daemon->signals[i], on_signal, signal_numbers[i]);
    }
    uv_timer_init(loop, &daemon->poller);
    uv_timer_init(loop, &daemon->watchdog);
    uv_idle_init(loop, &daemon->hurry);
    uint64_t watchdog_ms = notify_watchdog_interval_ms();
    if (watchdog_ms > 0)
        uv_timer_start(&daemon->watchdog, on_watchdog, watchdog_ms, watchdog_ms);
    /* This fails for a redirected file, which is always readable anyway. */
    int fd = inlet_stream_fd(daemon->inlet);
    daemon->watching_stream = fd >= 0 && uv_poll_init(loop, &daemon->stream, fd) == 0;
}

static void close_handle(uv_handle_t *handle, void *context)
{
    (void)context;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

/* Returns whether the loop could be closed. */
static bool run_loop(struct daemon *daemon)
{
    start_handles(daemon);
    for (serve(daemon); daemon->outcome == OUTCOME_RELOAD; serve(daemon)) {
        settings_free(daemon->settings);
        daemon->settings = daemon->next_settings;
        daemon->next_settings = NULL;
        log_info("reloaded the settings");
    }
    notify_service("STOPPING=1");
    uv_walk(&daemon->loop, close_handle, NULL);
    uv_run(&daemon->loop, UV_RUN_NOWAIT);
    return uv_loop_close(&daemon->loop) == 0;
}

bool daemon_run(struct settings *settings, int argc, char **argv, bool *stranded, struct error *err)
{
    struct daemon daemon = {
        .argc = argc, .argv = argv, .settings = settings, .failure = err, .outcome = OUTCOME_FAILED};
    struct folder_lock *lock = folder_lock(settings->state, err);
    daemon.inlet = lock ? inlet_open(settings->input, settings->once, err) : NULL;
    if (daemon.inlet && (uv_loop_init(&daemon.loop) == 0 || FAIL(err, "cannot start the event loop")))
        *stranded = !run_loop(&daemon);
    inlet_close(daemon.inlet);
    folder_unlock(lock);
    settings_free(daemon.settings);
    settings_free(daemon.next_settings);
    return daemon.outcome == OUTCOME_DONE;
}
