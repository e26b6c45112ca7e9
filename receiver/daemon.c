#include "receiver/daemon.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/notify.h"
#include "base/text.h"
#include "base/units.h"
#include "link/address.h"
#include "receiver/archive.h"
#include "receiver/committer.h"
#include "receiver/http/web.h"
#include "receiver/keyring.h"
#include "receiver/listener.h"
#include "receiver/sockets.h"
#include "store/folder.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TICK_MS = 500, KEYS_A_TICK = 1000, PRUNED_A_TICK = 10, PRUNE_EVERY_MS = 3600 * 1000 };

static const int signal_numbers[] = {SIGTERM, SIGINT, SIGHUP};

struct daemon {
    const struct receiver_settings *first; /* folders and addresses never change */
    struct receiver_settings reloaded;
    const struct receiver_settings *settings; /* one of the two */
    int argc;
    char **argv;
    int station_socket, http_socket;
    struct descriptor_shares shares;
    struct health health;

    /* These last as long as one store does. */
    uv_loop_t loop;
    uv_signal_t signals[COUNT_OF(signal_numbers)];
    uv_timer_t tick;
    struct ingest *ingest;
    struct listener *listener;
    struct committer *committer;
    struct web *web;
    struct publisher *publisher;
    bool stopping;
    char *corruption;
    bool failed;
    struct error failure;
    int64_t prune_due_ms, pruned_id;
};

static void stop(struct daemon *daemon)
{
    if (daemon->stopping)
        return;
    daemon->stopping = true;
    listener_stop(daemon->listener);
    committer_stop(daemon->committer);
    uv_close((uv_handle_t *)&daemon->tick, NULL);
    /* Signals stay caught to the end, so that a second one does not cut the last commit short. */
    for (size_t i = 0; i < COUNT_OF(daemon->signals); i++)
        uv_unref((uv_handle_t *)&daemon->signals[i]);
}

static bool start_web(struct daemon *daemon, struct error *err)
{
    const struct web_settings settings = {daemon->first->state, daemon->http_socket, daemon->settings->guard,
                                          (unsigned)daemon->shares.http};
    daemon->web = web_start(&settings, ingest_fleet(daemon->ingest), &daemon->health, err);
    return daemon->web != NULL;
}

static bool start_publisher(struct daemon *daemon, struct error *err)
{
    const struct publisher_settings *mqtt = &daemon->settings->mqtt;
    daemon->publisher =
        mqtt->broker ? publisher_start(mqtt, ingest_fleet(daemon->ingest), &daemon->health, err) : NULL;
    return daemon->publisher || !mqtt->broker;
}

static void apply_settings(struct daemon *daemon)
{
    log_start(daemon->settings->log_level);
    fleet_set_stale_after(ingest_fleet(daemon->ingest), daemon->settings->stale_after_s);
    daemon->health.retention_s = daemon->settings->retention_s;
    daemon->prune_due_ms = daemon->pruned_id = 0;
}

static bool read_again(struct daemon *daemon, struct receiver_settings *next, struct error *err)
{
    if (!receiver_settings_parse(next, daemon->argc, daemon->argv, err))
        return false;
    const struct receiver_settings *first = daemon->first;
    const char *const pairs[][2] = {{first->models, next->models},
                                    {first->keys, next->keys},
                                    {first->state, next->state},
                                    {first->listen, next->listen},
                                    {first->http, next->http}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (!pairs[i][1] || strcmp(pairs[i][0], pairs[i][1]) != 0) {
            log_warning("models, keys, state, listen and http change only with a restart");
            break;
        }
    }
    /* Checked as they are in use, so that a token cannot be taken from an address that needs one. */
    next->models = first->models;
    next->keys = first->keys;
    next->listen = first->listen;
    next->http = first->http;
    if (receiver_settings_check(next, err))
        return true;
    receiver_settings_free(next);
    return false;
}

static void reload(struct daemon *daemon)
{
    ingest_rescan_models(daemon->ingest, true);
    listener_check_keys(daemon->listener, SIZE_MAX);
    struct receiver_settings next;
    struct error err;
    if (!read_again(daemon, &next, &err)) {
        log_error("keeping the old settings: %s", err.message);
        return;
    }
    const bool same_guard = !memcmp(&next.guard, &daemon->settings->guard, sizeof next.guard);
    if (daemon->settings == &daemon->reloaded)
        receiver_settings_free(&daemon->reloaded);
    daemon->reloaded = next;
    daemon->settings = &daemon->reloaded;
    apply_settings(daemon);
    publisher_stop(daemon->publisher);
    if (!start_publisher(daemon, &err))
        log_error("%s", err.message);
    /* Starting afresh also ends the streams that an old token opened. */
    if (!same_guard) {
        web_stop(daemon->web);
        daemon->failed = !start_web(daemon, &daemon->failure);
    }
    if (daemon->failed)
        stop(daemon);
    else
        log_info("reloaded the settings, keys and models");
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;
    if (number != SIGHUP)
        stop(daemon);
    else if (!daemon->stopping)
        reload(daemon);
}

static void prune(struct daemon *daemon)
{
    if (!daemon->settings->retention_s || monotonic_ms() < daemon->prune_due_ms)
        return;
    daemon->pruned_id = ingest_prune(daemon->ingest, wall_clock_s() - daemon->settings->retention_s,
                                     daemon->pruned_id, PRUNED_A_TICK);
    if (!daemon->pruned_id)
        daemon->prune_due_ms = monotonic_ms() + PRUNE_EVERY_MS;
}

static bool has_corrupt_store(const char *state_folder)
{
    char *path = archive_path(state_folder), *aside = text_printf("%s.corrupt", path);
    const bool found = file_exists(aside);
    free(aside);
    free(path);
    return found;
}

static void on_tick(uv_timer_t *tick)
{
    struct daemon *daemon = tick->data;
    listener_count_traffic(daemon->listener);
    listener_check_keys(daemon->listener, KEYS_A_TICK);
    ingest_rescan_models(daemon->ingest, false);
    fleet_advance(ingest_fleet(daemon->ingest), wall_clock_s());
    prune(daemon);
    daemon->health.store_set_aside = has_corrupt_store(daemon->first->state);
    if (notify_watchdog_interval_ms())
        notify_service("WATCHDOG=1");
}

static void before_commit(void *context)
{
    listener_count_traffic(((struct daemon *)context)->listener);
}

static void after_commit(void *context)
{
    listener_resume(((struct daemon *)context)->listener);
}

static void on_corrupt(void *context, const char *reason)
{
    struct daemon *daemon = context;
    if (!daemon->stopping)
        daemon->corruption = duplicate_text(reason);
    stop(daemon);
}

static void announce(const char *before, int fd, const char *after)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char text[ADDRESS_TEXT];
    getsockname(fd, (struct sockaddr *)&address, &size);
    address_text((const struct sockaddr *)&address, text);
    log_info("%s%s%s", before, text, after);
}

static bool start(struct daemon *daemon, struct error *err)
{
    const struct listener_settings settings = {daemon->station_socket, daemon->first->keys,
                                               daemon->shares.stations, daemon->shares.strangers};
    daemon->listener = listener_create(&daemon->loop, &settings, daemon->ingest, &daemon->health);
    daemon->committer =
        committer_create(&daemon->loop, daemon->ingest, &daemon->health,
                         (struct committer_handlers){before_commit, after_commit, on_corrupt}, daemon);
    for (size_t i = 0; i < COUNT_OF(signal_numbers); i++) {
        uv_signal_init(&daemon->loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, signal_numbers[i]);
    }
    uv_timer_init(&daemon->loop, &daemon->tick);
    daemon->tick.data = daemon;
    uv_timer_start(&daemon->tick, on_tick, TICK_MS, TICK_MS);
    apply_settings(daemon);
    on_tick(&daemon->tick);
    if (!listener_start(daemon->listener, err) || !start_web(daemon, err) || !start_publisher(daemon, err))
        return false;
    announce("listening for stations on ", daemon->station_socket, "");
    announce("serving HTTP on http://", daemon->http_socket, "/");
    notify_service("READY=1");
    return true;
}

/* The last commit holds what closing the connections cost, and blocks that nobody was told about. */
static void finish(struct daemon *daemon)
{
    struct error err;
    if (!daemon->corruption)
        notify_service("STOPPING=1");
    if (!daemon->corruption && ingest_pending_bytes(daemon->ingest) && !ingest_commit(daemon->ingest, &err))
        log_warning("the last commit failed, and stations will send its blocks again: %s", err.message);
    publisher_stop(daemon->publisher);
    web_stop(daemon->web);
    daemon->publisher = NULL;
    daemon->web = NULL;
    committer_free(daemon->committer);
    listener_free(daemon->listener);
    ingest_close(daemon->ingest);
    for (size_t i = 0; i < COUNT_OF(daemon->signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon->loop);
}

/* Until told to stop, or until the store turns out corrupt. */
static bool serve_store(struct daemon *daemon, struct error *err)
{
    daemon->ingest = ingest_open(daemon->first->state, daemon->first->models, DATABASE_WRITE, err);
    if (!daemon->ingest)
        return false;
    const int status = uv_loop_init(&daemon->loop);
    if (status) {
        ingest_close(daemon->ingest);
        return FAIL(err, "cannot start: %s", uv_strerror(status));
    }
    daemon->stopping = false;
    daemon->health.store_failing = false;
    daemon->failed = !start(daemon, &daemon->failure);
    if (daemon->failed)
        stop(daemon);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    finish(daemon);
    *err = daemon->failure;
    return !daemon->failed;
}

static bool serve_stores(struct daemon *daemon, struct error *err)
{
    bool ok = serve_store(daemon, err);
    while (ok && daemon->corruption) {
        ok = ingest_set_store_aside(daemon->first->state, daemon->corruption, err);
        free(daemon->corruption);
        daemon->corruption = NULL;
        ok = ok && serve_store(daemon, err);
    }
    return ok;
}

bool receiver_serve(const struct receiver_settings *settings, int argc, char **argv, struct error *err)
{
    log_start(settings->log_level);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    struct folder_lock *lock = folder_lock(settings->state, err);
    if (!lock)
        return false;
    /* One bad key must not keep every other station out. */
    if (!keyring_check(settings->keys, err))
        log_warning("%s", err->message);
    struct daemon daemon = {.first = settings,
                            .settings = settings,
                            .argc = argc,
                            .argv = argv,
                            .shares = descriptors_share(),
                            .health.started_s = wall_clock_s()};
    daemon.station_socket = socket_listen(&settings->listen_address, err);
    daemon.http_socket = daemon.station_socket < 0 ? -1 : socket_listen(&settings->http_address, err);
    const bool ok = daemon.http_socket >= 0 && serve_stores(&daemon, err);
    if (ok)
        log_info("stopped");
    if (daemon.station_socket >= 0)
        close(daemon.station_socket);
    if (daemon.http_socket >= 0)
        close(daemon.http_socket);
    if (daemon.settings == &daemon.reloaded)
        receiver_settings_free(&daemon.reloaded);
    folder_unlock(lock);
    return ok;
}
