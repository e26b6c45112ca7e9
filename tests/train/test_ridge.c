#include "support/check.h"
#include "train/ridge.h"

enum { ROWS = 5000 };

TEST(a_line_is_recovered_also_where_targets_are_unknown)
{
    static float inputs[ROWS][2], targets[ROWS][2];
    struct random rng = {1};
    for (size_t row = 0; row < ROWS; row++) {
        inputs[row][0] = (float)random_normal(&rng);
        inputs[row][1] = (float)random_normal(&rng) + inputs[row][0];
        targets[row][0] = 2 * inputs[row][0] - inputs[row][1] + 3;
        targets[row][1] = row % 3 ? 0.5F * inputs[row][1] - 1 : NAN;
    }
    struct network *line = ridge_line(&(struct ridge_problem){inputs[0], targets[0], 2, 2, NULL, ROWS}, 1e-9);
    const float expected[] = {2, 0, -1, 0.5F, 3, -1};
    for (size_t i = 0; i < 6; i++)
        assert_near(line->parameters[i], expected[i], 1e-3);
    network_free(line);
}

TEST(the_penalty_shrinks_weights_and_shares_them_between_twins)
{
    const float inputs[] = {1, 1, -1, -1, 99, 99}, targets[] = {7, 3, 99};
    struct network *line =
        ridge_line(&(struct ridge_problem){inputs, targets, 2, 1, (const size_t[]){0, 1}, 2}, 2);
    assert_near(line->output->weights[0], 0.5, 1e-6);
    assert_near(line->output->weights[1], 0.5, 1e-6);
    assert_near(line->output->biases[0], 5, 1e-6);
    network_free(line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_is_recovered_also_where_targets_are_unknown),
        cmocka_unit_test(the_penalty_shrinks_weights_and_shares_them_between_twins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
