/* What the features promise, seen through the forecasts of a small model. */
#include "base/memory.h"
#include "base/units.h"
#include "model/features.h"
#include "model/truth.h"
#include "support/check.h"
#include "support/models.h"

enum { ROWS = 900, OUTPUTS = 6, TEMP = 0, HUMIDITY = 1, DAY = 24, FAULT = 300 };

struct fixture {
    struct model *model;
    struct table *table;
    float clean[ROWS][OUTPUTS], truth[ROWS][OUTPUTS];
};

typedef bool fault(size_t row, int64_t *time_s, double *values); /* false loses the reading */

static void forecast(const struct fixture *f, fault *spoil, float (*outputs)[OUTPUTS])
{
    struct history *history = history_create(f->model);
    for (size_t row = 0; row < ROWS; row++) {
        double values[8];
        int64_t time_s = f->table->times_s[row];
        memcpy(values, table_row(f->table, row), f->model->schema->column_count * sizeof(double));
        if (!spoil || spoil(row, &time_s, values))
            history_add(history, time_s, values);
        model_predict_uncompressed(f->model, history, outputs[row]);
    }
    history_free(history);
}

/* The root mean square difference over every `step`th row of some. */
static double distance(float (*a)[OUTPUTS], float (*b)[OUTPUTS], size_t first, size_t end, size_t step)
{
    double sum = 0;
    size_t count = 0;
    for (size_t row = first; row < end; row += step)
        for (size_t o = 0; o < OUTPUTS; o++, count++)
            sum += pow(a[row][o] - b[row][o], 2);
    return sqrt(sum / (double)count);
}

/* How far a fault moves the forecasts of these rows. */
static double harm(void **state, fault *spoil, size_t first, size_t end, size_t step)
{
    struct fixture *f = *state;
    float outputs[ROWS][OUTPUTS];
    forecast(f, spoil, outputs);
    return distance(outputs, f->clean, first, end, step);
}

static int set_up(void **state)
{
    struct fixture *f = *state = allocate(1, sizeof *f);
    f->model = small_model(SMALL_FORECAST, 1);
    f->table = small_model_readings(f->model, ROWS, 2);
    forecast(f, NULL, f->clean);
    truth_of_rows(f->model, ROWS, f->table->times_s, f->table->values, f->truth[0], NULL);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    model_free(f->model);
    table_free(f->table);
    free(f);
    return 0;
}

TEST(the_polynomial_sine_agrees_with_libm)
{
    for (int i = -500; i <= 500; i++) {
        assert_near(phasor_at(i / 197.0).sine, sin(2 * M_PI * i / 197), 3e-6);
        assert_near(phasor_at(i / 197.0).cosine, cos(2 * M_PI * i / 197), 3e-6);
    }
}

TEST(forecasts_are_good_on_fresh_weather_from_the_first_reading)
{
    struct fixture *f = *state;
    assert_between(distance(f->clean, f->truth, 0, ROWS - DAY, 1), 0.3, 1.1);
    assert_between(distance(f->clean, f->truth, 0, 3, 1), 0, 1.5);
}

static bool jitter(size_t row, int64_t *time_s, double *values)
{
    (void)values;
    *time_s += (int64_t)(row * 7919 % 600) - 300;
    return true;
}

TEST(jitter_changes_nothing)
{
    assert_near(harm(state, jitter, 0, ROWS, 1), 0, 0);
}

static bool spike(size_t row, int64_t *time_s, double *values)
{
    (void)time_s;
    if (row == FAULT)
        values[TEMP] = 850;
    if (row == FAULT + 1 || row == FAULT + 2)
        values[TEMP] = values[HUMIDITY] = -1e300;
    return true;
}

TEST(wild_values_are_passed_over)
{
    assert_between(harm(state, spike, FAULT, FAULT + 6, 1), 0, 1);
    assert_between(harm(state, spike, FAULT + 6, ROWS, 1), 0, 0.03);
}

static bool heat_wave(size_t row, int64_t *time_s, double *values)
{
    (void)time_s;
    values[TEMP] += row >= FAULT ? 60 : 0;
    return true;
}

TEST(a_lasting_change_is_followed_far_outside_the_training_range)
{
    assert_between(harm(state, heat_wave, FAULT + 2 * DAY, ROWS, 1), 45, 66);
}

static bool lose_a_week(size_t row, int64_t *time_s, double *values)
{
    (void)time_s;
    (void)values;
    return row < FAULT || row >= FAULT + 7 * DAY;
}

TEST(forecasts_recover_soon_after_a_week_s_gap)
{
    assert_between(harm(state, lose_a_week, FAULT + 7 * DAY + 3, FAULT + 8 * DAY, 1), 0, 1);
}

static bool slow_down(size_t row, int64_t *time_s, double *values)
{
    (void)time_s;
    (void)values;
    return row % 3 == 0;
}

TEST(a_slower_cadence_costs_little)
{
    assert_between(harm(state, slow_down, 0, ROWS, 3), 0, 0.4);
}

static bool kill_humidity(size_t row, int64_t *time_s, double *values)
{
    (void)time_s;
    values[HUMIDITY] = row < FAULT ? values[HUMIDITY] : NAN;
    return true;
}

static bool lose_temperatures(size_t row, int64_t *time_s, double *values)
{
    (void)time_s;
    values[TEMP] = row % 12 < 4 ? NAN : values[TEMP];
    return true;
}

TEST(silent_sensors_are_estimated_from_the_others)
{
    assert_between(harm(state, kill_humidity, FAULT, ROWS, 1), 0, 0.5);
    assert_between(harm(state, lose_temperatures, DAY + 3, ROWS, 12), 0, 1.2);
}

TEST(a_restored_history_goes_on_bit_for_bit)
{
    const struct fixture *f = *state;
    struct history *history = history_create(f->model);
    for (size_t row = 0; row < 100; row++) {
        struct buffer bytes = {0};
        history_save(history, &bytes);
        history_free(history);
        history = history_create(f->model);
        assert_false(history_restore(history, &(struct cursor){bytes.bytes, bytes.size - 1, false}));
        assert_true(history_restore(history, &(struct cursor){bytes.bytes, bytes.size, false}));
        buffer_free(&bytes);
        float outputs[OUTPUTS];
        history_add(history, f->table->times_s[row], table_row(f->table, row));
        model_predict_uncompressed(f->model, history, outputs);
        assert_memory_equal(outputs, f->clean[row], sizeof outputs);
    }
    history_free(history);
}

TEST(an_earlier_time_starts_afresh)
{
    const struct fixture *f = *state;
    struct history *history = history_create(f->model);
    for (size_t row = 0; row <= 50; row++)
        history_add(history, f->table->times_s[row % 50], table_row(f->table, row % 50));
    float outputs[OUTPUTS];
    model_predict_uncompressed(f->model, history, outputs);
    assert_memory_equal(outputs, f->clean[0], sizeof outputs);
    history_free(history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_polynomial_sine_agrees_with_libm),
        cmocka_unit_test(forecasts_are_good_on_fresh_weather_from_the_first_reading),
        cmocka_unit_test(jitter_changes_nothing),
        cmocka_unit_test(wild_values_are_passed_over),
        cmocka_unit_test(a_lasting_change_is_followed_far_outside_the_training_range),
        cmocka_unit_test(forecasts_recover_soon_after_a_week_s_gap),
        cmocka_unit_test(a_slower_cadence_costs_little),
        cmocka_unit_test(silent_sensors_are_estimated_from_the_others),
        cmocka_unit_test(a_restored_history_goes_on_bit_for_bit),
        cmocka_unit_test(an_earlier_time_starts_afresh),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
