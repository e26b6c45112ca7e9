#include "info/mutual.h"

#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"

enum { ROWS = 2000, WIDEST = 8 };

struct pairs {
    size_t rows, width;
    double x[ROWS * WIDEST], y[ROWS * WIDEST];
    bool x_is_class[WIDEST], y_is_class[WIDEST];
    bool in_time_order;
};

static double gaussian_bits(double correlation)
{
    return -log2(1 - correlation * correlation) / 2;
}

static struct pairs *correlated(size_t rows, size_t width, double correlation, uint64_t seed)
{
    struct random rng = {seed};
    struct pairs *pairs = allocate(1, sizeof *pairs);
    pairs->rows = rows;
    pairs->width = width;
    for (size_t i = 0; i < rows * width; i++) {
        pairs->x[i] = random_normal(&rng);
        pairs->y[i] = correlation * pairs->x[i] + sqrt(1 - correlation * correlation) * random_normal(&rng);
    }
    return pairs;
}

static bool attempt(const struct pairs *pairs, enum mutual_method method, struct mutual_estimate *result,
                    struct error *err)
{
    return mutual_estimate(&(struct variable){pairs->width, pairs->x, pairs->x_is_class},
                           &(struct variable){pairs->width, pairs->y, pairs->y_is_class}, pairs->rows,
                           &(struct mutual_options){.method = method, .in_time_order = pairs->in_time_order},
                           result, err);
}

static struct mutual_estimate estimate(const struct pairs *pairs, enum mutual_method method)
{
    struct mutual_estimate result;
    struct error err;
    assert_ok(attempt(pairs, method, &result, &err), &err);
    return result;
}

/* Frees the pairs. */
static void check_all_methods(struct pairs *pairs, double bits, double tolerance)
{
    for (enum mutual_method method = MUTUAL_BINS; method <= MUTUAL_KNN; method++) {
        double found = estimate(pairs, method).bits;
        if (!(fabs(found - bits) <= tolerance))
            fail_test("%s gave %g bits for a true %g", mutual_method_name(method), found, bits);
    }
    free(pairs);
}

TEST(gaussians_give_their_closed_form)
{
    check_all_methods(correlated(ROWS, 1, 0, 1), 0, 0.06);
    check_all_methods(correlated(ROWS, 1, 0.8, 2), gaussian_bits(0.8), 0.08);
}

TEST(units_heavy_tails_and_a_wild_value_change_nothing)
{
    struct pairs *pairs = correlated(ROWS, 1, 0.8, 2);
    for (size_t i = 0; i < ROWS; i++) {
        pairs->x[i] = exp(3 * pairs->x[i]);
        pairs->y[i] = 1e9 + 1e-3 * pairs->y[i];
    }
    pairs->y[7] = 1e300;
    check_all_methods(pairs, gaussian_bits(0.8), 0.08);
}

TEST(dependence_without_correlation_is_found)
{
    struct random rng = {9};
    struct pairs *pairs = correlated(ROWS, 1, 0.8, 2);
    for (size_t i = 0; i < ROWS; i++)
        pairs->x[i] = (random_below(&rng, 2) ? 1 : -1) * erfc(pairs->x[i] / sqrt(2));
    check_all_methods(pairs, gaussian_bits(0.8), 0.25);
}

TEST(ties_and_point_masses_invent_no_information)
{
    struct pairs *pairs = correlated(ROWS, 1, 0, 3);
    for (size_t i = 0; i < ROWS; i++) {
        pairs->x[i] = fmax(pairs->x[i], 0.5);
        pairs->y[i] = fmax(round(50 * pairs->y[i]), 0);
    }
    check_all_methods(pairs, 0, 0.06);
}

TEST(a_class_that_a_number_fixes_gives_its_entropy)
{
    struct pairs *pairs = correlated(ROWS, 1, 0, 4);
    pairs->y_is_class[0] = true;
    for (size_t i = 0; i < ROWS; i++) {
        pairs->y[i] = (double)(i % 4);
        pairs->x[i] += 20 * pairs->y[i];
    }
    check_all_methods(pairs, 2, 0.05);
}

TEST(numbers_with_few_values_are_counted_as_classes)
{
    struct pairs *pairs = correlated(ROWS, 1, 0, 1);
    for (size_t i = 0; i < ROWS; i++) {
        pairs->x[i] = (double)(i % 2);
        pairs->y[i] = (double)((i % 2) ^ (i / 2 % 10 == 0));
    }
    check_all_methods(pairs, 1 + 0.1 * log2(0.1) + 0.9 * log2(0.9), 0.02);
}

TEST(a_constant_says_nothing)
{
    struct pairs *pairs = correlated(200, 1, 0, 1);
    memset(pairs->x, 0, sizeof pairs->x);
    check_all_methods(pairs, 0, 0.01);
}

TEST(a_side_may_mix_classes_and_numbers)
{
    /* The class on one side flips the sign of the correlation, so neither column alone shows it all. */
    struct pairs *pairs = correlated(ROWS, 2, 0.8, 5);
    pairs->x_is_class[1] = true;
    for (size_t i = 0; i < ROWS; i++) {
        pairs->x[2 * i + 1] = i % 2 ? 1 : -1;
        pairs->x[2 * i] *= pairs->x[2 * i + 1];
        pairs->y[2 * i + 1] = 0;
    }
    check_all_methods(pairs, gaussian_bits(0.8), 0.15);
}

TEST(independent_pairs_of_columns_add_up)
{
    struct pairs *pairs = correlated(ROWS, 2, 0.7, 6);
    for (enum mutual_method method = MUTUAL_KDE; method <= MUTUAL_KNN; method++)
        assert_near(estimate(pairs, method).bits, 2 * gaussian_bits(0.7), 0.1);
    free(pairs);
}

TEST(standard_errors_match_the_spread_of_repeats)
{
    enum { REPEATS = 40 };
    const enum mutual_method methods[] = {MUTUAL_BINS, MUTUAL_KDE, MUTUAL_KNN};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        double sum = 0, squares = 0, stated = 0;
        for (uint64_t seed = 0; seed < REPEATS; seed++) {
            struct pairs *pairs = correlated(300, 1, 0.5, 100 + seed);
            struct mutual_estimate result = estimate(pairs, methods[i]);
            sum += result.bits / REPEATS;
            squares += result.bits * result.bits / REPEATS;
            stated += result.standard_error_bits / REPEATS;
            free(pairs);
        }
        assert_between(stated / sqrt(squares - sum * sum), 0.7, 1.4);
    }
}

TEST(slowly_changing_rows_widen_the_standard_error)
{
    struct pairs *pairs = correlated(ROWS, 1, 0.8, 7);
    for (size_t i = 0; i < ROWS; i++) {
        pairs->x[i] = pairs->x[i - i % 20] + 1e-6 * (double)(i % 20);
        pairs->y[i] = pairs->y[i - i % 20] + 1e-6 * (double)(i % 20);
    }
    double independent = estimate(pairs, MUTUAL_KDE).standard_error_bits;
    pairs->in_time_order = true;
    assert_true(estimate(pairs, MUTUAL_KDE).standard_error_bits > 3 * independent);
    free(pairs);
}

TEST(a_small_sample_is_named_and_an_ample_one_is_not)
{
    struct pairs *ample = correlated(1000, 1, 0.5, 1), *few = correlated(40, 1, 0.5, 1);
    struct pairs *wide = correlated(300, WIDEST, 0.9, 1), *equal = correlated(300, 1, 1, 1);
    for (enum mutual_method method = MUTUAL_BINS; method <= MUTUAL_KNN; method++) {
        assert_string_equal(estimate(ample, method).warning, "");
        assert_contains(estimate(few, method).warning, "too few");
        assert_contains(estimate(wide, method).warning, "too small");
        assert_contains(estimate(equal, method).warning, "too small");
    }
    free(ample);
    free(few);
    free(wide);
    free(equal);
}

TEST(what_cannot_be_estimated_is_refused)
{
    struct mutual_estimate result;
    struct error err;
    struct pairs *pairs = correlated(100, 1, 0, 1);
    pairs->x_is_class[0] = true;
    assert_fails(attempt(pairs, MUTUAL_KNN, &result, &err), &err, "only name the rows");
    pairs->width = MUTUAL_MAX_COLUMNS;
    assert_fails(attempt(pairs, MUTUAL_KNN, &result, &err), &err, "limit of 256");
    pairs->rows = 5;
    assert_fails(attempt(pairs, MUTUAL_BINS, &result, &err), &err, "at least 16");
    free(pairs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gaussians_give_their_closed_form),
        cmocka_unit_test(units_heavy_tails_and_a_wild_value_change_nothing),
        cmocka_unit_test(dependence_without_correlation_is_found),
        cmocka_unit_test(ties_and_point_masses_invent_no_information),
        cmocka_unit_test(a_class_that_a_number_fixes_gives_its_entropy),
        cmocka_unit_test(numbers_with_few_values_are_counted_as_classes),
        cmocka_unit_test(a_constant_says_nothing),
        cmocka_unit_test(a_side_may_mix_classes_and_numbers),
        cmocka_unit_test(independent_pairs_of_columns_add_up),
        cmocka_unit_test(standard_errors_match_the_spread_of_repeats),
        cmocka_unit_test(slowly_changing_rows_widen_the_standard_error),
        cmocka_unit_test(a_small_sample_is_named_and_an_ample_one_is_not),
        cmocka_unit_test(what_cannot_be_estimated_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
