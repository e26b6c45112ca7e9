/* Every gradient against signed central differences, with the noise held by its seed. */
#include "train/objective.h"

#include "base/memory.h"
#include "nn/noise.h"
#include "support/check.h"

enum { INPUTS = 5, MESSAGE = 3, SIDE = 2, OUTPUTS = 12, MOST_ROWS = 301, SEED = 11, CHECKS_A_LAYER = 12 };

struct trial {
    struct network_shape first, decoder; /* no decoder if it has no outputs */
    struct slip_options options;
    size_t rows, class_count;
    bool series;

    float inputs[MOST_ROWS * INPUTS], targets[MOST_ROWS * OUTPUTS], side[MOST_ROWS * SIDE], weights[OUTPUTS];
    size_t order[MOST_ROWS], previous[MOST_ROWS];
    struct slip slip;
    struct objective *objective;
};

static void make_rows(struct trial *trial, struct random *rng)
{
    noise_fill(trial->inputs, COUNT_OF(trial->inputs), rng);
    noise_fill(trial->targets, COUNT_OF(trial->targets), rng);
    noise_fill(trial->side, COUNT_OF(trial->side), rng);
    if (trial->class_count)
        network_softmax(trial->targets, COUNT_OF(trial->targets), trial->class_count);
    for (size_t i = 0; i < OUTPUTS; i++)
        trial->weights[i] = (float)(0.5 + random_uniform(rng));
    for (size_t i = 0; i < trial->rows; i++) {
        trial->order[i] = i;
        trial->previous[i] = i % 7 ? i - 1 : SLIP_NO_ROW;
        for (size_t k = 0; i % 5 == 0 && k < 4; k++)
            trial->targets[i * OUTPUTS + k] = NAN;
    }
    random_shuffle(rng, trial->order, trial->rows);
}

static struct network *make_network(const struct network_shape *shape, struct random *rng)
{
    struct network *network = network_create(shape);
    network_randomise(network, rng);
    for (size_t i = 0; i < network->parameter_count; i++)
        network->parameters[i] += (float)(0.03 * random_normal(rng));
    return network;
}

static struct batch_result run(struct trial *trial, enum batch_use use)
{
    return objective_run(trial->objective, &trial->slip, trial->order, trial->rows, use, SEED);
}

static double value(struct trial *trial)
{
    const struct batch_result result = run(trial, BATCH_DERIVE);
    double derivative;
    return result.error.sum / result.error.count +
           objective_penalty(&trial->options, result.bits, &derivative);
}

static void check_parameter(struct trial *trial, float *parameter, double gradient)
{
    const float middle = *parameter, step = 1e-3F;
    *parameter = middle + step;
    const double above = value(trial);
    *parameter = middle - step;
    const double below = value(trial);
    *parameter = middle;
    assert_near(gradient, (above - below) / (2 * step), 3e-4 + 0.01 * fabs(gradient));
}

static void check_network(struct trial *trial, size_t stage, struct network *network)
{
    run(trial, BATCH_DERIVE);
    float *gradient = allocate(network->parameter_count, sizeof *gradient);
    objective_gradient(trial->objective, stage, 0, network->parameter_count, gradient);
    for (const struct layer *layer = network->layers; layer < network->layers + network->layer_count;
         layer++) {
        const size_t count = (layer->inputs + (layer->biases != NULL)) * layer->outputs;
        double largest = 0;
        for (size_t i = 0; i < CHECKS_A_LAYER; i++) {
            float *parameter = layer->weights + i * (count - 1) / (CHECKS_A_LAYER - 1);
            check_parameter(trial, parameter, gradient[parameter - network->parameters]);
            largest = fmax(largest, fabsf(gradient[parameter - network->parameters]));
        }
        assert_true(largest > 2e-3); /* or the tolerance would pass anything */
    }
    free(gradient);
}

static void check_noise(struct trial *trial)
{
    const double derivative = run(trial, BATCH_DERIVE).noise_derivative, middle = trial->slip.noise,
                 step = 0.01;
    trial->slip.noise = middle * exp(step);
    const double above = value(trial);
    trial->slip.noise = middle * exp(-step);
    assert_near(derivative, (above - value(trial)) / (2 * step), 1e-4 + 0.002 * fabs(derivative));
}

static void check(struct trial *trial)
{
    struct random rng = {SEED};
    make_rows(trial, &rng);
    const bool alone = trial->decoder.outputs == 0;
    trial->first.inputs = INPUTS;
    trial->first.outputs = alone ? OUTPUTS : MESSAGE;
    trial->decoder.inputs = MESSAGE + SIDE;
    trial->slip = (struct slip){make_network(&trial->first, &rng),
                                alone ? NULL : make_network(&trial->decoder, &rng), 0.7};
    trial->options.side = trial->side;
    trial->options.previous = trial->series ? trial->previous : NULL;
    const struct examples examples = {.inputs = trial->inputs,
                                      .targets = trial->targets,
                                      .output_weights = trial->weights,
                                      .class_count = trial->class_count,
                                      .training = trial->order,
                                      .training_count = trial->rows};
    trial->objective = objective_create(&trial->slip, &examples, &trial->options, trial->rows);
    run(trial, BATCH_CALIBRATE);
    check_network(trial, 0, trial->slip.encoder);
    if (!alone) {
        check_network(trial, 1, trial->slip.decoder);
        check_noise(trial);
    }
    objective_free(trial->objective);
    network_free(trial->slip.encoder);
    network_free(trial->slip.decoder);
}

static const struct network_shape smooth = {
    .outputs = OUTPUTS, .hidden = {7}, .hidden_count = 1, .activation = ACTIVATION_SILU};

TEST(each_activation_with_weighted_and_missing_targets)
{
    for (enum activation kind = ACTIVATION_RELU; kind <= ACTIVATION_SIGMOID; kind++)
        check(&(struct trial){
            .first = {.hidden = {9, 6}, .hidden_count = 2, .activation = kind, .skip = true}, .rows = 6});
}

TEST(each_loss_for_classes)
{
    for (enum loss loss = LOSS_LIKELIHOOD; loss <= LOSS_PERCEPTRON; loss++)
        check(&(struct trial){.options.descent.loss = loss, .class_count = 4, .rows = 6});
}

TEST(dropout_of_units_and_of_inputs)
{
    check(&(struct trial){
        .first = smooth, .options.descent = {.dropout = 0.3, .input_dropout = 0.2}, .rows = 21});
}

TEST(the_kernel_bound_under_each_penalty)
{
    for (enum slip_penalty penalty = SLIP_LINEAR; penalty <= SLIP_WANTED; penalty++)
        check(&(struct trial){.first = smooth,
                              .decoder = smooth,
                              .options = {.bound = SLIP_KERNEL,
                                          .penalty = penalty,
                                          .alpha = 0.3,
                                          .wanted_bits = 4,
                                          .zero_bandwidth = penalty == SLIP_SQUARED},
                              .class_count = 4,
                              .rows = 29});
}

TEST(the_variational_bound_alone_and_given_the_previous_message)
{
    for (int series = 0; series <= 1; series++)
        check(&(struct trial){
            .first = smooth, .decoder = smooth, .options.alpha = 0.4, .series = series, .rows = 29});
}

TEST(backpropagation_through_time)
{
    for (size_t layers = 1; layers <= 2; layers++)
        check(&(struct trial){.first = smooth,
                              .decoder = {.outputs = OUTPUTS,
                                          .hidden = {6, 5},
                                          .hidden_count = layers,
                                          .activation = ACTIVATION_TANH,
                                          .skip = layers == 2,
                                          .steps = 6 / layers,
                                          .step_run = layers},
                              .options.alpha = 0.1,
                              .rows = 11});
}

TEST(a_batch_large_enough_to_be_cut_into_shards)
{
    const struct network_shape wide = {.outputs = OUTPUTS,
                                       .hidden = {24},
                                       .hidden_count = 1,
                                       .activation = ACTIVATION_TANH,
                                       .steps = 3,
                                       .step_run = 1};
    for (enum slip_bound bound = SLIP_VARIATIONAL; bound <= SLIP_KERNEL; bound++)
        check(&(struct trial){.first = smooth,
                              .decoder = wide,
                              .options = {.bound = bound, .alpha = 0.4},
                              .series = true,
                              .rows = MOST_ROWS});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_activation_with_weighted_and_missing_targets),
        cmocka_unit_test(each_loss_for_classes),
        cmocka_unit_test(dropout_of_units_and_of_inputs),
        cmocka_unit_test(the_kernel_bound_under_each_penalty),
        cmocka_unit_test(the_variational_bound_alone_and_given_the_previous_message),
        cmocka_unit_test(backpropagation_through_time),
        cmocka_unit_test(a_batch_large_enough_to_be_cut_into_shards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
