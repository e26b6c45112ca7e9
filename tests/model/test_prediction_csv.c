#include "base/units.h"
#include "model/prediction_csv.h"
#include "support/check.h"
#include "support/tasks.h"

static void assert_csv(struct dataset *data, const float *outputs, const char *expected)
{
    struct buffer text = {0};
    const int64_t time_s = data->times_s[0];
    prediction_csv_header(data->model, true, &text);
    prediction_csv_row(data->model, time_s, outputs, &(int64_t){time_s + HOUR_S}, &text);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
    dataset_free(data);
}

TEST(forecasts_have_a_column_a_horizon_and_angles_come_with_their_parts)
{
    assert_csv(station_dataset(400, (struct wish){.target = "temp", .horizon = "0h,24h,48h"}),
               (const float[]){-3.25F, -0.00001F, 0.0123F},
               "time,temp+0h,temp+24h,temp+48h,known_at\n2020-01-01T00:00:00Z,-3.2500,0.0000,0.0123,2020-01-"
               "01T01:00:00Z\n");
    assert_csv(station_dataset(400, (struct wish){.target = "temp", .horizon = "1d..2d"}),
               (const float[]){1, 2},
               "time,temp+1d,temp+2d,known_at\n2020-01-01T00:00:00Z,1.0000,2.0000,2020-01-01T01:00:00Z\n");
    assert_csv(station_dataset(400, (struct wish){.target = "wind_dir", .horizon = "1h"}),
               (const float[]){-0.5F, 0},
               "time,wind_dir+1h,wind_dir+1h:sin,wind_dir+1h:cos,known_at\n"
               "2020-01-01T00:00:00Z,270.000,-0.5000,0.0000,2020-01-01T01:00:00Z\n");
}

TEST(labels_stay_text_and_probabilities_have_six_digits)
{
    struct buffer text = {0};
    buffer_append_text(&text, "x,sky\n");
    for (int row = 0; row < 90; row++)
        buffer_printf(&text, "%d,%s\n", row * 7 % 11,
                      (const char *[]){"=cmd()", "fog", "\"wet, cold\""}[row % 3]);
    assert_csv(dataset_of_text(buffer_text(&text), (struct wish){.target = "sky"}),
               (const float[]){0.98765432F, 0.012345678F, 1.5e-20F},
               "row,sky,sky==cmd(),sky=fog,\"sky=wet, cold\"\n1,'=cmd(),0.987654,0.0123457,1.50000e-20\n");
    buffer_free(&text);
}

TEST(numbers_of_any_size_read_back_to_the_target_s_precision)
{
    struct target target = {0};
    struct model model = {.targets = &target, .outputs = &(struct output){0}};
    struct random rng = {1};
    for (int i = 0; i < 20000; i++) {
        model.class_count = i % 2;
        target.scale = (float)pow(10, 40 * random_uniform(&rng) - 20);
        const float value = (float)(i % 2 ? pow(10, -30 * pow(random_uniform(&rng), 4))
                                          : target.scale * random_normal(&rng) * pow(10, i % 7));
        char text[PREDICTION_TEXT_MAX + 1];
        text[prediction_format(&model, 0, value, text)] = '\0';
        assert_near(strtod(text, NULL), value,
                    i % 2 ? 5.1e-6 * value : 1e-4 * target.scale + 1e-8 * fabsf(value));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forecasts_have_a_column_a_horizon_and_angles_come_with_their_parts),
        cmocka_unit_test(labels_stay_text_and_probabilities_have_six_digits),
        cmocka_unit_test(numbers_of_any_size_read_back_to_the_target_s_precision),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
