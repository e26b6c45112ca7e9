#include "info/gaussian.h"

#include "base/memory.h"
#include "nn/noise.h"
#include "support/check.h"

enum { ROWS = 40000 };

static float *normal_values(size_t count, uint64_t seed)
{
    float *values = allocate(count, sizeof *values);
    noise_fill(values, count, &(struct random){seed});
    return values;
}

TEST(correlated_dimensions_give_the_channel_capacity_of_their_eigenvalues)
{
    float *points = normal_values((size_t)ROWS * 2, 1);
    for (size_t i = 0; i < ROWS; i++) {
        const float wide = 3 * points[2 * i], narrow = points[2 * i + 1];
        points[2 * i] = 1000 + 0.6F * wide + 0.8F * narrow;
        points[2 * i + 1] = 0.8F * wide - 0.6F * narrow;
    }
    const struct gaussian_sample sample = {.points = points, .rows = ROWS, .dimensions = 2};
    assert_near(gaussian_bound_bits(&sample, 0.5), (log2(1 + 9 / 0.5) + log2(1 + 1 / 0.5)) / 2, 0.02);
    free(points);
}

TEST(earlier_noisy_messages_lower_the_rate_towards_the_kalman_filters)
{
    const double a = 0.95, noise = 0.5, innovation = 1 - a * a;
    float *points = normal_values(ROWS, 2);
    for (size_t i = 1; i < ROWS; i++)
        points[i] = (float)(a * points[i - 1] + sqrt(innovation) * points[i]);
    struct gaussian_sample sample = {.points = points, .rows = ROWS, .dimensions = 1, .lags = 1};
    assert_near(gaussian_bound_bits(&sample, noise), log2((1 + noise - a * a / (1 + noise)) / noise) / 2,
                0.01);
    double uncertainty = 1;
    for (int i = 0; i < 100; i++)
        uncertainty = a * a * uncertainty * noise / (uncertainty + noise) + innovation;
    sample.lags = 12;
    assert_near(gaussian_bound_bits(&sample, noise), log2(1 + uncertainty / noise) / 2, 0.01);
    free(points);
}

TEST(side_inputs_are_free_even_when_constant_or_repeated)
{
    float *points = normal_values(ROWS, 3), *side = normal_values((size_t)ROWS * 3, 4);
    for (size_t i = 0; i < ROWS; i++) {
        side[3 * i + 1] = side[3 * i];
        side[3 * i + 2] = 1;
        points[i] += 5 * side[3 * i];
    }
    const struct gaussian_sample sample = {
        .points = points, .rows = ROWS, .dimensions = 1, .side = side, .side_count = 3};
    assert_near(gaussian_bound_bits(&sample, 1), 0.5, 0.01);
    free(points);
    free(side);
}

TEST(rows_without_any_previous_are_independent)
{
    const size_t none[] = {SIZE_MAX, SIZE_MAX};
    const struct gaussian_sample sample = {
        .points = (float[]){-1, 1}, .rows = 2, .dimensions = 1, .lags = 1, .previous = none};
    assert_near(gaussian_bound_bits(&sample, 1), 0.5, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(correlated_dimensions_give_the_channel_capacity_of_their_eigenvalues),
        cmocka_unit_test(earlier_noisy_messages_lower_the_rate_towards_the_kalman_filters),
        cmocka_unit_test(side_inputs_are_free_even_when_constant_or_repeated),
        cmocka_unit_test(rows_without_any_previous_are_independent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
