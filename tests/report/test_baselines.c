#include "report/contest.h"

#include "support/check.h"
#include "support/models.h"

enum { ROWS = 4000 };

TEST(rounding_a_gaussian_costs_what_theory_says)
{
    static float signal[2 * ROWS], received[2 * ROWS];
    struct random rng = {1};
    const double step = 0.25, bits = 0.5 * log2(2 * M_PI * M_E) - log2(step);
    for (int64_t cadence_s = 0; cadence_s <= 1; cadence_s++) {
        /* Independent values without times; with them, a random walk, whose changes are what is coded. */
        for (size_t row = 1; row < 2 * (size_t)ROWS; row++)
            signal[row] = (float)random_normal(&rng) + (float)cadence_s * signal[row - 1];
        struct contest contest = {.model = &(struct model){.cadence_s = cadence_s},
                                  .rows = 2 * (size_t)ROWS,
                                  .first_test = ROWS,
                                  .test = &(struct table){.row_count = ROWS}};
        struct signal_cost cost = contest_send(&contest, signal, (struct rounding){step, 0.5}, received);
        assert_near(cost.test_bits, bits, 0.08);
        assert_near(cost.distortion, step * step / 12, 3e-4);
    }
}

TEST(a_baseline_keeps_only_its_frontier)
{
    const struct baseline_point points[] = {{4, 1}, {1, 3}, {2, 3.5}, {3, 2.5}, {2, 2}, {0.5, NAN}};
    struct baseline baseline = {0};
    for (size_t i = 0; i < sizeof points / sizeof points[0]; i++)
        baseline_add(&baseline, points[i]);
    assert_int_equal(baseline.count, 3);
    assert_near(baseline_bits_at(&baseline, 2.5), sqrt(2), 1e-9);
    assert_near(baseline_bits_at(&baseline, 1), 4, 1e-9);
    assert_true(isnan(baseline_bits_at(&baseline, 0.9)));
}

TEST(the_lossless_size_is_the_entropy_of_the_changes)
{
    struct model *model = small_model(SMALL_REGRESSION, 1);
    struct table *table = small_model_readings(model, ROWS, 2);
    struct random rng = {1};
    size_t inputs = 0, columns = model->schema->column_count;
    for (size_t column = 0; column < columns; column++) {
        inputs += model_reads_column(model, column);
        for (size_t row = 0, tenths = 0; row < ROWS; row++, tenths += random_below(&rng, 8))
            table->values[row * columns + column] = (double)tenths / 10;
    }
    assert_near(lossless_bits(model, table), 3.0 * (double)inputs, 0.05);
    table_free(table);
    model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounding_a_gaussian_costs_what_theory_says),
        cmocka_unit_test(a_baseline_keeps_only_its_frontier),
        cmocka_unit_test(the_lossless_size_is_the_entropy_of_the_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
