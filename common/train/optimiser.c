#include "train/optimiser.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/vectorise.h"
#include "nn/aligned.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MEAN_MEMORY 0.9F
#define SQUARE_MEMORY 0.999F
/* log σ is one number that may have far to go, so it takes longer steps than a weight. */
#define NOISE_STEP_FACTOR 4

/* A slice is one job, and is small enough to stay in the cache from one loop over it to the next. */
enum { SLICE_SIZE = 4096, FEWEST_PARALLEL_PARAMETERS = 4096, STAGES = 2 };

/* All laid out like the network's parameters. */
struct stage {
    struct network *network;
    float *mean, *square;
    float *epoch_sum, *epoch_squares;
};

struct slice {
    size_t stage, first, count;
    bool decays;
};

struct optimiser {
    const struct descent_options *options;
    struct slip slip;
    struct stage stages[STAGES];
    size_t stage_count;
    struct slice *slices;
    size_t slice_count, parameter_count;
    float log_noise, noise_mean, noise_square;
    size_t steps, epoch_steps;

    const struct objective *objective;
    float step_size, decay;
};

static void create_stage(struct stage *stage, const struct network *start,
                         const struct descent_options *options)
{
    const size_t count = start->parameter_count;
    stage->network = network_copy(start);
    stage->mean = aligned_floats(count);
    stage->square = aligned_floats(count);
    if (options->watch_gradients || options->batch_threshold > 0) {
        stage->epoch_sum = aligned_floats(count);
        stage->epoch_squares = aligned_floats(count);
    }
}

static void add_slices(struct optimiser *optimiser, size_t stage, const float *values, size_t count,
                       bool decays)
{
    const size_t first = (size_t)(values - optimiser->stages[stage].network->parameters);
    optimiser->slices =
        reallocate(optimiser->slices, optimiser->slice_count + count / SLICE_SIZE + 1, sizeof(struct slice));
    for (size_t at = 0; at < count; at += SLICE_SIZE)
        optimiser->slices[optimiser->slice_count++] =
            (struct slice){stage, first + at, MIN(count - at, SLICE_SIZE), decays};
    optimiser->parameter_count += count;
}

static void slice_stage(struct optimiser *optimiser, size_t stage)
{
    const struct network *network = optimiser->stages[stage].network;
    for (const struct layer *layer = network->layers; layer < network->layers + network->layer_count;
         layer++) {
        const bool spared = layer == network->skip && optimiser->options->spare_skip;
        add_slices(optimiser, stage, layer->weights, layer->inputs * layer->outputs, !spared);
        if (layer->biases)
            add_slices(optimiser, stage, layer->biases, layer->outputs, false);
    }
}

struct optimiser *optimiser_create(const struct slip *start, const struct descent_options *options)
{
    struct optimiser *optimiser = allocate(1, sizeof *optimiser);
    struct stage *stages = optimiser->stages;
    optimiser->options = options;
    create_stage(&stages[optimiser->stage_count++], start->encoder, options);
    if (start->decoder) {
        create_stage(&stages[optimiser->stage_count++], start->decoder, options);
        optimiser->log_noise = (float)log(start->noise);
    }
    optimiser->slip = (struct slip){stages[0].network, stages[1].network, start->noise};
    for (size_t stage = 0; stage < optimiser->stage_count; stage++)
        slice_stage(optimiser, stage);
    return optimiser;
}

void optimiser_free(struct optimiser *optimiser)
{
    for (struct stage *stage = optimiser->stages; stage < optimiser->stages + STAGES; stage++) {
        network_free(stage->network);
        free(stage->mean);
        free(stage->square);
        free(stage->epoch_sum);
        free(stage->epoch_squares);
    }
    free(optimiser->slices);
    free(optimiser);
}

const struct slip *optimiser_slip(const struct optimiser *optimiser)
{
    return &optimiser->slip;
}

/* What decays for long enough turns denormal, which some CPUs take a hundred times longer over. */
KERNEL_PART float flushed(float value)
{
    return fabsf(value) < 1e-20F ? 0 : value;
}

VECTORISED static void adam_step(float *restrict weights, const float *restrict gradient,
                                 float *restrict mean, float *restrict square, size_t count, float step_size,
                                 float kept)
{
    for (size_t i = 0; i < count; i++) {
        const float g = flushed(gradient[i]);
        mean[i] = flushed(MEAN_MEMORY * mean[i] + (1 - MEAN_MEMORY) * g);
        square[i] = SQUARE_MEMORY * square[i] + ((1 - SQUARE_MEMORY) * g * g + 1e-20F);
        weights[i] = flushed(kept * weights[i] - step_size * mean[i] / sqrtf(square[i]));
    }
}

VECTORISED static void plain_step(float *restrict weights, const float *restrict gradient, size_t count,
                                  float step_size, float kept)
{
    for (size_t i = 0; i < count; i++) {
        weights[i] = flushed(kept * weights[i] - step_size * gradient[i]);
    }
}

VECTORISED static void tally(float *restrict sum, float *restrict squares, const float *restrict gradient,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sum[i] += gradient[i];
        squares[i] += gradient[i] * gradient[i];
    }
}

static void step_slice(void *context, size_t index)
{
    const struct optimiser *optimiser = context;
    const struct slice *slice = &optimiser->slices[index];
    const struct stage *stage = &optimiser->stages[slice->stage];
    const size_t at = slice->first, count = slice->count;
    _Alignas(CACHE_LINE) float gradient[SLICE_SIZE];
    objective_gradient(optimiser->objective, slice->stage, at, count, gradient);
    const float kept = slice->decays ? 1 - optimiser->decay : 1;
    float *weights = stage->network->parameters + at;
    if (stage->epoch_sum)
        tally(stage->epoch_sum + at, stage->epoch_squares + at, gradient, count);
    if (optimiser->options->plain_steps)
        plain_step(weights, gradient, count, optimiser->step_size, kept);
    else
        adam_step(weights, gradient, stage->mean + at, stage->square + at, count, optimiser->step_size, kept);
}

static void step_noise(struct optimiser *optimiser, float derivative)
{
    if (optimiser->options->plain_steps)
        plain_step(&optimiser->log_noise, &derivative, 1, optimiser->step_size, 1);
    else
        adam_step(&optimiser->log_noise, &derivative, &optimiser->noise_mean, &optimiser->noise_square, 1,
                  NOISE_STEP_FACTOR * optimiser->step_size, 1);
    /* Without a penalty σ falls for ever, and with too much it rises for ever. */
    optimiser->log_noise = CLAMP(optimiser->log_noise, -14, 14);
    optimiser->slip.noise = exp((double)optimiser->log_noise);
}

void optimiser_step(struct optimiser *optimiser, const struct objective *objective, double noise_derivative,
                    double learning_rate)
{
    const struct descent_options *options = optimiser->options;
    const double steps = (double)++optimiser->steps;
    const double unbiasing = sqrt(1 - pow(SQUARE_MEMORY, steps)) / (1 - pow(MEAN_MEMORY, steps));
    optimiser->epoch_steps++;
    optimiser->objective = objective;
    optimiser->step_size = (float)(options->plain_steps ? learning_rate : learning_rate * unbiasing);
    optimiser->decay = (float)(learning_rate * options->weight_decay);
    if (optimiser->parameter_count >= FEWEST_PARALLEL_PARAMETERS)
        parallel_run(optimiser->slice_count, step_slice, optimiser);
    else
        for (size_t i = 0; i < optimiser->slice_count; i++)
            step_slice(optimiser, i);
    if (optimiser->slip.decoder)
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
