/* Trellis-coded axes: the principal axes, under the guide's metric, of what the predictor misses. All have
 * the same step in that metric, which the price of a bit sets. */
#include "design/tier_design.h"

#include "base/linear.h"
#include "base/memory.h"
#include "codec/trellis.h"
#include "design/tier_odds.h"
#include "design/tier_tables.h"

#include <math.h>
#include <stdlib.h>

enum { SQUARE = CODE_MAX_DIMENSIONS * CODE_MAX_DIMENSIONS };

/* The rate from which an axis does better without zero on its odd grid. */
#define FINE_BITS 0.85

struct axes {
    double *directions;                    /* phases × d × d, a row each, of length 1 in the metric */
    double variances[CODE_MAX_DIMENSIONS]; /* means over the day */
};

static void find_axes(struct axes *axes, const struct lloyd *lloyd, const double *misses)
{
    const size_t d = lloyd->brief->space->dimensions, phases = lloyd->brief->space->tables->phases;
    double(*m)[SQUARE] = allocate(5, sizeof *m), variances[CODE_MAX_DIMENSIONS];
    double *metric = m[0], *root = m[1], *upper = m[2], *work = m[3], *turn = m[4];
    for (size_t j = 0; j < d; j++)
        axes->variances[j] = 0;
    for (size_t phase = 0; phase < phases; phase++) {
        /* With W = L·Lᵀ and v an eigenvector of Lᵀ·C·L, the axis is L⁻ᵀ·v = W⁻¹·L·v. */
        tier_metric(lloyd->tier, d, phase, metric);
        tier_metric(lloyd->tier, d, phase, root);
        linear_cholesky(root, d);
        linear_transpose(upper, root, d, d);
        linear_sandwich(work, upper, misses + phase * d * d, d, d);
        linear_eigen(work, d, variances, turn);
        linear_transpose(upper, turn, d, d);
        linear_product(work, root, upper, d, d, d);
        linear_solve(metric, work, d, d);
        linear_transpose(axes->directions + phase * d * d, work, d, d);
        for (size_t j = 0; j < d; j++)
            axes->variances[j] += MAX(variances[j], 0) / (double)phases;
    }
    free(m);
}

/* Theory gives a squared half-step of 2.9 prices at high rates; these are what measured best. */
static double half_step(const struct lloyd *lloyd, bool fine)
{
    return sqrt(lloyd->price * (fine ? 2.5 : 4.2));
}

static void write_axes(const struct axes *axes, struct lloyd *lloyd)
{
    const size_t d = lloyd->brief->space->dimensions;
    Slipcast__Tier *tier = lloyd->tier;

    for (size_t axis = 0; axis + 1 < tier->n_stages; axis++) {

        for (size_t phase = 0; phase < lloyd->brief->space->tables->phases; phase++) {
            double step[CODE_MAX_DIMENSIONS];
            for (size_t j = 0; j < d; j++)
                step[j] = half_step(lloyd, tier->stages[1 + axis]->fine) *
                          axes->directions[(phase * d + axis) * d + j];
            stage_set_vector(tier->stages[1 + axis], phase, step, d);
        }
    }
    tier_set_escape(tier, d, lloyd->price);
}

static double guessed_bits(const struct tier_brief *brief, size_t axis)
{
    const size_t d = brief->space->dimensions, phases = brief->space->tables->phases;
    double bits = 0;
    for (size_t phase = 0; phase < phases; phase++)
        bits += log2(MAX(brief->guess->variances[phase * d + axis] / brief->guess->level, 1)) / 2;
    return bits / (double)phases;
}

/* Gives each axis that is worth sending a stage, with Gaussian odds. */
static void start_stages(const struct axes *axes, struct lloyd *lloyd)
{
    const struct code *space = lloyd->brief->space;
    size_t count = 1;
    while (count < space->dimensions && axes->variances[count] > 0.8 * lloyd->price / (2 * M_LN2))
        count++;
    tier_set_axis_count(lloyd->tier, count);
    stage_set_odds(lloyd->tier->stages[0], (double[]){1, 1e-4});
    for (size_t axis = 0; axis < count; axis++) {
        const double spread = MAX(sqrt(axes->variances[axis]) / (2 * half_step(lloyd, true)), 0.35);
        const size_t tokens = MIN(trellis_token((unsigned)MIN(12 * spread + 3, 1e6)) + 1, TRELLIS_MAX_TOKENS);
        double shares[TRELLIS_MAX_TOKENS];
        for (unsigned token = 0; token < tokens; token++)
            shares[token] = (token ? 2 << trellis_plain_bits(token) : 1) *
                            (exp(-pow(trellis_least_magnitude(token) / spread, 2) / 2) + 1e-4);
        stage_reset(lloyd->tier->stages[1 + axis], space, tokens, 2, 1);
        stage_set_odds(lloyd->tier->stages[1 + axis], shares);
        lloyd->tier->stages[1 + axis]->fine = guessed_bits(lloyd->brief, axis) > FINE_BITS;
    }
}

Slipcast__Tier *tier_design_trellis(const struct tier_brief *brief)
{
    const int rounds = brief->model->cadence_s ? 14 : 9, settling = 2;
    const size_t d = brief->space->dimensions, phases = brief->space->tables->phases;
    struct lloyd lloyd = lloyd_start(brief, 1);
    struct axes axes = {.directions = allocate(phases * d * d, sizeof(double))};
    double *misses = allocate(phases * d * d, sizeof *misses);
    for (size_t i = 0; i < phases * d; i++)
        linear_add_outer(misses + i / d * d * d, brief->guess->variances[i], brief->guess->axes + i * d, d,
                         brief->guess->axes + i * d, d);
    const uint32_t beam = brief->length == 1        ? 4
                          : brief->length < 8       ? 16
                          : brief->model->cadence_s ? 32
                                                    : CODE_MAX_BEAM;
    for (int round = 0; round < rounds; round++) {
        find_axes(&axes, &lloyd, misses);
        if (round <= settling)
            start_stages(&axes, &lloyd);
        write_axes(&axes, &lloyd);
        if (round > settling)
            tier_fit_odds(lloyd.tier, brief->space, brief->sample, &lloyd.trace);
        lloyd.tier->guide->beam = round + 3 < rounds ? MIN(beam, 12) : beam;
        if (round + 1 == rounds)
            break;
        lloyd_search(&lloyd, 0.8);
        free(misses);
        misses = lloyd_covariance(&lloyd, lloyd.trace.aims);
    }
    free(misses);
    free(axes.directions);
    return lloyd_finish(&lloyd);
}
