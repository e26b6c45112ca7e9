#include "base/memory.h"
#include "base/random.h"
#include "base/units.h"
#include "support/check.h"

#include <time.h>

TEST(durations_read_back_what_is_written)
{
    struct error err;
    int64_t duration_s;
    const char *const exact[] = {"0h", "90s", "10min", "6h", "24h", "36h", "2d"};
    for (size_t i = 0; i < COUNT_OF(exact); i++) {
        assert_ok(parse_duration(exact[i], &duration_s, &err), &err);
        assert_string_equal(format_duration(duration_s).text, exact[i]);
    }
    assert_true(parse_duration("1h30min", &duration_s, &err) && duration_s == 5400);
    assert_true(parse_duration("1.5 h", &duration_s, &err) && duration_s == 5400);
    const char *const wrong[] = {"",     "5",    "h",      "-1h", "1e3s",
                                 "0x1h", "0.5s", "1month", "1h5", "99999999999999d"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(parse_duration(wrong[i], &duration_s, &err), &err, wrong[i]);
}

TEST(sizes_and_percentages_need_an_unambiguous_unit)
{
    struct error err;
    int64_t bytes;
    double fraction;
    assert_true(parse_bytes("150kB", &bytes, &err) && bytes == 150000);
    assert_true(parse_bytes("1.5MiB", &bytes, &err) && bytes == 1572864);
    assert_fails(parse_bytes("1Mb", &bytes, &err), &err, "such as");
    assert_ok(parse_percentage("2.5%", &fraction, &err), &err);
    assert_near(fraction, 0.025, 1e-15);
    assert_fails(parse_percentage("1", &fraction, &err), &err, "such as 1%");
    assert_fails(parse_integer("99999999999999999999", &bytes, &err), &err, "out of range");
}

TEST(figures_are_rounded_for_people)
{
    assert_string_equal(format_bytes(657).text, "657 B");
    assert_string_equal(format_bytes(999.7).text, "1.00 kB");
    assert_string_equal(format_bytes(68200).text, "68.2 kB");
    assert_string_equal(format_count(-123456).text, "-123,456");
    assert_string_equal(format_count(INT64_MIN).text, "-9,223,372,036,854,775,808");
    assert_string_equal(format_age(3.5 * HOUR_S).text, "3.5 h");
}

TEST(times_agree_with_the_c_library)
{
    struct random rng = {1};
    for (int i = 0; i < 100000; i++) {
        const time_t time_s = (time_t)(random_next(&rng) % 280000000000) - 30000000000;
        char expected[32];
        struct tm parts;
        strftime(expected, sizeof expected, "%FT%TZ", gmtime_r(&time_s, &parts));
        assert_string_equal(format_time(time_s).text, expected);
    }
    for (int64_t day = -800000; day < 800000; day++) {
        const struct date date = date_from_days(day);
        assert_true(days_from_date(date) == day && date.day >= 1 && date.day <= 31);
    }
    assert_string_equal(format_time(INT64_MAX).text, "9999-12-31T23:59:59Z");
    assert_string_equal(format_time(INT64_MIN).text, "0000-01-01T00:00:00Z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_read_back_what_is_written),
        cmocka_unit_test(sizes_and_percentages_need_an_unambiguous_unit),
        cmocka_unit_test(figures_are_rounded_for_people),
        cmocka_unit_test(times_agree_with_the_c_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
