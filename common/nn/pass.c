#include "nn/pass.h"

#include "base/memory.h"
#include "nn/aligned.h"
#include "nn/elementary.h"
#include "nn/noise.h"

#include <stdlib.h>

struct pass *pass_create(const struct network *network, size_t max_rows, matrix_product *product)
{
    const struct network_shape *shape = &network->shape;
    struct pass *pass = allocate(1, sizeof *pass);
    pass->network = network;
    pass->product = product;
    pass->inputs = aligned_floats(max_rows * shape->inputs);
    pass->input_deltas = aligned_floats(max_rows * shape->inputs);
    pass->outputs = aligned_floats(max_rows * shape->outputs);
    pass->output_deltas = aligned_floats(max_rows * shape->outputs);
    for (size_t i = 0; i < shape->hidden_count; i++) {
        pass->hidden[i] = aligned_floats(max_rows * shape->hidden[i]);
        pass->slopes[i] = aligned_floats(max_rows * shape->hidden[i]);
        pass->deltas[i] = aligned_floats(max_rows * shape->hidden[i]);
    }
    if (network->step) {
        const size_t count = max_rows * shape->steps * network->step->inputs;
        pass->states = aligned_floats(count);
        pass->step_slopes = aligned_floats(count);
        pass->step_deltas = aligned_floats(count);
        pass->state_deltas = aligned_floats(count);
        pass->readouts = aligned_floats(max_rows * shape->outputs);
    }
    return pass;
}

void pass_free(struct pass *pass)
{
    if (!pass)
        return;
    for (size_t i = 0; i < NETWORK_MAX_HIDDEN; i++) {
        free(pass->hidden[i]);
        free(pass->slopes[i]);
        free(pass->deltas[i]);
    }
    float *arrays[] = {pass->inputs,        pass->input_deltas, pass->outputs,
                       pass->output_deltas, pass->states,       pass->step_slopes,
                       pass->step_deltas,   pass->state_deltas, pass->readouts};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    free(pass);
}

/* `count` rows of `width` values each, `stride` apart. */
struct block {
    float *values;
    size_t count, width, stride;
};

static struct block rows_of(const struct pass *pass, float *array, size_t width)
{
    return (struct block){array, pass->rows, width, width};
}

/* An array that is [row][step][width], with a row for each step. */
static struct block all_steps(const struct pass *pass, float *array, size_t width)
{
    return (struct block){array, pass->rows * pass->network->shape.steps, width, width};
}

/* One step's part of an array that is [row][step][state]. */
static struct block step_of(const struct pass *pass, float *array, size_t step)
{
    const size_t width = pass->network->step->inputs;
    return (struct block){array + step * width, pass->rows, width, width * pass->network->shape.steps};
}

static struct matrix matrix_of(struct block block, bool transposed)
{
    return (struct matrix){block.values, block.stride, transposed};
}

/* A stride of 0 repeats one row. */
VECTORISED static void copy_rows(struct block to, const float *restrict from, size_t from_stride)
{
    for (size_t row = 0; row < to.count; row++)
        for (size_t i = 0; i < to.width; i++)
            to.values[row * to.stride + i] = from[row * from_stride + i];
}

VECTORISED static void sum_rows(float *restrict sums, struct block block)
{
    memset(sums, 0, block.width * sizeof *sums);
    for (size_t row = 0; row < block.count; row++)
        for (size_t i = 0; i < block.width; i++)
            sums[i] += block.values[row * block.stride + i];
}

/* The skip path, which has no biases, adds to `out`. */
static void layer_forward(const struct pass *pass, const struct layer *layer, struct block in,
                          struct block out)
{
    if (layer->biases)
        copy_rows(out, layer->biases, 0);
    pass->product(out.values, out.stride, matrix_of(in, false),
                  (struct matrix){layer->weights, layer->outputs, false}, in.count, layer->inputs,
                  layer->outputs, true);
}

static void layer_backward(const struct pass *pass, const struct layer *layer, struct block in_deltas,
                           struct block out_deltas, bool add)
{
    pass->product(in_deltas.values, in_deltas.stride, matrix_of(out_deltas, false),
                  (struct matrix){layer->weights, layer->outputs, true}, in_deltas.count, layer->outputs,
                  layer->inputs, add);
}

static void layer_gradient(const struct pass *pass, const struct layer *layer, struct block in,
                           struct block out_deltas, float *gradient)
{
    if (!gradient)
        return;
    gradient += layer->weights - pass->network->parameters;
    pass->product(gradient, layer->outputs, matrix_of(in, true), matrix_of(out_deltas, false), layer->inputs,
                  in.count, layer->outputs, false);
    if (layer->biases)
        sum_rows(gradient + layer->inputs * layer->outputs, out_deltas);
}

/* `slopes` is laid out like the block. */
VECTORISED static void activate_forward(enum activation activation, struct block block, float *slopes)
{
    if (block.stride == block.width)
        block = (struct block){block.values, 1, block.count * block.width, 0};
    for (size_t row = 0; row < block.count; row++)
        elementary_activate_all(activation, block.values + row * block.stride, slopes + row * block.stride,
                                block.width);
}

VECTORISED static void activate_backward(struct block deltas, const float *restrict slopes)
{
    for (size_t row = 0; row < deltas.count; row++)
        for (size_t i = row * deltas.stride; i < row * deltas.stride + deltas.width; i++)
            deltas.values[i] *= slopes[i];
}

/* Moves values between the order of steps and the order of outputs. */
static void reorder(const struct pass *pass, bool forward)
{
    const struct network_shape *shape = &pass->network->shape;
    const size_t width = pass->network->output->outputs;
    for (size_t i = 0; i < shape->outputs; i++) {
        const size_t place = network_output_place(shape, i / width, i % width);
        for (size_t row = 0; row < pass->rows * shape->outputs; row += shape->outputs)
            if (forward)
                pass->outputs[row + place] = pass->readouts[row + i];
            else
                pass->readouts[row + i] = pass->output_deltas[row + place];
    }
}

static void steps_forward(struct pass *pass, struct block first_state)
{
    const struct network *network = pass->network;
    copy_rows(step_of(pass, pass->states, 0), first_state.values, first_state.stride);
    for (size_t step = 0; step + 1 < network->shape.steps; step++) {
        const struct block next = step_of(pass, pass->states, step + 1);
        layer_forward(pass, network->step, step_of(pass, pass->states, step), next);
        activate_forward(network->shape.activation, next, step_of(pass, pass->step_slopes, step).values);
    }
    layer_forward(pass, network->output, all_steps(pass, pass->states, first_state.width),
                  all_steps(pass, pass->readouts, network->output->outputs));
    reorder(pass, true);
}

/* Backpropagation through time. The last step has no next state, so its step_deltas stay zero. */
static void steps_backward(struct pass *pass, struct block first_state_deltas, float *gradient)
{
    const struct network *network = pass->network;
    const size_t width = first_state_deltas.width;
    const struct block states = all_steps(pass, pass->states, width);
    const struct block readout_deltas = all_steps(pass, pass->readouts, network->output->outputs);
    reorder(pass, false);
    layer_gradient(pass, network->output, states, readout_deltas, gradient);
    layer_backward(pass, network->output, all_steps(pass, pass->state_deltas, width), readout_deltas, false);
    for (size_t step = network->shape.steps - 1; step-- > 0;) {
        const struct block deltas = step_of(pass, pass->step_deltas, step);
        copy_rows(deltas, step_of(pass, pass->state_deltas, step + 1).values, deltas.stride);
        activate_backward(deltas, step_of(pass, pass->step_slopes, step).values);
        layer_backward(pass, network->step, step_of(pass, pass->state_deltas, step), deltas, true);
    }
    layer_gradient(pass, network->step, states, all_steps(pass, pass->step_deltas, width), gradient);
    copy_rows(first_state_deltas, pass->state_deltas, width * network->shape.steps);
}

/* What goes into a hidden layer, or into the output layer, which follows them. */
static struct block values_into(const struct pass *pass, size_t layer)
{
    return rows_of(pass, layer > 0 ? pass->hidden[layer - 1] : pass->inputs,
                   pass->network->layers[layer].inputs);
}

void pass_forward(struct pass *pass, size_t rows, float dropout, struct random *rng)
{
    const struct network *network = pass->network;
    const struct network_shape *shape = &network->shape;
    pass->rows = rows;
    for (size_t i = 0; i < shape->hidden_count; i++) {
        const struct block hidden = values_into(pass, i + 1);
        layer_forward(pass, &network->layers[i], values_into(pass, i), hidden);
        activate_forward(shape->activation, hidden, pass->slopes[i]);
        if (dropout > 0)
            noise_drop(hidden.values, pass->slopes[i], rows * hidden.width, dropout, rng);
    }
    const struct block outputs = rows_of(pass, pass->outputs, shape->outputs);
    if (network->step)
        steps_forward(pass, values_into(pass, shape->hidden_count));
    else
        layer_forward(pass, network->output, values_into(pass, shape->hidden_count), outputs);
    if (network->skip)
        layer_forward(pass, network->skip, values_into(pass, 0), outputs);
}

void pass_backward(struct pass *pass, float *gradient, bool to_inputs)
{
    const struct network *network = pass->network;
    const struct block output_deltas = rows_of(pass, pass->output_deltas, network->shape.outputs);
    struct block above = output_deltas;
    for (size_t i = network->shape.hidden_count; i > 0; i--) {
        const struct layer *layer = &network->layers[i];
        const struct block deltas = rows_of(pass, pass->deltas[i - 1], layer->inputs);
        if (network->step && layer == network->output) {
            steps_backward(pass, deltas, gradient);
        } else {
            layer_gradient(pass, layer, values_into(pass, i), above, gradient);
            layer_backward(pass, layer, deltas, above, false);
        }
        activate_backward(deltas, pass->slopes[i - 1]);
        above = deltas;
    }
    layer_gradient(pass, &network->layers[0], values_into(pass, 0), above, gradient);
    if (network->skip)
        layer_gradient(pass, network->skip, values_into(pass, 0), output_deltas, gradient);
    if (!to_inputs)
        return;
    const struct block input_deltas = rows_of(pass, pass->input_deltas, network->shape.inputs);
    layer_backward(pass, &network->layers[0], input_deltas, above, false);
    if (network->skip)
        layer_backward(pass, network->skip, input_deltas, output_deltas, true);
}
