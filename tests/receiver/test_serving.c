/* What clients get: forecasts, and history in both views. */
#include "rig.h"

#include "base/random.h"
#include "base/text.h"
#include "model/prediction_csv.h"
#include "receiver/forecast.h"
#include "receiver/forecast_json.h"

#include <jansson.h>

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static json_t *forecast_at(const struct station *station, int64_t now_s)
{
    struct buffer text = {0};
    assert_true(forecast_json(station, now_s, 0, NULL, &text));
    json_t *json = json_loads(buffer_text(&text), JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(json);
    buffer_free(&text);
    return json;
}

static json_t *of_prediction(json_t *forecast, size_t index, const char *key)
{
    return json_object_get(json_array_get(json_object_get(forecast, "predictions"), index), key);
}

static void use_model(struct rig *rig, enum small_model kind, uint64_t seed, uint64_t epoch)
{
    const size_t next_reading = rig->next_reading;
    rig_install_model(rig, rig_model(kind, seed), "models/next");
    ingest_rescan_models(rig->ingest, true);
    rig_install_sender(rig, rig_model(kind, seed), epoch);
    rig->next_reading = next_reading;
}

TEST(a_forecast_rolls_widens_and_goes_stale)
{
    struct rig *rig = *state;
    struct forecast fresh, rolled;
    assert_false(forecast_make(&fresh, rig_station(rig), 0, 0));
    rig_deliver(rig, 1, 10);
    const struct station *station = rig_station(rig);
    assert_true(forecast_make(&fresh, station, reading_time(9) + 60, 0));
    assert_int_equal(fresh.from_s, reading_time(9));
    assert_int_equal(fresh.freshness.age_s, 60);
    assert_true(forecast_make(&rolled, station, reading_time(15), 0));
    assert_int_equal(rolled.from_s, reading_time(15));
    assert_true(rolled.half_widths[0] > fresh.half_widths[0]);
    assert_false(rolled.freshness.stale);
    assert_true(forecast_freshness(station, reading_time(15) + 1, 0).stale);
    assert_false(forecast_freshness(station, reading_time(15) + 1, DAY_S).stale);
    assert_true(forecast_freshness(station, reading_time(9) - 2 * (int64_t)DAY_S, 0).stale);

    assert_true(forecast_make(&rolled, station, reading_time(100000), 0));
    assert_int_equal(rolled.from_s, reading_time(9));
    assert_true(rolled.freshness.stale);
    assert_memory_equal(rolled.outputs, fresh.outputs, 6 * sizeof(float));
}

TEST(a_remembered_forecast_is_never_out_of_date)
{
    struct rig *rig = *state;
    struct forecast_memo memo = {0};
    struct random rng = {1};
    int64_t now_s = reading_time(0);
    for (int step = 0; step < 400; step++) {
        if (step % 40 == 0)
            rig_deliver(rig, 1, 4);
        now_s += (int64_t)random_below(&rng, 6) * 600 - 1200;
        struct buffer fresh = {0}, recalled = {0};
        forecast_json(rig_station(rig), now_s, 0, NULL, &fresh);
        forecast_json(rig_station(rig), now_s, 0, &memo, &recalled);
        assert_string_equal(buffer_text(&recalled), buffer_text(&fresh));
        buffer_free(&fresh);
        buffer_free(&recalled);
    }
    forecast_memo_free(&memo);
}

TEST(intervals_follow_the_live_error_and_history_keeps_them)
{
    struct rig *rig = *state;
    enum { DAYS = 60 };
    const double rated = rig->model->rating.blocks[0].error;
    float told[DAYS];
    struct forecast forecast;
    for (size_t day = 0; day < DAYS; day++) {
        const double error = day < 30 ? rated / 100 : 2 * rated;
        if (day)
            score_pack(rig->model, &(struct score_report){error, error, error, .scored = 64}, &rig->summary);
        rig_deliver(rig, 24, 1);
        forecast_make(&forecast, rig_station(rig), 0, 0);
        told[day] = forecast.half_widths[0];
        if (day == 40) {
            rig_stop(rig);
            rig_start(rig);
        }
    }
    assert_between(told[29] / told[0], 0.69, 0.95);
    assert_between(told[DAYS - 1] / told[0], 1.5, 2.2);

    for (enum playback_view view = PLAYBACK_DECODED; view <= PLAYBACK_SERVED; view++) {
        struct error err;
        struct playback *playback =
            playback_open(ingest_database(rig->ingest), rig_station(rig), view, INT64_MIN, INT64_MAX, &err);
        struct playback_row row;
        for (size_t reading = 0; reading < 24 * (size_t)DAYS;) {
            const enum playback_step step = playback_next(playback, &row, &err);
            assert_true(step == PLAYBACK_ROW || step == PLAYBACK_WORKING);
            if (step == PLAYBACK_ROW)
                assert_near(row.half_widths[0], told[reading++ / 24], 0);
        }
        playback_close(playback);
    }
}

static size_t changes_since(struct fleet *fleet, uint64_t *revision)
{
    const struct roster roster = fleet_roster(fleet, *revision);
    free(roster.names);
    *revision = roster.revision;
    return roster.count;
}

TEST(followers_hear_of_blocks_and_of_the_clock_but_not_of_connections)
{
    struct rig *rig = *state;
    struct fleet *fleet = ingest_fleet(rig->ingest);
    uint64_t revision = fleet_revision(fleet);
    rig->now_s = reading_time(9);
    rig_deliver(rig, 2, 5);
    assert_int_equal(changes_since(fleet, &revision), 1);
    rig_connect(rig);
    rig_commit(rig);
    const struct {
        int64_t now_s;
        size_t changes;
    } steps[] = {{reading_time(10) - 1, 0}, {reading_time(10), 1},     {reading_time(10) + 1, 0},
                 {reading_time(15), 1},     {reading_time(15) + 1, 1}, {reading_time(5000), 1},
                 {reading_time(6000), 0}};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        fleet_advance(fleet, steps[i].now_s);
        assert_int_equal(changes_since(fleet, &revision), steps[i].changes);
    }
}

TEST(any_range_of_any_blocks_plays_back)
{
    struct rig *rig = *state;
    rig_deliver(rig, 300, 1);
    rig_deliver(rig, 1, 4500);
    rig_deliver(rig, 20, 7);
    rig_assert_history(rig);
    const size_t ranges[][2] = {{0, 0}, {250, 310}, {2340, 2360}, {4790, 4938}};
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++) {
        const char *rows =
            strchr(rig_csv(rig, PLAYBACK_DECODED, reading_time(ranges[i][0]), reading_time(ranges[i][1])),
                   '\n') +
            1;
        assert_int_equal(count_of(rows, "\n"), ranges[i][1] - ranges[i][0] + 1);
        assert_true(text_starts_with(rows, format_time(reading_time(ranges[i][0])).text));
        assert_contains(buffer_text(&rig->expected), rows);
    }
    assert_int_equal(count_of(rig_csv(rig, PLAYBACK_DECODED, 0, 1), "\n"), 1);
}

static void note_what_is_told(struct rig *rig, size_t reading, struct buffer *told)
{
    struct forecast forecast;
    if (!forecast_make(&forecast, rig_station(rig), rig->now_s, 0))
        return;
    prediction_csv_row(rig->model, reading_time(reading), forecast.outputs, &forecast.reading_s, told);
    buffer_truncate(told, told->size - 1);
    buffer_append_text(told, ",false\n");
}

TEST(the_served_view_is_what_clients_were_told_through_an_outage)
{
    struct rig *rig = *state;
    rig_stop(rig);
    rig->now_s = reading_time(0);
    rig_start(rig);
    struct buffer told = {0};
    for (size_t reading = 0; reading < 1200; reading++) {
        rig->now_s = reading_time(reading) + 5;
        if (reading < 400 || reading > 900)
            rig_deliver(rig, (reading + 1 - rig->next_reading) / 3, 3);
        note_what_is_told(rig, reading, &told);
    }
    assert_string_equal(strchr(rig_csv(rig, PLAYBACK_SERVED, INT64_MIN, INT64_MAX), '\n') + 1,
                        buffer_text(&told));
    const char *part = strchr(rig_csv(rig, PLAYBACK_SERVED, reading_time(880), reading_time(919)), '\n') + 1;
    assert_int_equal(count_of(part, "\n"), 40);
    assert_contains(buffer_text(&told), part);
    buffer_free(&told);
}

TEST(the_served_view_of_an_old_record_says_that_it_is_replayed)
{
    struct rig *rig = *state;
    rig_deliver(rig, 3, 8);
    const char *csv = rig_csv(rig, PLAYBACK_SERVED, INT64_MIN, INT64_MAX);
    assert_contains(csv, ",known_at,replayed\n2020-01-01T07:00:00Z,");
    assert_int_equal(count_of(csv, ",true\n"), 17);
    assert_int_equal(count_of(csv, ",2020-01-01T07:00:00Z,true\n"), 8);
}

TEST(history_spans_models_with_the_same_columns_or_others)
{
    struct rig *rig = *state;
    rig_deliver(rig, 2, 5);
    use_model(rig, SMALL_FORECAST, 1, 200);
    rig_deliver(rig, 2, 5);
    rig_assert_history(rig);

    use_model(rig, SMALL_EVENT, 0, 300);
    rig_deliver(rig, 2, 5);
    const char *csv = rig_csv(rig, PLAYBACK_DECODED, INT64_MIN, INT64_MAX);
    assert_contains(csv, "temp+6h,rain>0+1h,");
    assert_contains(csv, "=true,known_at\n");
    assert_contains(csv, "\n2020-01-01T20:00:00Z,,,,,,,");
    assert_int_equal(count_of(csv, ",,,,,,,2020"), 20);
    assert_int_equal(count_of(csv, ","), 31 * 13);
    assert_lacks(rig_csv(rig, PLAYBACK_DECODED, reading_time(20), INT64_MAX), "temp");
    assert_int_equal(count_of(rig_csv(rig, PLAYBACK_SERVED, reading_time(20), INT64_MAX), "\n"), 11);
}

TEST(damaged_history_is_an_error_and_never_a_wrong_row)
{
    struct rig *rig = *state;
    rig_deliver(rig, 400, 1);
    struct database *db = ingest_database(rig->ingest);
    database_run(db, "UPDATE segment SET bytes = substr(bytes, 1, length(bytes) - 1)", NULL);
    struct error err;
    struct playback *playback =
        playback_open(db, rig_station(rig), PLAYBACK_DECODED, INT64_MIN, INT64_MAX, &err);
    struct playback_row row;
    assert_int_equal(playback_next(playback, &row, &err), PLAYBACK_FAILED);
    assert_contains(err.message, "from 2020-01-01T00:00:00Z");
    playback_close(playback);
}

TEST(classes_without_times_have_rows_and_probabilities)
{
    struct rig *rig = *state;
    use_model(rig, SMALL_CLASSIFIER, 0, 200);
    rig_deliver(rig, 3, 4);
    rig_assert_history(rig);
    json_t *forecast = forecast_at(rig_station(rig), rig->now_s + 30);
    assert_int_equal(json_integer_value(json_object_get(forecast, "row")), 12);
    assert_int_equal(json_integer_value(json_object_get(forecast, "age_s")), 30);
    json_t *probabilities = of_prediction(forecast, 0, "probabilities");
    assert_int_equal(json_object_size(probabilities), 3);
    const char *likeliest = json_string_value(of_prediction(forecast, 0, "value"));
    assert_between(json_number_value(json_object_get(probabilities, likeliest)), 1 / 3.0, 1);
    json_decref(forecast);
}

TEST(names_stay_text_in_json)
{
    struct rig *rig = *state;
    rig_deliver(rig, 1, 4);
    struct target *target = &rig_station(rig)->newest.model->targets[0];
    char *name = target->name, odd[] = "\"}\\\n<b>\xb0"
                                       "C";
    target->name = odd;
    json_t *forecast = forecast_at(rig_station(rig), reading_time(5));
    target->name = name;
    assert_string_equal(json_string_value(of_prediction(forecast, 5, "target")), "\"}\\\n<b>°C");
    assert_string_equal(json_string_value(of_prediction(forecast, 5, "valid_at")), "2020-01-01T11:00:00Z");
    assert_between(json_number_value(of_prediction(forecast, 5, "value")),
                   json_number_value(of_prediction(forecast, 5, "low")) + 0.01,
                   json_number_value(of_prediction(forecast, 5, "high")) - 0.01);
    json_decref(forecast);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_forecast_rolls_widens_and_goes_stale),
        RIG_TEST(a_remembered_forecast_is_never_out_of_date),
        RIG_TEST(intervals_follow_the_live_error_and_history_keeps_them),
        RIG_TEST(followers_hear_of_blocks_and_of_the_clock_but_not_of_connections),
        RIG_TEST(any_range_of_any_blocks_plays_back),
        RIG_TEST(the_served_view_is_what_clients_were_told_through_an_outage),
        RIG_TEST(the_served_view_of_an_old_record_says_that_it_is_replayed),
        RIG_TEST(history_spans_models_with_the_same_columns_or_others),
        RIG_TEST(damaged_history_is_an_error_and_never_a_wrong_row),
        RIG_TEST(classes_without_times_have_rows_and_probabilities),
        RIG_TEST(names_stay_text_in_json),
    };
    return cmocka_run_group_tests(tests, NULL, rig_free_models);
}
