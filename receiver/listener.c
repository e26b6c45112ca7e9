#include "receiver/listener.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "link/connection.h"
#include "receiver/keyring.h"
#include "receiver/lobby.h"

#include <fcntl.h>
#include <stdlib.h>

enum { MAX_PENDING_BYTES = 64 << 20 };

struct peer {
    struct listener *listener;
    struct connection *connection;
    int64_t accepted_ns;
    struct lobby_place place;
    struct ingest_session *session; /* once authenticated */
    struct key_lease lease;
    bool uncounted, paused;
    TAILQ_ENTRY(peer) all;
    LIST_ENTRY(peer) to_count;
};

struct listener {
    uv_tcp_t server;
    struct listener_settings settings;
    struct ingest *ingest;
    struct health *health;
    struct tls_role *role;
    struct lobby lobby;
    TAILQ_HEAD(, peer) peers;
    size_t peer_count;
    LIST_HEAD(, peer) uncounted;
    bool any_paused;
    struct log_limit unknown, refusals, crowding, revocations;
};

static void mark_uncounted(struct peer *peer)
{
    if (!peer->uncounted)
        LIST_INSERT_HEAD(&peer->listener->uncounted, peer, to_count);
    peer->uncounted = true;
}

static void count_traffic(struct peer *peer)
{
    if (peer->uncounted)
        LIST_REMOVE(peer, to_count);
    peer->uncounted = false;
    ingest_count(peer->session, connection_take_traffic(peer->connection), wall_clock_s());
}

static void send_answers(void *context, const struct buffer *frames, bool close)
{
    struct peer *peer = context;
    if (close)
        connection_finish(peer->connection, frames);
    else
        connection_send(peer->connection, frames);
    mark_uncounted(peer);
}

static void drop(void *context)
{
    connection_abort(((struct peer *)context)->connection);
}

static const struct ingest_link station_link = {send_answers, drop};

static bool has_room(const struct listener *listener, const char *name)
{
    if (listener->health->connected_stations < listener->settings.max_stations)
        return true;
    /* It takes the place of its own dead connection. */
    const struct station *station = fleet_find(ingest_fleet(listener->ingest), name);
    const bool connected = station && station->connected;
    station_release(station);
    return connected;
}

static void on_ready(void *context, struct connection *connection)
{
    struct peer *peer = context;
    struct listener *listener = peer->listener;
    const char *name = connection_station(connection);
    lobby_leave(&listener->lobby, &peer->place);
    if (!has_room(listener, name)) {
        log_limited(&listener->crowding, LOG_LEVEL_ERROR,
                    "%s: turned away, since %zu stations are connected: raise the limit on open files "
                    "(LimitNOFILE, or ulimit -n)",
                    name, listener->settings.max_stations);
        connection_abort(connection);
    } else if (!keyring_lease(listener->settings.keys_folder, name, peer->accepted_ns, &peer->lease)) {
        connection_abort(connection);
    } else {
        peer->session = ingest_connect(listener->ingest, name, &station_link, peer, wall_clock_s());
        listener->health->connected_stations++;
        mark_uncounted(peer);
        log_debug("%s: connected", name);
    }
}

static void on_message(void *context, struct connection *connection, const ProtobufCMessage *message)
{
    struct peer *peer = context;
    if (!peer->session)
        return;
    ingest_message(peer->session, (const Slipcast__Upstream *)message, wall_clock_s());
    mark_uncounted(peer);
    if (ingest_pending_bytes(peer->listener->ingest) > MAX_PENDING_BYTES) {
        peer->paused = peer->listener->any_paused = true;
        connection_pause(connection, true);
    }
}

static void log_stranger(struct listener *listener, const struct connection *connection,
                         enum connection_end end, const char *reason)
{
    char address[ADDRESS_TEXT];
    address_text(connection_peer(connection), address);
    const char *claimed = connection_station(connection);
    if (end == CONNECTION_REFUSED && *claimed)
        log_limited(&listener->refusals, LOG_LEVEL_WARNING,
                    "refused %s, which claims to be %s: its key must be the one in %s/%s.key", address,
                    claimed, listener->settings.keys_folder, claimed);
    else
        log_debug("%s left without proving a key: %s", address, reason);
}

static void on_closed(void *context, struct connection *connection, enum connection_end end,
                      const char *reason)
{
    struct peer *peer = context;
    struct listener *listener = peer->listener;
    if (peer->session) {
        log_debug("%s: disconnected: %s", connection_station(connection), reason);
        count_traffic(peer);
        ingest_disconnect(peer->session);
        listener->health->connected_stations--;
    } else {
        listener->health->refused_connections++;
        log_stranger(listener, connection, end, reason);
    }
    lobby_leave(&listener->lobby, &peer->place);
    TAILQ_REMOVE(&listener->peers, peer, all);
    listener->peer_count--;
    key_wipe(&peer->lease.key);
    free(peer);
}

static const struct connection_handlers handlers = {on_ready, on_message, on_closed};

static void on_connection(uv_stream_t *server, int status)
{
    struct listener *listener = server->data;
    if (status) {
        log_limited(&listener->crowding, LOG_LEVEL_ERROR, "cannot accept a connection: %s",
                    uv_strerror(status));
        return;
    }
    struct peer *peer = allocate(1, sizeof *peer);
    peer->listener = listener;
    peer->accepted_ns = file_stamp_clock_ns();
    peer->connection = connection_accept(server, listener->role, &handlers, peer);
    TAILQ_INSERT_TAIL(&listener->peers, peer, all);
    listener->peer_count++;
    struct peer *evicted =
        lobby_enter(&listener->lobby, &peer->place, peer, connection_peer(peer->connection));
    if (evicted) {
        log_limited(
            &listener->crowding, LOG_LEVEL_WARNING,
            "over %zu connections have yet to prove a key; dropping the oldest of the busiest address",
            listener->settings.max_strangers);
        connection_abort(evicted->connection);
    }
}

static bool find_key(void *context, const char *station, struct key *key)
{
    struct listener *listener = context;
    struct error err;
    if (keyring_read(listener->settings.keys_folder, station, key, &err))
        return true;
    log_limited(&listener->unknown, LOG_LEVEL_WARNING, "no key for the station %s: %s", station, err.message);
    return false;
}

struct listener *listener_create(uv_loop_t *loop, const struct listener_settings *settings,
                                 struct ingest *ingest, struct health *health)
{
    struct listener *listener = allocate(1, sizeof *listener);
    listener->settings = *settings;
    listener->ingest = ingest;
    listener->health = health;
    uint64_t seed = 0;
    uv_random(NULL, NULL, &seed, sizeof seed, 0, NULL);
    lobby_init(&listener->lobby, settings->max_strangers, seed);
    TAILQ_INIT(&listener->peers);
    uv_tcp_init(loop, &listener->server);
    listener->server.data = listener;
    return listener;
}

bool listener_start(struct listener *listener, struct error *err)
{
    listener->role = tls_role_receiver(find_key, listener, err);
    if (!listener->role)
        return false;
    int status = uv_tcp_open(&listener->server, fcntl(listener->settings.socket, F_DUPFD_CLOEXEC, 0));
    if (!status)
        status = uv_listen((uv_stream_t *)&listener->server, SOMAXCONN, on_connection);
    return !status || FAIL(err, "cannot listen for stations: %s", uv_strerror(status));
}

void listener_count_traffic(struct listener *listener)
{
    while (!LIST_EMPTY(&listener->uncounted))
        count_traffic(LIST_FIRST(&listener->uncounted));
}

void listener_resume(struct listener *listener)
{
    if (!listener->any_paused)
        return;
    listener->any_paused = false;
    for (struct peer *peer = TAILQ_FIRST(&listener->peers); peer; peer = TAILQ_NEXT(peer, all)) {
        if (peer->paused)
            connection_pause(peer->connection, false);
        peer->paused = false;
    }
}

void listener_check_keys(struct listener *listener, size_t count)
{
    for (count = MIN(count, listener->peer_count); count; count--) {
        struct peer *peer = TAILQ_FIRST(&listener->peers);
        TAILQ_REMOVE(&listener->peers, peer, all);
        TAILQ_INSERT_TAIL(&listener->peers, peer, all);
        const char *name = connection_station(peer->connection);
        if (!peer->session || keyring_renew(listener->settings.keys_folder, name, &peer->lease))
            continue;
        log_limited(&listener->revocations, LOG_LEVEL_INFO,
                    "%s: disconnected, since its key was removed or replaced", name);
        connection_abort(peer->connection);
    }
}

void listener_stop(struct listener *listener)
{
    uv_close((uv_handle_t *)&listener->server, NULL);
    for (struct peer *peer = TAILQ_FIRST(&listener->peers); peer; peer = TAILQ_NEXT(peer, all))
        connection_abort(peer->connection);
}

void listener_free(struct listener *listener)
{
    tls_role_free(listener->role);
    free(listener);
}
