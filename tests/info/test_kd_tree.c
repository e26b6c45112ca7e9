#include "info/kd_tree.h"

#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"

static double distance(const double *a, const double *b, size_t dimensions)
{
    double greatest = 0;
    for (size_t i = 0; i < dimensions; i++)
        greatest = fmax(greatest, fabs(a[i] - b[i]));
    return greatest;
}

static void check_against_brute_force(size_t count, size_t dimensions, double grain)
{
    struct random rng = {count};
    double *points = allocate(count * dimensions, sizeof *points);
    for (size_t i = 0; i < count * dimensions; i++)
        points[i] = grain * round(random_normal(&rng) / grain);
    struct kd_tree *tree = kd_tree_create(points, count, dimensions);
    for (size_t query = 0; query < count; query += 3) {
        const double *place = points + query * dimensions;
        size_t rank = 1 + random_below(&rng, MIN(count, (size_t)20)), nearer = 0, as_near = 0;
        double radius = kd_tree_distance(tree, place, rank);
        for (size_t i = 0; i < count; i++) {
            nearer += distance(place, points + i * dimensions, dimensions) < radius;
            as_near += distance(place, points + i * dimensions, dimensions) <= radius;
        }
        assert_true(nearer < rank && rank <= as_near);
        assert_int_equal(kd_tree_count_within(tree, place, radius), nearer);
    }
    kd_tree_free(tree);
    free(points);
}

TEST(queries_match_brute_force_with_and_without_ties)
{
    const size_t counts[] = {1, 16, 17, 33, 513};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        for (size_t dimensions = 1; dimensions <= 4; dimensions++) {
            check_against_brute_force(counts[i], dimensions, 1e-9);
            check_against_brute_force(counts[i], dimensions, 1);
        }
    }
}

TEST(a_rank_beyond_the_points_is_infinitely_far)
{
    const double points[] = {0, 1};
    struct kd_tree *tree = kd_tree_create(points, 2, 1);
    assert_true(isinf(kd_tree_distance(tree, points, 3)));
    kd_tree_free(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries_match_brute_force_with_and_without_ties),
        cmocka_unit_test(a_rank_beyond_the_points_is_infinitely_far),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
