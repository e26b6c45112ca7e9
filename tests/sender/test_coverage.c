#include "sender/coverage.h"

#include "base/units.h"
#include "support/check.h"

enum { NOW_H = 500000 };

/* Hours in, and the hours of the readings out, with the state saved and restored at every row. */
static void assert_takes(const char *rows, const char *readings)
{
    struct coverage coverage = {.step_s = HOUR_S};
    struct buffer taken = {0};
    for (char *rest; *rows; rows = rest) {
        int64_t time_s = strtoll(rows, &rest, 10) * HOUR_S, held_s = coverage.held_s;
        struct coverage_verdict verdict = coverage_judge(&coverage, time_s, (int64_t)NOW_H * HOUR_S);
        if (verdict.held == COVERAGE_TAKE)
            buffer_printf(&taken, " %lld", (long long)(held_s / HOUR_S));
        if (verdict.row == COVERAGE_TAKE)
            buffer_printf(&taken, " %lld", (long long)(time_s / HOUR_S));

        struct buffer saved = {0};
        coverage_save(&coverage, &saved);
        coverage = (struct coverage){.step_s = HOUR_S};
        assert_true(coverage_restore(&coverage, &(struct cursor){saved.bytes, saved.size, false}));
        buffer_free(&saved);
    }
    if (coverage_release(&coverage, (int64_t)NOW_H * HOUR_S))
        buffer_printf(&taken, " %lld", (long long)(coverage.held_s / HOUR_S));
    assert_string_equal(buffer_text(&taken) + 1, readings);
    buffer_free(&taken);
}

TEST(rows_read_again_add_nothing)
{
    assert_takes("1 2 2 3 900 901 1 2 3 900 901 902", "1 2 3 900 901 902");
    assert_takes("1 2 4 3 5", "1 2 4 5");
}

TEST(a_lone_wild_row_is_dropped)
{
    assert_takes("1 2 999999 3 4", "1 2 3 4");
    assert_takes("1 2 3000 3 4", "1 2 3 4");
    assert_takes("999999 1 2", "1 2");
    assert_takes("4000 4001 0 4002", "4000 4001 4002");
    assert_takes("1 2 999999", "1 2");
}

TEST(a_clock_that_was_wrong_for_a_while_blocks_nothing)
{
    assert_takes("1 2 999990 999991 999992 3 4 5", "1 2 999990 999991 999992 3 4 5");
    assert_takes("4000 0 1 2 4004 4005", "4000 0 1 2 4004 4005");
    assert_takes("1 2 30 3 4", "1 2 30 3 4");
    assert_takes("3000 1 2 3", "3000 1 2 3");
}

TEST(a_long_outage_loses_no_reading)
{
    assert_takes("1 9000 9001", "1 9000 9001");
    assert_takes("1 100 200 300", "1 100 200 300");
}

TEST(more_gaps_than_it_can_remember_change_nothing)
{
    struct coverage coverage = {.step_s = 1};
    for (int pass = 0; pass < 2; pass++)
        for (int64_t i = 1; i < 200; i++)
            assert_int_equal(coverage_judge(&coverage, 10 * i * i, 0).row,
                             pass ? COVERAGE_DROP : COVERAGE_TAKE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_read_again_add_nothing),
        cmocka_unit_test(a_lone_wild_row_is_dropped),
        cmocka_unit_test(a_clock_that_was_wrong_for_a_while_blocks_nothing),
        cmocka_unit_test(a_long_outage_loses_no_reading),
        cmocka_unit_test(more_gaps_than_it_can_remember_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
