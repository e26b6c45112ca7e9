/* Order a record backwards, so that the constant comes first and f last, and factor its second moments, noise
 * included, as L·Lᵀ. Row i of L⁻¹ then takes a record to the innovation of value i given those before it,
 * scaled to unit variance. The last d rows are the prior: W, with form = WᵀW and det Σ = Π Lᵢᵢ². */
#include "info/gaussian.h"

#include "base/linear.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct gaussian_prior *gaussian_prior_create(size_t dimensions, size_t lags, size_t side_count)
{
    struct gaussian_prior *prior = allocate(1, sizeof *prior);
    prior->dimensions = dimensions;
    prior->noisy = dimensions * (lags + 1);
    const size_t width = prior->width = prior->noisy + side_count + 1;
    prior->moments = allocate(width * width, sizeof(double));
    prior->form = allocate(width * width, sizeof(double));
    prior->scratch = allocate(width * (width + 1), sizeof(double));
    return prior;
}

void gaussian_prior_free(struct gaussian_prior *prior)
{
    if (!prior)
        return;
    free(prior->moments);
    free(prior->form);
    free(prior->scratch);
    free(prior);
}

/* The ridge is a share of each value's second moment. Side inputs may be constant or repeat each other. */
static bool factor_backwards(const struct gaussian_prior *prior, double noise_variance, double ridge)
{
    const size_t width = prior->width, last = width * width - 1;
    double *factor = prior->scratch;
    for (size_t i = 0; i <= last; i++)
        factor[last - i] = prior->moments[i] / prior->moments[last];
    for (size_t i = 0; i < width; i++) {
        double *variance = &factor[last - i * (width + 1)];
        *variance += ridge * *variance + (i < prior->noisy ? noise_variance : ridge);
    }
    return linear_cholesky(factor, width);
}

/* Row `row` of L⁻¹, in a record's own order. */
static void invert_row(const double *factor, size_t width, size_t row, double *whitener)
{
    memset(whitener, 0, width * sizeof *whitener);
    for (size_t j = row + 1; j-- > 0;) {
        double sum = j == row;
        for (size_t k = j + 1; k <= row; k++)
            sum -= whitener[width - 1 - k] * factor[k * width + j];
        whitener[width - 1 - j] = sum / factor[j * width + j];
    }
}

double gaussian_prior_fit(struct gaussian_prior *prior, double noise_variance)
{
    const size_t width = prior->width;
    /* Moments summed in floats can fall just short of positive definite. */
    static const double ridges[] = {1e-12, 1e-6, 1e-4, 1e-2};
    size_t tried = 0;
    while (!factor_backwards(prior, noise_variance, ridges[tried]))
        if (++tried == COUNT_OF(ridges))
            return prior->log_determinant = NAN;
    double *factor = prior->scratch, *whitener = factor + width * width;
    memset(prior->form, 0, width * width * sizeof(double));
    prior->log_determinant = 0;
    for (size_t row = width - prior->dimensions; row < width; row++) {
        invert_row(factor, width, row, whitener);
        linear_add_outer(prior->form, 1, whitener, width, whitener, width);
        prior->log_determinant += 2 * log(factor[row * width + row]);
    }
    return fmax(0, M_LOG2E / 2 * (prior->log_determinant - (double)prior->dimensions * log(noise_variance)));
}

double gaussian_prior_offset(const struct gaussian_prior *prior, double noise_variance, double *derivative)
{
    const double dimensions = (double)prior->dimensions;
    double from_noise = 0;
    for (size_t i = 0; i < prior->noisy; i++)
        from_noise += noise_variance * prior->form[i * (prior->width + 1)];
    *derivative = from_noise - dimensions;
    return (from_noise - dimensions + prior->log_determinant - dimensions * log(noise_variance)) / 2;
}

static size_t row_before(const struct gaussian_sample *sample, size_t row)
{
    return sample->previous ? sample->previous[row] : row - 1;
}

/* False if the row has too few before it. Points are measured from the first, which loses less to rounding.
 */
static bool make_record(const struct gaussian_sample *sample, size_t row, double *record)
{
    size_t at = row;
    for (size_t lag = 0; lag <= sample->lags; lag++) {
        if (lag > 0 && (at = row_before(sample, at)) >= sample->rows)
            return false;
        for (size_t k = 0; k < sample->dimensions; k++)
            *record++ = (double)sample->points[at * sample->dimensions + k] - sample->points[k];
    }
    for (size_t k = 0; k < sample->side_count; k++)
        *record++ = sample->side[row * sample->side_count + k];
    *record = 1;
    return true;
}

/* NaN if no row has enough before it. */
static double bound_if_any(const struct gaussian_sample *sample, double noise_variance)
{
    struct gaussian_prior *prior =
        gaussian_prior_create(sample->dimensions, sample->lags, sample->side_count);
    const size_t width = prior->width;
    double *record = allocate(width, sizeof *record);
    for (size_t row = 0; row < sample->rows; row++)
        if (make_record(sample, row, record))
            linear_add_outer(prior->moments, 1, record, width, record, width);
    const double bits =
        prior->moments[width * width - 1] > 0 ? gaussian_prior_fit(prior, noise_variance) : NAN;
    free(record);
    gaussian_prior_free(prior);
    return bits;
}

double gaussian_bound_bits(const struct gaussian_sample *sample, double noise_variance)
{
    if (sample->rows == 0)
        return 0;
    const double bits = bound_if_any(sample, noise_variance);
    struct gaussian_sample independent = *sample;
    independent.lags = 0;
    return isnan(bits) ? bound_if_any(&independent, noise_variance) : bits;
}
