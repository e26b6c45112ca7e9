#include "train/objective.h"

#include "base/memory.h"
#include "nn/aligned.h"
#include "nn/elementary.h"
#include "nn/noise.h"
#include "train/blas.h"
#include "train/rate.h"

#include <math.h>
#include <stdlib.h>

/* Each shard has BLAS repack all the weights and makes a gradient of its own, so more than two pay only when
 * each still has many rows. Fewer multiplications than SHARD_WORK are not worth handing to another core. */
enum { MAX_SHARDS = 8, FEWEST_SHARD_ROWS = 16, AMPLE_SHARD_ROWS = 256, SHARD_WORK = 100000 };

struct shard {
    struct pass *encoder, *decoder;
    float *gradients[2];
    float *noise; /* the draws from N(0, I) */

    const size_t *rows;
    size_t count;
    struct random rng;
    struct loss_sum error;
    double noise_derivative;
    char apart[CACHE_LINE];
};

struct objective {
    const struct examples *examples;
    const struct slip_options *options;
    struct rate *rate;
    size_t dimensions, side_count;
    size_t copies; /* encoder rows to an example: 2 when a shard's are followed by their previous rows */
    size_t row_work;
    double mean_count;

    size_t shard_count;
    bool backward;
    float error_scale, deviation;
    double penalty_derivative;
    struct shard shards[MAX_SHARDS];
};

static size_t network_work(const struct network *network)
{
    const size_t repeated =
        network->step ? network->step->inputs * (network->step->outputs + network->output->outputs) : 0;
    return network->parameter_count + repeated * network->shape.steps;
}

static size_t count_shards(const struct objective *objective, size_t rows)
{
    size_t shards = 1;
    while (shards < MAX_SHARDS) {
        const size_t each = rows / (2 * shards);
        if (each < (shards == 1 ? FEWEST_SHARD_ROWS : AMPLE_SHARD_ROWS) ||
            (uint64_t)each * objective->row_work < SHARD_WORK)
            break;
        shards *= 2;
    }
    return shards;
}

static void create_shard(struct shard *shard, const struct slip *slip, size_t max_rows, size_t copies)
{
    shard->encoder = pass_create(slip->encoder, max_rows * copies, blas_product());
    shard->gradients[0] = aligned_floats(slip->encoder->parameter_count);
    if (!slip->decoder)
        return;
    shard->decoder = pass_create(slip->decoder, max_rows, blas_product());
    shard->gradients[1] = aligned_floats(slip->decoder->parameter_count);
    shard->noise = aligned_floats(max_rows * slip->encoder->shape.outputs);
}

struct objective *objective_create(const struct slip *slip, const struct examples *examples,
                                   const struct slip_options *options, size_t max_rows)
{
    struct objective *objective = allocate(1, sizeof *objective);
    const size_t dimensions = slip->encoder->shape.outputs;
    *objective =
        (struct objective){.examples = examples, .options = options, .dimensions = dimensions, .copies = 1};
    if (slip->decoder) {
        objective->side_count = slip->decoder->shape.inputs - dimensions;
        objective->rate = rate_create(options, dimensions, objective->side_count, max_rows, MAX_SHARDS);
        objective->copies += rate_needs_previous(objective->rate);
        objective->row_work = network_work(slip->decoder);
    }
    objective->row_work += objective->copies * network_work(slip->encoder);
    objective->mean_count =
        loss_mean_count(examples, slip->decoder ? slip->decoder->shape.outputs : dimensions);
    /* A smaller batch may have fewer shards, but shard i always shares it with at least i others. */
    for (size_t i = 0; i < count_shards(objective, max_rows); i++)
        create_shard(&objective->shards[i], slip, max_rows / (i + 1), objective->copies);
    return objective;
}

void objective_free(struct objective *objective)
{
    for (struct shard *shard = objective->shards; shard < objective->shards + MAX_SHARDS; shard++) {
        pass_free(shard->encoder);
        pass_free(shard->decoder);
        free(shard->gradients[0]);
        free(shard->gradients[1]);
        free(shard->noise);
    }
    rate_free(objective->rate);
    free(objective);
}

double objective_penalty(const struct slip_options *options, double bits, double *derivative)
{
    if (options->penalty == SLIP_LINEAR) {
        *derivative = options->alpha;
        return options->alpha * bits;
    }
    const double excess = options->penalty == SLIP_WANTED ? bits - options->wanted_bits : bits;
    *derivative = 2 * options->alpha * excess;
    return options->alpha * excess * excess;
}

/* Rows come in random order, which the CPU cannot foresee. */
static void prefetch(const float *values, size_t count)
{
    for (size_t i = 0; i < MIN(count, 128); i += CACHE_LINE / sizeof *values)
        __builtin_prefetch(values + i);
}

VECTORISED static void copy_row(float *restrict to, const float *from, const float *scales, size_t width)
{
    for (size_t i = 0; i < width; i++)
        to[i] = scales ? from[i] * scales[i] : from[i];
}

static void gather_inputs(const struct objective *objective, struct shard *shard)
{
    const struct examples *examples = objective->examples;
    const size_t width = shard->encoder->network->shape.inputs;
    const size_t outputs = (shard->decoder ? shard->decoder : shard->encoder)->network->shape.outputs;
    for (size_t i = 0; i < shard->count; i++) {
        const size_t row = shard->rows[i];
        prefetch(examples->inputs + shard->rows[MIN(i + 4, shard->count - 1)] * width, width);
        prefetch(examples->targets + row * outputs, outputs);
        copy_row(shard->encoder->inputs + i * width, examples->inputs + row * width, examples->input_scales,
                 width);
        if (objective->copies == 1)
            continue;
        const size_t previous = objective->options->previous[row];
        copy_row(shard->encoder->inputs + (shard->count + i) * width,
                 examples->inputs + (previous == SLIP_NO_ROW ? row : previous) * width,
                 examples->input_scales, width);
    }
}

static struct loss_sum score(const struct objective *objective, const struct shard *shard, struct pass *pass)
{
    const size_t width = pass->network->shape.outputs;
    struct loss_sum error = {0};
    for (size_t i = 0; i < shard->count; i++)
        loss_add(objective->options->descent.loss, objective->examples, shard->rows[i],
                 pass->outputs + i * width, width, objective->error_scale, pass->output_deltas + i * width,
                 &error);
    return error;
}

VECTORISED static void move_along(float *restrict row, const float *direction, size_t width, float distance)
{
    floats squares = {0};
    size_t i = 0;
    for (; i + LANES <= width; i += LANES)
        squares += *(const floats *)(direction + i) * *(const floats *)(direction + i);
    float square = sum_of_vectors((const float *)&squares, LANES) + 1e-30F;
    for (; i < width; i++)
        square += direction[i] * direction[i];
    for (i = 0; i < width; i++)
        row[i] += distance / sqrtf(square) * direction[i];
}

/* Adversarial training (Goodfellow, Shlens and Szegedy), with Euclidean distance. */
static void move_against_network(const struct objective *objective, struct shard *shard)
{
    struct pass *pass = shard->encoder;
    const size_t width = pass->network->shape.inputs;
    pass_forward(pass, shard->count, 0, NULL);
    score(objective, shard, pass);
    pass_backward(pass, NULL, true);
    for (size_t at = 0; at < shard->count * width; at += width)
        move_along(pass->inputs + at, pass->input_deltas + at, width,
                   (float)objective->options->descent.adversarial_radius);
}

static void encoder_forward(const struct objective *objective, struct shard *shard)
{
    const struct descent_options *options = &objective->options->descent;
    const size_t rows = shard->count * objective->copies,
                 values = rows * shard->encoder->network->shape.inputs;
    gather_inputs(objective, shard);
    if (objective->backward && options->input_dropout > 0)
        noise_drop(shard->encoder->inputs, NULL, values, (float)options->input_dropout, &shard->rng);
    if (objective->backward && options->adversarial_radius > 0 && !shard->decoder)
        move_against_network(objective, shard);
    pass_forward(shard->encoder, rows, objective->backward ? (float)options->dropout : 0, &shard->rng);
}

static void run_alone(void *context, size_t index)
{
    struct objective *objective = context;
    struct shard *shard = &objective->shards[index];
    encoder_forward(objective, shard);
    shard->error = score(objective, shard, shard->encoder);
    if (objective->backward)
        pass_backward(shard->encoder, shard->gradients[0], false);
}

static void encode(void *context, size_t index)
{
    struct objective *objective = context;
    struct shard *shard = &objective->shards[index];
    encoder_forward(objective, shard);
    rate_load(objective->rate, index, shard->encoder->outputs);
}

static void decode(void *context, size_t index)
{
    struct objective *objective = context;
    struct shard *shard = &objective->shards[index];
    const size_t dimensions = objective->dimensions, side_count = objective->side_count;
    noise_fill(shard->noise, shard->count * dimensions, &shard->rng);
    float *inputs = shard->decoder->inputs;
    for (size_t i = 0; i < shard->count; i++) {
        for (size_t k = i * dimensions; k < (i + 1) * dimensions; k++)
            *inputs++ = shard->encoder->outputs[k] + objective->deviation * shard->noise[k];
        for (size_t k = 0; k < side_count; k++)
            *inputs++ = objective->options->side[shard->rows[i] * side_count + k];
    }
    pass_forward(shard->decoder, shard->count, 0, NULL);
    shard->error = score(objective, shard, shard->decoder);
    if (objective->backward)
        pass_backward(shard->decoder, shard->gradients[1], true);
    rate_sum(objective->rate, index, objective->backward);
}

/* M = f + σε, so the error's derivative by f is that by M, and by log σ it is σ ε · ∂/∂M. */
static void encoder_backward(void *context, size_t index)
{
    struct objective *objective = context;
    struct shard *shard = &objective->shards[index];
    const size_t dimensions = objective->dimensions;
    float *deltas = shard->encoder->output_deltas;
    memset(deltas, 0, shard->count * objective->copies * dimensions * sizeof *deltas);
    double along_noise = 0;
    for (size_t i = 0; i < shard->count; i++) {
        const float *by_message = shard->decoder->input_deltas + i * (dimensions + objective->side_count);
        float along = 0;
        for (size_t k = 0; k < dimensions; k++) {
            deltas[i * dimensions + k] = by_message[k];
            along += by_message[k] * shard->noise[i * dimensions + k];
        }
        along_noise += along;
    }
    const double weight = objective->penalty_derivative;
    shard->noise_derivative = objective->deviation * along_noise +
                              weight * rate_add_gradient(objective->rate, index, (float)weight, deltas);
    pass_backward(shard->encoder, shard->gradients[0], false);
}

/* Returns the bits. */
static double run_channel(struct objective *objective, bool refit)
{
    parallel_run(objective->shard_count, encode, objective);
    if (refit)
        rate_refit(objective->rate);
    parallel_run(objective->shard_count, decode, objective);
    const double bits = rate_bits(objective->rate);
    objective_penalty(objective->options, bits, &objective->penalty_derivative);
    if (objective->backward)
        parallel_run(objective->shard_count, encoder_backward, objective);
    return bits;
}

static void deal_rows(struct objective *objective, const struct slip *slip, const size_t *rows, size_t count,
                      uint64_t seed)
{
    struct random rng = {seed};
    objective->shard_count = count_shards(objective, count);
    for (size_t i = 0; i < objective->shard_count; i++) {
        struct shard *shard = &objective->shards[i];
        const struct span span = parallel_span(count, objective->shard_count, i);
        shard->rows = rows + span.first;
        shard->count = span.count;
        shard->rng = (struct random){random_next(&rng)};
        shard->encoder->network = slip->encoder;
        if (shard->decoder)
            shard->decoder->network = slip->decoder;
    }
}

struct batch_result objective_run(struct objective *objective, const struct slip *slip, const size_t *rows,
                                  size_t count, enum batch_use use, uint64_t seed)
{
    deal_rows(objective, slip, rows, count, seed);
    objective->backward = use == BATCH_DERIVE || use == BATCH_TRAIN;
    objective->error_scale = (float)(1 / (objective->mean_count * (double)count));
    objective->deviation = (float)slip->noise;
    struct batch_result result = {0};
    if (slip->decoder) {
        rate_begin(objective->rate, rows, count, objective->shard_count, slip->noise);
        result.bits = run_channel(objective, use == BATCH_CALIBRATE || use == BATCH_TRAIN);
    } else {
        parallel_run(objective->shard_count, run_alone, objective);
    }
    for (size_t i = 0; i < objective->shard_count; i++) {
        result.error.sum += objective->shards[i].error.sum;
        result.error.count += objective->shards[i].error.count;
        result.noise_derivative += objective->shards[i].noise_derivative;
    }
    return result;
}

VECTORISED static void add_to(float *restrict sums, const float *restrict values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += values[i];
}

void objective_gradient(const struct objective *objective, size_t stage, size_t first, size_t count,
                        float *gradient)
{
    memcpy(gradient, objective->shards[0].gradients[stage] + first, count * sizeof *gradient);
    for (size_t i = 1; i < objective->shard_count; i++)
        add_to(gradient, objective->shards[i].gradients[stage] + first, count);
}
