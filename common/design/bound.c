#include "design/bound.h"

#include "base/linear.h"
#include "base/memory.h"
#include "base/random.h"
#include "codec/state.h"

#include "design/code_space.h"
#include "design/phase_moments.h"
#include "design/water_filling.h"

#include <math.h>
#include <stdlib.h>

enum { CHANNEL_ROWS = 12000, KERNEL_ROWS = 1500, SQUARE = CODE_MAX_DIMENSIONS * CODE_MAX_DIMENSIONS };

double bound_distortion(const struct model *model, const float *noiseless, const float *outputs)
{
    double sum = 0;
    if (!model->class_count) {
        for (size_t j = 0; j < model->output_count; j++)
            sum += model->outputs[j].weight * (outputs[j] - noiseless[j]) * (outputs[j] - noiseless[j]);
        return sum / (double)model->output_count;
    }
    /* The last two terms add up to nothing over a run; they keep each term positive despite rounding. */
    for (size_t j = 0; j < model->output_count; j++) {
        const double p = MAX(noiseless[j], 1e-30), q = MAX(outputs[j], 1e-30);
        sum += p * log(p / q) - p + q;
    }
    return sum / M_LN2 * (double)model->class_count / (double)model->output_count;
}

struct channel {
    const struct model *model;
    struct code_sample sample;
    float *points;
    double *news;
    struct water_filling filling;
};

/* What one setting of the noise gives. */
struct passage {
    double distortion, bits, independent_bits;
};

/* The variance of the noise that brings an axis down to the water level. */
static double noise_on(const struct water_filling *filling, size_t axis)
{
    return filling->level * filling->variances[axis] / (filling->variances[axis] - filling->level);
}

/* ½ log det(I + signal / noise) over the observed axes, for signals with these moments: the variational
 * bound. */
static double channel_bits(const struct water_filling *filling, const struct phase_moments *signals)
{
    const size_t d = signals->size;
    double *signal = allocate(3 * d * d, sizeof *signal), *gains = signal + d * d, *seen = gains + d * d;
    double bits = 0, rows = 0;
    for (size_t phase = 0; phase < signals->phases; phase++) {
        size_t wet = 0;
        for (; wet < d && filling->variances[phase * d + wet] > filling->level; wet++)
            for (size_t j = 0; j < d; j++)
                gains[wet * d + j] =
                    filling->axes[(phase * d + wet) * d + j] / sqrt(noise_on(filling, phase * d + wet));
        for (size_t i = 0; i < d * d; i++)
            signal[i] = signals->sums[phase * d * d + i] / MAX(signals->counts[phase], 1);
        linear_sandwich(seen, gains, signal, wet, d);
        linear_add_diagonal(seen, wet, 1);
        bits += signals->counts[phase] * linear_log_determinant(seen, wet) / (2 * M_LN2);
        rows += signals->counts[phase];
    }
    free(signal);
    return bits / MAX(rows, 1);
}

/* Sends the observed axes of `miss` through the noise, and moves the receiver's estimate by Kalman's gain. */
static void receive(const struct water_filling *filling, size_t d, size_t phase, const float *miss,
                    struct random *rng, float *estimate)
{
    for (size_t axis = phase * d; axis < (phase + 1) * d && filling->variances[axis] > filling->level;
         axis++) {
        const double *direction = filling->axes + axis * d;
        double heard = sqrt(noise_on(filling, axis)) * random_normal(rng);
        for (size_t j = 0; j < d; j++)
            heard += direction[j] * miss[j];
        for (size_t j = 0; j < d; j++)
            estimate[j] += (float)((1 - filling->level / filling->variances[axis]) * heard * direction[j]);
    }
}

static struct passage pass_gaussian(struct channel *channel, double level)
{
    const struct model *model = channel->model;
    const struct code *code = model->code;
    const struct code_sample *sample = &channel->sample;
    const size_t d = code->dimensions;
    water_fill(&channel->filling, code, channel->news, level);
    struct phase_moments misses = phase_moments_create(code->tables->phases, d),
                         wholes = phase_moments_create(code->tables->phases, d);
    struct random rng = {1};
    struct state state = {0};
    double sum = 0, count = 0;
    for (size_t row = 0, run = 0; row < sample->rows; row++) {
        const float *point = channel->points + row * d;
        const size_t phase = code_phase(code, sample->slots[row]);
        float estimate[CODE_MAX_DIMENSIONS], miss[CODE_MAX_DIMENSIONS], message[CODE_MAX_DIMENSIONS],
            outputs[MODEL_MAX_OUTPUTS];
        if (row == sample->run_starts[run]) {
            state_place(code, &state, sample->slots[row] - 1, point);
            run++;
        }
        state_advance(code, &state, sample->slots[row]);
        state_point(code, &state, estimate);
        for (size_t j = 0; j < d; j++)
            miss[j] = point[j] - estimate[j];
        receive(&channel->filling, d, phase, miss, &rng, estimate);
        state_place(code, &state, sample->slots[row], estimate);
        if (!sample->counted[row])
            continue;
        phase_moments_add(&misses, phase, miss);
        phase_moments_add(&wholes, phase, point);
        state_message(code, &state, message);
        model_decode(model, message, sample->times_s[row], outputs);
        sum += bound_distortion(model, sample->noiseless + row * model->output_count, outputs);
        count++;
    }
    const struct passage passage = {sum / count, channel_bits(&channel->filling, &misses),
                                    channel_bits(&channel->filling, &wholes)};
    phase_moments_free(&misses);
    phase_moments_free(&wholes);
    return passage;
}

/* For classes the message is taken after the softmax, where it falls into clusters, and the receiver averages
 * the sample's probabilities by how well each explains what it heard. The same kernel sums give log p(m|x) /
 * p(m), whose mean is I(X;M); the closed-form kernel bound is up to a bit higher where clusters overlap. */
static struct passage pass_kernel(struct channel *channel, double variance)
{
    const size_t rows = MIN(channel->sample.rows, KERNEL_ROWS), count = channel->model->output_count;
    const float *probabilities = channel->sample.noiseless;
    struct random rng = {1};
    double sum = 0, bits = 0;
    float *distances = allocate(rows, sizeof *distances);
    for (size_t row = 0; row < rows; row++) {
        float heard[MODEL_MAX_OUTPUTS], belief[MODEL_MAX_OUTPUTS] = {0}, nearest = INFINITY, total = 0;
        for (size_t j = 0; j < count; j++)
            heard[j] = probabilities[row * count + j] + (float)(sqrt(variance) * random_normal(&rng));
        for (size_t other = 0; other < rows; other++) {
            float square = 0;
            for (size_t j = 0; j < count; j++)
                square += (heard[j] - probabilities[other * count + j]) *
                          (heard[j] - probabilities[other * count + j]);
            distances[other] = square / (float)(2 * variance);
            nearest = MIN(nearest, distances[other]);
        }
        for (size_t other = 0; other < rows; other++) {
            if (distances[other] > nearest + 15)
                continue;
            const float weight = expf(nearest - distances[other]);
            total += weight;
            for (size_t j = 0; j < count; j++)
                belief[j] += weight * probabilities[other * count + j];
        }
        for (size_t j = 0; j < count; j++)
            belief[j] /= total;
        sum += bound_distortion(channel->model, probabilities + row * count, belief);
        bits += ((nearest - distances[row]) / M_LN2 - log2(total / (double)rows)) / (double)rows;
    }
    free(distances);

    return (struct passage){sum / (double)rows, bits, bits};
}

/* Bisects the noise, then interpolates between the two nearest settings. */
static struct bound solve(struct channel *channel, struct passage (*pass)(struct channel *, double),
                          double distortion, const char *estimator)
{
    double low = 1e-7, high = 10;
    struct passage finer = {0, NAN, NAN}, coarser = finer;
    for (int halving = 0; halving < 7; halving++) {
        const double noise = sqrt(low * high);
        const struct passage passage = pass(channel, noise);
        *(passage.distortion <= distortion ? &finer : &coarser) = passage;
        *(passage.distortion <= distortion ? &low : &high) = noise;
    }
    if (isnan(finer.bits))
        finer = coarser;
    if (isnan(coarser.bits))
        coarser = finer;
    const double span = coarser.distortion - finer.distortion,
                 share = span > 0 ? (distortion - finer.distortion) / span : 0;
    return (struct bound){
        MAX(finer.bits + share * (coarser.bits - finer.bits), 0),
        MAX(finer.independent_bits + share * (coarser.independent_bits - finer.independent_bits), 0),
        estimator};
}

struct bound bound_at_distortion(const struct model *model, size_t rows, const int64_t *times_s,
                                 const float *messages, double distortion)
{
    if (!rows)
        return (struct bound){0, 0, "variational"};
    const struct code_examples examples = {.rows = rows, .times_s = times_s, .messages = messages};
    struct channel channel = {.model = model,
                              .sample = code_sample_take(model, &examples, ROWS_ALL, CHANNEL_ROWS)};
    channel.points = code_sample_points(&channel.sample, model->code);
    channel.news = code_space_news(model->code, &channel.sample);
    struct bound bound = solve(&channel, pass_gaussian, distortion, "variational");
    if (model->code->tables->by_divergence) {
        const struct bound kernel = solve(&channel, pass_kernel, distortion, "kernel");
        bound = kernel.bits < bound.bits ? kernel : bound;
    }
    water_filling_free(&channel.filling);
    free(channel.news);
    free(channel.points);
    code_sample_free(&channel.sample);
    return bound;
}
