#include "info/representation.h"

#include "info/frontier.h"
#include "support/check.h"

enum { ROWS = 64 };

static double binary_entropy(double p)
{
    return p > 0 ? -p * log2(p) - (1 - p) * log2(1 - p) : 0;
}

TEST(eight_states_of_which_the_class_is_one_bit)
{
    float values[2 * ROWS];
    uint32_t labels[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        values[2 * i] = (float)(i % 4);
        values[2 * i + 1] = (float)(labels[i] = i / 4 % 2);
    }
    const struct cells classes = {labels, 2};
    const struct plane_point sharp[] = {representation_with_noise(values, ROWS, 2, classes, 0.01),
                                        representation_in_bins(values, ROWS, 2, classes, 30, 0, 0)};
    for (size_t i = 0; i < 2; i++) {
        assert_near(sharp[i].input_bits, 3, 1e-4);
        assert_near(sharp[i].target_bits, 1, 1e-4);
    }
    assert_near(representation_with_noise(values, ROWS, 2, classes, 1000).input_bits, 0, 1e-3);
    const struct plane_point coarse = representation_in_bins(values, ROWS, 2, classes, 2, 0, 4);
    assert_near(coarse.input_bits, 1, 1e-9);
    assert_near(coarse.target_bits, 0, 1e-9);
}

TEST(the_frontier_of_a_flipped_bit_is_mrs_gerbers)
{
    const float probabilities[] = {0.9F, 0.1F, 0.1F, 0.9F};
    const struct frontier curve = frontier_trace(probabilities, 2, 2);
    size_t between = 0;
    for (size_t i = 0; i < FRONTIER_POINTS; i++) {
        double low = 0, high = 0.5; /* the chance of a further flip that leaves this I(X;T) */
        for (int step = 0; step < 40; step++)
            *(1 - binary_entropy((low + high) / 2) > curve.input_bits[i] ? &low : &high) = (low + high) / 2;
        assert_near(curve.target_bits[i], 1 - binary_entropy(0.1 + 0.8 * low), 0.01);
        between += curve.input_bits[i] > 0.1 && curve.input_bits[i] < 0.95;
    }
    assert_true(between >= 2);
    assert_near(curve.target_bits[FRONTIER_POINTS - 1], 1 - binary_entropy(0.1), 1e-3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_states_of_which_the_class_is_one_bit),
        cmocka_unit_test(the_frontier_of_a_flipped_bit_is_mrs_gerbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
