#include "link/backoff.h"
#include "link/idling.h"

#include "support/check.h"

enum { HOUR_MS = 3600000 };

TEST(retries_start_fast_and_a_day_offline_costs_few)
{
    struct backoff backoff = {0};
    struct random rng = {1};
    assert_in_range(backoff_next_ms(&backoff, SETBACK_UNREACHABLE, &rng), 125, 250);
    int attempts = 0;
    for (int64_t elapsed_ms = 0; elapsed_ms < 24 * (int64_t)HOUR_MS; attempts++)
        elapsed_ms += backoff_next_ms(&backoff, SETBACK_UNREACHABLE, &rng);
    assert_in_range(attempts, 96, 160);
    assert_in_range(backoff_next_ms(&backoff, SETBACK_REFUSED, &rng), 30000, 60000);
}

TEST(stations_do_not_retry_in_step)
{
    struct random rng = {1};
    int early = 0;
    for (int station = 0; station < 1000; station++)
        early += backoff_next_ms(&(struct backoff){0}, SETBACK_REFUSED, &rng) < 45000;
    assert_in_range(early, 400, 600);
}

TEST(two_idle_deaths_in_a_row_teach_it_to_close)
{
    struct idling idling = {0};
    idling_died(&idling, HOUR_MS);
    idling_survived(&idling, HOUR_MS);
    idling_died(&idling, HOUR_MS);
    idling_died(&idling, 10);
    assert_false(idling_should_close(&idling, HOUR_MS));
    idling_survived(&idling, 0); /* the new connection's first answer */
    idling_died(&idling, HOUR_MS);
    assert_true(idling_should_close(&idling, HOUR_MS - 5000));
    assert_false(idling_should_close(&idling, 60000));

    int closes = 0;
    for (; idling_should_close(&idling, HOUR_MS) && closes < 1000; closes++)
        idling_closed(&idling);
    assert_in_range(closes, 50, 500);
    idling_died(&idling, HOUR_MS);
    assert_true(idling_should_close(&idling, HOUR_MS));
}

TEST(only_a_pause_longer_than_any_before_needs_an_answer)
{
    struct idling idling = {0};
    assert_true(idling_doubts(&idling, HOUR_MS));
    idling_survived(&idling, HOUR_MS);
    assert_false(idling_doubts(&idling, HOUR_MS + 60000));
    assert_true(idling_doubts(&idling, 2 * (int64_t)HOUR_MS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(retries_start_fast_and_a_day_offline_costs_few),
        cmocka_unit_test(stations_do_not_retry_in_step),
        cmocka_unit_test(two_idle_deaths_in_a_row_teach_it_to_close),
        cmocka_unit_test(only_a_pause_longer_than_any_before_needs_an_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
