#include "nn/pass.h"

#include "base/memory.h"
#include "nn/elementary.h"
#include "nn/noise.h"

#include <stdlib.h>

struct pass *pass_create(const struct network *network, size_t max_rows, bool with_input_deltas,
                         matrix_product *product)
{
    const struct network_shape *shape = &network->shape;
    struct pass *pass = allocate(1, sizeof *pass);
    pass->network = network;
    pass->product = product;
    pass->inputs = allocate(max_rows * shape->inputs, sizeof(float));
    pass->input_deltas = with_input_deltas ? allocate(max_rows * shape->inputs, sizeof(float)) : NULL;
    pass->outputs = allocate(max_rows * shape->outputs, sizeof(float));
    pass->output_deltas = allocate(max_rows * shape->outputs, sizeof(float));
    for (size_t i = 0; i < shape->hidden_count; i++) {
        pass->hidden[i] = allocate(max_rows * shape->hidden[i], sizeof(float));
        pass->slopes[i] = allocate(max_rows * shape->hidden[i], sizeof(float));
        pass->deltas[i] = allocate(max_rows * shape->hidden[i], sizeof(float));
    }
    if (network->step) {
        const size_t count = max_rows * shape->steps * network->step->inputs;
        pass->states = allocate(count, sizeof(float));
        pass->step_slopes = allocate(count, sizeof(float));
        pass->step_deltas = allocate(count, sizeof(float));
        pass->state_deltas = allocate(count, sizeof(float));
        pass->readouts = allocate(max_rows * shape->outputs, sizeof(float));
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

static struct block rows_of(float *array, size_t width, struct span rows)
{
    return (struct block){array + rows.first * width, rows.count, width, width};
}

/* One step's part of an array that is [row][step][state]. */
static struct block step_of(const struct pass *pass, float *array, size_t step, struct span rows)
{
    const size_t width = pass->network->step->inputs, stride = width * pass->network->shape.steps;
    return (struct block){array + rows.first * stride + step * width, rows.count, width, stride};
}

static struct span all_steps(const struct pass *pass, struct span rows)
{
    const size_t steps = pass->network->shape.steps;
    return (struct span){rows.first * steps, rows.count * steps};
}

static struct matrix matrix_of(struct block block)
{
    return (struct matrix){block.values, block.stride, false};
}

/* A stride of 0 repeats one row. */
VECTORISED static void copy_rows(struct block to, const float *from, size_t from_stride)
{
    for (size_t row = 0; row < to.count; row++)
        for (size_t i = 0; i < to.width; i++)
            to.values[row * to.stride + i] = from[row * from_stride + i];
}

static void layer_forward(const struct pass *pass, const struct layer *layer, struct block in,
                          struct block out)
{
    if (layer->biases)
        copy_rows(out, layer->biases, 0);
    pass->product(out.values, out.stride, matrix_of(in),
                  (struct matrix){layer->weights, layer->outputs, false}, in.count, layer->inputs,
                  layer->outputs, true);
}

static void layer_backward(const struct pass *pass, const struct layer *layer, struct block in_deltas,
                           struct block out_deltas, bool add)
{
    pass->product(in_deltas.values, in_deltas.stride, matrix_of(out_deltas),
                  (struct matrix){layer->weights, layer->outputs, true}, in_deltas.count, layer->outputs,
                  layer->inputs, add);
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

VECTORISED static void activate_backward(struct block deltas, const float *slopes)
{
    for (size_t row = 0; row < deltas.count; row++)
        for (size_t i = row * deltas.stride; i < row * deltas.stride + deltas.width; i++)
            deltas.values[i] *= slopes[i];
}

/* Moves values between the order of steps and the order of outputs. */
static void reorder(const struct pass *pass, struct span rows, bool forward)
{
    const struct network_shape *shape = &pass->network->shape;
    const size_t width = pass->network->output->outputs, end = (rows.first + rows.count) * shape->outputs;
    for (size_t i = 0; i < shape->outputs; i++) {
        const size_t place = network_output_place(shape, i / width, i % width);
        for (size_t row = rows.first * shape->outputs; row < end; row += shape->outputs)
            if (forward)
                pass->outputs[row + place] = pass->readouts[row + i];
            else
                pass->readouts[row + i] = pass->output_deltas[row + place];
    }
}

static void steps_forward(struct pass *pass, struct span rows, struct block first_state)
{
    const struct network *network = pass->network;
    copy_rows(step_of(pass, pass->states, 0, rows), first_state.values, first_state.stride);
    for (size_t step = 0; step + 1 < network->shape.steps; step++) {
        const struct block next = step_of(pass, pass->states, step + 1, rows);
        layer_forward(pass, network->step, step_of(pass, pass->states, step, rows), next);
        activate_forward(network->shape.activation, next,
                         step_of(pass, pass->step_slopes, step, rows).values);
    }
    layer_forward(pass, network->output,
                  rows_of(pass->states, network->output->inputs, all_steps(pass, rows)),
                  rows_of(pass->readouts, network->output->outputs, all_steps(pass, rows)));
    reorder(pass, rows, true);
}

/* Backpropagation through time. The last step has no next state, so its step_deltas stay zero. */
static void steps_backward(struct pass *pass, struct span rows, struct block first_state_deltas)
{
    const struct network *network = pass->network;
    reorder(pass, rows, false);
    layer_backward(pass, network->output,
                   rows_of(pass->state_deltas, network->output->inputs, all_steps(pass, rows)),
                   rows_of(pass->readouts, network->output->outputs, all_steps(pass, rows)), false);
    for (size_t step = network->shape.steps - 1; step-- > 0;) {
        const struct block deltas = step_of(pass, pass->step_deltas, step, rows);
        copy_rows(deltas, step_of(pass, pass->state_deltas, step + 1, rows).values, deltas.stride);
        activate_backward(deltas, step_of(pass, pass->step_slopes, step, rows).values);
        layer_backward(pass, network->step, step_of(pass, pass->state_deltas, step, rows), deltas, true);
    }
    const struct block first = step_of(pass, pass->state_deltas, 0, rows);
    copy_rows(first_state_deltas, first.values, first.stride);
}

void pass_forward(struct pass *pass, struct span rows, float dropout, struct random *rng)
{
    const struct network *network = pass->network;
    const struct network_shape *shape = &network->shape;
    const struct block inputs = rows_of(pass->inputs, shape->inputs, rows);
    const struct block outputs = rows_of(pass->outputs, shape->outputs, rows);
    struct block below = inputs;
    for (size_t i = 0; i < shape->hidden_count; i++) {
        const struct block hidden = rows_of(pass->hidden[i], shape->hidden[i], rows);
        float *slopes = rows_of(pass->slopes[i], shape->hidden[i], rows).values;
        layer_forward(pass, &network->layers[i], below, hidden);
        activate_forward(shape->activation, hidden, slopes);
        if (dropout > 0)
            noise_drop(hidden.values, slopes, hidden.count * hidden.width, dropout, rng);
        below = hidden;
    }
    if (network->step)
        steps_forward(pass, rows, below);
    else
        layer_forward(pass, network->output, below, outputs);
    if (network->skip)
        layer_forward(pass, network->skip, inputs, outputs);
}

void pass_backward(struct pass *pass, struct span rows)
{
    const struct network *network = pass->network;
    const struct network_shape *shape = &network->shape;
    const struct block output_deltas = rows_of(pass->output_deltas, shape->outputs, rows);
    struct block above = output_deltas;
    for (size_t i = shape->hidden_count; i-- > 0;) {
        const struct block deltas = rows_of(pass->deltas[i], shape->hidden[i], rows);
        if (network->step && i + 1 == shape->hidden_count)
            steps_backward(pass, rows, deltas);
        else
            layer_backward(pass, &network->layers[i + 1], deltas, above, false);
        activate_backward(deltas, rows_of(pass->slopes[i], shape->hidden[i], rows).values);
        above = deltas;
    }
    if (!pass->input_deltas)
        return;
    const struct block input_deltas = rows_of(pass->input_deltas, shape->inputs, rows);
    layer_backward(pass, &network->layers[0], input_deltas, above, false);
    if (network->skip)
        layer_backward(pass, network->skip, input_deltas, output_deltas, true);
}

VECTORISED static void add_rows(float *restrict sums, const float *restrict values, size_t rows, size_t width)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < width; i++)
            sums[i] += values[row * width + i];
}

void pass_add_gradient(const struct pass *pass, size_t rows, size_t layer_index, struct span inputs,
                       float *gradient)
{
    const struct network *network = pass->network;
    const struct layer *layer = &network->layers[layer_index];
    const float *values = pass->inputs, *deltas = pass->output_deltas;
    if (network->step && (layer == network->step || layer == network->output)) {
        values = pass->states;
        deltas = layer == network->step ? pass->step_deltas : pass->readouts;
        rows *= network->shape.steps;
    } else if (layer != network->skip) {
        values = layer_index > 0 ? pass->hidden[layer_index - 1] : values;
        deltas = layer != network->output ? pass->deltas[layer_index] : deltas;
    }
    gradient += layer->weights - network->parameters;
    pass->product(gradient + inputs.first * layer->outputs, layer->outputs,
                  (struct matrix){values + inputs.first, layer->inputs, true},
                  (struct matrix){deltas, layer->outputs, false}, inputs.count, rows, layer->outputs, true);
    if (layer->biases && inputs.first + inputs.count == layer->inputs)
        add_rows(gradient + layer->inputs * layer->outputs, deltas, rows, layer->outputs);
}
