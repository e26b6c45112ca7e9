#include "info/kernel.h"

#include "base/memory.h"
#include "nn/noise.h"
#include "support/check.h"

static float *normal_points(size_t count)
{
    float *points = allocate(count, sizeof *points);
    noise_fill(points, count, &(struct random){5});
    return points;
}

/* Σᵢ log Σⱼ exp(-|fᵢ - fⱼ|² / 2s), straight from the definition. */
static double log_sums(const float *points, size_t rows, size_t dimensions, double s, bool with_self)
{
    double total = 0;
    for (size_t i = 0; i < rows; i++) {
        double sum = 0;
        for (size_t j = 0; j < rows; j++) {
            double distance = 0;
            for (size_t k = 0; k < dimensions; k++)
                distance += pow(points[i * dimensions + k] - points[j * dimensions + k], 2);
            sum += i != j || with_self ? exp(-distance / (2 * s)) : 0;
        }
        total += log(sum);
    }
    return total;
}

TEST(the_bound_is_equation_13_for_any_number_of_rows)
{
    static const size_t sizes[] = {1, 2, 7, 8, 13, 301};
    float *points = normal_points((size_t)301 * 3);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const double rows = (double)sizes[i];
        const double nats =
            log(rows) - log_sums(points, sizes[i], 3, 0.5, true) / rows + 1.5 * log(0.5 / 0.3);
        assert_near(kernel_bound_bits(points, sizes[i], 3, 0.3, 0.2), nats * M_LOG2E, 1e-5);
    }
    free(points);
}

TEST(separate_clusters_give_their_entropy_however_far_from_the_origin)
{
    float points[400];
    for (size_t i = 0; i < COUNT_OF(points); i++)
        points[i] = 1e6F + (i % 4 < 2 ? 0 : (float)(i % 4));
    assert_near(kernel_bound_bits(points, COUNT_OF(points), 1, 1e-4, 0), 1.5, 1e-5);
}

/* For f ~ N(0, v) and h = 0 the sum tends to ½ log(1 + v/σ²) + v / 2(v + σ²), above the true first term. */
TEST(a_gaussian_sample_meets_the_closed_form)
{
    float *points = normal_points(4000);
    assert_near(kernel_bound_bits(points, 4000, 1, 0.25, 0), (log(5) + 0.8) / 2 * M_LOG2E, 0.04);
    free(points);
}

TEST(without_a_bandwidth_it_cannot_exceed_log_n)
{
    float *points = normal_points((size_t)200 * 10);
    assert_near(kernel_bound_bits(points, 200, 10, 1e-3, 0), log2(200), 1e-4);
    assert_true(kernel_bound_bits(points, 200, 10, 1e-3, kernel_bandwidth(points, 200, 10)) > 40);
    free(points);
}

TEST(the_bandwidth_maximises_the_leave_one_out_likelihood)
{
    enum { ROWS = 261 };
    for (size_t dimensions = 1; dimensions <= 9; dimensions += 4) {
        float *points = normal_points(ROWS * dimensions);
        const double best = kernel_bandwidth(points, ROWS, dimensions);
        double likelihoods[3];
        for (int i = 0; i < 3; i++) {
            const double h = best * pow(1.05, i - 1);
            likelihoods[i] =
                log_sums(points, ROWS, dimensions, h, false) - ROWS * (double)dimensions / 2 * log(h);
        }
        assert_true(likelihoods[1] > likelihoods[0] && likelihoods[1] > likelihoods[2]);
        free(points);
    }
}

TEST(degenerate_samples_have_no_bandwidth)
{
    assert_near(kernel_bandwidth((float[]){3}, 1, 1), 0, 0);
    assert_near(kernel_bandwidth((float[]){3, 3, 3}, 3, 1), 0, 0);
    assert_near(kernel_bandwidth((float[]){1, 5, 1, 5}, 4, 1), 0, 1e-9);
    assert_near(kernel_bandwidth((float[]){1, 3}, 2, 1), 4, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bound_is_equation_13_for_any_number_of_rows),
        cmocka_unit_test(separate_clusters_give_their_entropy_however_far_from_the_origin),
        cmocka_unit_test(a_gaussian_sample_meets_the_closed_form),
        cmocka_unit_test(without_a_bandwidth_it_cannot_exceed_log_n),
        cmocka_unit_test(the_bandwidth_maximises_the_leave_one_out_likelihood),
        cmocka_unit_test(degenerate_samples_have_no_bandwidth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
