/* Keys, station names and addresses. */
#include "link/address.h"
#include "link/key.h"

#include "support/check.h"
#include "support/scratch.h"

#include <sys/stat.h>

TEST(a_key_file_is_private_and_never_overwritten)
{
    const char *path = scratch_path(*state, "roof.key");
    struct key key, other, read;
    struct error err;
    assert_ok(key_generate(&key, &err) && key_generate(&other, &err) && key_write(path, &key, &err), &err);
    assert_memory_not_equal(&key, &other, sizeof key);
    assert_fails(key_write(path, &other, &err), &err, "roof.key");
    assert_ok(key_read(path, &read, &err), &err);
    assert_memory_equal(&key, &read, sizeof key);

    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_false(key_file_exposed(path));
    chmod(path, 0644);
    assert_true(key_file_exposed(path));
}

#define HALF_A_KEY "00112233445566778899AABBCCDDEEFF"

TEST(a_malformed_key_is_refused_without_being_quoted)
{
    static const char *const texts[] = {"", HALF_A_KEY "\n", HALF_A_KEY HALF_A_KEY "0",
                                        HALF_A_KEY "00112233445566778899AABBCCDDEEFG"};
    struct key key;
    struct error err;
    for (size_t i = 0; i < 4; i++) {
        assert_fails(key_read(scratch_write(*state, "k", texts[i]), &key, &err), &err, "slipcast keygen");
        assert_lacks(err.message, "00112233");
    }
    assert_ok(key_read(scratch_write(*state, "k", HALF_A_KEY HALF_A_KEY "\r\n"), &key, &err), &err);
    assert_int_equal(key.bytes[31], 0xff);
}

TEST(a_station_name_cannot_leave_its_folder)
{
    static const char *const names[] = {"",    "../x", ".hidden", "a/b",
                                        "a b", "-a",   "a#",      (HALF_A_KEY HALF_A_KEY "x")};
    struct error err;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        assert_fails(station_name_check(names[i], &err), &err, "letters");
    assert_ok(station_name_check("Roof-2.north_a", &err), &err);
}

TEST(addresses_of_both_families_are_read_and_written)
{
    static const char *const numeric[] = {"192.0.2.1:7700", "[2001:db8::1]:65535"};
    static const char *const wrong[] = {"host",     "host:", "host:65536",   "host:1x",
                                        "::1:7700", "[::1]", "tcp://host:1", "a b:1"};
    struct address address;
    struct sockaddr_storage found;
    struct error err;
    for (size_t i = 0; i < 2; i++) {
        char text[ADDRESS_TEXT];
        assert_ok(address_parse(numeric[i], &address, &err), &err);
        assert_true(address_numeric(&address, &found));
        address_text((struct sockaddr *)&found, text);
        assert_string_equal(text, numeric[i]);
    }
    assert_ok(address_parse("example.org:7700", &address, &err), &err);
    assert_false(address_numeric(&address, &found));
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_fails(address_parse(wrong[i], &address, &err), &err, wrong[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_key_file_is_private_and_never_overwritten),
        SCRATCH_TEST(a_malformed_key_is_refused_without_being_quoted),
        cmocka_unit_test(a_station_name_cannot_leave_its_folder),
        cmocka_unit_test(addresses_of_both_families_are_read_and_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
