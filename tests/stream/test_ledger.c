#include "stream/ledger.h"

#include "base/units.h"
#include "support/check.h"

static int64_t day(int year, int month, int day_of_month)
{
    return days_from_date((struct date){year, month, day_of_month}) * DAY_S;
}

static struct ledger ledger_with(double bytes, int64_t time_s)
{
    struct ledger ledger = {.billing_day = 1};
    ledger_advance(&ledger, time_s);
    ledger_spend(&ledger, bytes);
    return ledger;
}

TEST(a_cycle_runs_from_one_billing_day_to_the_next)
{
    struct cycle cycle = cycle_at(day(2024, 1, 15) - 1, 15);
    assert_int_equal(cycle.start_s, day(2023, 12, 15));
    assert_int_equal(cycle.end_s, day(2024, 1, 15));
    assert_int_equal(cycle_at(day(2024, 1, 15), 15).start_s, day(2024, 1, 15));
    assert_int_equal(cycle_at(day(2024, 2, 10), 31).end_s, day(2024, 2, 29));
    assert_int_equal(cycle_at(day(2024, 2, 29), 31).end_s, day(2024, 3, 31));
    assert_int_equal(cycle_at(day(1969, 12, 5), 1).end_s, 0);
}

TEST(a_new_cycle_starts_from_nothing_also_after_weeks_without_power)
{
    struct ledger ledger = ledger_with(900, day(2024, 3, 20));
    ledger_advance(&ledger, day(2024, 4, 1) - 1);
    assert_near(ledger.spent_bytes, 900, 0);
    ledger_advance(&ledger, day(2024, 5, 10));
    assert_near(ledger.spent_bytes, 0, 0);
}

TEST(a_clock_that_leaves_and_comes_back_opens_no_cycle)
{
    const int64_t wild_s[] = {0, day(2099, 1, 1), day(2024, 2, 20), INT64_MIN, INT64_MAX};
    for (size_t i = 0; i < sizeof wild_s / sizeof wild_s[0]; i++) {
        struct ledger ledger = ledger_with(900, day(2024, 3, 20));
        ledger_advance(&ledger, wild_s[i]);
        assert_near(ledger.spent_bytes, 900, 0);
        ledger_spend(&ledger, 50);
        ledger_advance(&ledger, day(2024, 3, 21));
        assert_near(ledger.spent_bytes, 950, 0);
        assert_int_equal(ledger.cycle.end_s, day(2024, 4, 1));
    }
}

TEST(a_clock_that_was_fast_gives_its_cycle_back)
{
    struct ledger ledger = ledger_with(900, day(2024, 3, 20));
    ledger_advance(&ledger, day(2024, 4, 10));
    ledger_spend(&ledger, 50);
    ledger_advance(&ledger, day(2024, 3, 21));
    assert_near(ledger.spent_bytes, 950, 0);
    assert_int_equal(ledger.cycle.end_s, day(2024, 4, 1));
}

TEST(a_clock_set_after_booting_in_1970_is_believed_in_the_end)
{
    struct ledger ledger = ledger_with(100, 0);
    int64_t now_s = day(2024, 3, 10);
    for (; now_s < day(2024, 4, 20); now_s += DAY_S) {
        ledger_advance(&ledger, now_s);
        ledger_spend(&ledger, 10);
    }
    assert_int_equal(ledger.cycle.end_s, day(2024, 5, 1));
    assert_between(ledger.spent_bytes, 190, 410); /* at least April's */
    assert_int_equal(ledger.elapsed_s, 40 * DAY_S);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cycle_runs_from_one_billing_day_to_the_next),
        cmocka_unit_test(a_new_cycle_starts_from_nothing_also_after_weeks_without_power),
        cmocka_unit_test(a_clock_that_leaves_and_comes_back_opens_no_cycle),
        cmocka_unit_test(a_clock_that_was_fast_gives_its_cycle_back),
        cmocka_unit_test(a_clock_set_after_booting_in_1970_is_believed_in_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
