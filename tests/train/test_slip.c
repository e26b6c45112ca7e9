/* SLIP on problems whose best trade between bits and error is known. */
#include "train/slip.h"

#include "base/memory.h"
#include "info/gaussian.h"
#include "nn/noise.h"
#include "support/check.h"

enum { ROWS = 4096, INPUTS = 4, MESSAGE = 2 };

struct problem {
    float inputs[ROWS * INPUTS], targets[ROWS * INPUTS];
    size_t rows[ROWS], previous[ROWS];
    struct examples examples;
    struct slip slip;
};

static struct network *make_network(size_t inputs, size_t hidden, size_t outputs, struct random *rng)
{
    struct network *network = network_create(&(struct network_shape){
        .inputs = inputs, .outputs = outputs, .hidden = {hidden}, .hidden_count = hidden > 0});
    network_randomise(network, rng);
    return network;
}

/* The target is the first input, of variance 1, which keeps `memory` of its last value; or, for classes, the
 * quadrant of the first two. */
static struct problem *make_problem(double memory, size_t class_count)
{
    struct problem *problem = allocate(1, sizeof *problem);
    struct random rng = {9};
    noise_fill(problem->inputs, COUNT_OF(problem->inputs), &rng);
    for (size_t i = 0; i < ROWS; i++) {
        float *x = problem->inputs + i * INPUTS;
        if (i > 0)
            x[0] = (float)(memory * x[-INPUTS] + sqrt(1 - memory * memory) * x[0]);
        if (class_count)
            problem->targets[i * class_count + (x[0] > 0) + (x[1] > 0 ? 2 : 0)] = 1;
        else
            problem->targets[i] = x[0];
        problem->rows[i] = i;
        problem->previous[i] = i ? i - 1 : SLIP_NO_ROW;
    }
    problem->examples = (struct examples){.inputs = problem->inputs,
                                          .targets = problem->targets,
                                          .class_count = class_count,
                                          .training = problem->rows,
                                          .training_count = ROWS / 2,
                                          .held_out = problem->rows + ROWS / 2,
                                          .held_out_count = ROWS / 2};
    problem->slip.encoder = make_network(INPUTS, 8 * class_count, MESSAGE, &rng);
    problem->slip.decoder = make_network(MESSAGE, 0, MAX(class_count, 1), &rng);
    problem->slip.noise = 0.3;
    return problem;
}

static void free_problem(struct problem *problem)
{
    network_free(problem->slip.encoder);
    network_free(problem->slip.decoder);
    free(problem);
}

static struct epoch fit(struct problem *problem, struct slip_options options)
{
    options.descent = (struct descent_options){.epochs = 60, .learning_rate = 0.02};
    return slip_fit(&problem->slip, &problem->examples, &options);
}

/* The error at R bits is D = 4^-R, so D + αR is least at D = α / ln 4. */
TEST(a_gaussian_target_lands_on_the_rate_distortion_curve)
{
    struct problem *problem = make_problem(0, 0);
    const struct epoch epoch = fit(problem, (struct slip_options){.alpha = log(4) / 16});
    assert_near(epoch.held_out_bits, 2, 0.08);
    assert_near(epoch.held_out_error, 1.0 / 16, 0.006);
    assert_near(epoch.noise, problem->slip.noise, 0);
    free_problem(problem);
}

TEST(a_wanted_rate_is_met)
{
    struct problem *problem = make_problem(0, 0);
    const struct epoch epoch =
        fit(problem, (struct slip_options){.penalty = SLIP_WANTED, .alpha = 3, .wanted_bits = 1.5});
    assert_near(epoch.training_bits, 1.5, 0.08);
    assert_near(epoch.held_out_error, 1.0 / 8, 0.015);
    free_problem(problem);
}

TEST(a_time_series_pays_only_for_what_is_new)
{
    struct problem *problem = make_problem(0.95, 0);
    const struct epoch epoch =
        fit(problem, (struct slip_options){.alpha = 0.05, .previous = problem->previous});
    float messages[ROWS * MESSAGE];
    descent_predict(problem->slip.encoder, problem->inputs, NULL, ROWS / 2, messages);
    struct gaussian_sample sample = {.points = messages, .rows = ROWS / 2, .dimensions = MESSAGE, .lags = 1};
    assert_near(epoch.training_bits, gaussian_bound_bits(&sample, epoch.noise * epoch.noise), 0.02);
    sample.lags = 0;
    assert_true(epoch.training_bits + 1 < gaussian_bound_bits(&sample, epoch.noise * epoch.noise));
    free_problem(problem);
}

TEST(the_kernel_bound_squeezes_four_classes_into_about_two_bits)
{
    for (int zero_bandwidth = 0; zero_bandwidth <= 1; zero_bandwidth++) {
        struct problem *problem = make_problem(0, 4);
        const struct epoch epoch = fit(problem, (struct slip_options){.bound = SLIP_KERNEL,
                                                                      .penalty = SLIP_SQUARED,
                                                                      .alpha = 0.05,
                                                                      .zero_bandwidth = zero_bandwidth});
        assert_between(epoch.held_out_bits, 1.9, 2.8);
        assert_between(epoch.held_out_error, 0, 0.25);
        free_problem(problem);
    }
}

static void note_bits(void *bits, const struct epoch *epoch)
{
    ((double *)bits)[epoch->number] = epoch->training_bits;
}

/* Half way up the ramp α is half as large, which by D = α / ln 4 buys half a bit more. */
TEST(the_penalty_warms_up_and_early_stopping_waits_for_it)
{
    struct problem *problem = make_problem(0, 0);
    double bits[101];
    const struct slip_options options = {.descent = {.epochs = 100,
                                                     .learning_rate = 0.02,
                                                     .patience = 1,
                                                     .observe = note_bits,
                                                     .context = bits},
                                         .alpha = log(4) / 4,
                                         .warm_up_share = 0.8};
    assert_true(slip_fit(&problem->slip, &problem->examples, &options).number >= 80);
    assert_near(bits[40], 1.5, 0.12);
    assert_near(bits[80], 1, 0.12);
    free_problem(problem);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gaussian_target_lands_on_the_rate_distortion_curve),
        cmocka_unit_test(a_wanted_rate_is_met),
        cmocka_unit_test(a_time_series_pays_only_for_what_is_new),
        cmocka_unit_test(the_kernel_bound_squeezes_four_classes_into_about_two_bits),
        cmocka_unit_test(the_penalty_warms_up_and_early_stopping_waits_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
