/* One TCP connection on a libuv loop, with TLS, framing and byte counts, for either daemon.
 *
 * Handlers run from the loop, never from inside a call made here, and may call anything here. `closed` comes
 * exactly once and last; the connection is freed when it returns. Ignore SIGPIPE.
 *
 * A peer that has not proved its key gets TLS_MAX_HANDSHAKE_BYTES and CONNECTION_HANDSHAKE_MS. Limiting how
 * many such peers there are is the listener's job. */
#pragma once

#include "link/address.h"
#include "link/frame.h"
#include "link/tls.h"
#include "link/traffic.h"

#include <uv.h>

enum {
    CONNECTION_HANDSHAKE_MS = 20000,
    CONNECTION_UNACKNOWLEDGED_MS = 45000, /* written bytes may wait this long for the peer's TCP */
};

enum connection_end {
    CONNECTION_CLOSED_HERE,
    CONNECTION_CLOSED_BY_PEER,
    CONNECTION_REFUSED, /* by TLS, at either end */
    CONNECTION_FAILED,  /* unreachable, reset, timed out, or the peer sent nonsense */
};

struct connection;

struct connection_handlers {
    /* The peer has proved its key. */
    void (*ready)(void *context, struct connection *connection);

    /* A Slipcast__Upstream on an accepted connection, otherwise a Slipcast__Answer. Valid during the call. */
    void (*message)(void *context, struct connection *connection, const ProtobufCMessage *message);

    /* connection_take_traffic() now includes the closing packets. */
    void (*closed)(void *context, struct connection *connection, enum connection_end end, const char *reason);
};

/* From a listener's connection callback. The handlers must outlive the connection. Failures come as `closed`.
 */
struct connection *connection_accept(uv_stream_t *listener, struct tls_role *role,
                                     const struct connection_handlers *handlers, void *context);

struct connection *connection_open(uv_loop_t *loop, const struct sockaddr *peer, struct tls_role *role,
                                   const struct connection_handlers *handlers, void *context);

/* Sends whole frames in one write. Call it only after `ready`; once closing it does nothing. A peer that lets
 * megabytes pile up unread is dropped. */
void connection_send(struct connection *connection, const struct buffer *frames);

/* Sends the frames, which may be NULL, and closes in the same packet. No more messages are delivered. */
void connection_finish(struct connection *connection, const struct buffer *frames);

/* Closes at once with a reset, so that the kernel retransmits nothing. Harmless when already closing. */
void connection_abort(struct connection *connection);

/* Back-pressure: while paused, nothing is read and no message is delivered. */
void connection_pause(struct connection *connection, bool paused);

/* The bytes since the last call. */
struct traffic connection_take_traffic(struct connection *connection);

/* Whether the peer's TCP has acknowledged all that was sent. */
bool connection_settled(const struct connection *connection);

/* As tls_station(). */
const char *connection_station(const struct connection *connection);

const struct sockaddr *connection_peer(const struct connection *connection);
