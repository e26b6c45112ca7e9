#include "base/memory.h"
#include "base/units.h"
#include "model/features.h"
#include "support/check.h"
#include "support/tasks.h"
#include "train/horizons.h"

static void assert_horizons(const char *text, int64_t cadence_s, size_t count, int64_t first_s,
                            int64_t last_s)
{
    struct model model = {.cadence_s = cadence_s};
    struct error err;
    assert_ok(horizons_parse(&model, text, &err), &err);
    assert_int_equal(model.horizon_count, count);
    assert_int_equal(model.horizons_s[0], first_s);
    assert_int_equal(model.horizons_s[count - 1], last_s);
    free(model.horizons_s);
}

TEST(a_range_steps_by_its_unit_or_by_the_cadence)
{
    assert_horizons("1h..24h", 600, 24, 3600, 86400);
    assert_horizons("10min..1h", 600, 6, 600, 3600);
    assert_horizons("1h..24h", 10800, 8, 10800, 86400);
    assert_horizons("1d..7d", 3600, 7, 86400, 604800);
    assert_horizons("6h..48h/6h", 3600, 8, 21600, 172800);
    assert_horizons("24h,0,6h,6h", 3600, 3, 0, 86400);
    assert_horizons("0..3h", 3600, 4, 0, 10800);
}

static void assert_refused(size_t rows, struct wish wish, enum status status, const char *part)
{
    struct buffer text = {0};
    struct error err;
    station_csv(rows, 1, &text);
    assert_fails(try_dataset(buffer_text(&text), wish, &err), &err, part);
    assert_int_equal(err.status, status);
    buffer_free(&text);
}

TEST(wrong_wishes_get_the_cause_and_the_way_out)
{
    static const struct {
        struct wish wish;
        const char *part;
    } cases[] = {
        {{.target = "tmep", .horizon = "1h"}, "temp"},
        {{.target = "temp"}, "--horizon 1h..24h"},
        {{.target = "temp", .horizon = "90min"}, "not a multiple of the 1h"},
        {{.target = "temp", .horizon = "6h..1h"}, "upwards"},
        {{.target = "temp", .horizon = "1h..9999d"}, "more than 65536"},
        {{.target = "temp", .horizon = "1h..2000h"}, "the limit is 1024"},
        {{.target = "temp,rain>0", .horizon = "1h"}, "a model for each"},
        {{.target = "rain>lots", .horizon = "1h"}, "lots"},
        {{.target = "temp", .horizon = "none", .inputs = "temp,rain"}, "both an input and the target"},
        {{.target = "temp", .horizon = "1h", .window_s = 7200}, "--within is for events"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(200, cases[i].wish, STATUS_USAGE, cases[i].part);
}

TEST(too_little_data_and_a_constant_target_are_said_before_training)
{
    assert_refused(60, (struct wish){.target = "temp", .horizon = "1h..24h"}, STATUS_FAILED,
                   "too little data");
    assert_refused(200, (struct wish){.target = "temp>100", .horizon = "1h"}, STATUS_FAILED, "never true");
    struct buffer text = {0};
    struct error err;
    buffer_append_text(&text, "x,y\n");
    for (int row = 0; row < 100; row++)
        buffer_printf(&text, "%d,4.5\n", row * 7 % 13);
    assert_fails(try_dataset(buffer_text(&text), (struct wish){.target = "y"}, &err), &err, "y never varies");
    buffer_free(&text);
}

TEST(a_row_s_own_target_is_no_input_and_later_files_may_lack_it)
{
    struct dataset *data =
        station_dataset(300, (struct wish){.target = "temp", .horizon = "none", .excluded = "rain"});
    const struct schema *schema = data->model->schema;
    assert_int_equal(schema->column_count, 5);
    assert_string_equal(schema->columns[0].name, "temp");
    assert_false(model_reads_column(data->model, 0));
    assert_true(schema->columns[0].optional);
    assert_false(schema->columns[1].optional);
    dataset_free(data);
}

TEST(the_hold_out_is_spread_out_and_no_window_crosses_it)
{
    struct dataset *data = station_dataset(6000, (struct wish){.target = "temp", .horizon = "1h..36h"});
    assert_between((double)data->held_out_count, 850, 900);
    assert_true(data->held_out[0] < 1500);
    assert_true(data->held_out[data->held_out_count - 1] > 5900);
    for (size_t i = 0; i < data->training_count; i++)
        for (size_t near = MAX(data->training[i], 36) - 36; near <= MIN(data->training[i] + 36, 5999); near++)
            assert_false(data->is_held_out[near]);
    assert_true(data->training_count > 4500);
    assert_int_equal(data->model->features->calendar.year_harmonics, 0);
    dataset_free(data);
}

TEST(one_spike_leaves_the_scales_alone)
{
    struct buffer text = {0};
    station_csv(1000, 1, &text);
    const struct wish wish = {.target = "temp", .horizon = "1h"};
    struct dataset *clean = dataset_of_text(buffer_text(&text), wish);
    buffer_printf(&text, "%s,61234.5,60,1013,0,3,100\n",
                  format_time(STATION_START_S + 1000 * (int64_t)HOUR_S).text);
    struct dataset *spiked = dataset_of_text(buffer_text(&text), wish);
    assert_near(spiked->model->targets[0].scale / clean->model->targets[0].scale, 1, 0.01);
    assert_near(spiked->model->features->channels[0].gain / clean->model->features->channels[0].gain, 1,
                0.01);
    assert_true(isnan(spiked->truth[999]));
    dataset_free(clean);
    dataset_free(spiked);
    buffer_free(&text);
}

TEST(targets_in_different_units_count_by_what_there_is_to_predict)
{
    struct dataset *data = station_dataset(2000, (struct wish){.target = "temp,humidity", .horizon = "3h"});
    double squares[2] = {0, 0};
    for (size_t row = 3; row + 3 < data->rows; row++)
        for (size_t o = 0; o < 2; o++)
            squares[o] += data->model->outputs[o].weight *
                          pow(data->truth[2 * row + o] - data->truth[2 * (row - 3) + o], 2);
    assert_near(squares[1] / squares[0], 1, 0.02);
    assert_near(data->model->outputs[0].weight, 1, 0);
    dataset_free(data);
}

TEST(pixels_share_one_scale)
{
    struct buffer text = {0};
    struct random rng = {1};
    for (int pixel = 0; pixel < 40; pixel++)
        buffer_printf(&text, "p%d,", pixel);
    buffer_append_text(&text, "label\n");
    for (int row = 0; row < 300; row++) {
        buffer_printf(&text, "%d,", row == 7 ? 3 : 0);
        for (int pixel = 1; pixel < 40; pixel++)
            buffer_printf(&text, "%zu,", random_below(&rng, 2) * random_below(&rng, 256));
        buffer_printf(&text, "%zu\n", random_below(&rng, 3));
    }
    struct dataset *data =
        dataset_of_text(buffer_text(&text), (struct wish){.target = "label", .classify = true});
    assert_int_equal(data->feature_count, 40);
    assert_near(data->features[7 * data->feature_count], 3.0 / 255, 1e-6);
    assert_string_equal(data->model->outputs[2].name, "label=2");
    dataset_free(data);
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_range_steps_by_its_unit_or_by_the_cadence),
        cmocka_unit_test(wrong_wishes_get_the_cause_and_the_way_out),
        cmocka_unit_test(too_little_data_and_a_constant_target_are_said_before_training),
        cmocka_unit_test(a_row_s_own_target_is_no_input_and_later_files_may_lack_it),
        cmocka_unit_test(the_hold_out_is_spread_out_and_no_window_crosses_it),
        cmocka_unit_test(one_spike_leaves_the_scales_alone),
        cmocka_unit_test(targets_in_different_units_count_by_what_there_is_to_predict),
        cmocka_unit_test(pixels_share_one_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
