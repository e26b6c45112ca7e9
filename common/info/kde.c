#include "info/estimators.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "info/bumps.h"
#include "info/normal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PARTS = 16, VALIDATION_ROWS = 2000, SEARCH_STEPS = 8 };

/* The search for a width runs between these multiples of Scott's, and stops short of a kernel so tall that
 * underflow, not the data, would set the likelihood. */
#define NARROWEST (1.0 / 32)
#define WIDEST 2.0
#define TALLEST_NATS 20.0

/* The kernel density of one side, or of both: a bump on each row, seen only from rows of its class. */
struct density {
    const struct paired *sample;
    const struct paired_side *side;
    struct normal shape;
    struct grouping grouping;
    size_t *bump_of_row;
    struct bumps bumps;
    double width;
    size_t scored;
    double *others; /* for each scored row, the sum of the other rows' bumps */
};

static struct density density_create(const struct paired *sample, const struct paired_side *side,
                                     const double *covariance)
{
    struct density density = {
        .sample = sample,
        .side = side,
        .shape = normal_create(NULL, covariance, sample->dimensions, side->first, side->dimensions),
        .grouping = cells_group(side->classes, sample->rows),
        .bump_of_row = allocate(sample->rows, sizeof(size_t)),
        .bumps = bumps_create(sample->rows, side->dimensions),
        .others = allocate(sample->rows, sizeof(double)),
    };
    double white[MUTUAL_MAX_COLUMNS];
    for (size_t i = 0; i < sample->rows; i++) {
        size_t row = density.grouping.order[i];
        density.bump_of_row[row] = i;
        normal_whiten(&density.shape, paired_point(sample, side, row), white);
        bumps_place(&density.bumps, i, white);
    }
    return density;
}

static void density_free(struct density *density)
{
    normal_free(&density->shape);
    grouping_free(&density->grouping);
    bumps_free(&density->bumps);
    free(density->bump_of_row);
    free(density->others);
}

static void sum_part(void *context, size_t part)
{
    struct density *density = context;
    struct span span = parallel_span(density->scored, PARTS, part);
    double white[MUTUAL_MAX_COLUMNS];
    for (size_t row = span.first; row < span.first + span.count; row++) {
        const size_t *start = &density->grouping.starts[density->side->classes.of[row]];
        size_t own = density->bump_of_row[row];
        normal_whiten(&density->shape, paired_point(density->sample, density->side, row), white);
        density->others[row] = density->side->dimensions == 0
                                   ? (double)(start[1] - start[0] - 1)
                                   : bumps_sum(&density->bumps, start[0], own, white, density->width) +
                                         bumps_sum(&density->bumps, own + 1, start[1], white, density->width);
    }
}

static void density_sum(struct density *density, double width, size_t scored)
{
    density->width = width;
    density->scored = scored;
    parallel_run(PARTS, sum_part, density);
}

static double log_density(const struct density *density, size_t row, double own_weight)
{
    return log((density->others[row] + own_weight) / (double)(density->sample->rows - 1)) +
           density->shape.log_peak - (double)density->side->dimensions * log(density->width);
}

/* The sum S over other rows has variance 2^(-d/2)·E[S], so log S is too low by 2^(-d/2) / 2·E[S]. Counting
 * the row's own bump with this weight, rather than 1 or 0, cancels that. */
static double own_weight(const struct density *density)
{
    return exp2(-(double)density->side->dimensions / 2) / 2;
}

static double held_out_likelihood(struct density *density, double log_width)
{
    density_sum(density, exp(log_width), MIN(density->sample->rows, (size_t)VALIDATION_ROWS));
    double sum = 0;
    for (size_t row = 0; row < density->scored; row++)
        if (density->others[row] > 0) /* otherwise it is alone in its class, whatever the width */
            sum += log_density(density, row, 0);
    return sum;
}

/* Golden-section search on the logarithm. */
static double validate_width(struct density *joint, double scott)
{
    const double golden = (sqrt(5) - 1) / 2;
    /* `best` lies between the ends, nearer to `close`; the next trial goes on its other side. */
    double distant = log(scott) + fmax(log(NARROWEST), -TALLEST_NATS / (double)joint->side->dimensions);
    double close = log(scott * WIDEST);
    double best = distant + golden * (close - distant), best_likelihood = held_out_likelihood(joint, best);
    for (int step = 0; step < SEARCH_STEPS; step++) {
        double trial = distant + golden * (best - distant), likelihood = held_out_likelihood(joint, trial);
        if (likelihood > best_likelihood) {
            close = best;
            best = trial;
            best_likelihood = likelihood;
        } else {
            distant = close;
            close = trial;
        }
    }
    return exp(best);
}

void estimate_by_kde(const struct paired *sample, bool cross_validate, struct pointwise *terms)
{
    double *covariance = paired_covariance_within(sample);
    struct density x = density_create(sample, &sample->x, covariance);
    struct density y = density_create(sample, &sample->y, covariance);
    struct density joint = density_create(sample, &sample->joint, covariance);
    free(covariance);

    double class_rows = (double)sample->rows / exp2(cells_entropy_bits(sample->joint.classes, sample->rows));
    double scott = pow(class_rows, -1 / ((double)sample->dimensions + 4));
    double width = cross_validate ? validate_width(&joint, scott) : scott;
    size_t scored = paired_affordable_rows(sample);
    density_sum(&x, width, scored);
    density_sum(&y, width, scored);
    density_sum(&joint, width, scored);
    for (size_t row = 0; row < scored; row++) {
        terms->nats[row] = log_density(&joint, row, own_weight(&joint)) -
                           log_density(&x, row, own_weight(&x)) - log_density(&y, row, own_weight(&y));
        terms->lonely_share += joint.others[row] < own_weight(&joint) ? 1 / (double)scored : 0;
    }
    snprintf(terms->setting, sizeof terms->setting, "bandwidth %.3g of the data's spread", width);
    density_free(&x);
    density_free(&y);
    density_free(&joint);
}
