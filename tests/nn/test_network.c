#include "nn/network.h"

#include "base/memory.h"
#include "nn/elementary.h"
#include "nn/noise.h"
#include "support/check.h"
#include "train/descent.h"

static struct network *random_network(struct network_shape shape)
{
    struct network *network = network_create(&shape);
    struct random rng = {1};
    for (size_t i = 0; i < network->parameter_count; i++)
        network->parameters[i] = (float)(0.5 * random_uniform(&rng) - 0.25);
    return network;
}

TEST(exp_and_log_agree_with_the_c_library)
{
    for (int i = -500; i <= 500; i++) {
        const float x = (float)i / 10, power = expf(x);
        assert_near(elementary_exp(x) / power, 1, 5e-6);
        assert_near(elementary_log(power), x, 5e-6);
    }
    assert_near(elementary_exp(0), 1, 0);
    assert_between(elementary_exp(-INFINITY), 0, 1e-20);
}

TEST(activations_match_their_definitions_and_stay_finite)
{
    static const float points[] = {-1e30F, -20, -1.5F, -0.01F, 0, 0.3F, 4, 1e30F};
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        const double x = points[i], sigmoid = 1 / (1 + exp(-x));
        const double expected[] = {fmax(x, 0), x * sigmoid, tanh(x), sigmoid};
        for (enum activation kind = ACTIVATION_RELU; kind <= ACTIVATION_SIGMOID; kind++) {
            float slope;
            const double tolerance = kind == ACTIVATION_SILU && x < -100 ? 1e-4 : 1e-6;
            assert_near(elementary_activate(kind, points[i], &slope), expected[kind], tolerance);
            assert_true(isfinite(slope));
        }
    }
}

TEST(a_small_network_computes_what_its_layout_says)
{
    struct network *network = network_create(
        &(struct network_shape){.inputs = 2, .outputs = 1, .hidden = {2}, .hidden_count = 1, .skip = true});
    const float parameters[] = {1, 2, 3, -4, 0.5F, 0.5F, 2, 7, 1, 10, 100};
    assert_int_equal(network->parameter_count, COUNT_OF(parameters));
    memcpy(network->parameters, parameters, sizeof parameters);
    float output;
    network_run(network, (float[]){1, 2}, &output);
    assert_near(output, 7.5 * 2 + 0 * 7 + 1 + 210, 0);
    network_free(network);
}

TEST(a_recurrent_network_unrolls_its_state_into_each_series)
{
    struct network *network = network_create(&(struct network_shape){
        .inputs = 1, .outputs = 6, .hidden = {1}, .hidden_count = 1, .steps = 3, .step_run = 1});
    network->layers[0].weights[0] = 1;
    network->step->weights[0] = 2;
    network->step->biases[0] = 1;
    network->output->weights[0] = 1;
    network->output->weights[1] = -1;
    float outputs[6];
    network_run(network, (float[]){3}, outputs);
    assert_memory_equal(outputs, ((float[]){3, 7, 15, -3, -7, -15}), sizeof outputs);
    network_free(network);
}

static void assert_batch_agrees(struct network_shape shape)
{
    enum { ROWS = 5, INPUTS = 13, MOST_OUTPUTS = 120 };
    shape.inputs = INPUTS;
    struct network *network = random_network(shape);
    float inputs[ROWS * INPUTS], batch[ROWS * MOST_OUTPUTS], single[MOST_OUTPUTS];
    noise_fill(inputs, COUNT_OF(inputs), &(struct random){2});
    descent_predict(network, inputs, NULL, ROWS, batch);
    for (size_t row = 0; row < ROWS; row++) {
        network_run(network, inputs + row * INPUTS, single);
        for (size_t i = 0; i < shape.outputs; i++)
            assert_near(single[i], batch[row * shape.outputs + i], 1e-5);
    }
    network_free(network);
}

TEST(one_row_agrees_with_a_batch_at_every_width)
{
    for (size_t width = 1; width <= 120; width++)
        assert_batch_agrees((struct network_shape){.outputs = width,
                                                   .hidden = {121 - width, 9, 30},
                                                   .hidden_count = width % 4,
                                                   .activation = (enum activation)(width / 4 % 4),
                                                   .skip = width % 3 == 0});
    for (size_t layers = 1; layers <= 2; layers++)
        assert_batch_agrees((struct network_shape){.outputs = 30,
                                                   .hidden = {11, 17},
                                                   .hidden_count = layers,
                                                   .activation = ACTIVATION_TANH,
                                                   .skip = layers == 1,
                                                   .steps = 5,
                                                   .step_run = 3});
}

TEST(inference_gives_the_same_bits_everywhere)
{
    struct network *network = random_network((struct network_shape){.inputs = 5,
                                                                    .outputs = 12,
                                                                    .hidden = {77, 20},
                                                                    .hidden_count = 2,
                                                                    .activation = ACTIVATION_SILU,
                                                                    .skip = true});
    float outputs[12];
    network_run(network, (float[]){1, -2, 3, 0.25F, 7}, outputs);
    network_softmax(outputs, 12, 4);
    uint32_t hash = 0;
    for (size_t i = 0; i < 12; i++)
        hash = hash * 31 + bits_of_float(outputs[i]);
    assert_int_equal(hash, 0x24ac69a7);
    network_free(network);
}

TEST(softmax_survives_huge_logits)
{
    float values[] = {1e30F, -1e30F, 0, (float)M_LN2};
    network_softmax(values, 4, 2);
    const double expected[] = {1, 0, 1.0 / 3, 2.0 / 3};
    for (size_t i = 0; i < 4; i++)
        assert_near(values[i], expected[i], 1e-6);
}

TEST(a_message_carries_a_network_and_a_bad_one_is_refused)
{
    struct network *network = random_network((struct network_shape){.inputs = 3,
                                                                    .outputs = 4,
                                                                    .hidden = {5},
                                                                    .hidden_count = 1,
                                                                    .activation = ACTIVATION_TANH,
                                                                    .steps = 2,
                                                                    .step_run = 2});
    Slipcast__Network *message = network_to_message(network);
    struct error err;
    struct network *copy = network_from_message(message, &err);
    assert_non_null(copy);
    float outputs[2][4];
    network_run(network, (float[]){1, 2, 3}, outputs[0]);
    network_run(copy, (float[]){1, 2, 3}, outputs[1]);
    assert_memory_equal(outputs[0], outputs[1], sizeof outputs[0]);

    Slipcast__Network bad[] = {*message, *message, *message, *message,
                               *message, *message, *message, *message};
    bad[0].activation = 9;
    bad[1].n_parameters--;
    bad[2].inputs = UINT32_MAX;
    bad[3].steps = 3;
    bad[4].step_run = 0;
    bad[5].n_hidden = 0;
    bad[6].hidden = (uint32_t[9]){1, 1, 1, 1, 1, 1, 1, 1, 1};
    bad[6].n_hidden = 9;
    bad[7].hidden = (uint32_t[]){NETWORK_MAX_WIDTH};
    bad[7].inputs = NETWORK_MAX_INPUTS;
    const char *causes[] = {"activation", "shape needs", "inputs",        "divide",
                            "divide",     "state",       "hidden layers", "narrower"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(network_from_message(&bad[i], &err), &err, causes[i]);
    message->parameters[7] = INFINITY;
    assert_fails(network_from_message(message, &err), &err, "not a number");
    free(message);
    network_free(copy);
    network_free(network);
}

TEST(noise_is_standard_normal_and_dropout_keeps_the_mean)
{
    enum { COUNT = 200001 };
    float *values = allocate(COUNT, sizeof *values);
    struct random rng = {3};
    noise_fill(values, COUNT, &rng);
    double moments[5] = {0}, neighbours = 0;
    for (size_t i = 1; i < COUNT; i++) {
        for (size_t k = 1; k < 5; k++)
            moments[k] += pow(values[i], (double)k) / COUNT;
        neighbours += values[i] * values[i - 1] / COUNT;
    }
    assert_near(moments[1], 0, 0.01);
    assert_near(moments[2], 1, 0.015);
    assert_near(moments[3], 0, 0.04);
    assert_near(moments[4], 3, 0.1);
    assert_near(neighbours, 0, 0.01);

    for (size_t i = 0; i < COUNT; i++)
        values[i] = 1;
    noise_drop(values, NULL, COUNT, 0.25F, &rng);
    double dropped = 0, sum = 0;
    for (size_t i = 0; i < COUNT; i++) {
        dropped += values[i] == 0;
        sum += values[i];
    }
    assert_near(dropped / COUNT, 0.25, 0.005);
    assert_near(sum / COUNT, 1, 0.007);
    free(values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exp_and_log_agree_with_the_c_library),
        cmocka_unit_test(activations_match_their_definitions_and_stay_finite),
        cmocka_unit_test(a_small_network_computes_what_its_layout_says),
        cmocka_unit_test(a_recurrent_network_unrolls_its_state_into_each_series),
        cmocka_unit_test(one_row_agrees_with_a_batch_at_every_width),
        cmocka_unit_test(inference_gives_the_same_bits_everywhere),
        cmocka_unit_test(softmax_survives_huge_logits),
        cmocka_unit_test(a_message_carries_a_network_and_a_bad_one_is_refused),
        cmocka_unit_test(noise_is_standard_normal_and_dropout_keeps_the_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
