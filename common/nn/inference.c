/* A network on one row. The order of additions depends on the shape alone, never on the instruction set. */
#include "nn/network.h"

#include "base/memory.h"
#include "nn/elementary.h"

enum { ACCUMULATORS = 8 };

/* sums[0 .. vectors) = start + inputs · weights. An addition takes several cycles, so narrow strips deal the
 * inputs out to `ways` partial sums. */
KERNEL_PART void add_strip(floats *sums, const floats *start, const float *inputs, const float *weights,
                           const struct layer *layer, size_t vectors, size_t ways)
{
    const size_t stride = layer->outputs, count = layer->inputs;
    floats partial[ACCUMULATORS] = {0};
    for (size_t v = 0; v < vectors; v++)
        partial[v] = start[v];
    size_t i = 0;
    for (; i + ways <= count; i += ways)
        for (size_t way = 0; way < ways; way++, weights += stride)
            for (size_t v = 0; v < vectors; v++)
                partial[way * vectors + v] += inputs[i + way] * ((const floats *)weights)[v];
    for (; i < count; i++, weights += stride)
        for (size_t v = 0; v < vectors; v++)
            partial[v] += inputs[i] * ((const floats *)weights)[v];
    for (size_t v = 0; v < vectors; v++) {
        for (size_t way = 1; way < ways; way++)
            partial[v] += partial[way * vectors + v];
        sums[v] = partial[v];
    }
}

/* Whole vectors of `start` are read and of `sums` written; the lanes past the layer's width mean nothing. */
VECTORISED static void add_layer(float *sums, const float *start, const struct layer *layer,
                                 const float *inputs)
{
    for (size_t at = 0; at < layer->outputs;) {
        const size_t left = WHOLE_LANES(layer->outputs - at) / LANES;
        const size_t vectors = left >= 8 ? 8 : MIN(left, 4);
        floats *to = (floats *)(sums + at);
        const floats *from = (const floats *)(start + at);
        if (vectors == 8)
            add_strip(to, from, inputs, layer->weights + at, layer, 8, 1);
        else if (vectors == 4)
            add_strip(to, from, inputs, layer->weights + at, layer, 4, 2);
        else if (vectors == 3)
            add_strip(to, from, inputs, layer->weights + at, layer, 3, 2);
        else if (vectors == 2)
            add_strip(to, from, inputs, layer->weights + at, layer, 2, 4);
        else
            add_strip(to, from, inputs, layer->weights + at, layer, 1, 4);
        at += vectors * LANES;
    }
}

VECTORISED static void activate(enum activation activation, float *values, size_t count)
{
    elementary_activate_all(activation, values, NULL, WHOLE_LANES(count));
}

static void run_hidden(const struct network *network, const struct layer *layer, const float *inputs,
                       float *values)
{
    add_layer(values, layer->biases, layer, inputs);
    activate(network->shape.activation, values, layer->outputs);
}

/* `state` and `spare` are overwritten. */
static void unroll(const struct network *network, float *state, float *spare, float *outputs)
{
    for (size_t step = 0; step < network->shape.steps; step++) {
        if (step > 0) {
            run_hidden(network, network->step, state, spare);
            float *old = state;
            state = spare;
            spare = old;
        }
        add_layer(spare, network->output->biases, network->output, state);
        for (size_t i = 0; i < network->output->outputs; i++)
            outputs[network_output_place(&network->shape, step, i)] = spare[i];
    }
}

void network_run(const struct network *network, const float *inputs, float *outputs)
{
    const struct network_shape *shape = &network->shape;
    _Alignas(64) float hidden[2][NETWORK_MAX_WIDTH], sums[NETWORK_MAX_WIDTH];
#ifdef __clang_analyzer__ /* which cannot follow add_layer()'s vector stores */
    memset(hidden, 0, sizeof hidden);
#endif
    const float *values = inputs;
    for (size_t i = 0; i < shape->hidden_count; values = hidden[i++ % 2])
        run_hidden(network, &network->layers[i], values, hidden[i % 2]);
    if (network->step) {
        memset(sums, 0, WHOLE_LANES(shape->outputs) * sizeof(float));
        unroll(network, hidden[(shape->hidden_count - 1) % 2], hidden[shape->hidden_count % 2], sums);
    } else {
        add_layer(sums, network->output->biases, network->output, values);
    }
    if (network->skip)
        add_layer(sums, sums, network->skip, inputs);
    memcpy(outputs, sums, shape->outputs * sizeof(float));
}

void network_softmax(float *values, size_t count, size_t class_count)
{
    for (float *run = values; run < values + count; run += class_count) {
        float largest = run[0], sum = 0;
        for (size_t i = 1; i < class_count; i++)
            largest = MAX(largest, run[i]);
        for (size_t i = 0; i < class_count; i++)
            run[i] = elementary_exp(run[i] - largest);
        for (size_t i = 0; i < class_count; i++)
            sum += run[i];
        for (size_t i = 0; i < class_count; i++)
            run[i] /= sum;
    }
}
