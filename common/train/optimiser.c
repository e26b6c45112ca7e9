#include "train/optimiser.h"

#include "base/memory.h"
#include "base/vectorise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MEAN_MEMORY 0.9F
#define SQUARE_MEMORY 0.999F
/* log σ is one number that may have far to go, so it takes longer steps than a weight. */
#define NOISE_STEP_FACTOR 4

enum { FEWEST_SLICE_INPUTS = 32, SLICES_WANTED = 6, STAGES = 2 };

/* All laid out like the network's parameters. */
struct stage {
    struct network *network, *average;
    float *gradient, *mean, *square;
    float *epoch_sum, *epoch_squares;
};

struct slice {
    size_t stage, layer, work;
    struct span inputs;
};

struct optimiser {
    const struct slip_options *options;
    struct slip moving, result;
    struct stage stages[STAGES];
    size_t stage_count;
    struct slice *slices;
    size_t slice_count;
    bool parallel;
    float log_noise, noise_mean, noise_square;
    size_t steps, epoch_steps;

    const struct objective *objective;
    float step_size, decay, average_share;
};

static void create_stage(struct stage *stage, const struct network *start,
                         const struct descent_options *options)
{
    const size_t count = start->parameter_count;
    stage->network = network_copy(start);
    stage->average = options->averaging > 0 ? network_copy(start) : stage->network;
    stage->gradient = allocate(count, sizeof(float));
    stage->mean = allocate(count, sizeof(float));
    stage->square = allocate(count, sizeof(float));
    if (options->watch_gradients || options->batch_threshold > 0) {
        stage->epoch_sum = allocate(count, sizeof(float));
        stage->epoch_squares = allocate(count, sizeof(float));
    }
}

static int longest_first(const void *a, const void *b)
{
    const struct slice *first = a, *second = b;
    return (first->work < second->work) - (first->work > second->work);
}

static void slice_layer(struct optimiser *optimiser, size_t stage, size_t layer, uint64_t all_work)
{
    const struct network *network = optimiser->stages[stage].network;
    const size_t inputs = network->layers[layer].inputs, work = objective_layer_work(network, layer);
    const size_t wanted = optimiser->parallel ? (size_t)((uint64_t)work * SLICES_WANTED / all_work) + 1 : 1;
    const size_t parts = MAX(MIN(wanted, inputs / FEWEST_SLICE_INPUTS), 1);
    optimiser->slices = reallocate(optimiser->slices, optimiser->slice_count + parts, sizeof(struct slice));
    for (size_t i = 0; i < parts; i++)
        optimiser->slices[optimiser->slice_count++] =
            (struct slice){stage, layer, work / parts, parallel_span(inputs, parts, i)};
}

static void slice_weights(struct optimiser *optimiser, size_t batch)
{
    uint64_t all_work = 0;
    for (size_t stage = 0; stage < optimiser->stage_count; stage++)
        for (size_t layer = 0; layer < optimiser->stages[stage].network->layer_count; layer++)
            all_work += objective_layer_work(optimiser->stages[stage].network, layer);
    optimiser->parallel = all_work * batch / 2 >= OBJECTIVE_JOB_WORK;
    for (size_t stage = 0; stage < optimiser->stage_count; stage++)
        for (size_t layer = 0; layer < optimiser->stages[stage].network->layer_count; layer++)
            slice_layer(optimiser, stage, layer, all_work);
    qsort(optimiser->slices, optimiser->slice_count, sizeof(struct slice), longest_first);
}

struct optimiser *optimiser_create(const struct slip *start, const struct slip_options *options, size_t batch)
{
    struct optimiser *optimiser = allocate(1, sizeof *optimiser);
    struct stage *stages = optimiser->stages;
    optimiser->options = options;
    create_stage(&stages[optimiser->stage_count++], start->encoder, &options->descent);
    if (start->decoder) {
        create_stage(&stages[optimiser->stage_count++], start->decoder, &options->descent);
        optimiser->log_noise = (float)log(start->noise);
    }
    optimiser->moving = (struct slip){stages[0].network, stages[1].network, start->noise};
    optimiser->result = (struct slip){stages[0].average, stages[1].average, start->noise};
    slice_weights(optimiser, batch);
    return optimiser;
}

void optimiser_free(struct optimiser *optimiser)
{
    for (struct stage *stage = optimiser->stages; stage < optimiser->stages + STAGES; stage++) {
        if (stage->average != stage->network)
            network_free(stage->average);
        network_free(stage->network);
        free(stage->gradient);
        free(stage->mean);
        free(stage->square);
        free(stage->epoch_sum);
        free(stage->epoch_squares);
    }
    free(optimiser->slices);
    free(optimiser);
}

const struct slip *optimiser_moving(const struct optimiser *optimiser)
{
    return &optimiser->moving;
}

const struct slip *optimiser_result(const struct optimiser *optimiser)
{
    return &optimiser->result;
}

/* What decays for long enough turns denormal, which some CPUs take a hundred times longer over. */
KERNEL_PART float flushed(float value)
{
    return fabsf(value) < 1e-20F ? 0 : value;
}

/* Clears the gradient for the next step. */
VECTORISED static void adam_step(float *restrict weights, float *restrict gradient, float *restrict mean,
                                 float *restrict square, size_t count, float step_size, float kept)
{
    for (size_t i = 0; i < count; i++) {
        const float g = flushed(gradient[i]);
        gradient[i] = 0;
        mean[i] = flushed(MEAN_MEMORY * mean[i] + (1 - MEAN_MEMORY) * g);
        square[i] = SQUARE_MEMORY * square[i] + ((1 - SQUARE_MEMORY) * g * g + 1e-20F);
        weights[i] = flushed(kept * weights[i] - step_size * mean[i] / sqrtf(square[i]));
    }
}

VECTORISED static void plain_step(float *restrict weights, float *restrict gradient, size_t count,
                                  float step_size, float kept)
{
    for (size_t i = 0; i < count; i++) {
        weights[i] = flushed(kept * weights[i] - step_size * gradient[i]);
        gradient[i] = 0;
    }
}

VECTORISED static void move_towards(float *restrict average, const float *restrict weights, size_t count,
                                    float share)
{
    for (size_t i = 0; i < count; i++)
        average[i] = flushed(average[i] + share * (weights[i] - average[i]));
}

VECTORISED static void tally(float *restrict sum, float *restrict squares, const float *restrict gradient,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sum[i] += gradient[i];
        squares[i] += gradient[i] * gradient[i];
    }
}

static void update(const struct optimiser *optimiser, const struct stage *stage, float *weights, size_t count,
                   float decay)
{
    const ptrdiff_t at = weights - stage->network->parameters;
    float *gradient = stage->gradient + at;
    if (stage->epoch_sum)
        tally(stage->epoch_sum + at, stage->epoch_squares + at, gradient, count);
    if (optimiser->options->descent.plain_steps)
        plain_step(weights, gradient, count, optimiser->step_size, 1 - decay);
    else
        adam_step(weights, gradient, stage->mean + at, stage->square + at, count, optimiser->step_size,
                  1 - decay);
    if (stage->average != stage->network)
        move_towards(stage->average->parameters + at, weights, count, optimiser->average_share);
}

static void step_slice(void *context, size_t index)
{
    const struct optimiser *optimiser = context;
    const struct slice *slice = &optimiser->slices[index];
    const struct stage *stage = &optimiser->stages[slice->stage];
    const struct layer *layer = &stage->network->layers[slice->layer];
    const bool spared = layer == stage->network->skip && optimiser->options->descent.spare_skip;
    objective_add_gradient(optimiser->objective, slice->stage, slice->layer, slice->inputs, stage->gradient);
    update(optimiser, stage, layer->weights + slice->inputs.first * layer->outputs,
           slice->inputs.count * layer->outputs, spared ? 0 : optimiser->decay);
    if (layer->biases && slice->inputs.first + slice->inputs.count == layer->inputs)
        update(optimiser, stage, layer->biases, layer->outputs, 0);
}

static void step_noise(struct optimiser *optimiser, float derivative)
{
    if (optimiser->options->descent.plain_steps)
        plain_step(&optimiser->log_noise, &derivative, 1, optimiser->step_size, 1);
    else
        adam_step(&optimiser->log_noise, &derivative, &optimiser->noise_mean, &optimiser->noise_square, 1,
                  NOISE_STEP_FACTOR * optimiser->step_size, 1);
    /* Without a penalty σ falls for ever, and with too much it rises for ever. */
    optimiser->log_noise = CLAMP(optimiser->log_noise, -14, 14);
    optimiser->moving.noise = exp((double)optimiser->log_noise);
    optimiser->result.noise += optimiser->average_share * (optimiser->moving.noise - optimiser->result.noise);
}

void optimiser_step(struct optimiser *optimiser, const struct objective *objective, double noise_derivative,
                    double learning_rate, double epoch_share)
{
    const struct descent_options *options = &optimiser->options->descent;
    const double steps = (double)++optimiser->steps;
    const double unbiasing = sqrt(1 - pow(SQUARE_MEMORY, steps)) / (1 - pow(MEAN_MEMORY, steps));
    optimiser->epoch_steps++;
    optimiser->objective = objective;
    optimiser->step_size = (float)(options->plain_steps ? learning_rate : learning_rate * unbiasing);
    optimiser->decay = (float)(learning_rate * options->weight_decay);
    /* Early on the average looks back a quarter of the way, so that it forgets the starting weights. */
    optimiser->average_share =
        options->averaging > 0 ? (float)fmin(1, fmax(epoch_share / options->averaging, 4 / steps)) : 1;
    if (optimiser->parallel)
        parallel_run(optimiser->slice_count, step_slice, optimiser);
    else
        for (size_t i = 0; i < optimiser->slice_count; i++)
            step_slice(optimiser, i);
    if (optimiser->moving.decoder && !optimiser->options->fixed_noise)
        step_noise(optimiser, (float)noise_derivative);
}

struct squared_norms {
    double weights, mean, deviation;
};

static struct squared_norms measure_layer(const struct stage *stage, const struct layer *layer, double steps)
{
    struct squared_norms norms = {0};
    const size_t first = (size_t)(layer->weights - stage->network->parameters);
    for (size_t i = first; i < first + layer->inputs * layer->outputs; i++) {
        const double weight = stage->network->parameters[i], mean = stage->epoch_sum[i] / steps;
        norms.weights += weight * weight;
        norms.mean += mean * mean;
        norms.deviation += MAX(stage->epoch_squares[i] / steps - mean * mean, 0);
    }
    return norms;
}

void optimiser_describe_gradients(struct optimiser *optimiser, struct epoch *epoch)
{
    if (!optimiser->stages[0].epoch_sum)
        return;
    struct squared_norms all = {0};
    epoch->layer_count = 0;
    for (struct stage *stage = optimiser->stages; stage < optimiser->stages + optimiser->stage_count;
         stage++) {
        for (size_t i = 0; i < stage->network->layer_count; i++) {
            const struct squared_norms norms =
                measure_layer(stage, &stage->network->layers[i], (double)optimiser->epoch_steps);
            epoch->gradient_mean[epoch->layer_count] = sqrt(norms.mean / norms.weights);
            epoch->gradient_deviation[epoch->layer_count++] = sqrt(norms.deviation / norms.weights);
            all.mean += norms.mean;
            all.deviation += norms.deviation;
        }
        memset(stage->epoch_sum, 0, stage->network->parameter_count * sizeof(float));
        memset(stage->epoch_squares, 0, stage->network->parameter_count * sizeof(float));
    }
    epoch->gradient_ratio = sqrt(all.deviation / all.mean);
    optimiser->epoch_steps = 0;
}
