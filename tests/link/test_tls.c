#include "link/tls.h"

#include "support/check.h"

#include <openssl/ssl.h>

static const struct key roof_key = {{1}}, mast_key = {{2}};

static bool find_key(void *context, const char *station, struct key *key)
{
    (void)context;
    *key = strcmp(station, "roof") == 0 ? roof_key : mast_key;
    return strcmp(station, "roof") == 0 || strcmp(station, "mast") == 0;
}

struct end {
    struct tls_role *role;
    struct tls *tls;
    enum tls_result result;
    struct error err;
    struct buffer sent, plain;
};

static struct end start_end(const char *station, const struct key *key)
{
    struct end end = {0};
    end.role =
        station ? tls_role_sender(station, key, &end.err) : tls_role_receiver(find_key, NULL, &end.err);
    assert_ok(end.role, &end.err);
    end.tls = tls_create(end.role);
    if (station)
        assert_int_equal(tls_receive(end.tls, (const uint8_t *)"", 0, &end.plain, &end.err), TLS_OK);
    return end;
}

static void free_end(struct end *end)
{
    tls_free(end->tls);
    tls_role_free(end->role);
    buffer_free(&end->sent);
    buffer_free(&end->plain);
}

static void give(struct end *to, const void *bytes, size_t size)
{
    if (to->result == TLS_OK && size > 0)
        to->result = tls_receive(to->tls, bytes, size, &to->plain, &to->err);
}

static void pass(struct end *from, struct end *to)
{
    size_t before = from->sent.size;
    tls_take_output(from->tls, &from->sent);
    give(to, buffer_text(&from->sent) + before, from->sent.size - before);
}

/* The sender's data, if it gets that far, goes with the end of its handshake. */
static void converse(struct end *sender, struct end *receiver, const void *data, size_t size)
{
    struct error ignored;
    pass(sender, receiver);
    pass(receiver, sender);
    tls_send(sender->tls, data, size, &ignored);
    pass(sender, receiver);
}

TEST(the_right_key_connects_in_few_bytes_and_names_the_station)
{
    static const uint8_t data[10000] = {42};
    struct end sender = start_end("roof", &roof_key), receiver = start_end(NULL, NULL);
    converse(&sender, &receiver, data, sizeof data);
    assert_true(tls_established(sender.tls) && tls_established(receiver.tls));
    assert_string_equal(tls_station(receiver.tls), "roof");
    assert_int_equal(receiver.plain.size, sizeof data);
    assert_memory_equal(receiver.plain.bytes, data, sizeof data);
    assert_in_range(sender.sent.size + receiver.sent.size - sizeof data - TLS_RECORD_OVERHEAD_BYTES, 300,
                    450);
    free_end(&sender);
    free_end(&receiver);
}

static struct buffer refusal_of(const char *station, const struct key *key)
{
    struct end sender = start_end(station, key), receiver = start_end(NULL, NULL);
    converse(&sender, &receiver, "x", 1);
    assert_int_equal(receiver.result, TLS_REFUSED);
    assert_int_equal(sender.result, TLS_REFUSED);
    assert_contains(sender.err.message, "does not accept this station's key");
    assert_false(tls_established(receiver.tls));
    assert_int_equal(receiver.plain.size, 0);
    struct buffer said = receiver.sent;
    receiver.sent = (struct buffer){0};
    free_end(&sender);
    free_end(&receiver);
    return said;
}

TEST(another_stations_key_and_an_unknown_station_are_refused_alike)
{
    struct buffer wrong = refusal_of("roof", &mast_key), unknown = refusal_of("shed", &mast_key);
    assert_int_equal(wrong.size, unknown.size);
    assert_memory_equal(wrong.bytes, unknown.bytes, wrong.size);
    buffer_free(&wrong);
    buffer_free(&unknown);
}

TEST(a_replayed_connection_gets_nowhere)
{
    struct end sender = start_end("roof", &roof_key), receiver = start_end(NULL, NULL),
               later = start_end(NULL, NULL);
    converse(&sender, &receiver, "x", 1);
    give(&later, sender.sent.bytes, sender.sent.size);
    assert_int_not_equal(later.result, TLS_OK);
    assert_false(tls_established(later.tls));
    assert_int_equal(later.plain.size, 0);
    free_end(&sender);
    free_end(&receiver);
    free_end(&later);
}

static SSL *server_with_a_certificate(void)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    X509 *certificate = X509_new();
    X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    assert_true(X509_sign(certificate, key, NULL) > 0);
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    assert_true(SSL_CTX_use_certificate(context, certificate) && SSL_CTX_use_PrivateKey(context, key));
    SSL *server = SSL_new(context);
    SSL_set_bio(server, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_CTX_free(context);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return server;
}

TEST(a_certificate_does_not_stand_in_for_the_key)
{
    struct end sender = start_end("roof", &roof_key);
    SSL *server = server_with_a_certificate();
    tls_take_output(sender.tls, &sender.sent);
    BIO_write(SSL_get_rbio(server), sender.sent.bytes, (int)sender.sent.size);
    SSL_accept(server);
    uint8_t flight[4096];
    int size = BIO_read(SSL_get_wbio(server), flight, sizeof flight);
    assert_true(size > 0);
    give(&sender, flight, (size_t)size);
    assert_int_equal(sender.result, TLS_REFUSED);
    assert_contains(sender.err.message, "certificate in place of");
    assert_fails(tls_send(sender.tls, flight, 1, &sender.err), &sender.err, "not proved");
    SSL_free(server);
    free_end(&sender);
}

static void assert_cut_off(const void *bytes, size_t size)
{
    struct end receiver = start_end(NULL, NULL);
    give(&receiver, bytes, size);
    assert_int_equal(receiver.result, TLS_BROKEN);
    free_end(&receiver);
}

TEST(a_stranger_gets_little_memory)
{
    static const uint8_t endless_record[2 * TLS_MAX_HANDSHAKE_BYTES] = {0x16, 3, 1, 0x3f, 0, 1, 0, 1, 0};
    assert_cut_off("GET / HTTP/1.1\r\n", 16);
    assert_cut_off("\x16\x03\x01\x00\x04\x01\x01\xff\xff", 9);
    assert_cut_off(endless_record, sizeof endless_record);
}

TEST(an_altered_record_ends_the_session)
{
    struct end sender = start_end("roof", &roof_key), receiver = start_end(NULL, NULL);
    converse(&sender, &receiver, "", 0);
    struct buffer record = {0};
    assert_ok(tls_send(sender.tls, (const uint8_t *)"block", 5, &sender.err), &sender.err);
    tls_take_output(sender.tls, &record);
    record.bytes[7] ^= 1;
    give(&receiver, record.bytes, record.size);
    assert_int_equal(receiver.result, TLS_BROKEN);
    assert_int_equal(receiver.plain.size, 0);
    buffer_free(&record);
    free_end(&sender);
    free_end(&receiver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_right_key_connects_in_few_bytes_and_names_the_station),
        cmocka_unit_test(another_stations_key_and_an_unknown_station_are_refused_alike),
        cmocka_unit_test(a_replayed_connection_gets_nowhere),
        cmocka_unit_test(a_certificate_does_not_stand_in_for_the_key),
        cmocka_unit_test(a_stranger_gets_little_memory),
        cmocka_unit_test(an_altered_record_ends_the_session),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
