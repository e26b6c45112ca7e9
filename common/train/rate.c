#include "train/rate.h"

#include "base/memory.h"
#include "info/gaussian.h"
#include "info/kernel.h"
#include "nn/aligned.h"
#include "train/blas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The encoder changes fastest at first, so refits start at every step and thin out to these intervals. */
enum { BANDWIDTH_STEPS = 128, PRIOR_STEPS = 4, PRIOR_MEMORY_ROWS = 2048 };

struct rate {
    const struct slip_options *options;
    size_t dimensions, side_count;
    const size_t *rows;
    size_t count, shards;
    double noise_variance;
    size_t steps, next_refit;

    struct kernel *kernel;
    double bandwidth;

    struct gaussian_prior *prior;
    matrix_product *product;
    float *form, *batch_moments; /* the prior's width squared */
    float *records, *pulls; /* a row each: the record, zero if it lacks a previous row, and form · record */
    struct shard_sum {
        double quadratic, records;
    } * sums;
};

struct rate *rate_create(const struct slip_options *options, size_t dimensions, size_t side_count,
                         size_t max_rows, size_t max_shards)
{
    struct rate *rate = allocate(1, sizeof *rate);
    *rate = (struct rate){.options = options, .dimensions = dimensions, .side_count = side_count};
    if (options->bound == SLIP_KERNEL) {
        rate->kernel = kernel_create(max_rows, dimensions, max_shards);
        return rate;
    }
    rate->prior = gaussian_prior_create(dimensions, options->previous ? 1 : 0, side_count);
    rate->product = blas_product();
    const size_t width = rate->prior->width;
    rate->form = aligned_floats(width * width);
    rate->batch_moments = aligned_floats(width * width);
    rate->records = aligned_floats(max_rows * width);
    rate->pulls = aligned_floats(max_rows * width);
    rate->sums = allocate(max_shards, sizeof *rate->sums);
    return rate;
}

void rate_free(struct rate *rate)
{
    if (!rate)
        return;
    kernel_free(rate->kernel);
    gaussian_prior_free(rate->prior);
    free(rate->form);
    free(rate->batch_moments);
    free(rate->records);
    free(rate->pulls);
    free(rate->sums);
    free(rate);
}

bool rate_needs_previous(const struct rate *rate)
{
    return rate->prior && rate->options->previous;
}

void rate_begin(struct rate *rate, const size_t *rows, size_t count, size_t shards, double noise)
{
    rate->rows = rows;
    rate->count = count;
    rate->shards = shards;
    rate->noise_variance = noise * noise;
    if (rate->kernel) {
        kernel_begin(rate->kernel, count, shards);
        kernel_set_variances(rate->kernel, rate->noise_variance, rate->bandwidth);
    }
}

static void load_records(struct rate *rate, struct span span, const float *messages)
{
    const size_t dimensions = rate->dimensions, width = rate->prior->width;
    const size_t *previous = rate->options->previous;
    for (size_t i = 0; i < span.count; i++) {
        const size_t row = rate->rows[span.first + i];
        float *record = rate->records + (span.first + i) * width;
        if (previous && previous[row] == SLIP_NO_ROW) {
            memset(record, 0, width * sizeof *record);
            continue;
        }
        memcpy(record, messages + i * dimensions, dimensions * sizeof *record);
        if (previous)
            memcpy(record + dimensions, messages + (span.count + i) * dimensions,
                   dimensions * sizeof *record);
        for (size_t k = 0; k < rate->side_count; k++)
            record[rate->prior->noisy + k] = rate->options->side[row * rate->side_count + k];
        record[width - 1] = 1;
    }
}

void rate_load(struct rate *rate, size_t shard, const float *messages)
{
    const struct span span = parallel_span(rate->count, rate->shards, shard);
    if (rate->kernel)
        kernel_load(rate->kernel, span, messages);
    else
        load_records(rate, span, messages);
}

/* One batch is too few rows to fit the prior on, so its moments are a moving sum. */
static void refit_prior(struct rate *rate)
{
    struct gaussian_prior *prior = rate->prior;
    const size_t width = prior->width, size = width * width;
    rate->product(rate->batch_moments, width, (struct matrix){rate->records, width, true},
                  (struct matrix){rate->records, width, false}, width, rate->count, width, false);
    if (rate->batch_moments[size - 1] == 0)
        return;
    const double kept = exp(-(double)rate->count / PRIOR_MEMORY_ROWS);
    for (size_t i = 0; i < size; i++)
        prior->moments[i] = kept * prior->moments[i] + rate->batch_moments[i];
    gaussian_prior_fit(prior, rate->noise_variance);
    for (size_t i = 0; i < size; i++)
        rate->form[i] = (float)prior->form[i];
}

void rate_refit(struct rate *rate)
{
    if (rate->steps++ < rate->next_refit)
        return;
    rate->next_refit =
        rate->steps + MIN(rate->steps / 4, (rate->kernel ? BANDWIDTH_STEPS : PRIOR_STEPS) - 1U);
    if (rate->prior) {
        refit_prior(rate);
    } else if (!rate->options->zero_bandwidth && rate->count > 1) {
        rate->bandwidth = kernel_best_bandwidth(rate->kernel);
        kernel_set_variances(rate->kernel, rate->noise_variance, rate->bandwidth);
    }
}

void rate_sum(struct rate *rate, size_t shard, bool with_gradient)
{
    if (rate->kernel) {
        kernel_sum_part(rate->kernel, shard, with_gradient);
        return;
    }
    const struct span span = parallel_span(rate->count, rate->shards, shard);
    const size_t width = rate->prior->width;
    const float *records = rate->records + span.first * width;
    float *pulls = rate->pulls + span.first * width;
    rate->product(pulls, width, (struct matrix){records, width, false},
                  (struct matrix){rate->form, width, false}, span.count, width, width, false);
    struct shard_sum sum = {0};
    for (size_t at = 0; at < span.count * width; at += width) {
        float quadratic = 0;
        for (size_t k = at; k < at + width; k++)
            quadratic += records[k] * pulls[k];
        sum.quadratic += quadratic;
        sum.records += records[at + width - 1];
    }
    rate->sums[shard] = sum;
}

static struct shard_sum whole_sum(const struct rate *rate)
{
    struct shard_sum whole = {0};
    for (size_t i = 0; i < rate->shards; i++) {
        whole.quadratic += rate->sums[i].quadratic;
        whole.records += rate->sums[i].records;
    }
    return whole;
}

/* Until a row with a previous one has come by, there is neither a prior nor a rate. */
static bool is_measurable(const struct rate *rate)
{
    return whole_sum(rate).records > 0 &&
           rate->prior->moments[rate->prior->width * rate->prior->width - 1] > 0;
}

double rate_bits(const struct rate *rate)
{
    if (rate->kernel)
        return kernel_bits(rate->kernel);
    if (!is_measurable(rate))
        return 0;
    const struct shard_sum whole = whole_sum(rate);
    double derivative;
    return M_LOG2E * (whole.quadratic / whole.records / 2 +
                      gaussian_prior_offset(rate->prior, rate->noise_variance, &derivative));
}

double rate_add_gradient(const struct rate *rate, size_t shard, float weight, float *gradient)
{
    const struct span span = parallel_span(rate->count, rate->shards, shard);
    if (rate->kernel)
        return kernel_add_gradient(rate->kernel, span, weight, gradient);
    if (!is_measurable(rate))
        return 0;
    const size_t dimensions = rate->dimensions, width = rate->prior->width;
    const float scale = (float)(weight * M_LOG2E / whole_sum(rate).records);
    for (size_t at = 0; at < rate->prior->noisy; at += dimensions)
        for (size_t i = span.first; i < span.first + span.count; i++, gradient += dimensions)
            for (size_t k = 0; k < dimensions; k++)
                gradient[k] += scale * rate->pulls[i * width + at + k];
    double derivative;
    gaussian_prior_offset(rate->prior, rate->noise_variance, &derivative);
    return M_LOG2E * derivative / (double)rate->shards;
}
