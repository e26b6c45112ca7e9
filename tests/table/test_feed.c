#include "readings.h"

#include "table/feed.h"

struct live {
    struct schema *schema;
    struct feed *feed;
    int64_t time_s;
    const double *values;
    struct error err;
};

static struct live start(const char *training, const struct table_options *trained_with,
                         const struct table_options *options)
{
    struct live live = {.schema = trained_on(training, trained_with)};
    live.feed = feed_create(live.schema, options, &live.err);
    assert_ok(live.feed, &live.err);
    return live;
}

static void stop(struct live *live)
{
    feed_free(live->feed);
    schema_free(live->schema);
}

static enum feed_result put(struct live *live, const char *line)
{
    return feed_line(live->feed, line, strlen(line), &live->time_s, &live->values, &live->err);
}

#define TRAINING "time,temp (C),rain\n2024-01-01T00:00Z,1.5,0\n2024-01-01T01:00Z,2.5,1\n"

TEST(a_new_header_changes_the_columns)
{
    struct live live = start(TRAINING, NULL, NULL);
    assert_int_equal(put(&live, "time,temp,rain"), FEED_NOTHING);
    assert_int_equal(put(&live, "2024-02-01T00:00Z,3,0"), FEED_READING);
    assert_int_equal(put(&live, "rain;volts;time;temp"), FEED_NOTHING);
    assert_int_equal(put(&live, "1;12,1;2024-02-01T01:00Z;4,5\r\n"), FEED_READING);
    assert_near(live.values[0], 4.5, 0);
    feed_start_file(live.feed);
    assert_int_equal(put(&live, "0;12,1;2024-02-01T02:00Z;5,5"), FEED_READING);
    assert_time(live.time_s, "2024-02-01T02:00:00Z");
    stop(&live);
}

TEST(damage_costs_only_its_own_line)
{
    struct live live = start(TRAINING, NULL, NULL);
    put(&live, "time,temp,rain");
    assert_int_equal(put(&live, "2024-02-01T00:00Z,3,0"), FEED_READING);
    assert_int_equal(put(&live, "2024-02-01T01:00Z,3"), FEED_BAD_LINE);
    assert_contains(live.err.message, "2 cells where the header has 3");
    assert_int_equal(put(&live, "2024-02-01T02:00Z,\"3,0"), FEED_BAD_LINE);
    assert_int_equal(put(&live, "warning: temp sensor slow"), FEED_BAD_LINE);
    assert_int_equal(put(&live, "error,temp"), FEED_BAD_LINE);
    assert_int_equal(put(&live, "# rain"), FEED_NOTHING);
    static const char torn[] = "2024-02-01T03\0\0\0002024-02-01T04:00Z,7,0";
    assert_int_equal(feed_line(live.feed, torn, sizeof torn - 1, &live.time_s, &live.values, &live.err),
                     FEED_READING);
    assert_near(live.values[0], 7, 0);
    stop(&live);
}

TEST(a_changed_sensor_fails_until_a_better_header_comes)
{
    struct live live = start(TRAINING, NULL, NULL);
    assert_int_equal(put(&live, "2024-02-01T00:00Z,3,0"), FEED_FAILED);
    assert_contains(live.err.message, "no header");
    put(&live, "time,temp");
    assert_int_equal(put(&live, "2024-02-01T00:00Z,3"), FEED_FAILED);
    assert_contains(live.err.message, "'rain'");
    put(&live, "time,temp,rain");
    put(&live, ",F,mm");
    assert_int_equal(put(&live, "2024-02-01T00:00Z,3,0"), FEED_FAILED);
    assert_contains(live.err.message, "from C to F");
    put(&live, "time,temp,rain");
    assert_int_equal(put(&live, "2024-02-01T00:00Z,3,0"), FEED_READING);
    put(&live, "when,air,wet");
    assert_int_equal(put(&live, "2024-02-01T01:00Z,3,0"), FEED_FAILED);
    stop(&live);
}

TEST(a_time_without_a_zone_is_refused_unless_one_was_given)
{
    struct live live = start(TRAINING, NULL, NULL);
    put(&live, "time,temp,rain");
    assert_int_equal(put(&live, "2024-02-01 00:00,3,0"), FEED_FAILED);
    assert_contains(live.err.message, "--timezone");
    stop(&live);
}

TEST(training_settles_what_the_first_lines_cannot)
{
    struct live live = start("date;p\n13/01/2024 00:00;1,5\n13/01/2024 01:00;2,5\n",
                             OPTIONS(.timezone = "Europe/Paris"), NULL);
    put(&live, "date;p");
    assert_int_equal(put(&live, "01/02/2024 00:00;1,250"), FEED_READING);
    assert_time(live.time_s, "2024-01-31T23:00:00Z");
    assert_near(live.values[0], 1.25, 0);
    stop(&live);
}

TEST(a_restart_in_the_repeated_hour_goes_on_where_it_was)
{
    const struct table_options *berlin = OPTIONS(.timezone = "Europe/Berlin");
    struct live live = start(TRAINING, NULL, berlin), next = start(TRAINING, NULL, berlin);
    put(&live, "time,temp,rain");
    put(&live, "2023-10-29 02:00,1,0");
    assert_time(live.time_s, "2023-10-29T00:00:00Z");
    struct buffer saved = {0};
    feed_save(live.feed, &saved);
    for (size_t size = 0; size < saved.size; size++)
        assert_false(feed_restore(next.feed, &(struct cursor){saved.bytes, size, false}));
    assert_true(feed_restore(next.feed, &(struct cursor){saved.bytes, saved.size, false}));
    assert_int_equal(put(&next, "2023-10-29 02:00,1,0"), FEED_READING);
    assert_time(next.time_s, "2023-10-29T01:00:00Z");
    buffer_free(&saved);
    stop(&live);
    stop(&next);
}

TEST(a_key_that_never_comes_is_named)
{
    struct live live = start(TRAINING, NULL, NULL);
    int readings = 0;
    while (readings < 100 && put(&live, "{\"time\": 1706745600, \"temp\": 1}") == FEED_READING)
        readings++;
    assert_int_equal(readings, 24);
    assert_contains(live.err.message, "'rain'");
    assert_int_equal(put(&live, "{\"time\": 1706745600, \"rain\": null}"), FEED_READING);
    stop(&live);
}

TEST(short_rows_are_whole_if_they_were_in_training)
{
    struct live live = start("a,b,c\n1,2\n3,4,5\n6,7\n8,9\n2,2,2\n", NULL, NULL);
    put(&live, "a,b,c");
    assert_int_equal(put(&live, "5,6"), FEED_READING);
    assert_true(isnan(live.values[2]));
    stop(&live);
}

TEST(rows_without_times_are_numbered)
{
    struct live live = start("a,b\n1.5,2\n3,4\n", NULL, NULL);
    for (int64_t row = 1; row <= 2; row++) {
        assert_int_equal(put(&live, "b,a"), FEED_NOTHING);
        assert_int_equal(put(&live, "5,6"), FEED_READING);
        assert_int_equal(live.time_s, row);
        assert_near(live.values[0], 6, 0);
    }
    stop(&live);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_header_changes_the_columns),
        cmocka_unit_test(damage_costs_only_its_own_line),
        cmocka_unit_test(a_changed_sensor_fails_until_a_better_header_comes),
        cmocka_unit_test(a_time_without_a_zone_is_refused_unless_one_was_given),
        cmocka_unit_test(training_settles_what_the_first_lines_cannot),
        cmocka_unit_test(a_restart_in_the_repeated_hour_goes_on_where_it_was),
        cmocka_unit_test(a_key_that_never_comes_is_named),
        cmocka_unit_test(short_rows_are_whole_if_they_were_in_training),
        cmocka_unit_test(rows_without_times_are_numbered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
