/* With s = σ² + h, eᵢⱼ = exp(-|fᵢ - fⱼ|² / 2s) and pᵢⱼ = eᵢⱼ / Σⱼ eᵢⱼ, the bound's derivative by fᵢ is
 *
 *     (1 / Ns) Σⱼ (pᵢⱼ + pⱼᵢ)(fᵢ - fⱼ).
 *
 * A few rows of p are made at a time and added to both ends of each pair, so each exponential is taken once
 * and no N × N matrix is kept. */
#include "info/kernel.h"

#include "base/memory.h"
#include "nn/aligned.h"
#include "nn/elementary.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { GROUP = 4, MAX_PARTS = 8, ROWS_A_PART = 128 };

struct part {
    float *pairs; /* GROUP × stride: distances, then eᵢⱼ */
    float *pulls; /* dimensions × stride of Σⱼ (pᵢⱼ + pⱼᵢ) fⱼ, then one row of Σⱼ pⱼᵢ */
    double sum;
    char apart[CACHE_LINE];
};

struct kernel {
    size_t rows, stride, dimensions, part_count, max_parts;
    float *columns; /* dimensions × stride, so that a vector holds one coordinate of several points */
    double noise_variance, bandwidth;
    struct part *parts;
};

struct kernel *kernel_create(size_t max_rows, size_t dimensions, size_t max_parts)
{
    struct kernel *kernel = allocate(1, sizeof *kernel);
    const size_t stride = WHOLE_LANES(max_rows);
    kernel->dimensions = dimensions;
    kernel->max_parts = max_parts;
    kernel->columns = aligned_floats(dimensions * stride);
    kernel->parts = allocate(max_parts, sizeof *kernel->parts);
    for (size_t i = 0; i < max_parts; i++) {
        kernel->parts[i].pairs = aligned_floats(GROUP * stride);
        kernel->parts[i].pulls = aligned_floats((dimensions + 1) * stride);
    }
    return kernel;
}

void kernel_free(struct kernel *kernel)
{
    if (!kernel)
        return;
    for (size_t i = 0; i < kernel->max_parts; i++) {
        free(kernel->parts[i].pairs);
        free(kernel->parts[i].pulls);
    }
    free(kernel->parts);
    free(kernel->columns);
    free(kernel);
}

void kernel_begin(struct kernel *kernel, size_t rows, size_t parts)
{
    kernel->rows = rows;
    kernel->stride = WHOLE_LANES(rows);
    kernel->part_count = parts;
}

void kernel_load(struct kernel *kernel, struct span rows, const float *points)
{
    for (size_t k = 0; k < kernel->dimensions; k++)
        for (size_t i = 0; i < rows.count; i++)
            kernel->columns[k * kernel->stride + rows.first + i] = points[i * kernel->dimensions + k];
}

void kernel_set_variances(struct kernel *kernel, double noise_variance, double bandwidth)
{
    kernel->noise_variance = noise_variance;
    kernel->bandwidth = bandwidth;
}

static struct span groups_of(const struct kernel *kernel, size_t part)
{
    return parallel_span((kernel->rows + GROUP - 1) / GROUP, kernel->part_count, part);
}

/* Squared distances from a group of points to all, and FLT_MAX to the padding. Differences keep their
 * precision when σ is tiny beside the points' spread; |a|² + |b|² - 2a·b would not. */
KERNEL_PART void measure_group(const struct kernel *kernel, size_t first, float *pairs)
{
    const size_t stride = kernel->stride;
    const float *end = kernel->columns + kernel->dimensions * stride;
    for (size_t j = 0; j < stride; j += LANES) {
        floats sums[GROUP] = {0};
        for (const float *column = kernel->columns; column < end; column += stride)
            for (size_t g = 0; g < GROUP; g++) {
                const floats difference = *(const floats *)(column + j) - column[first + g];
                sums[g] += difference * difference;
            }
        for (size_t g = 0; g < GROUP; g++)
            *(floats *)(pairs + g * stride + j) = sums[g];
    }
    for (size_t g = 0; g < GROUP; g++)
        for (size_t j = kernel->rows; j < stride; j++)
            pairs[g * stride + j] = FLT_MAX;
}

/* `shares` holds 1 / Σⱼ eᵢⱼ for each of the group. */
KERNEL_PART void pull_group(const struct kernel *kernel, size_t first, const float *shares, struct part *part)
{
    const size_t stride = kernel->stride;
    const float *pairs = part->pairs;
    float *pulls = part->pulls;
    for (size_t k = 0; k < kernel->dimensions; k++, pulls += stride) {
        const float *column = kernel->columns + k * stride;
        float weights[GROUP];
        floats own[GROUP] = {0};
        for (size_t g = 0; g < GROUP; g++)
            weights[g] = shares[g] * column[first + g];
        for (size_t j = 0; j < stride; j += LANES) {
            const floats others = *(const floats *)(column + j);
            floats pull = *(floats *)(pulls + j);
            for (size_t g = 0; g < GROUP; g++) {
                const floats e = *(const floats *)(pairs + g * stride + j);
                own[g] += e * others;
                pull += e * weights[g];
            }
            *(floats *)(pulls + j) = pull;
        }
        for (size_t g = 0; g < GROUP; g++)
            pulls[first + g] += shares[g] * sum_of_lanes(own[g]);
    }
    for (size_t j = 0; j < stride; j += LANES) {
        floats pull = *(floats *)(pulls + j);
        for (size_t g = 0; g < GROUP; g++)
            pull += *(const floats *)(pairs + g * stride + j) * shares[g];
        *(floats *)(pulls + j) = pull;
    }
}

static float exponent_scale(double variance)
{
    return (float)fmax(-M_LOG2E / (2 * variance), -FLT_MAX);
}

VECTORISED static void sum_groups(const struct kernel *kernel, struct span groups, bool with_gradient,
                                  struct part *part)
{
    const size_t stride = kernel->stride;
    const float scale = exponent_scale(kernel->noise_variance + kernel->bandwidth);
    float *pairs = part->pairs;
    for (size_t first = groups.first * GROUP; first < (groups.first + groups.count) * GROUP; first += GROUP) {
        measure_group(kernel, first, pairs);
        for (size_t j = 0; j < GROUP * stride; j++)
            pairs[j] = elementary_exp2(pairs[j] * scale);
        float shares[GROUP] = {0};
        double product = 1;
        for (size_t g = 0; g < MIN(GROUP, kernel->rows - first); g++) {
            const float sum = sum_of_vectors(pairs + g * stride, stride);
            shares[g] = 1 / sum;
            product *= sum;
        }
        part->sum += log2(product);
        if (with_gradient)
            pull_group(kernel, first, shares, part);
    }
}

void kernel_sum_part(struct kernel *kernel, size_t part, bool with_gradient)
{
    kernel->parts[part].sum = 0;
    if (with_gradient)
        memset(kernel->parts[part].pulls, 0, (kernel->dimensions + 1) * kernel->stride * sizeof(float));
    sum_groups(kernel, groups_of(kernel, part), with_gradient, &kernel->parts[part]);
}

static double mean_over_parts(const struct kernel *kernel)
{
    double sum = 0;
    for (size_t i = 0; i < kernel->part_count; i++)
        sum += kernel->parts[i].sum;
    return sum / (double)kernel->rows;
}

double kernel_bits(const struct kernel *kernel)
{
    return log2((double)kernel->rows) - mean_over_parts(kernel) +
           (double)kernel->dimensions / 2 * log2(1 + kernel->bandwidth / kernel->noise_variance);
}

static float total_pull(const struct kernel *kernel, size_t at)
{
    float sum = 0;
    for (size_t part = 0; part < kernel->part_count; part++)
        sum += kernel->parts[part].pulls[at];
    return sum;
}

double kernel_add_gradient(const struct kernel *kernel, struct span rows, float weight, float *gradient)
{
    const size_t dimensions = kernel->dimensions, stride = kernel->stride;
    const double variance = kernel->noise_variance + kernel->bandwidth;
    const float scale = (float)(M_LOG2E / ((double)kernel->rows * variance));
    /* The first term depends only on f/√s, so its derivative by log √s is -Σᵢ fᵢ·∂/∂fᵢ. The derivatives add
     * up to zero, so f may be measured from the first point, which loses less to rounding. */
    double outward = 0;
    for (size_t i = rows.first; i < rows.first + rows.count; i++, gradient += dimensions) {
        const float mass = 1 + total_pull(kernel, dimensions * stride + i);
        float along = 0;
        for (size_t k = 0; k < dimensions; k++) {
            const float *column = kernel->columns + k * stride;
            const float derivative = scale * (mass * column[i] - total_pull(kernel, k * stride + i));
            gradient[k] += weight * derivative;
            along += derivative * (column[i] - column[0]);
        }
        outward += along;
    }
    const double share = (double)rows.count / (double)kernel->rows;
    return -(outward * kernel->noise_variance + share * M_LOG2E * (double)dimensions * kernel->bandwidth) /
           variance;
}

/* The mean squared distance from one point to the others, each weighted by its kernel. */
KERNEL_PART float expected_distance(const float *distances, size_t rows, float scale)
{
    /* Distances are not negative, so they order as their bits do, and integer minima vectorise. */
    uint32_t least = UINT32_MAX;
    for (size_t j = 0; j < rows; j++)
        least = MIN(least, bits_of_float(distances[j]));
    const float nearest = float_of_bits(least);
    float weights[LANES] = {0}, sums[LANES] = {0};
    for (size_t j = 0; j < rows; j += LANES)
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++) {
            const float distance = distances[j + lane], exponent = (distance - nearest) * scale;
            const float weight = exponent > -40 && distance < FLT_MAX ? elementary_exp2(exponent) : 0;
            weights[lane] += weight;
            sums[lane] += weight * distance;
        }
    return sum_of_vectors(sums, LANES) / sum_of_vectors(weights, LANES);
}

VECTORISED static void expect_groups(const struct kernel *kernel, struct span groups, struct part *part)
{
    const float scale = exponent_scale(kernel->bandwidth);
    part->sum = 0;
    for (size_t first = groups.first * GROUP; first < (groups.first + groups.count) * GROUP; first += GROUP) {
        measure_group(kernel, first, part->pairs);
        for (size_t g = 0; g < MIN(GROUP, kernel->rows - first); g++) {
            float *distances = part->pairs + g * kernel->stride;
            distances[first + g] = FLT_MAX;
            part->sum += expected_distance(distances, kernel->rows, scale);
        }
    }
}

static void expect_part(void *context, size_t part)
{
    struct kernel *kernel = context;
    expect_groups(kernel, groups_of(kernel, part), &kernel->parts[part]);
}

/* One step of expectation-maximisation. The likelihood rises with h wherever this exceeds h. */
static double next_bandwidth(struct kernel *kernel, double bandwidth)
{
    kernel->bandwidth = bandwidth;
    parallel_run(kernel->part_count, expect_part, kernel);
    return mean_over_parts(kernel) / (double)kernel->dimensions;
}

double kernel_best_bandwidth(struct kernel *kernel)
{
    const double widest = kernel->rows < 2 ? 0 : next_bandwidth(kernel, INFINITY);
    if (!(widest > 0))
        return 0;
    /* next_bandwidth() rises with h, so the fixed point lies between its two extremes, and each step of the
     * bisection may move its end as far as the value that it returned. */
    double low = fmax(next_bandwidth(kernel, 0), widest * 1e-12), high = widest;
    while (high > low * 1.02) {
        const double middle = sqrt(low * high), next = next_bandwidth(kernel, middle);
        if (next > middle)
            low = next;
        else
            high = fmax(next, low);
    }
    return sqrt(low * high);
}

static struct kernel *load_sample(const float *points, size_t rows, size_t dimensions)
{
    const size_t parts = CLAMP(rows / ROWS_A_PART, 1, MAX_PARTS);
    struct kernel *kernel = kernel_create(rows, dimensions, parts);
    kernel_begin(kernel, rows, parts);
    kernel_load(kernel, (struct span){0, rows}, points);
    return kernel;
}

static void sum_part(void *kernel, size_t part)
{
    kernel_sum_part(kernel, part, false);
}

double kernel_bound_bits(const float *points, size_t rows, size_t dimensions, double noise_variance,
                         double bandwidth)
{
    if (rows == 0)
        return 0;
    struct kernel *kernel = load_sample(points, rows, dimensions);
    kernel_set_variances(kernel, noise_variance, bandwidth);
    parallel_run(kernel->part_count, sum_part, kernel);
    const double bits = kernel_bits(kernel);
    kernel_free(kernel);
    return bits;
}

double kernel_bandwidth(const float *points, size_t rows, size_t dimensions)
{
    struct kernel *kernel = load_sample(points, rows, dimensions);
    const double bandwidth = kernel_best_bandwidth(kernel);
    kernel_free(kernel);
    return bandwidth;
}
