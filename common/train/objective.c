#include "train/objective.h"

#include "base/memory.h"
#include "nn/noise.h"
#include "train/blas.h"
#include "train/rate.h"

#include <stdlib.h>
#include <string.h>

/* Each shard has BLAS repack all the weights, so more than two pay only when each still has many rows. */
enum { MAX_SHARDS = 8, FEWEST_SHARD_ROWS = 16, AMPLE_SHARD_ROWS = 128, CACHE_LINE = 64 };

struct shard {
    struct random rng;
    struct loss_sum error;
    double noise_derivative;
    char apart[CACHE_LINE];
};

struct objective {
    const struct examples *examples;
    const struct slip_options *options;
    struct pass *encoder, *decoder;
    struct rate *rate;
    float *noise;  /* the batch's draws from N(0, I) */
    size_t copies; /* encoder rows to an example: 2 when each shard's are followed by their previous rows */
    size_t row_work;
    double mean_count;

    const size_t *rows;
    size_t count, shard_count;
    bool backward;
    float deviation;
    double penalty_derivative;
    struct shard shards[MAX_SHARDS];
};

size_t objective_layer_work(const struct network *network, size_t layer)
{
    const struct layer *it = &network->layers[layer];
    const bool repeated = network->step && (it == network->step || it == network->output);
    return it->inputs * it->outputs * (repeated ? network->shape.steps : 1);
}

static size_t network_work(const struct network *network)
{
    size_t work = 0;
    for (size_t i = 0; i < network->layer_count; i++)
        work += objective_layer_work(network, i);
    return work;
}

struct objective *objective_create(const struct slip *slip, const struct examples *examples,
                                   const struct slip_options *options, size_t max_rows)
{
    struct objective *objective = allocate(1, sizeof *objective);
    const size_t dimensions = slip->encoder->shape.outputs;
    *objective = (struct objective){.examples = examples, .options = options, .copies = 1};
    if (slip->decoder) {
        const size_t side_count = slip->decoder->shape.inputs - dimensions;
        objective->rate = rate_create(options, dimensions, side_count, max_rows, MAX_SHARDS);
        objective->copies += rate_needs_previous(objective->rate);
        objective->decoder = pass_create(slip->decoder, max_rows, true, blas_product());
        objective->noise = allocate(max_rows * dimensions, sizeof(float));
        objective->row_work = network_work(slip->decoder);
    }
    objective->encoder = pass_create(slip->encoder, max_rows * objective->copies, false, blas_product());
    objective->row_work += objective->copies * network_work(slip->encoder);
    objective->mean_count =
        loss_mean_count(examples, slip->decoder ? slip->decoder->shape.outputs : dimensions);
    return objective;
}

void objective_free(struct objective *objective)
{
    pass_free(objective->encoder);
    pass_free(objective->decoder);
    rate_free(objective->rate);
    free(objective->noise);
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

static struct span example_span(const struct objective *objective, size_t shard)
{
    return parallel_span(objective->count, objective->shard_count, shard);
}

static struct span encoder_span(const struct objective *objective, size_t shard)
{
    const struct span span = example_span(objective, shard);
    return (struct span){span.first * objective->copies, span.count * objective->copies};
}

static void gather_inputs(const struct objective *objective, struct span span, float *inputs)
{
    const size_t width = objective->encoder->network->shape.inputs;
    const size_t *previous = objective->options->previous;
    for (size_t copy = 0; copy < objective->copies; copy++)
        for (size_t i = span.first; i < span.first + span.count; i++, inputs += width) {
            const size_t row = objective->rows[i];
            const size_t source = copy == 1 && previous[row] != SLIP_NO_ROW ? previous[row] : row;
            memcpy(inputs, objective->examples->inputs + source * width, width * sizeof *inputs);
        }
}

static void encoder_forward(struct objective *objective, size_t shard)
{
    const struct descent_options *options = &objective->options->descent;
    struct random *rng = &objective->shards[shard].rng;
    const struct span span = encoder_span(objective, shard);
    const size_t width = objective->encoder->network->shape.inputs;
    float *inputs = objective->encoder->inputs + span.first * width;
    gather_inputs(objective, example_span(objective, shard), inputs);
    if (objective->backward && options->input_dropout > 0)
        noise_drop(inputs, NULL, span.count * width, (float)options->input_dropout, rng);
    if (objective->backward && options->input_noise > 0)
        noise_add(inputs, span.count * width, (float)options->input_noise, rng);
    pass_forward(objective->encoder, span, objective->backward ? (float)options->dropout : 0, rng);
}

/* Scores the pass that predicts, and starts it back. */
static void score(struct objective *objective, size_t shard, struct pass *pass)
{
    const struct span span = example_span(objective, shard);
    const size_t width = pass->network->shape.outputs;
    const float scale = (float)(1 / (objective->mean_count * (double)objective->count));
    for (size_t i = span.first; i < span.first + span.count; i++)
        loss_add(objective->options->descent.loss, objective->examples, objective->rows[i],
                 pass->outputs + i * width, width, scale, pass->output_deltas + i * width,
                 &objective->shards[shard].error);
    if (objective->backward)
        pass_backward(pass, span);
}

static void run_alone(void *context, size_t shard)
{
    struct objective *objective = context;
    encoder_forward(objective, shard);
    score(objective, shard, objective->encoder);
}

static size_t message_size(const struct objective *objective)
{
    return objective->encoder->network->shape.outputs;
}

static size_t first_message(const struct objective *objective, size_t shard)
{
    return encoder_span(objective, shard).first * message_size(objective);
}

static void encode(void *context, size_t shard)
{
    struct objective *objective = context;
    encoder_forward(objective, shard);
    rate_load(objective->rate, shard, objective->encoder->outputs + first_message(objective, shard));
}

static void decode(void *context, size_t shard)
{
    struct objective *objective = context;
    const struct span span = example_span(objective, shard);
    const size_t dimensions = message_size(objective), width = objective->decoder->network->shape.inputs;
    const size_t side_count = width - dimensions;
    const float *message = objective->encoder->outputs + first_message(objective, shard);
    float *noise = objective->noise + span.first * dimensions;
    noise_fill(noise, span.count * dimensions, &objective->shards[shard].rng);
    for (size_t i = span.first; i < span.first + span.count;
         i++, message += dimensions, noise += dimensions) {
        float *inputs = objective->decoder->inputs + i * width;
        for (size_t k = 0; k < dimensions; k++)
            inputs[k] = message[k] + objective->deviation * noise[k];
        for (size_t k = 0; k < side_count; k++)
            inputs[dimensions + k] = objective->options->side[objective->rows[i] * side_count + k];
    }
    pass_forward(objective->decoder, span, 0, NULL);
    score(objective, shard, objective->decoder);
    rate_sum(objective->rate, shard, objective->backward);
}

/* M = f + σε, so the error's derivative by f is that by M, and by log σ it is σ ε · ∂/∂M. */
static void encoder_backward(void *context, size_t shard)
{
    struct objective *objective = context;
    const struct span span = example_span(objective, shard);
    const size_t dimensions = message_size(objective), width = objective->decoder->network->shape.inputs;
    float *deltas = objective->encoder->output_deltas + first_message(objective, shard);
    memset(deltas, 0, span.count * objective->copies * dimensions * sizeof *deltas);
    double along_noise = 0;
    for (size_t i = 0; i < span.count; i++) {
        const float *by_message = objective->decoder->input_deltas + (span.first + i) * width;
        const float *noise = objective->noise + (span.first + i) * dimensions;
        float along = 0;
        for (size_t k = 0; k < dimensions; k++) {
            deltas[i * dimensions + k] = by_message[k];
            along += by_message[k] * noise[k];
        }
        along_noise += along;
    }
    const double weight = objective->penalty_derivative;
    objective->shards[shard].noise_derivative =
        objective->deviation * along_noise +
        weight * rate_add_gradient(objective->rate, shard, (float)weight, deltas);
    pass_backward(objective->encoder, encoder_span(objective, shard));
}

static size_t count_shards(const struct objective *objective, size_t rows)
{
    size_t shards = 1;
    while (shards < MAX_SHARDS) {
        const size_t each = rows / (2 * shards);
        if (each < (shards == 1 ? FEWEST_SHARD_ROWS : AMPLE_SHARD_ROWS) ||
            (uint64_t)each * objective->row_work < OBJECTIVE_JOB_WORK)
            break;
        shards *= 2;
    }
    return shards;
}

static double run_channel(struct objective *objective, const struct slip *slip, bool refit)
{
    objective->decoder->network = slip->decoder;
    objective->deviation = (float)slip->noise;
    rate_begin(objective->rate, objective->rows, objective->count, objective->shard_count, slip->noise);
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

struct batch_result objective_run(struct objective *objective, const struct slip *slip, const size_t *rows,
                                  size_t count, enum batch_use use, uint64_t seed)
{
    struct random rng = {seed};
    objective->rows = rows;
    objective->count = count;
    objective->backward = use == BATCH_DERIVE || use == BATCH_TRAIN;
    objective->shard_count = count_shards(objective, count);
    objective->encoder->network = slip->encoder;
    for (size_t i = 0; i < objective->shard_count; i++)
        objective->shards[i] = (struct shard){.rng = {random_next(&rng)}};

    struct batch_result result = {0};
    if (objective->decoder)
        result.bits = run_channel(objective, slip, use == BATCH_CALIBRATE || use == BATCH_TRAIN);
    else
        parallel_run(objective->shard_count, run_alone, objective);
    for (size_t i = 0; i < objective->shard_count; i++) {
        result.error.sum += objective->shards[i].error.sum;
        result.error.count += objective->shards[i].error.count;
        result.noise_derivative += objective->shards[i].noise_derivative;
    }
    return result;
}

void objective_add_gradient(const struct objective *objective, size_t stage, size_t layer, struct span inputs,
                            float *gradient)
{
    if (stage == 0)
        pass_add_gradient(objective->encoder, objective->count * objective->copies, layer, inputs, gradient);
    else
        pass_add_gradient(objective->decoder, objective->count, layer, inputs, gradient);
}
