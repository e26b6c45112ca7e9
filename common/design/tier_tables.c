#include "design/tier_tables.h"

#include "base/linear.h"
#include "base/memory.h"
#include "design/code_space.h"

#include <math.h>
#include <stdlib.h>

enum { SQUARE = CODE_MAX_DIMENSIONS * CODE_MAX_DIMENSIONS };

static void fill(uint32_t **table, size_t *count, size_t new_count, uint32_t value)
{
    *table = reallocate(*table, *count = new_count, sizeof **table);
    for (size_t i = 0; i < new_count; i++)
        (*table)[i] = value;
}

void stage_reset(Slipcast__Stage *stage, const struct code *code, size_t symbols, size_t grids,
                 size_t vector_count)
{
    const size_t phases = code->tables->phases;
    fill(&stage->energy, &stage->n_energy, symbols, 0);
    fill(&stage->by_phase, &stage->n_by_phase, phases * symbols, FACTOR_LIMIT);
    fill(&stage->by_activity, &stage->n_by_activity, ACTIVITY_LEVELS * symbols, FACTOR_ONE);
    fill(&stage->by_grid, &stage->n_by_grid, grids * symbols, FACTOR_ONE);
    free(stage->vectors);
    stage->vectors =
        allocate(stage->n_vectors = phases * vector_count * code->dimensions, sizeof *stage->vectors);
}

void tier_set_axis_count(Slipcast__Tier *tier, size_t axes)
{
    while (tier->n_stages > 1 + axes)
        slipcast__stage__free_unpacked(tier->stages[--tier->n_stages], NULL);
    while (tier->n_stages < 1 + axes)
        slipcast__stage__init(tier->stages[tier->n_stages++] = allocate(1, sizeof(Slipcast__Stage)));
}

void tier_set_price(Slipcast__Tier *tier, double price)
{
    tier->guide->short_price = tier->guide->long_price = (float)price;
}

/* An escape costs at least this many bits, and should leave the state about as near as other symbols do. */
void tier_set_escape(Slipcast__Tier *tier, size_t d, double price)
{
    tier->guide->escape_above = (float)(price * (12 + (double)d));
    tier->escape_step = (uint32_t)CLAMP(sqrt(price) * POINT_ONE, 1, POINT_LIMIT);
}

Slipcast__Tier *tier_create(const struct code *code, size_t codewords)
{
    const size_t d = code->dimensions, cells = code->tables->phases * d * d;
    Slipcast__Tier *tier = allocate(1, sizeof *tier);
    slipcast__tier__init(tier);
    tier->least_readings = 1;
    tier->escape_step = POINT_ONE;
    fill(&tier->activity_steps, &tier->n_activity_steps, ACTIVITY_LEVELS - 1, 0);
    tier->stages = allocate(1 + d, sizeof(Slipcast__Stage *));
    tier_set_axis_count(tier, 0);
    stage_reset(tier->stages[0], code, codewords + 1, 1, codewords);
    Slipcast__Guide *guide = tier->guide = allocate(1, sizeof *guide);
    slipcast__guide__init(guide);
    guide->metric = allocate(guide->n_metric = cells, sizeof(float));
    guide->slack = allocate(guide->n_slack = cells, sizeof(float));
    guide->pull = allocate(guide->n_pull = cells, sizeof(float));
    for (size_t row = 0; row < cells / d; row++)
        guide->metric[row * d + row % d] = guide->slack[row * d + row % d] = 1;
    guide->escape_above = 1;
    guide->beam = 1;
    tier_set_price(tier, 1);
    return tier;
}

void stage_set_vector(Slipcast__Stage *stage, size_t index, const double *vector, size_t d)
{
    for (size_t j = 0; j < d; j++)
        stage->vectors[index * d + j] =
            isnan(vector[j]) ? 0 : (int32_t)lrint(CLAMP(vector[j] * POINT_ONE, -POINT_LIMIT, POINT_LIMIT));
}

void tier_metric(const Slipcast__Tier *tier, size_t d, size_t phase, double *metric)
{
    for (size_t i = 0; i < d * d; i++)
        metric[i] = tier->guide->metric[phase * d * d + i];
}

/* One step of Riccati's recursion, backwards in time: from the metric W after stepping into a phase to that
 * before it. With bits quadratic in the move, G = (W⁻¹ + ease)⁻¹ and the earlier metric is I + Aᵀ·G·A. */
static void step_back(Slipcast__Guide *guide, size_t d, size_t phase, const double *predictor,
                      const double *ease, double *metric)
{
    double future[SQUARE], back[SQUARE], work[SQUARE], pull[SQUARE];
    linear_invert(work, metric, d);
    for (size_t i = 0; i < d * d; i++)
        work[i] += ease[i];
    linear_invert(future, work, d);
    for (size_t i = 0; i < d * d; i++) {
        guide->metric[phase * d * d + i] = (float)metric[i];
        guide->slack[phase * d * d + i] = (float)(metric[i] - future[i]);
    }
    linear_transpose(back, predictor, d, d);
    linear_sandwich(metric, back, future, d, d);
    linear_add_diagonal(metric, d, 1);
    linear_product(pull, back, future, d, d, d);
    linear_solve(metric, pull, d, d);
    for (size_t i = 0; i < d * d; i++)
        guide->pull[phase * d * d + i] = (float)pull[i];
}

void tier_fit_guide(Slipcast__Tier *tier, const struct code *code, const double *moves)
{
    const size_t d = code->dimensions, phases = code->tables->phases;
    double *metric = allocate(3 * d * d, sizeof *metric), *predictor = metric + d * d,
           *ease = predictor + d * d;
    /* Real moves are rarer and larger than Gaussian ones, and come cheaper: measured best at 1.5 to 2 times.
     */
    const double scale = 1.8 * 2 * M_LN2 / tier->guide->long_price;
    linear_set_identity(metric, d);
    for (size_t turn = phases * code_space_settling_days(code); turn-- > 0;) {
        const size_t phase = turn % phases;
        code_space_predictor(code, phase, predictor);
        /* A Gaussian move u with covariance U costs uᵀ·U⁻¹·u / (2 ln 2) bits. */
        for (size_t i = 0; i < d * d; i++)
            ease[i] = moves[phase * d * d + i] * scale;
        for (size_t step = 0; step < code_space_steps_per_phase(code); step++)
            step_back(tier->guide, d, phase, predictor, ease, metric);
    }
    free(metric);
}
