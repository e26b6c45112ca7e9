#include "support/check.h"

#include "base/linear.h"
#include "base/random.h"

#include <math.h>

enum { N = 7, CELLS = N * N };

static void make_definite(double *a)
{
    struct random rng = {3};
    for (size_t i = 0; i < CELLS; i++)
        a[i] = 0;
    for (int term = 0; term < 2 * N; term++) {
        double v[N];
        for (size_t i = 0; i < N; i++)
            v[i] = random_normal(&rng);
        linear_add_outer(a, 1, v, N, v, N);
    }
}

static void an_inverse_undoes_its_matrix(void **state)
{
    (void)state;
    double a[CELLS], inverse[CELLS], product[CELLS];
    make_definite(a);
    assert_true(linear_invert(inverse, a, N));
    linear_product(product, a, inverse, N, N, N);
    for (size_t i = 0; i < CELLS; i++)
        assert_true(fabs(product[i] - (i % (N + 1) == 0)) < 1e-10);
}

static void eigenvectors_make_a_matrix_diagonal_largest_first(void **state)
{
    (void)state;
    double a[CELLS], values[N], vectors[CELLS], turned[CELLS], log_product = 0;
    make_definite(a);
    linear_eigen(a, N, values, vectors);
    linear_sandwich(turned, vectors, a, N, N);
    for (size_t i = 0; i < CELLS; i++)
        assert_true(fabs(turned[i] - (i % (N + 1) ? 0 : values[i / N])) < 1e-10);
    for (size_t i = 0; i < N; i++) {
        assert_true(!i || values[i] <= values[i - 1]);
        log_product += log(values[i]);
    }
    assert_true(fabs(linear_log_determinant(a, N) - log_product) < 1e-10);
}

static void an_indefinite_matrix_is_refused(void **state)
{
    (void)state;
    const double a[] = {1, 2, 2, 1};
    double b[] = {5, 6};
    assert_false(linear_solve(a, b, 2, 1));
    assert_true(b[0] == 5 && b[1] == 6);
    assert_true(isnan(linear_log_determinant(a, 2)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_inverse_undoes_its_matrix),
        cmocka_unit_test(eigenvectors_make_a_matrix_diagonal_largest_first),
        cmocka_unit_test(an_indefinite_matrix_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
