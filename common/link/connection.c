#include "link/connection.h"

#include "base/memory.h"

#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

enum {
    READ_BYTES = 16384,
    MAX_UNSENT_ANSWER_BYTES = 1 << 20,
    MAX_UNSENT_UPSTREAM_BYTES = 2 * FRAME_MAX_UPSTREAM_BYTES,
    FINISH_MS = 5000, /* for the last frames to reach the kernel */
};

struct connection {
    uv_tcp_t tcp;
    uv_timer_t timer; /* the handshake's deadline, then the end of a pause, then the deadline to finish */
    uv_connect_t connecting;
    const struct connection_handlers *handlers;
    void *context;
    struct sockaddr_storage peer;
    struct tls *tls;
    struct frame_reader frames;
    struct traffic total, taken;
    int open_handles, writes;
    bool accepted, ready, paused, finishing, closing;
    enum connection_end end;
    char *reason;
};

struct write {
    uv_write_t request;
    struct buffer bytes;
};

static uv_stream_t *stream_of(struct connection *connection)
{
    return (uv_stream_t *)&connection->tcp;
}

static int socket_of(const struct connection *connection)
{
    int fd = -1;
    uv_fileno((const uv_handle_t *)&connection->tcp, &fd);
    return fd;
}

static void set_tcp_option(struct connection *connection, int option, int value)
{
    setsockopt(socket_of(connection), IPPROTO_TCP, option, &value, sizeof value);
}

/* Holds the next acknowledgement back briefly, so that it rides with our reply instead of costing a packet.
 */
static void delay_acknowledgements(struct connection *connection)
{
    set_tcp_option(connection, TCP_QUICKACK, 0);
}

static void count_traffic(struct connection *connection, enum traffic_stage stage)
{
    struct traffic *total = &connection->total;
    uint64_t billed = traffic_billed_bytes(socket_of(connection), connection->accepted, stage);
    total->billed_bytes = MAX(total->billed_bytes, billed > 0 ? billed : total->stream_bytes);
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;
    if (--connection->open_handles > 0)
        return;
    connection->handlers->closed(connection->context, connection, connection->end, connection->reason);
    tls_free(connection->tls);
    frame_reader_free(&connection->frames);
    free(connection->reason);
    free(connection);
}

static void close_now(struct connection *connection, bool reset)
{
    if (connection->closing)
        return;
    connection->closing = connection->finishing = true;
    if (reset) {
        struct linger none = {.l_onoff = 1};
        setsockopt(socket_of(connection), SOL_SOCKET, SO_LINGER, &none, sizeof none);
    } else {
        shutdown(socket_of(connection), SHUT_WR);
    }
    count_traffic(connection, TRAFFIC_CLOSING);
    uv_close((uv_handle_t *)&connection->timer, on_handle_closed);
    uv_close((uv_handle_t *)&connection->tcp, on_handle_closed);
}

/* The first cause stands. */
static void note_end(struct connection *connection, enum connection_end end, const char *reason)
{
    if (connection->reason)
        return;
    connection->end = end;
    connection->reason = duplicate_text(reason);
}

static void fail(struct connection *connection, const char *reason)
{
    note_end(connection, CONNECTION_FAILED, reason);
    close_now(connection, true);
}

static void on_deadline(uv_timer_t *timer)
{
    fail(timer->data, "timed out");
}

static void on_written(uv_write_t *request, int status)
{
    struct connection *connection = request->handle->data;
    struct write *write = (struct write *)request;
    buffer_free(&write->bytes);
    free(write);
    connection->writes--;
    if (status < 0)
        fail(connection, uv_strerror(status));
    else if (connection->finishing && connection->writes == 0)
        close_now(connection, false);
}

static void flush(struct connection *connection)
{
    struct buffer bytes = {0};
    if (!connection->closing)
        tls_take_output(connection->tls, &bytes);
    if (bytes.size == 0)
        return;
    struct write *write = allocate(1, sizeof *write);
    write->bytes = bytes;
    uv_buf_t piece = uv_buf_init((char *)bytes.bytes, (unsigned)bytes.size);
    int status = uv_write(&write->request, stream_of(connection), &piece, 1, on_written);
    if (status < 0) {
        buffer_free(&write->bytes);
        free(write);
        fail(connection, uv_strerror(status));
        return;
    }
    connection->writes++;
    connection->total.stream_bytes += bytes.size;
    size_t most_bytes = connection->accepted ? MAX_UNSENT_ANSWER_BYTES : MAX_UNSENT_UPSTREAM_BYTES;
    if (uv_stream_get_write_queue_size(stream_of(connection)) > most_bytes)
        fail(connection, "the peer does not read what it is sent");
}

static bool encrypt(struct connection *connection, const struct buffer *frames)
{
    struct error err;
    if (tls_send(connection->tls, frames->bytes, frames->size, &err))
        return true;
    fail(connection, err.message);
    return false;
}

static void finish(struct connection *connection, enum connection_end end, const char *reason)
{
    if (connection->finishing)
        return;
    connection->finishing = true;
    note_end(connection, end, reason);
    uv_read_stop(stream_of(connection));
    uv_timer_start(&connection->timer, on_deadline, FINISH_MS, 0);
    set_tcp_option(connection, TCP_CORK, 1); /* the FIN then joins the last bytes */
    flush(connection);
    if (connection->writes == 0)
        close_now(connection, false);
}

static void deliver_messages(struct connection *connection)
{
    const ProtobufCMessageDescriptor *type =
        connection->accepted ? &slipcast__upstream__descriptor : &slipcast__answer__descriptor;
    while (!connection->finishing && !connection->paused) {
        ProtobufCMessage *message;
        struct error err;
        enum frame_result result = frame_next(&connection->frames, type, &message, &err);
        if (result == FRAME_INVALID)
            fail(connection, err.message);
        if (result != FRAME_READY)
            return;
        connection->handlers->message(connection->context, connection, message);
        protobuf_c_message_free_unpacked(message, NULL);
    }
}

static void receive(struct connection *connection, const uint8_t *bytes, size_t size)
{
    struct buffer plain = {0};
    struct error err;
    connection->total.stream_bytes += size;
    enum tls_result result = tls_receive(connection->tls, bytes, size, &plain, &err);
    frame_reader_add(&connection->frames, plain.bytes, plain.size);
    buffer_free(&plain);

    /* Before the flush, so that a sender's first blocks share a packet with the end of its handshake. */
    if (!connection->ready && tls_established(connection->tls)) {
        connection->ready = true;
        uv_timer_stop(&connection->timer);
        connection->handlers->ready(connection->context, connection);
    }
    deliver_messages(connection);

    if (result == TLS_OK)
        flush(connection);
    else if (result == TLS_ENDED)
        finish(connection, CONNECTION_CLOSED_BY_PEER, "closed by the peer");
    else if (result == TLS_REFUSED)
        finish(connection, CONNECTION_REFUSED, err.message);
    else
        fail(connection, err.message);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *space)
{
    (void)handle, (void)suggested;
    *space = uv_buf_init(reallocate(NULL, READ_BYTES, 1), READ_BYTES);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *space)
{
    struct connection *connection = stream->data;
    if (size > 0)
        receive(connection, (const uint8_t *)space->base, (size_t)size);
    else if (size == UV_EOF)
        finish(connection, CONNECTION_CLOSED_BY_PEER, "closed by the peer");
    else if (size < 0)
        fail(connection, uv_strerror((int)size));
    free(space->base);
}

static void start_reading(struct connection *connection)
{
    int status = uv_read_start(stream_of(connection), on_allocate, on_read);
    if (status < 0 && status != UV_EALREADY)
        fail(connection, uv_strerror(status));
}

static struct connection *create(uv_loop_t *loop, int family, struct tls_role *role,
                                 const struct connection_handlers *handlers, void *context)
{
    struct connection *connection = allocate(1, sizeof *connection);
    connection->handlers = handlers;
    connection->context = context;
    connection->tls = tls_create(role);
    /* If the socket cannot be made now, connecting tries again and reports why. */
    if (uv_tcp_init_ex(loop, &connection->tcp, (unsigned)family) < 0)
        uv_tcp_init(loop, &connection->tcp);
    uv_timer_init(loop, &connection->timer);
    connection->tcp.data = connection->timer.data = connection;
    connection->open_handles = 2;
    uv_timer_start(&connection->timer, on_deadline, CONNECTION_HANDSHAKE_MS, 0);
    return connection;
}

static void tune_socket(struct connection *connection)
{
    set_tcp_option(connection, TCP_NODELAY, 1);
    set_tcp_option(connection, TCP_USER_TIMEOUT, CONNECTION_UNACKNOWLEDGED_MS);
    delay_acknowledgements(connection);
}

struct connection *connection_accept(uv_stream_t *listener, struct tls_role *role,
                                     const struct connection_handlers *handlers, void *context)
{
    struct connection *connection = create(listener->loop, AF_UNSPEC, role, handlers, context);
    connection->accepted = true;
    connection->frames.max_bytes = FRAME_MAX_UPSTREAM_BYTES;
    int status = uv_accept(listener, stream_of(connection)), size = sizeof connection->peer;
    if (status < 0) {
        fail(connection, uv_strerror(status));
        return connection;
    }
    uv_tcp_getpeername(&connection->tcp, (struct sockaddr *)&connection->peer, &size);
    tune_socket(connection);
    start_reading(connection);
    return connection;
}

static void on_connected(uv_connect_t *request, int status)
{
    struct connection *connection = request->handle->data;
    if (status < 0) {
        fail(connection, uv_strerror(status));
        return;
    }
    if (!connection->finishing) {
        start_reading(connection);
        receive(connection, (const uint8_t *)"", 0);
        delay_acknowledgements(connection);
    }
}

struct connection *connection_open(uv_loop_t *loop, const struct sockaddr *peer, struct tls_role *role,
                                   const struct connection_handlers *handlers, void *context)
{
    struct connection *connection = create(loop, peer->sa_family, role, handlers, context);
    connection->frames.max_bytes = FRAME_MAX_ANSWER_BYTES;
    memcpy(&connection->peer, peer,
           peer->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in));
    tune_socket(connection);
    int status = uv_tcp_connect(&connection->connecting, &connection->tcp, peer, on_connected);
    if (status < 0)
        fail(connection, uv_strerror(status));
    return connection;
}

void connection_send(struct connection *connection, const struct buffer *frames)
{
    if (!connection->finishing && encrypt(connection, frames))
        flush(connection);
}

void connection_finish(struct connection *connection, const struct buffer *frames)
{
    if (!connection->finishing && (!frames || encrypt(connection, frames)))
        finish(connection, CONNECTION_CLOSED_HERE, "closed");
}

void connection_abort(struct connection *connection)
{
    note_end(connection, CONNECTION_CLOSED_HERE, "closed");
    close_now(connection, true);
}

static void on_resumed(uv_timer_t *timer)
{
    struct connection *connection = timer->data;
    deliver_messages(connection);
    if (!connection->paused && !connection->finishing)
        start_reading(connection);
}

void connection_pause(struct connection *connection, bool paused)
{
    if (!connection->ready || connection->finishing || connection->paused == paused)
        return;
    connection->paused = paused;
    if (paused)
        uv_read_stop(stream_of(connection));
    else
        uv_timer_start(&connection->timer, on_resumed, 0, 0);
}

struct traffic connection_take_traffic(struct connection *connection)
{
    if (!connection->closing)
        count_traffic(connection, TRAFFIC_OPEN);
    struct traffic fresh = {connection->total.stream_bytes - connection->taken.stream_bytes,
                            connection->total.billed_bytes - connection->taken.billed_bytes};
    connection->taken = connection->total;
    return fresh;
}

bool connection_settled(const struct connection *connection)
{
    return !connection->closing && connection->tcp.write_queue_size == 0 &&
           traffic_settled(socket_of(connection));
}

const char *connection_station(const struct connection *connection)
{
    return tls_station(connection->tls);
}

const struct sockaddr *connection_peer(const struct connection *connection)
{
    return (const struct sockaddr *)&connection->peer;
}
