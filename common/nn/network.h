/* A neural network: dense layers over one flat array of parameters, and their use on a single row.
 *
 *     feed-forward   inputs -> hidden layers -> outputs
 *     recurrent      inputs -> hidden layers, the last of which is the first state;
 *                    each step reads its outputs off the state, then state <- activation(step · state)
 *
 * Either may add a linear skip path from the inputs to the outputs. Outputs are linear: see
 * network_softmax(). nn/pass.h runs batches, forward and backward. */
#pragma once

#include "base/error.h"
#include "base/random.h"
#include "network.pb-c.h"

enum {
    NETWORK_MAX_HIDDEN = 8,
    NETWORK_MAX_LAYERS = NETWORK_MAX_HIDDEN + 3,
    NETWORK_MAX_WIDTH = 4096, /* of hidden layers and outputs */
    NETWORK_MAX_INPUTS = 1 << 20,
    NETWORK_MAX_PARAMETERS = 1 << 26,
};

enum activation { ACTIVATION_RELU, ACTIVATION_SILU, ACTIVATION_TANH, ACTIVATION_SIGMOID };

struct network_shape {
    size_t inputs, outputs;
    size_t hidden[NETWORK_MAX_HIDDEN], hidden_count;
    enum activation activation;
    bool skip;
    /* 0 for feed-forward. A recurrent network needs a hidden layer, and is best with tanh. Its outputs are
     * laid out [series][step][step_run]: step_run is 1 for targets that each list their horizons, the number
     * of classes for a class, and outputs / steps when each step's outputs stand together. */
    size_t steps, step_run;
};

struct layer {
    size_t inputs, outputs;
    float *weights; /* weights[input * outputs + output] */
    float *biases;  /* straight after the weights; NULL in the skip path */
};

/* Callers may change the parameters' values, and nothing else. */
struct network {
    struct network_shape shape;
    float *parameters;
    size_t parameter_count;
    struct layer layers[NETWORK_MAX_LAYERS]; /* the hidden layers, then those named below */
    size_t layer_count;
    struct layer *output, *step, *skip; /* into `layers`; NULL when the shape has none */
};

/* Whether the shape is within the limits above. */
bool network_shape_check(const struct network_shape *shape, struct error *err);

/* All parameters are zero. The shape must pass network_shape_check(). */
struct network *network_create(const struct network_shape *shape);
struct network *network_copy(const struct network *network);
void network_free(struct network *network);

/* Starting weights that keep the signal's variance; biases and the skip path are zero. */
void network_randomise(struct network *network, struct random *rng);

/* Where value `index` of a recurrent network's step `step` stands among its outputs. */
static inline size_t network_output_place(const struct network_shape *shape, size_t step, size_t index)
{
    return (index / shape->step_run * shape->steps + step) * shape->step_run + index % shape->step_run;
}

/* One row. Allocates nothing, may run on many threads at once, and gives the same bits on every CPU. */
void network_run(const struct network *network, const float *inputs, float *outputs);

/* Turns each run of `class_count` values into probabilities, with the same bits on every CPU. */
void network_softmax(float *values, size_t count, size_t class_count);

/* The message borrows the network's parameters; release it with free(). */
Slipcast__Network *network_to_message(const struct network *network);

/* NULL for a shape beyond the limits, the wrong number of parameters, or one that is not finite. */
struct network *network_from_message(const Slipcast__Network *message, struct error *err);
