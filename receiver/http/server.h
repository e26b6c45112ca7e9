/* A read-only HTTP server: libmicrohttpd on a libuv loop. Everything here runs on that loop's thread.
 *
 * A request passes the guard (http/guard.h), then goes to the first route that matches. HEAD is answered as
 * GET is; every other method is refused. */
#pragma once

#include "base/buffer.h"
#include "receiver/http/guard.h"

#include <uv.h>

enum {
    HTTP_IDLE_S = 30,

    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_NOT_ALLOWED = 405,
    HTTP_INTERNAL_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
};

#define HTTP_JSON "application/json"
#define HTTP_HTML "text/html; charset=utf-8"

struct http_server;
struct http_request;

/* Must answer with exactly one of http_reply(), http_fail() and http_reply_stream(). */
typedef void http_handler(void *context, struct http_request *request);

/* Takes over the listening socket. The guard must outlive the server. */
struct http_server *http_server_start(uv_loop_t *loop, int listener, const struct guard *guard,
                                      unsigned max_connections, struct error *err);

/* Ends every response. The server frees itself as the loop runs on. */
void http_server_stop(struct http_server *server);

/* `pattern` is a path in which one `*` may stand for a whole segment. It is not copied. */
void http_route(struct http_server *server, const char *pattern, http_handler *handler, void *context);

/* The same for what needs no token. */
void http_route_public(struct http_server *server, const char *pattern, http_handler *handler, void *context);

uint64_t http_request_count(const struct http_server *server);

/* What the route's `*` matched. */
const char *http_wildcard(const struct http_request *request);

/* A parameter of the query, decoded, or NULL. */
const char *http_query(const struct http_request *request, const char *name);

/* A header's value, or NULL. */
const char *http_header(const struct http_request *request, const char *name);

/* Takes the body, and leaves the buffer empty. Pages may use scripts from this server (not inline ones), any
 * style, and images from this server or data: addresses. */
void http_reply(struct http_request *request, unsigned status, const char *content_type, struct buffer *body);

/* Answers {"status": STATUS, "message": TEXT}. */
void http_fail(struct http_request *request, unsigned status, const char *format, ...) PRINTF_LIKE(3);

/* A body that is made only as fast as the client takes it. */

enum http_flow {
    HTTP_MORE,   /* call again, also if nothing was added */
    HTTP_WAIT,   /* nothing was added; call again after http_server_wake() */
    HTTP_END,    /* the body is complete with what was added */
    HTTP_BROKEN, /* cut the connection, so that the client cannot take the body for complete */
};

struct http_source {
    enum http_flow (*produce)(void *context,
                              struct buffer *out); /* should take about a millisecond at most */
    void (*release)(void *context);                /* called once, however the response ends */
    void *context;
};

void http_reply_stream(struct http_request *request, const char *content_type, struct http_source source);

/* Asks every waiting stream again. */
void http_server_wake(struct http_server *server);
