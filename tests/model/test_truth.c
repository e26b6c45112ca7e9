#include "base/units.h"
#include "model/truth.h"
#include "support/check.h"

/* A model of one column and one target, hourly, at 1 h and 3 h. */
struct fixture {
    struct column column;
    struct schema schema;
    struct target target;
    int64_t horizons_s[2];
    struct model model;
};

static const struct model *make(struct fixture *f, enum column_kind kind, struct target target,
                                int64_t window_s)
{
    *f = (struct fixture){.column = {.kind = kind, .full_turn = 360},
                          .target = target,
                          .horizons_s = {HOUR_S, 3 * (int64_t)HOUR_S}};
    f->schema = (struct schema){.columns = &f->column, .column_count = 1, .timed = true};
    f->model = (struct model){.schema = &f->schema,
                              .cadence_s = HOUR_S,
                              .targets = &f->target,
                              .target_count = 1,
                              .horizons_s = f->horizons_s,
                              .horizon_count = 2,
                              .forecasts = true,
                              .window_s = window_s,
                              .output_count = 2 * target.width};
    return &f->model;
}

static void assert_outputs(const float *outputs, const float *expected, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (isnan(expected[i]))
            assert_true(isnan(outputs[i]));
        else
            assert_near(outputs[i], expected[i], 1e-5);
    }
}

static const struct target number = {.kind = TARGET_NUMBER, .width = 1};
static const int64_t hours_s[] = {0, 3600, 7200, 10800, 14400};

TEST(horizons_count_time_and_not_rows)
{
    struct fixture f;
    const int64_t times_s[] = {0, 3590, 10830, 14400, 360000}; /* jitter, a lost reading and a gap */
    float truth[10], persistence[10];
    truth_of_rows(make(&f, COLUMN_NUMBER, number, 0), 5, times_s, (const double[]){10, 11, NAN, 14, 99},
                  truth, persistence);
    assert_outputs(truth, (const float[]){11, NAN, NAN, 14, 14, NAN, NAN, NAN, NAN, NAN}, 10);
    assert_outputs(persistence, (const float[]){10, 10, 11, 11, 11, 11, 14, 14, 99, 99}, 10);
}

TEST(an_extra_report_does_not_displace_the_regular_one)
{
    struct fixture f;
    float truth[8];
    truth_of_rows(make(&f, COLUMN_NUMBER, number, 0), 4, (const int64_t[]){0, 2500, 3600, 4500},
                  (const double[]){1, 2, 3, 4}, truth, NULL);
    assert_near(truth[0], 3, 0);
}

TEST(a_counter_gives_its_increase_across_a_reset)
{
    struct fixture f;
    const struct target increase = {.kind = TARGET_INCREASE, .width = 1};
    const double totals[] = {50, 52, 53, 0.5, 4.5};
    float truth[10];
    truth_of_rows(make(&f, COLUMN_COUNTER, increase, 0), 5, hours_s, totals, truth, NULL);
    assert_outputs(truth, (const float[]){2, 0.5F, 1, 4}, 4);
    truth_of_rows(make(&f, COLUMN_COUNTER, increase, 3 * (int64_t)HOUR_S), 5, hours_s, totals, truth, NULL);
    assert_outputs(truth, (const float[]){NAN, 3.5F, NAN, 5.5F}, 4);
}

TEST(an_event_holds_at_the_horizon_or_within_the_window)
{
    struct fixture f;
    const struct target rain = {.kind = TARGET_EVENT, .comparison = ABOVE, .width = 2};
    const double amounts[] = {0, 0, 0.2, 0, 0};
    float truth[20];
    truth_of_rows(make(&f, COLUMN_NUMBER, rain, 0), 5, hours_s, amounts, truth, NULL);
    assert_outputs(truth, (const float[]){1, 0, 1, 0, 0, 1, 1, 0}, 8);
    truth_of_rows(make(&f, COLUMN_NUMBER, rain, 2 * (int64_t)HOUR_S), 5, hours_s, amounts, truth, NULL);
    assert_outputs(truth, (const float[]){1, 0, 0, 1, 0, 1, 1, 0}, 8);
}

TEST(an_angle_is_its_sine_and_cosine)
{
    struct fixture f;
    const struct target angle = {.kind = TARGET_ANGLE, .width = 2};
    float truth[20];
    truth_of_rows(make(&f, COLUMN_ANGLE, angle, 0), 5, hours_s, (const double[]){0, 90, 0, 330, 0}, truth,
                  NULL);
    assert_outputs(truth, (const float[]){1, 0, -0.5F, 0.866025F}, 4);
    assert_near(target_angle(&angle, &f.schema, truth + 2), 330, 1e-3);
}

TEST(a_restored_truth_goes_on_as_the_saved_one)
{
    struct fixture f;
    const struct model *model = make(&f, COLUMN_NUMBER, number, 0);
    struct truth *saved = truth_create(model), *restored = truth_create(model);
    for (size_t i = 0; i < 3; i++)
        truth_add(saved, hours_s[i], &(double){20 + (double)i});
    struct buffer bytes = {0};
    truth_save(saved, &bytes);
    assert_false(truth_restore(restored, &(struct cursor){bytes.bytes, bytes.size - 1, false}));
    assert_true(truth_restore(restored, &(struct cursor){bytes.bytes, bytes.size, false}));
    truth_add(restored, hours_s[3], &(double){23});
    float outputs[2];
    truth_at(restored, 0, outputs);
    assert_outputs(outputs, (const float[]){21, 23}, 2);
    truth_of_newest(restored, outputs);
    assert_outputs(outputs, (const float[]){23, 23}, 2);
    buffer_free(&bytes);
    truth_free(saved);
    truth_free(restored);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(horizons_count_time_and_not_rows),
        cmocka_unit_test(an_extra_report_does_not_displace_the_regular_one),
        cmocka_unit_test(a_counter_gives_its_increase_across_a_reset),
        cmocka_unit_test(an_event_holds_at_the_horizon_or_within_the_window),
        cmocka_unit_test(an_angle_is_its_sine_and_cosine),
        cmocka_unit_test(a_restored_truth_goes_on_as_the_saved_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
