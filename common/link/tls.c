#include "link/tls.h"

#include "base/memory.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

enum {
    HANDSHAKE_SLICE_BYTES = 1024,
    OPENING_BYTES = 9, /* a record's header and a handshake message's */
};

struct tls_role {
    SSL_CTX *context;
    tls_key_finder *find; /* NULL for a sender */
    void *find_context;
    char station[STATION_NAME_MAX + 1];
    struct key key; /* a sender's own; for a receiver, a random one to try on unknown stations */
};

struct tls {
    struct tls_role *role;
    SSL *ssl; /* made at the first bytes, so that a silent peer costs next to nothing */
    bool established;
    size_t handshake_bytes;
    uint8_t opening[OPENING_BYTES];
    char station[STATION_NAME_MAX + 1];
};

static const char *last_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    return reason ? reason : "no reason given";
}

static SSL_SESSION *session_of_key(SSL *ssl, const struct key *key)
{
    static const unsigned char chacha20_poly1305[] = {0x13, 0x03};
    const SSL_CIPHER *cipher = SSL_CIPHER_find(ssl, chacha20_poly1305);
    SSL_SESSION *session = SSL_SESSION_new();
    if (cipher && session && SSL_SESSION_set1_master_key(session, key->bytes, KEY_BYTES) &&
        SSL_SESSION_set_cipher(session, cipher) && SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION))
        return session;
    SSL_SESSION_free(session);
    return NULL;
}

static int offer_key(SSL *ssl, const EVP_MD *digest, const unsigned char **identity, size_t *identity_size,
                     SSL_SESSION **session)
{
    (void)digest;
    const struct tls *tls = SSL_get_app_data(ssl);
    *identity = (const unsigned char *)tls->role->station;
    *identity_size = strlen(tls->role->station);
    *session = session_of_key(ssl, &tls->role->key);
    return *session != NULL;
}

/* Always settles on the first identity offered, so that the name kept is the one whose key is checked. */
static int choose_key(SSL *ssl, const unsigned char *identity, size_t identity_size, SSL_SESSION **session)
{
    struct tls *tls = SSL_get_app_data(ssl);
    char name[STATION_NAME_MAX + 1] = "";
    if (identity_size <= STATION_NAME_MAX)
        memcpy(name, identity, identity_size);
    struct error ignored;
    bool named = strlen(name) == identity_size && station_name_check(name, &ignored);
    memset(tls->station, 0, sizeof tls->station);
    if (named)
        memcpy(tls->station, name, sizeof name);

    struct key key;
    bool known = named && tls->role->find(tls->role->find_context, name, &key);
    *session = session_of_key(ssl, known ? &key : &tls->role->key);
    key_wipe(&key);
    return *session != NULL;
}

/* Each choice narrowed to one is bytes off every handshake. */
static struct tls_role *role_create(const SSL_METHOD *method, struct error *err)
{
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
        !SSL_CTX_set_ciphersuites(context, "TLS_CHACHA20_POLY1305_SHA256") ||
        !SSL_CTX_set1_groups_list(context, "X25519") || !SSL_CTX_set1_sigalgs_list(context, "ed25519") ||
        !SSL_CTX_set_num_tickets(context, 0)) {
        error_set(err, STATUS_FAILED, "OpenSSL lacks TLS 1.3 with X25519 and ChaCha20: %s", last_reason());
        SSL_CTX_free(context);
        return NULL;
    }
    SSL_CTX_clear_options(context, SSL_OP_ENABLE_MIDDLEBOX_COMPAT | SSL_OP_ALLOW_NO_DHE_KEX);
    SSL_CTX_set_options(context,
                        SSL_OP_NO_TICKET | SSL_OP_NO_ENCRYPT_THEN_MAC | SSL_OP_NO_EXTENDED_MASTER_SECRET);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_max_cert_list(context, TLS_MAX_HANDSHAKE_BYTES);
    struct tls_role *role = allocate(1, sizeof *role);
    role->context = context;
    return role;
}

struct tls_role *tls_role_sender(const char *station, const struct key *key, struct error *err)
{
    struct tls_role *role = station_name_check(station, err) ? role_create(TLS_client_method(), err) : NULL;
    if (!role)
        return NULL;
    memcpy(role->station, station, strlen(station) + 1);
    role->key = *key;
    SSL_CTX_set_psk_use_session_callback(role->context, offer_key);
    /* With nothing trusted, this refuses every certificate. Without it any would stand in for the key. */
    SSL_CTX_set_verify(role->context, SSL_VERIFY_PEER, NULL);
    return role;
}

struct tls_role *tls_role_receiver(tls_key_finder *find, void *context, struct error *err)
{
    struct tls_role *role = role_create(TLS_server_method(), err);
    if (!role || !key_generate(&role->key, err)) {
        tls_role_free(role);
        return NULL;
    }
    role->find = find;
    role->find_context = context;
    SSL_CTX_set_psk_find_session_callback(role->context, choose_key);
    return role;
}

void tls_role_free(struct tls_role *role)
{
    if (!role)
        return;
    SSL_CTX_free(role->context);
    key_wipe(&role->key);
    free(role);
}

struct tls *tls_create(struct tls_role *role)
{
    struct tls *tls = allocate(1, sizeof *tls);
    tls->role = role;
    memcpy(tls->station, role->station, sizeof tls->station);
    return tls;
}

void tls_free(struct tls *tls)
{
    if (tls)
        SSL_free(tls->ssl);
    free(tls);
}

static bool start_session(struct tls *tls)
{
    SSL *ssl = SSL_new(tls->role->context);
    BIO *in = BIO_new(BIO_s_mem()), *out = BIO_new(BIO_s_mem());
    if (!ssl || !in || !out) {
        SSL_free(ssl);
        BIO_free(in);
        BIO_free(out);
        return false;
    }
    SSL_set_bio(ssl, in, out);
    SSL_set_app_data(ssl, tls);
    if (tls->role->find)
        SSL_set_accept_state(ssl);
    else
        SSL_set_connect_state(ssl);
    tls->ssl = ssl;
    return true;
}

static enum tls_result broken(struct error *err, const char *what)
{
    error_set(err, STATUS_FAILED, "%s", what);
    return TLS_BROKEN;
}

/* OpenSSL would set aside whatever length a hello claims, up to 128 kB. */
static bool opens_plausibly(struct tls *tls, const uint8_t *bytes, size_t size)
{
    size_t seen = tls->handshake_bytes;
    if (seen >= OPENING_BYTES || size == 0)
        return true;
    memcpy(tls->opening + seen, bytes, MIN(size, OPENING_BYTES - seen));
    const uint8_t *opening = tls->opening;
    if (opening[0] == SSL3_RT_ALERT)
        return true;
    if (opening[0] != SSL3_RT_HANDSHAKE)
        return false;
    return seen + size < OPENING_BYTES || ((opening[3] << 8 | opening[4]) >= SSL3_HM_HEADER_LENGTH &&
                                           (opening[6] << 16 | opening[7] << 8) < TLS_MAX_HANDSHAKE_BYTES);
}

static enum tls_result handshake_failure(const struct tls *tls, struct error *err)
{
    int reason = ERR_GET_REASON(ERR_peek_error());
    if (reason == SSL_R_BINDER_DOES_NOT_VERIFY)
        error_set(err, STATUS_FAILED, "its key is wrong, or the station has none here");
    else if (!tls->role->find && reason >= SSL_AD_REASON_OFFSET)
        error_set(err, STATUS_FAILED, "the receiver does not accept this station's key (%s)", last_reason());
    else if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED)
        error_set(err, STATUS_FAILED, "the server offered a certificate in place of the station's key");
    else
        error_set(err, STATUS_FAILED, "the TLS handshake failed: %s", last_reason());
    return TLS_REFUSED;
}

static enum tls_result shake_hands(struct tls *tls, const uint8_t *bytes, size_t size, struct error *err)
{
    if (!opens_plausibly(tls, bytes, size))
        return broken(err, "the peer does not speak Slipcast's TLS");
    tls->handshake_bytes += size;
    if (tls->handshake_bytes > TLS_MAX_HANDSHAKE_BYTES)
        return broken(err, "the peer's TLS handshake is too long");
    if ((!tls->ssl && !start_session(tls)) ||
        (size > 0 && BIO_write(SSL_get_rbio(tls->ssl), bytes, (int)size) <= 0))
        return broken(err, "TLS is out of memory");

    int status = SSL_do_handshake(tls->ssl);
    if (status != 1)
        return SSL_get_error(tls->ssl, status) == SSL_ERROR_WANT_READ ? TLS_OK : handshake_failure(tls, err);
    if (!SSL_session_reused(tls->ssl)) {
        error_set(err, STATUS_FAILED, "the peer did not use the station's key");
        return TLS_REFUSED;
    }
    tls->established = true;
    return TLS_OK;
}

static enum tls_result decrypt(struct tls *tls, const uint8_t *bytes, size_t size, struct buffer *plain,
                               struct error *err)
{
    size_t count;
    if (size > 0 && !BIO_write_ex(SSL_get_rbio(tls->ssl), bytes, size, &count))
        return broken(err, "TLS is out of memory");
    uint8_t record[SSL3_RT_MAX_PLAIN_LENGTH];
    while (SSL_read_ex(tls->ssl, record, sizeof record, &count))
        buffer_append(plain, record, count);
    switch (SSL_get_error(tls->ssl, 0)) {
    case SSL_ERROR_WANT_READ:
        return TLS_OK;
    case SSL_ERROR_ZERO_RETURN:
        return TLS_ENDED;
    default:
        error_set(err, STATUS_FAILED, "TLS failed: %s", last_reason());
        return TLS_BROKEN;
    }
}

enum tls_result tls_receive(struct tls *tls, const uint8_t *bytes, size_t size, struct buffer *plain,
                            struct error *err)
{
    ERR_clear_error();
    /* In slices, so that data sent right behind the handshake does not count against its limit. */
    while (!tls->established) {
        size_t slice = MIN(size, HANDSHAKE_SLICE_BYTES);
        enum tls_result result = shake_hands(tls, bytes, slice, err);
        if (result != TLS_OK || (slice == size && !tls->established))
            return result;
        bytes += slice;
        size -= slice;
    }
    return decrypt(tls, bytes, size, plain, err);
}

bool tls_established(const struct tls *tls)
{
    return tls->established;
}

const char *tls_station(const struct tls *tls)
{
    return tls->station;
}

bool tls_send(struct tls *tls, const uint8_t *plain, size_t size, struct error *err)
{
    if (!tls->established)
        return FAIL(err, "the peer has not proved its key");
    size_t written;
    ERR_clear_error();
    return size == 0 || SSL_write_ex(tls->ssl, plain, size, &written) ||
           FAIL(err, "TLS failed: %s", last_reason());
}

void tls_take_output(struct tls *tls, struct buffer *out)
{
    size_t size = tls->ssl ? BIO_ctrl_pending(SSL_get_wbio(tls->ssl)) : 0;
    if (size > 0)
        BIO_read_ex(SSL_get_wbio(tls->ssl), buffer_extend(out, size), size, &size);
}
