#include "design/tier_design.h"

#include "base/linear.h"
#include "base/memory.h"
#include "design/phase_moments.h"
#include "design/tier_tables.h"

#include <math.h>

#include <stdlib.h>

struct cost tier_trial(const struct tier_brief *brief, Slipcast__Tier *tier, const struct code_sample *sample,
                       size_t length, struct code_trace *trace)
{
    Slipcast__Code tables = *brief->space->tables;
    tables.tiers = &tier;
    tables.n_tiers = 1;
    return code_trial(brief->model, &(struct code){&tables, brief->space->dimensions}, sample, length, trace);
}

struct lloyd lloyd_start(const struct tier_brief *brief, size_t codewords)
{
    const struct water_filling *guess = brief->guess;
    const size_t d = brief->space->dimensions, phases = brief->space->tables->phases;
    /* On the water-filling curve a bit buys 2 ln 2 times the level. */
    struct lloyd lloyd = {brief, tier_create(brief->space, codewords),
                          code_trace_create(brief->sample->rows, d), 2 * M_LN2 * guess->level,
                          code_sample_points(brief->sample, brief->space)};
    tier_set_price(lloyd.tier, lloyd.price);
    double *moves = allocate(phases * d * d, sizeof *moves);
    for (size_t i = 0; i < phases * d; i++)
        linear_add_outer(moves + i / d * d * d, MAX(guess->variances[i] - guess->level, 0),
                         guess->axes + i * d, d, guess->axes + i * d, d);
    tier_fit_guide(lloyd.tier, brief->space, moves);
    free(moves);
    return lloyd;
}

double *lloyd_covariance(const struct lloyd *lloyd, const float *to)
{
    const struct code *space = lloyd->brief->space;
    const struct code_sample *sample = lloyd->brief->sample;
    const size_t d = space->dimensions, phases = space->tables->phases;
    const int32_t escape = (int32_t)lloyd->tier->stages[0]->n_energy - 1;
    struct phase_moments moments = phase_moments_create(phases, d);
    for (size_t row = 0; row < sample->rows; row++) {
        if (!sample->counted[row] || lloyd->trace.symbols[row * lloyd->trace.stride] == escape)
            continue;
        float move[CODE_MAX_DIMENSIONS];
        for (size_t j = 0; j < d; j++)
            move[j] = to[row * d + j] - lloyd->trace.predicted[row * d + j];
        phase_moments_add(&moments, code_phase(space, sample->slots[row]), move);
    }
    double *covariance = allocate(phases * d * d, sizeof *covariance);
    for (size_t phase = 0; phase < phases; phase++)
        phase_moments_mean(&moments, phase, 40 * (double)d, covariance + phase * d * d);
    phase_moments_free(&moments);
    return covariance;
}

void lloyd_search(struct lloyd *lloyd, double price_gain)
{
    const struct tier_brief *brief = lloyd->brief;
    const struct cost cost = tier_trial(brief, lloyd->tier, brief->sample, brief->length, &lloyd->trace);
    /* At high rates each wet axis takes half a bit more when the price halves. */
    const double stiffness = isnan(brief->demand.bits)
                                 ? 1
                                 : MAX(1, 2 * M_LN2 * brief->demand.bits / MAX(brief->guess->wet_axes, 1));
    const double change = pow(demand_ratio(brief->demand, cost), stiffness * price_gain);
    lloyd->price = CLAMP(lloyd->price * CLAMP(change, 0.5, 2), 1e-8, 1e4);
    tier_set_price(lloyd->tier, lloyd->price);
    if (!brief->model->cadence_s)
        return;
    double *moves = lloyd_covariance(lloyd, lloyd->trace.reached);
    tier_fit_guide(lloyd->tier, brief->space, moves);
    free(moves);
}

Slipcast__Tier *lloyd_finish(struct lloyd *lloyd)
{
    code_trace_free(&lloyd->trace);
    free(lloyd->points);
    return lloyd->tier;
}
