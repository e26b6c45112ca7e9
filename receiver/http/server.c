#include "receiver/http/server.h"

#include "base/memory.h"
#include "receiver/json_text.h"

#include <microhttpd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* The library clears a connection's memory for each request, so more would cost speed. It holds the headers.
 */
enum { CONNECTION_BYTES = 16384, STREAM_BLOCK_BYTES = 16384 };

struct route {
    const char *pattern;
    http_handler *handler;
    void *context;
    bool public;
};

struct http_server {
    struct MHD_Daemon *daemon;
    const struct guard *guard;
    struct route *routes;
    size_t route_count;
    uint64_t request_count;
    LIST_HEAD(, http_stream) streams;
    bool stopping;

    uv_poll_t poll;
    uv_timer_t timer;
    uv_idle_t busy; /* a timer of 0 that restarts itself would starve the loop */
    int open_handles;
};

struct http_request {
    struct http_server *server;
    struct MHD_Connection *connection;
    char wildcard[256];
    bool head;
    enum MHD_Result result;
};

struct http_stream {
    struct http_server *server;
    struct MHD_Connection *connection;
    struct http_source source;
    struct buffer made;
    size_t sent;
    enum http_flow flow;
    bool suspended;
    LIST_ENTRY(http_stream) all;
};

static void on_timer(uv_timer_t *timer);
static void on_busy(uv_idle_t *busy);

static void run(struct http_server *server)
{
    uv_idle_stop(&server->busy);
    MHD_run(server->daemon);
    MHD_UNSIGNED_LONG_LONG wait_ms;
    if (MHD_get_timeout(server->daemon, &wait_ms) != MHD_YES)
        uv_timer_stop(&server->timer);
    else if (wait_ms)
        uv_timer_start(&server->timer, on_timer, wait_ms, 0);
    else
        uv_idle_start(&server->busy, on_busy);
}

static void on_timer(uv_timer_t *timer)
{
    run(timer->data);
}

static void on_busy(uv_idle_t *busy)
{
    run(busy->data);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    run(poll->data);
}

static void send_response(struct http_request *request, unsigned status, const char *content_type,
                          struct MHD_Response *response)
{
    MHD_add_response_header(response, "Content-Type", content_type);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (!strcmp(content_type, HTTP_HTML))
        MHD_add_response_header(response, "Content-Security-Policy",
                                "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
                                "base-uri 'none'; form-action 'self'");
    if (status == HTTP_UNAUTHORIZED) {
        MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"Slipcast\"");
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer realm=\"Slipcast\"");
    }
    if (status == HTTP_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "GET, HEAD");
    if (status == HTTP_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", "5");
    request->result = MHD_queue_response(request->connection, status, response);
    MHD_destroy_response(response);
}

void http_reply(struct http_request *request, unsigned status, const char *content_type, struct buffer *body)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer_with_free_callback(body->size, body->bytes, free);
    if (response)
        send_response(request, status, content_type, response);
    else
        buffer_free(body);
    *body = (struct buffer){0};
}

void http_fail(struct http_request *request, unsigned status, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct buffer body = {0};
    json_append(&body, json_pack("{si so}", "status", (int)status, "message", json_user_text(message)));
    buffer_append_text(&body, "\n");
    http_reply(request, status, HTTP_JSON, &body);
}

static ssize_t read_stream(void *context, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct http_stream *stream = context;
    if (stream->server->stopping)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (stream->sent == stream->made.size && (stream->flow == HTTP_MORE || stream->flow == HTTP_WAIT)) {
        buffer_truncate(&stream->made, stream->sent = 0);
        stream->flow = stream->source.produce(stream->source.context, &stream->made);
    }
    const size_t size = MIN(room, stream->made.size - stream->sent);
    if (size) {
        memcpy(out, stream->made.bytes + stream->sent, size);
        stream->sent += size;
        return (ssize_t)size;
    }
    if (stream->flow == HTTP_END)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (stream->flow == HTTP_BROKEN)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (stream->flow == HTTP_WAIT && !stream->suspended) {
        stream->suspended = true;
        MHD_suspend_connection(stream->connection);
    }
    return 0;
}

static void free_stream(void *context)
{
    struct http_stream *stream = context;
    stream->source.release(stream->source.context);
    LIST_REMOVE(stream, all);
    buffer_free(&stream->made);
    free(stream);
}

void http_reply_stream(struct http_request *request, const char *content_type, struct http_source source)
{
    struct http_stream *stream = allocate(1, sizeof *stream);
    *stream =
        (struct http_stream){.server = request->server, .connection = request->connection, .source = source};
    LIST_INSERT_HEAD(&request->server->streams, stream, all);
    struct MHD_Response *response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES,
                                                                      read_stream, stream, free_stream);
    if (!response) {
        free_stream(stream);
        return;
    }
    /* libmicrohttpd 0.9.75 ends a chunked answer to HEAD with a chunk, which the client would take for the
     * next answer. */
    if (request->head)
        MHD_set_response_options(response, MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
    /* Or nginx would hold events back. */
    MHD_add_response_header(response, "X-Accel-Buffering", "no");
    send_response(request, HTTP_OK, content_type, response);
}

void http_server_wake(struct http_server *server)
{
    struct http_stream *stream;
    LIST_FOREACH(stream, &server->streams, all)
    {
        if (!stream->suspended)
            continue;
        stream->suspended = false;
        MHD_resume_connection(stream->connection);
        uv_idle_start(&server->busy, on_busy);
    }
}

static bool matches(const char *pattern, const char *path, struct http_request *request)
{
    const size_t head = strcspn(pattern, "*");
    if (!pattern[head])
        return !strcmp(pattern, path);
    if (strncmp(pattern, path, head) != 0)
        return false;
    const size_t length = strcspn(path + head, "/");
    if (!length || length >= sizeof request->wildcard ||
        strcmp(pattern + head + 1, path + head + length) != 0)
        return false;
    memcpy(request->wildcard, path + head, length);
    request->wildcard[length] = '\0';
    return true;
}

static void dispatch(struct http_request *request, const char *path)
{
    const struct http_server *server = request->server;
    const struct route *route = NULL;
    for (size_t i = 0; !route && i < server->route_count; i++)
        if (matches(server->routes[i].pattern, path, request))
            route = &server->routes[i];
    const enum guard_verdict verdict =
        guard_check(server->guard, http_header(request, "Host"), http_header(request, "Authorization"));
    if (verdict == GUARD_NEEDS_TOKEN && !(route && route->public))
        http_fail(request, HTTP_UNAUTHORIZED,
                  "send the token as 'Authorization: Bearer TOKEN', or in a browser as the password");
    else if (verdict == GUARD_WRONG_HOST)
        http_fail(request, HTTP_FORBIDDEN,
                  "this receiver does not answer to that host name: use its address, or add the name with "
                  "--allow-host");
    else if (!route)
        http_fail(request, HTTP_NOT_FOUND, "there is no such path; /openapi.json lists them");
    else
        route->handler(route->context, request);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **begun)
{
    (void)version, (void)upload;
    struct http_request request = {.server = context, .connection = connection, .result = MHD_NO};
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        http_fail(&request, HTTP_NOT_ALLOWED, "the receiver is read-only over HTTP: use GET");
        return request.result;
    }
    /* Answering before the whole request is read would close the connection. */
    if (!*begun || *upload_size) {
        *begun = context;
        *upload_size = 0;
        return MHD_YES;
    }
    request.head = !strcmp(method, "HEAD");
    request.server->request_count++;
    dispatch(&request, path);
    return request.result;
}

struct http_server *http_server_start(uv_loop_t *loop, int listener, const struct guard *guard,
                                      unsigned max_connections, struct error *err)
{
    struct http_server *server = allocate(1, sizeof *server);
    server->guard = guard;
    server->daemon =
        MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_TURBO | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request,
                         server, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
                         max_connections, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)HTTP_IDLE_S,
                         MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES, MHD_OPTION_END);
    if (!server->daemon) {
        free(server);
        error_set(err, STATUS_FAILED, "cannot start the HTTP server: check the limit on open files");
        return NULL;
    }
    uv_poll_init(loop, &server->poll,
                 MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_timer_init(loop, &server->timer);
    uv_idle_init(loop, &server->busy);
    server->poll.data = server->timer.data = server->busy.data = server;
    server->open_handles = 3;
    uv_poll_start(&server->poll, UV_READABLE, on_poll);
    return server;
}

static void on_closed(uv_handle_t *handle)
{
    struct http_server *server = handle->data;
    if (--server->open_handles)
        return;
    free(server->routes);
    free(server);
}

void http_server_stop(struct http_server *server)
{
    server->stopping = true;
    http_server_wake(server); /* the library aborts if it is stopped with a connection suspended */
    uv_close((uv_handle_t *)&server->poll, on_closed);
    uv_close((uv_handle_t *)&server->timer, on_closed);
    uv_close((uv_handle_t *)&server->busy, on_closed);
    MHD_stop_daemon(server->daemon);
}

static void add_route(struct http_server *server, struct route route)
{
    server->routes = reallocate(server->routes, server->route_count + 1, sizeof route);
    server->routes[server->route_count++] = route;
}

void http_route(struct http_server *server, const char *pattern, http_handler *handler, void *context)
{
    add_route(server, (struct route){pattern, handler, context, false});
}

void http_route_public(struct http_server *server, const char *pattern, http_handler *handler, void *context)
{
    add_route(server, (struct route){pattern, handler, context, true});
}

uint64_t http_request_count(const struct http_server *server)
{
    return server->request_count;
}

const char *http_wildcard(const struct http_request *request)
{
    return request->wildcard;
}

const char *http_query(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

const char *http_header(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}
