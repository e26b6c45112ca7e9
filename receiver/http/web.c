#include "receiver/http/web.h"

#include "base/memory.h"
#include "receiver/archive.h"
#include "receiver/dashboard/dashboard.h"
#include "receiver/http/routes.h"

#include <fcntl.h>
#include <stdlib.h>

/* How often waiting event streams look for changes. */
enum { POLL_MS = 100 };

struct web {
    struct service service;
    struct guard guard;
    uv_loop_t loop;
    uv_async_t stop;
    uv_timer_t poll;
    uv_thread_t thread;
};

static void on_poll(uv_timer_t *poll)
{
    http_server_wake(((struct web *)poll->data)->service.server);
}

static void on_stop(uv_async_t *stop)
{
    struct web *web = stop->data;
    if (web->service.server)
        http_server_stop(web->service.server);
    uv_close((uv_handle_t *)&web->poll, NULL);
    uv_close((uv_handle_t *)&web->stop, NULL);
}

static void run(void *context)
{
    uv_run(&((struct web *)context)->loop, UV_RUN_DEFAULT);
}

static bool serve(struct web *web, const struct web_settings *settings, struct error *err)
{
    struct service *service = &web->service;
    service->db = archive_open(settings->state_folder, DATABASE_READ, NULL, err);
    if (!service->db)
        return false;
    service->server = http_server_start(&web->loop, fcntl(settings->listener, F_DUPFD_CLOEXEC, 0),
                                        &web->guard, settings->max_connections, err);
    if (!service->server)
        return false;
    stations_add_routes(service);
    downloads_add_routes(service);
    events_add_routes(service);
    metrics_add_routes(service);
    dashboard_add_routes(service);
    uv_timer_start(&web->poll, on_poll, POLL_MS, POLL_MS);
    return !uv_thread_create(&web->thread, run, web) || FAIL(err, "cannot start a thread for HTTP");
}

static void free_web(struct web *web)
{
    uv_loop_close(&web->loop);
    forecast_memo_free(&web->service.memo);
    database_close(web->service.db);
    free(web);
}

struct web *web_start(const struct web_settings *settings, struct fleet *fleet, struct health *health,
                      struct error *err)
{
    struct web *web = allocate(1, sizeof *web);
    web->service = (struct service){.fleet = fleet, .health = health};
    web->guard = settings->guard;
    const int status = uv_loop_init(&web->loop);
    if (status) {
        error_set(err, STATUS_FAILED, "cannot start the HTTP server: %s", uv_strerror(status));
        free(web);
        return NULL;
    }
    uv_async_init(&web->loop, &web->stop, on_stop);
    uv_timer_init(&web->loop, &web->poll);
    web->stop.data = web->poll.data = web;
    if (serve(web, settings, err))
        return web;
    on_stop(&web->stop);
    run(web);
    free_web(web);
    return NULL;
}

void web_stop(struct web *web)
{
    if (!web)
        return;
    uv_async_send(&web->stop);
    uv_thread_join(&web->thread);
    free_web(web);
}
