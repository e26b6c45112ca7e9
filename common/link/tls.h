/* TLS 1.3 with a pre-shared key, for both roles, without I/O: X25519, ChaCha20-Poly1305, no certificates, no
 * tickets and no early data. The key's identity is the station's name. */
#pragma once

#include "base/buffer.h"
#include "link/key.h"

enum {
    TLS_RECORD_OVERHEAD_BYTES = 22,
    TLS_MAX_HANDSHAKE_BYTES = 4096, /* taken from a peer that has not proved its key */
};

/* Finds a station's key. The name has passed station_name_check(), but the peer has proved nothing yet. */
typedef bool tls_key_finder(void *context, const char *station, struct key *key);

/* One role's settings. It must outlive its sessions. */
struct tls_role;

struct tls_role *tls_role_sender(const char *station, const struct key *key, struct error *err);

/* An unknown station is refused exactly as a wrong key is. */
struct tls_role *tls_role_receiver(tls_key_finder *find, void *context, struct error *err);

void tls_role_free(struct tls_role *role);

struct tls;

struct tls *tls_create(struct tls_role *role);
void tls_free(struct tls *tls);

enum tls_result {
    TLS_OK,
    TLS_ENDED,   /* the peer said goodbye */
    TLS_REFUSED, /* the handshake failed: one end does not accept the other */
    TLS_BROKEN,
};

/* Takes bytes from the peer (none, to start a sender's handshake) and appends what they decrypt to. */
enum tls_result tls_receive(struct tls *tls, const uint8_t *bytes, size_t size, struct buffer *plain,
                            struct error *err);

/* Whether the peer has proved that it holds the key, in this very connection. */
bool tls_established(const struct tls *tls);

/* The station that the peer named, or "". A mere claim until established. */
const char *tls_station(const struct tls *tls);

/* Needs an established session. */
bool tls_send(struct tls *tls, const uint8_t *plain, size_t size, struct error *err);

/* Appends the bytes that are waiting to go to the peer. */
void tls_take_output(struct tls *tls, struct buffer *out);
