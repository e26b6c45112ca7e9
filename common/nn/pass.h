/* A batch of rows through a network, forward and backward: fill `inputs`, run forward, fill `output_deltas`,
 * run backward. Only pass_create() allocates. A thread needs a pass of its own. */
#pragma once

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
    size_t rows;
    float *inputs, *input_deltas, *outputs, *output_deltas;
    /* A recurrent network's last hidden layer is its first state. */
    float *hidden[NETWORK_MAX_HIDDEN], *slopes[NETWORK_MAX_HIDDEN], *deltas[NETWORK_MAX_HIDDEN];
    /* Recurrent only, each [row][step][...]. Slopes and deltas at a step are those of the next state. */
    float *states, *step_slopes, *step_deltas, *state_deltas, *readouts;
};

struct pass *pass_create(const struct network *network, size_t max_rows, matrix_product *product);
void pass_free(struct pass *pass);

/* `rng` may be NULL without dropout. */
void pass_forward(struct pass *pass, size_t rows, float dropout, struct random *rng);

/* Sets `gradient`, unless NULL, which is laid out like the parameters; and `input_deltas` if asked. */
void pass_backward(struct pass *pass, float *gradient, bool to_inputs);
