#include "nn/network.h"

#include "base/memory.h"
#include "base/vectorise.h"
#include "nn/aligned.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_width(size_t width)
{
    return width >= 1 && width <= NETWORK_MAX_WIDTH;
}

/* Fills in the layers' sizes, and returns how many parameters they hold. */
static uint64_t size_layers(struct network *network)
{
    const struct network_shape *shape = &network->shape;
    struct layer *layer = network->layers;
    size_t width = shape->inputs;
    for (size_t i = 0; i < shape->hidden_count; width = shape->hidden[i++])
        *layer++ = (struct layer){.inputs = width, .outputs = shape->hidden[i]};
    *(network->output = layer++) =
        (struct layer){.inputs = width, .outputs = shape->outputs / MAX(shape->steps, 1)};
    if (shape->steps)
        *(network->step = layer++) = (struct layer){.inputs = width, .outputs = width};
    if (shape->skip)
        *(network->skip = layer++) = (struct layer){.inputs = shape->inputs, .outputs = shape->outputs};
    network->layer_count = (size_t)(layer - network->layers);
    uint64_t count = 0;
    while (layer-- > network->layers)
        count += (uint64_t)(layer->inputs + (layer != network->skip)) * layer->outputs;
    return count;
}

static uint64_t count_parameters(const struct network_shape *shape)
{
    return size_layers(&(struct network){.shape = *shape});
}

bool network_shape_check(const struct network_shape *shape, struct error *err)
{
    if (shape->inputs < 1 || shape->inputs > NETWORK_MAX_INPUTS)
        return FAIL(err, "a network takes 1 to %d inputs, not %zu", NETWORK_MAX_INPUTS, shape->inputs);
    if (!is_width(shape->outputs))
        return FAIL(err, "a network has 1 to %d outputs, not %zu", NETWORK_MAX_WIDTH, shape->outputs);
    if (shape->hidden_count > NETWORK_MAX_HIDDEN)
        return FAIL(err, "a network has at most %d hidden layers, not %zu", NETWORK_MAX_HIDDEN,
                    shape->hidden_count);
    for (size_t i = 0; i < shape->hidden_count; i++)
        if (!is_width(shape->hidden[i]))
            return FAIL(err, "a hidden layer has 1 to %d units, not %zu", NETWORK_MAX_WIDTH,
                        shape->hidden[i]);
    if (shape->steps && shape->hidden_count == 0)
        return FAIL(err, "a recurrent network needs a hidden layer for its state");
    if (shape->steps && (!is_width(shape->steps) || !is_width(shape->step_run) ||
                         shape->outputs % (shape->steps * shape->step_run) != 0))
        return FAIL(err, "%zu outputs do not divide into %zu steps of %zu", shape->outputs, shape->steps,
                    shape->step_run);
    if (count_parameters(shape) > NETWORK_MAX_PARAMETERS)
        return FAIL(err, "a network has at most %d weights; use narrower layers or fewer inputs",
                    NETWORK_MAX_PARAMETERS);
    return true;
}

struct network *network_create(const struct network_shape *shape)
{
    assert(network_shape_check(shape, &(struct error){0}));
    struct network *network = allocate(1, sizeof *network);
    network->shape = *shape;
    network->parameter_count = (size_t)size_layers(network);
    /* network_run() reads whole vectors, past the end of the last row. */
    float *next = network->parameters = aligned_floats(network->parameter_count + LANES);
    for (struct layer *layer = network->layers; layer < network->layers + network->layer_count; layer++) {
        layer->weights = next;
        next += layer->inputs * layer->outputs;
        if (layer != network->skip) {
            layer->biases = next;
            next += layer->outputs;
        }
    }
    return network;
}

struct network *network_copy(const struct network *network)
{
    struct network *copy = network_create(&network->shape);
    memcpy(copy->parameters, network->parameters, network->parameter_count * sizeof(float));
    return copy;
}

void network_free(struct network *network)
{
    if (network)
        free(network->parameters);
    free(network);
}

static void randomise_layer(struct layer *layer, double gain, struct random *rng)
{
    const double limit = gain * sqrt(3 / (double)layer->inputs);
    for (size_t i = 0; i < layer->inputs * layer->outputs; i++)
        layer->weights[i] = (float)(limit * (2 * random_uniform(rng) - 1));
}

void network_randomise(struct network *network, struct random *rng)
{
    static const double gains[] = {[ACTIVATION_RELU] = M_SQRT2,
                                   [ACTIVATION_SILU] = M_SQRT2,
                                   [ACTIVATION_TANH] = 1,
                                   [ACTIVATION_SIGMOID] = 2};
    memset(network->parameters, 0, network->parameter_count * sizeof(float));
    for (size_t i = 0; i < network->shape.hidden_count; i++)
        randomise_layer(&network->layers[i], gains[network->shape.activation], rng);
    randomise_layer(network->output, 1, rng);
    if (network->step) {
        /* Near the identity, the state and its gradient last through many steps. */
        randomise_layer(network->step, 0.2, rng);
        for (size_t i = 0; i < network->step->inputs; i++)
            network->step->weights[i * network->step->outputs + i] += 0.9F;
    }
}

Slipcast__Network *network_to_message(const struct network *network)
{
    const struct network_shape *shape = &network->shape;
    struct {
        Slipcast__Network message;
        uint32_t hidden[NETWORK_MAX_HIDDEN];
    } *whole = allocate(1, sizeof *whole);
    Slipcast__Network *message = &whole->message;
    slipcast__network__init(message);
    message->inputs = (uint32_t)shape->inputs;
    message->outputs = (uint32_t)shape->outputs;
    message->n_hidden = shape->hidden_count;
    message->hidden = whole->hidden;
    for (size_t i = 0; i < shape->hidden_count; i++)
        whole->hidden[i] = (uint32_t)shape->hidden[i];
    message->activation = shape->activation;
    message->skip = shape->skip;
    message->has_steps = message->has_step_run = shape->steps > 0;
    message->steps = (uint32_t)shape->steps;
    message->step_run = (uint32_t)shape->step_run;
    message->n_parameters = network->parameter_count;
    message->parameters = network->parameters;
    return message;
}

static bool read_shape(const Slipcast__Network *message, struct network_shape *shape, struct error *err)
{
    if (message->activation > ACTIVATION_SIGMOID)
        return FAIL(err, "a network has the unknown activation %u", message->activation);
    *shape = (struct network_shape){
        .inputs = message->inputs,
        .outputs = message->outputs,
        .hidden_count = message->n_hidden,
        .activation = (enum activation)message->activation,
        .skip = message->skip,
        .steps = message->steps,
        .step_run = message->step_run,
    };
    for (size_t i = 0; i < MIN(message->n_hidden, NETWORK_MAX_HIDDEN); i++)
        shape->hidden[i] = message->hidden[i];
    return network_shape_check(shape, err);
}

static bool check_parameters(const Slipcast__Network *message, size_t expected, struct error *err)
{
    if (message->n_parameters != expected)
        return FAIL(err, "a network has %zu weights where its shape needs %zu", message->n_parameters,
                    expected);
    for (size_t i = 0; i < expected; i++)
        if (!isfinite(message->parameters[i]))
            return FAIL(err, "a network has a weight that is not a number");
    return true;
}

struct network *network_from_message(const Slipcast__Network *message, struct error *err)
{
    struct network_shape shape;
    if (!read_shape(message, &shape, err) ||
        !check_parameters(message, (size_t)count_parameters(&shape), err))
        return NULL;
    struct network *network = network_create(&shape);
    memcpy(network->parameters, message->parameters, network->parameter_count * sizeof(float));
    return network;
}
