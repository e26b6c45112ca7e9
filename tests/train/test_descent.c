#include "train/descent.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "nn/noise.h"
#include "support/check.h"
#include "train/classifier.h"

enum { ROWS = 1200, TRAINING = 900, INPUTS = 4, OUTPUTS = 2, MOST_EPOCHS = 400 };

struct problem {
    float inputs[ROWS * INPUTS], targets[ROWS * OUTPUTS];
    size_t rows[ROWS];
    struct examples examples;
};

/* Numbers: a product and a sum of the inputs, with noise of the given deviation. Classes: the product's sign,
 * which is the wrong one with probability `noise`. */
static struct problem *make_problem(size_t class_count, double noise)
{
    struct problem *problem = allocate(1, sizeof *problem);
    struct random rng = {7};
    noise_fill(problem->inputs, COUNT_OF(problem->inputs), &rng);
    for (size_t i = 0; i < ROWS; i++) {
        const float *x = problem->inputs + i * INPUTS;
        float *y = problem->targets + i * OUTPUTS;
        if (class_count) {
            y[(x[0] * x[1] > 0) != (random_uniform(&rng) < noise)] = 1;
        } else {
            y[0] = x[0] * x[1] + (float)(noise * random_normal(&rng));
            y[1] = i % 3 ? x[2] + x[3] : NAN;
        }
        problem->rows[i] = i;
    }
    problem->examples = (struct examples){.inputs = problem->inputs,
                                          .targets = problem->targets,
                                          .class_count = class_count,
                                          .training = problem->rows,
                                          .training_count = TRAINING,
                                          .held_out = problem->rows + TRAINING,
                                          .held_out_count = ROWS - TRAINING};
    return problem;
}

static struct network *make_network(size_t width)
{
    struct network *network = network_create(&(struct network_shape){.inputs = INPUTS,
                                                                     .outputs = OUTPUTS,
                                                                     .hidden = {width, width},
                                                                     .hidden_count = 2,
                                                                     .activation = ACTIVATION_SILU});
    network_randomise(network, &(struct random){1});
    return network;
}

struct log {
    struct epoch epochs[MOST_EPOCHS + 1];
    size_t count;
    double share;
};

static void observe(void *context, const struct epoch *epoch)
{
    struct log *log = context;
    assert_int_equal(epoch->number, log->count);
    log->epochs[log->count++] = *epoch;
}

static void progress(void *context, double share)
{
    struct log *log = context;
    assert_between(share, log->share, 1);
    log->share = share;
}

static struct epoch fit_logged(const struct problem *problem, struct descent_options options, struct log *log)
{
    struct network *network = make_network(16);
    options.observe = observe;
    options.progress = progress;
    options.context = log;
    const struct epoch kept = descent_fit(network, &problem->examples, &options);
    /* The weights left in the network must be those of the epoch returned. */
    const struct epoch left =
        descent_fit(network, &problem->examples, &(struct descent_options){.batch = options.batch});
    assert_near(left.held_out_error, kept.held_out_error, 1e-9);
    network_free(network);
    return kept;
}

TEST(it_learns_around_missing_targets_in_exactly_the_epochs_asked)
{
    struct problem *problem = make_problem(0, 0);
    struct log log = {0};
    const struct epoch kept =
        fit_logged(problem, (struct descent_options){.epochs = 40, .batch = 32, .learning_rate = 0.01}, &log);
    assert_int_equal(kept.number, 40);
    assert_int_equal(log.count, 41);
    assert_near(log.share, 1, 0);
    assert_true(log.epochs[0].held_out_error > 1);
    assert_between(kept.held_out_error, 0, 0.02);
    free(problem);
}

TEST(early_stopping_keeps_the_best_epoch)
{
    struct problem *problem = make_problem(0, 2);
    problem->examples.training_count = 60;
    struct log log = {0};
    const struct epoch kept = fit_logged(
        problem,
        (struct descent_options){.epochs = MOST_EPOCHS, .batch = 16, .learning_rate = 0.01, .patience = 10},
        &log);
    assert_int_equal(log.count, kept.number + 11);
    for (size_t i = 0; i < log.count; i++)
        assert_true(log.epochs[i].held_out_error >= kept.held_out_error);
    free(problem);
}

TEST(a_fit_that_diverges_keeps_finite_weights)
{
    struct problem *problem = make_problem(0, 0);
    struct log log = {0};
    const struct epoch kept = fit_logged(
        problem, (struct descent_options){.epochs = 9, .learning_rate = 1e3, .plain_steps = true}, &log);
    assert_int_equal(kept.number, 0);
    free(problem);
}

TEST(the_batch_is_quartered_once_the_gradients_turn_to_noise)
{
    struct problem *problem = make_problem(0, 1);
    struct log log = {0};
    fit_logged(
        problem,
        (struct descent_options){.epochs = 40, .batch = 64, .constant_rate = true, .batch_threshold = 4},
        &log);
    size_t crossing = 1;
    while (log.epochs[crossing].gradient_ratio <= 4 && crossing < 40)
        crossing++;
    assert_in_range(crossing, 2, 39);
    for (size_t i = 1; i < log.count; i++) {
        assert_int_equal(log.epochs[i].batch, i <= crossing ? 64 : 16);
        assert_int_equal(log.epochs[i].layer_count, 3);
    }
    free(problem);
}

/* With a weight w = 2 that does not move and one row a batch, the gradients are 2(wx - y)x = 2 and 6. */
TEST(the_gradients_mean_and_deviation_are_over_the_epochs_batches)
{
    struct network *network = network_create(&(struct network_shape){.inputs = 1, .outputs = 1});
    network->parameters[0] = 2;
    const struct examples examples = {.inputs = (float[]){1, 1},
                                      .targets = (float[]){1, -1},
                                      .training = (size_t[]){0, 1},
                                      .training_count = 2};
    const struct epoch epoch = descent_fit(
        network, &examples,
        &(struct descent_options){.epochs = 2, .batch = 1, .learning_rate = 1e-12, .watch_gradients = true});
    assert_near(epoch.gradient_mean[0], 4 / 2.0, 1e-5);
    assert_near(epoch.gradient_deviation[0], 2 / 2.0, 1e-5);
    assert_true(isnan(epoch.held_out_error));
    network_free(network);
}

/* From y = 3x₁ + 4x₂ and a target of 0, the row (1, 1) moves 0.5 along (0.6, 0.8), so y goes from 7 to 9.5.
 */
TEST(an_adversarial_row_moves_its_radius_up_the_errors_slope)
{
    struct network *network = network_create(&(struct network_shape){.inputs = 2, .outputs = 1});
    network->parameters[0] = 3;
    network->parameters[1] = 4;
    const struct examples examples = {.inputs = (float[]){2, 1},
                                      .input_scales = (float[]){0.5F, 1},
                                      .targets = (float[]){0},
                                      .training = (size_t[]){0},
                                      .training_count = 1};
    const struct descent_options options = {.epochs = 1, .adversarial_radius = 0.5};
    assert_near(descent_fit(network, &examples, &options).training_error, 9.5 * 9.5, 1e-3);
    network_free(network);
}

struct twins {
    const struct problem *problem;
    struct network *networks[3];
};

static void fit_twin(void *context, size_t index)
{
    struct twins *twins = context;
    twins->networks[index] = make_network(128);
    descent_fit(twins->networks[index], &twins->problem->examples,
                &(struct descent_options){.epochs = 2, .dropout = 0.1, .seed = index == 2});
}

TEST(the_seed_decides_the_weights_and_the_number_of_threads_does_not)
{
    struct problem *problem = make_problem(2, 0);
    struct twins serial = {.problem = problem}, spread = {.problem = problem};
    parallel_run(3, fit_twin, &serial); /* inside a job, each fit has one thread */
    fit_twin(&spread, 0);
    const size_t size = spread.networks[0]->parameter_count * sizeof(float);
    assert_memory_equal(spread.networks[0]->parameters, serial.networks[0]->parameters, size);
    assert_memory_equal(spread.networks[0]->parameters, serial.networks[1]->parameters, size);
    assert_memory_not_equal(spread.networks[0]->parameters, serial.networks[2]->parameters, size);
    for (size_t i = 0; i < 3; i++)
        network_free(serial.networks[i]);
    network_free(spread.networks[0]);
    free(problem);
}

TEST(the_classifier_comes_near_the_entropy_of_noisy_labels)
{
    struct problem *problem = make_problem(2, 0.1);
    struct network *network =
        classifier_fit(&problem->examples, INPUTS, &(struct descent_options){.seed = 1});
    const double bits = descent_fit(network, &problem->examples, &(struct descent_options){0}).held_out_error;
    assert_between(bits, 0.4, 0.7); /* the labels' entropy is 0.47 given the inputs, and 1 without them */
    network_free(network);
    free(problem);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_learns_around_missing_targets_in_exactly_the_epochs_asked),
        cmocka_unit_test(early_stopping_keeps_the_best_epoch),
        cmocka_unit_test(a_fit_that_diverges_keeps_finite_weights),
        cmocka_unit_test(the_batch_is_quartered_once_the_gradients_turn_to_noise),
        cmocka_unit_test(the_gradients_mean_and_deviation_are_over_the_epochs_batches),
        cmocka_unit_test(an_adversarial_row_moves_its_radius_up_the_errors_slope),
        cmocka_unit_test(the_seed_decides_the_weights_and_the_number_of_threads_does_not),
        cmocka_unit_test(the_classifier_comes_near_the_entropy_of_noisy_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
