#include "readings.h"

#include "base/memory.h"
#include "base/random.h"
#include "table/rows.h"

TEST(times_are_read_as_people_write_them)
{
    static const char *const cases[][2] = {
        {"2024-02-29T23:59:58.9Z", "2024-02-29T23:59:58Z"},
        {"20240229T0630+0100", "2024-02-29T05:30:00Z"},
        {"2024/2/9 6:05", "2024-02-09T06:05:00Z"},
        {"2024-02-28 24:00", "2024-02-29T00:00:00Z"},
        {"29.02.2024 06:00 CET", "2024-02-29T05:00:00Z"},
        {"29-Feb-24 12:10 am", "2024-02-29T00:10:00Z"},
        {"February 29th, 2024 12 PM", "2024-02-29T12:00:00Z"},
        {"Thu Feb 29 06:00:00 2024", "2024-02-29T06:00:00Z"},
        {"2024-02-29 06:00:00 -0330", "2024-02-29T09:30:00Z"},
        {"6:00 p.m. 29/02/2024", "2024-02-29T18:00:00Z"},
        {"20240229:0610", "2024-02-29T06:10:00Z"},
        {"2/3/24 6.10.05 p", "2024-03-02T18:10:05Z"},
        {"2024-02-29 06", "2024-02-29T06:00:00Z"},
        {"1968-12-31", "1968-12-31T00:00:00Z"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct stamp stamp = {0};
        int64_t local_s;
        if (!stamp_add_text(&stamp, cell_of(cases[i][0])) || !stamp_local_s(&stamp, DATE_DAY_FIRST, &local_s))
            fail_test("cannot read %s", cases[i][0]);
        assert_time(local_s - stamp.offset_s, cases[i][1]);
    }
}

TEST(what_is_no_time_is_refused)
{
    static const char *const cases[] = {"2023-02-29",           "2024-13-01", "2024-01-01 25:00",
                                        "2024-01-01 10:61",     "1.2.3",      "2024-01-01 14:00 PM",
                                        "2024-01-01 10:00 IST", "2024-01",    "12.5",
                                        "2024-01-012024-01-01"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct stamp stamp = {0};
        int64_t local_s;
        if (stamp_add_text(&stamp, cell_of(cases[i])) && stamp_local_s(&stamp, DATE_DAY_FIRST, &local_s))
            fail_test("read %s", cases[i]);
    }
}

static void check_start(const char *text, const struct schema *schema, const struct table_options *options,
                        const char *start)
{
    struct table *table = read_text(text, schema, options);
    assert_true(table->schema->timed);
    assert_time(table->times_s[0], start);
    table_free(table);
}

TEST(the_whole_file_settles_the_order_of_dates)
{
    struct buffer text = {0};
    buffer_append_text(&text, "date,x\n");
    for (int minute = 0; minute < 1440; minute++)
        buffer_printf(&text, "02/03/2024 %d:%02d,%d\n", minute / 60, minute % 60, minute % 7);
    buffer_append_text(&text, "02/20/2024 0:00,1\n");
    check_start(buffer_text(&text), NULL, NULL, "2024-02-03T00:00:00Z");
    buffer_free(&text);
    check_start("date,x\n02/03/2024 21:00,1\n02/03/2024 22:00,2\n02/03/2024 23:00,1\n03/03/2024 "
                "0:00,4\n03/03/2024 1:00,2\n",
                NULL, NULL, "2024-03-02T21:00:00Z");
    check_start("date,x\n24-01-14,1\n24-01-15,2\n24-01-16,1\n", NULL, NULL, "2024-01-14T00:00:00Z");
}

TEST(ambiguous_dates_need_an_option_or_a_model)
{
    const char *text = "date,x\n01/02/2024,1\n01/03/2024,5\n01/04/2024,2\n";
    struct error err;
    assert_fails(try_text(text, NULL, NULL, &err), &err, "line 2: the date 01/02/2024 may have");
    assert_contains(err.message, "--date-order");
    check_start(text, NULL, OPTIONS(.date_order = DATE_DAY_FIRST), "2024-02-01T00:00:00Z");
    struct schema *schema = trained_on("date,x\n12/30/2023,1\n12/31/2023,2\n", NULL);
    check_start(text, schema, NULL, "2024-01-02T00:00:00Z");
    schema_free(schema);
}

TEST(file_order_settles_the_repeated_hour)
{
    static const char *const clocks[] = {"01:30", "02:00", "02:30", "02:00", "02:30", "03:00"};
    for (size_t reversed = 0; reversed <= 1; reversed++) {
        struct buffer text = {0};
        buffer_append_text(&text, "time,x\n");
        for (size_t i = 0; i < 6; i++)
            buffer_printf(&text, "2023-10-29 %s,%zu.5\n", clocks[reversed ? 5 - i : i], reversed ? 5 - i : i);
        struct table *table = read_text(buffer_text(&text), NULL, OPTIONS(.timezone = "Europe/Berlin"));
        assert_time(table->times_s[0], "2023-10-28T23:30:00Z");
        for (size_t row = 0; row < 6; row++) {
            assert_near(value_at(table, row, "x"), (double)row + 0.5, 0);
            assert_int_equal(table->times_s[row] - table->times_s[0], row * 1800);
        }
        table_free(table);
        buffer_free(&text);
    }
}

TEST(a_zone_serves_only_times_that_state_none)
{
    const struct table_options *new_york = OPTIONS(.timezone = "America/New_York");
    check_start("time,x\n2024-03-10 03:00,1\n", NULL, new_york, "2024-03-10T07:00:00Z");
    check_start("time,x\n2024-03-10 01:00,1\n", NULL, new_york, "2024-03-10T06:00:00Z");
    check_start("time,x\n2024-03-10 01:00Z,1\n", NULL, new_york, "2024-03-10T01:00:00Z");
    check_start("time (UTC),x\n2024-03-10 01:00,1\n", NULL, new_york, "2024-03-10T01:00:00Z");
    check_start("time,x\n2024-03-10 01:00,1\n", NULL, OPTIONS(.timezone = "-03:30"), "2024-03-10T04:30:00Z");
    struct error err;
    assert_fails(try_text("time,x\n2024-03-10,1\n", NULL, OPTIONS(.timezone = "Europe/Berln"), &err), &err,
                 "unknown time zone");
    const char *zone = getenv("TZ");
    assert_lacks(zone ? zone : "", "New_York");
}

TEST(the_time_can_be_named_or_denied)
{
    check_start("time,x\n45363.958333,1\n45364,2\n", NULL, NULL, "2024-03-12T23:00:00Z");
    struct table *elapsed = read_text("time,x\n45363.9,1\n45364,2\n", NULL, NULL);
    assert_false(elapsed->schema->timed);
    table_free(elapsed);
    const char *text = "built,a,b,c,d,x\n2001-05-06,2024,3,4,5,1\n2001-05-06,2024,3,4,6,2\n";
    check_start(text, NULL, OPTIONS(.time = "a,b,c,d"), "2024-03-04T05:00:00Z");
    struct table *table = read_text(text, NULL, OPTIONS(.time = "none"));
    assert_false(table->schema->timed);
    assert_int_equal(table->times_s[1], 2);
    table_free(table);
    struct error err;
    assert_fails(try_text(text, NULL, OPTIONS(.time = "bilt"), &err), &err, "did you mean 'built'");
    assert_fails(try_text("time,x\n3 janv. 2024 10h00,1\n", NULL, NULL, &err), &err, "cannot read '3 janv.");
}

TEST(short_names_are_pieces_of_the_time_only_in_their_place)
{
    check_start("YYYYMMDD,DD,mm,H\n20240301,12,3,4\n20240302,11,0,5\n", NULL, NULL, "2024-03-01T00:00:00Z");
    check_start("date,sunrise,x\n2024-03-01,06:45,1\n2024-03-02,06:43,2\n", NULL, NULL,
                "2024-03-01T00:00:00Z");
    check_start("date,time,x\n2024-03-01,30,1\n2024-03-01,100,2\n", NULL, NULL, "2024-03-01T00:30:00Z");
}

TEST(a_time_under_foreign_names_is_told_by_running_in_order)
{
    const char *pieces =
        "asema,vuosi,kk,pv,t,x\n7,2024,3,1,22,5\n7,2024,3,1,23,1\n7,2024,3,2,0,4\n7,2024,3,2,1,2\n";
    check_start(pieces, NULL, NULL, "2024-03-01T22:00:00Z");
    check_start("alt,AAAAMMJJHH,x\n75,2024030122,1\n75,2024030123,4\n75,2024030200,2\n", NULL, NULL,
                "2024-03-01T22:00:00Z");
    struct table *table =
        read_text("built,rooms,floor\n1990,3,1\n1975,2,4\n2004,5,2\n1968,1,9\n", NULL, NULL);
    assert_false(table->schema->timed);
    table_free(table);
}

TEST(a_column_may_state_the_zone)
{
    const char *text = "time,tz,x\n2023-11-05 01:30,EDT,1\n2023-11-05 01:30,EST,2\n";
    struct schema *schema = trained_on(text, NULL);
    assert_int_equal(schema->cadence_s, HOUR_S);
    check_start(text, schema, NULL, "2023-11-05T05:30:00Z");
    schema_free(schema);
}

static int64_t cadence_of(int64_t step_s, int64_t jitter_s, double extra_share, double lost_share)
{
    enum { STEPS = 600 };
    struct random rng = {7};
    int64_t times_s[2 * STEPS];
    size_t count = 0;
    for (int64_t i = 0; i < STEPS; i++) {
        if (random_uniform(&rng) >= lost_share)
            times_s[count++] = i * step_s + (int64_t)random_below(&rng, (size_t)(2 * jitter_s + 1));
        if (random_uniform(&rng) < extra_share)
            times_s[count++] =
                i * step_s + step_s / 10 + (int64_t)random_below(&rng, (size_t)(step_s * 8 / 10));
    }
    return rows_cadence_s(times_s, count);
}

TEST(the_cadence_survives_jitter_extra_reports_and_gaps)
{
    assert_int_equal(cadence_of(1, 0, 0, 0.1), 1);
    assert_int_equal(cadence_of(16, 1, 0, 0), 16);
    assert_int_equal(cadence_of(57, 0, 0, 0.2), 57);
    assert_int_equal(cadence_of(60, 4, 0, 0), 60);
    assert_int_equal(cadence_of(600, 20, 0.1, 0.3), 600);
    assert_int_equal(cadence_of(HOUR_S, 0, 0.5, 0.05), HOUR_S);
    assert_int_equal(cadence_of(DAY_S, 900, 0, 0.3), DAY_S);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_read_as_people_write_them),
        cmocka_unit_test(what_is_no_time_is_refused),
        cmocka_unit_test(the_whole_file_settles_the_order_of_dates),
        cmocka_unit_test(ambiguous_dates_need_an_option_or_a_model),
        cmocka_unit_test(file_order_settles_the_repeated_hour),
        cmocka_unit_test(a_zone_serves_only_times_that_state_none),
        cmocka_unit_test(the_time_can_be_named_or_denied),
        cmocka_unit_test(short_names_are_pieces_of_the_time_only_in_their_place),
        cmocka_unit_test(a_time_under_foreign_names_is_told_by_running_in_order),
        cmocka_unit_test(a_column_may_state_the_zone),
        cmocka_unit_test(the_cadence_survives_jitter_extra_reports_and_gaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
