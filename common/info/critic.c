/* For any critic r ≥ 0 and m independent rows, I(X;Y) ≥ E log [r(xᵢ, yᵢ) / (1/m) Σⱼ r(xᵢ, yⱼ)]. The best
 * critic is p(x, y) / p(x)·p(y). Ours is that ratio for a Gaussian mixture in each combination of classes. */
#include "info/estimators.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "info/bumps.h"
#include "info/mixture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FITTED_ROWS = 20000, SCORED_ROWS = 50000, FEW_CONTRASTS = 512, MANY_CONTRASTS = 4096 };

#define RATIO_FLOOR 1e-3     /* limits what a row costs that the mixture did not foresee */
#define FEW_SUFFICE_NATS 1.5 /* the bound falls short by roughly e^I / 2m */
#define NEGLIGIBLE_NATS 14.0

struct critic_part {
    uint32_t x_class, y_class;
    double log_share;
    struct normal x, y, joint;
};

struct critic {
    struct critic_part *parts;
    size_t count;
};

static void critic_add(struct critic *critic, const struct paired *sample, size_t row, double class_share,
                       const struct mixture_component *component)
{
    const double *mean = component->normal.mean, *covariance = component->covariance;
    size_t d = sample->dimensions;
    critic->parts = reallocate(critic->parts, critic->count + 1, sizeof *critic->parts);
    critic->parts[critic->count++] = (struct critic_part){
        sample->x.classes.of[row],
        sample->y.classes.of[row],
        log(class_share * component->share),
        normal_create(mean, covariance, d, sample->x.first, sample->x.dimensions),
        normal_create(mean, covariance, d, sample->y.first, sample->y.dimensions),
        normal_create(mean, covariance, d, 0, d),
    };
}

static struct critic critic_fit(const struct paired *sample, struct random *rng)
{
    size_t d = sample->dimensions;
    struct critic critic = {0};
    struct grouping grouping = cells_group(sample->joint.classes, sample->rows);
    double *prior = paired_covariance_within(sample), *points = allocate(sample->rows * d, sizeof *points);
    for (size_t cell = 0; cell < sample->joint.classes.count; cell++) {
        const size_t *members = grouping.order + grouping.starts[cell];
        size_t count = grouping.starts[cell + 1] - grouping.starts[cell];
        if (count == 0)
            continue;
        for (size_t i = 0; i < count; i++)
            memcpy(points + i * d, paired_point(sample, &sample->joint, members[i]), d * sizeof *points);
        struct mixture mixture = mixture_fit(points, count, d, prior, rng);
        for (size_t k = 0; k < mixture.count; k++)
            critic_add(&critic, sample, members[0], (double)count / (double)sample->rows,
                       &mixture.components[k]);
        mixture_free(&mixture);
    }
    free(prior);
    free(points);
    grouping_free(&grouping);
    return critic;
}

static void critic_free(struct critic *critic)
{
    for (size_t k = 0; k < critic->count; k++) {
        normal_free(&critic->parts[k].x);
        normal_free(&critic->parts[k].y);
        normal_free(&critic->parts[k].joint);
    }
    free(critic->parts);
}

/* What is known of one row within its block of contrasts. */
struct contrast {
    double log_x, log_y; /* the mixture's marginal densities */
    double own, all;     /* r(xᵢ, yᵢ) and Σⱼ r(xᵢ, yⱼ) */
    size_t bump;
};

static double log_add(double a, double b)
{
    return MAX(a, b) + log1p(exp(-fabs(a - b)));
}

static struct contrast start_contrast(const struct critic *critic, const struct paired *block, size_t row)
{
    struct contrast contrast = {.log_x = -INFINITY, .log_y = -INFINITY};
    double white[MUTUAL_MAX_COLUMNS];
    for (size_t k = 0; k < critic->count; k++) {
        const struct critic_part *part = &critic->parts[k];
        if (part->x_class == block->x.classes.of[row])
            contrast.log_x = log_add(contrast.log_x,
                                     part->log_share +
                                         normal_whiten(&part->x, paired_point(block, &block->x, row), white));
        if (part->y_class == block->y.classes.of[row])
            contrast.log_y = log_add(contrast.log_y,
                                     part->log_share +
                                         normal_whiten(&part->y, paired_point(block, &block->y, row), white));
    }
    return contrast;
}

/* Whitens the point that has this row's numbers on one side and the part's mean on the other. */
static void whiten_side(const struct critic_part *part, const struct paired *block,
                        const struct paired_side *side, size_t row, double *white)
{
    double point[MUTUAL_MAX_COLUMNS];
    memcpy(point, part->joint.mean, block->dimensions * sizeof *point);
    memcpy(point + side->first, paired_point(block, side, row), side->dimensions * sizeof *point);
    normal_whiten(&part->joint, point, white);
}

/* A part adds q(part | xᵢ) · q(yⱼ | xᵢ, part) / q(yⱼ) to r(xᵢ, yⱼ). Whitening is linear, so the residual of
 * yⱼ given xᵢ is a term in yⱼ plus a term in xᵢ: a bump for each j, seen from a place for each i. */
static void add_part(const struct critic_part *part, const struct paired *block, struct bumps *bumps,
                     struct contrast *contrasts)
{
    double white[MUTUAL_MAX_COLUMNS], *residual = white + block->y.first;
    size_t count = 0;
    for (size_t row = 0; row < block->rows; row++) {
        if (block->y.classes.of[row] != part->y_class)
            continue;
        whiten_side(part, block, &block->y, row, white);
        for (size_t i = 0; i < block->y.dimensions; i++)
            residual[i] = -residual[i];
        bumps_place(bumps, count, residual);
        bumps->log_heights[count] = (float)(part->joint.log_peak - part->x.log_peak - contrasts[row].log_y);
        contrasts[row].bump = count++;
    }
    for (size_t row = 0; row < block->rows; row++) {
        struct contrast *contrast = &contrasts[row];
        if (block->x.classes.of[row] != part->x_class)
            continue;
        double log_weight = part->log_share - contrast->log_x +
                            normal_whiten(&part->x, paired_point(block, &block->x, row), white);
        if (log_weight < -NEGLIGIBLE_NATS)
            continue;
        whiten_side(part, block, &block->x, row, white);
        contrast->all += exp(log_weight) * bumps_sum(bumps, 0, count, residual, 1);
        if (block->y.classes.of[row] == part->y_class)
            contrast->own +=
                exp(log_weight) * bumps_sum(bumps, contrast->bump, contrast->bump + 1, residual, 1);
    }
}

/* Returns the sum of the terms. */
static double score_block(const struct critic *critic, const struct paired *block, double *nats)
{
    struct contrast *contrasts = allocate(block->rows, sizeof *contrasts);
    struct bumps bumps = bumps_create(block->rows, block->y.dimensions);
    for (size_t row = 0; row < block->rows; row++)
        contrasts[row] = start_contrast(critic, block, row);
    for (size_t k = 0; k < critic->count; k++)
        add_part(&critic->parts[k], block, &bumps, contrasts);
    double sum = 0;
    for (size_t row = 0; row < block->rows; row++) {
        nats[row] = log((RATIO_FLOOR + contrasts[row].own) /
                        (RATIO_FLOOR + contrasts[row].all / (double)block->rows));
        sum += nats[row];
    }
    bumps_free(&bumps);
    free(contrasts);
    return sum;
}

/* Returns the mean term. */
static double score_rows(const struct critic *critic, const struct paired *rows, size_t contrasts,
                         double *nats)
{
    size_t blocks = (rows->rows + contrasts - 1) / contrasts;
    double sum = 0;
    for (size_t i = 0; i < blocks; i++) {
        struct span span = parallel_span(rows->rows, blocks, i);
        struct paired block = paired_slice(rows, span.first, span.count);
        sum += score_block(critic, &block, nats + span.first);
    }
    return sum / (double)rows->rows;
}

struct halves {
    const struct paired *sample;
    uint64_t seed;
    double *nats;
    size_t part_counts[2];
};

static void score_half(void *context, size_t half)
{
    struct halves *halves = context;
    struct span own = parallel_span(halves->sample->rows, 2, half);
    struct span other = parallel_span(halves->sample->rows, 2, 1 - half);
    struct paired fitted = paired_slice(halves->sample, other.first, MIN(other.count, (size_t)FITTED_ROWS));
    struct paired scored = paired_slice(halves->sample, own.first, MIN(own.count, (size_t)SCORED_ROWS));
    struct random rng = {halves->seed + half + 1};
    struct critic critic = critic_fit(&fitted, &rng);
    if (score_rows(&critic, &scored, FEW_CONTRASTS, halves->nats + own.first) > FEW_SUFFICE_NATS)
        score_rows(&critic, &scored, MANY_CONTRASTS, halves->nats + own.first);
    halves->part_counts[half] = critic.count;
    critic_free(&critic);
}

void estimate_by_critic(const struct paired *sample, uint64_t seed, struct pointwise *terms)
{
    struct halves halves = {.sample = sample, .seed = seed, .nats = terms->nats};
    parallel_run(2, score_half, &halves);
    size_t *sizes = cells_sizes(sample->joint.classes, sample->rows);
    for (size_t row = 0; row < sample->rows; row++)
        terms->lonely_share += sizes[sample->joint.classes.of[row]] < 4 ? 1 / (double)sample->rows : 0;
    free(sizes);
    snprintf(terms->setting, sizeof terms->setting, "a lower bound, from mixtures of %zu and %zu Gaussians",
             halves.part_counts[0], halves.part_counts[1]);
}
