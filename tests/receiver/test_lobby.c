#include "receiver/lobby.h"
#include "support/check.h"

#include <arpa/inet.h>
#include <stdio.h>

static void *enter(struct lobby *lobby, struct lobby_place *place, const char *ip)
{
    struct sockaddr_in6 address = {.sin6_family = AF_INET6};
    assert_int_equal(inet_pton(AF_INET6, ip, &address.sin6_addr), 1);
    return lobby_enter(lobby, place, place, (const struct sockaddr *)&address);
}

TEST(a_flood_from_one_network_pushes_out_only_itself)
{
    struct lobby lobby;
    struct lobby_place stations[2], flood[100];
    lobby_init(&lobby, 5, 1);
    assert_null(enter(&lobby, &stations[0], "::ffff:192.0.2.1"));
    assert_null(enter(&lobby, &stations[1], "::ffff:192.0.2.2"));
    for (int i = 0; i < 100; i++) {
        char ip[40];
        snprintf(ip, sizeof ip, "2001:db8::%d", i);
        assert_ptr_equal(enter(&lobby, &flood[i], ip), i < 3 ? NULL : &flood[i - 3]);
    }
}

TEST(leaving_makes_room_once)
{
    struct lobby lobby;
    struct lobby_place places[3];
    lobby_init(&lobby, 1, 1);
    assert_null(enter(&lobby, &places[0], "::ffff:192.0.2.1"));
    lobby_leave(&lobby, &places[0]);
    lobby_leave(&lobby, &places[0]);
    assert_null(enter(&lobby, &places[1], "::ffff:192.0.2.2"));
    assert_ptr_equal(enter(&lobby, &places[2], "::ffff:192.0.2.3"), &places[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_from_one_network_pushes_out_only_itself),
        cmocka_unit_test(leaving_makes_room_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
