/* A batch of rows through a network, forward and backward. Fill `inputs`, run forward, fill `output_deltas`,
 * run backward, then ask for each layer's gradient. Different spans of rows may run on different threads, as
 * may different spans of a gradient once all rows are back. Only pass_create() allocates. */
#pragma once

#include "base/parallel.h"
#include "nn/network.h"

/* Row-major, with `stride` floats from one row to the next. */
struct matrix {
    const float *values;
    size_t stride;
    bool transposed;
};

/* out (rows × columns) = a (rows × inner) · b (inner × columns), plus what out held if `add`. */
typedef void matrix_product(float *out, size_t out_stride, struct matrix a, struct matrix b, size_t rows,
                            size_t inner, size_t columns, bool add);

/* A delta is the derivative of the loss by a value, before any activation. */
struct pass {
    const struct network *network; /* may be changed for another of the same shape */
    matrix_product *product;
    float *inputs, *outputs, *output_deltas;
    float *input_deltas; /* NULL unless asked for */
    /* A recurrent network's last hidden layer is its first state. */
    float *hidden[NETWORK_MAX_HIDDEN], *slopes[NETWORK_MAX_HIDDEN], *deltas[NETWORK_MAX_HIDDEN];
    /* Recurrent only, each [row][step][...]. Slopes and deltas at a step are those of the next state. */
    float *states, *step_slopes, *step_deltas, *state_deltas, *readouts;
};

struct pass *pass_create(const struct network *network, size_t max_rows, bool with_input_deltas,
                         matrix_product *product);
void pass_free(struct pass *pass);

/* `rng` may be NULL without dropout. */
void pass_forward(struct pass *pass, struct span rows, float dropout, struct random *rng);
void pass_backward(struct pass *pass, struct span rows);

/* Adds the gradient over the first `rows` rows, for the weights that leave the given inputs of a layer, to
 * their places in `gradient`, which is laid out like the parameters. The biases go with the layer's last
 * input. */
void pass_add_gradient(const struct pass *pass, size_t rows, size_t layer_index, struct span inputs,
                       float *gradient);
