#include "codec/code_check.h"

#include "codec/trellis.h"

#include <math.h>

static bool are_floats(const float *values, size_t count, size_t wanted)
{
    bool sound = count == wanted;
    for (size_t i = 0; sound && i < count; i++)
        sound = fabsf(values[i]) <= CODE_FLOAT_LIMIT;
    return sound;
}

static bool are_signed(const int32_t *values, size_t count, size_t wanted, int32_t limit)
{
    bool sound = count == wanted;
    for (size_t i = 0; sound && i < count; i++)
        sound = values[i] >= -limit && values[i] <= limit;
    return sound;
}

static bool are_unsigned(const uint32_t *values, size_t count, size_t wanted, uint32_t least, uint32_t most)
{
    bool sound = count == wanted;
    for (size_t i = 0; sound && i < count; i++)
        sound = values[i] >= least && values[i] <= most;
    return sound;
}

static bool is_stage(const Slipcast__Stage *stage, bool first, size_t phases, size_t d)
{
    const size_t symbols = stage->n_energy;
    if (symbols < 2 || symbols > (first ? CODE_MAX_CODEWORDS + 1 : TRELLIS_MAX_TOKENS))
        return false;
    const size_t grids = first ? 1 : 2;
    return are_unsigned(stage->energy, symbols, symbols, 0, ENERGY_LIMIT) &&
           are_unsigned(stage->by_phase, stage->n_by_phase, phases * symbols, 1, FACTOR_LIMIT) &&
           are_unsigned(stage->by_activity, stage->n_by_activity, ACTIVITY_LEVELS * symbols, 1,
                        FACTOR_LIMIT) &&
           are_unsigned(stage->by_grid, stage->n_by_grid, grids * symbols, 1, FACTOR_LIMIT) &&
           are_signed(stage->vectors, stage->n_vectors, phases * (first ? symbols - 1 : 1) * d, POINT_LIMIT);
}

static bool is_price(float price)
{
    return price > 0 && price <= CODE_FLOAT_LIMIT;
}

static bool is_guide(const Slipcast__Guide *guide, size_t cells)
{
    return are_floats(guide->metric, guide->n_metric, cells) &&
           are_floats(guide->slack, guide->n_slack, cells) && are_floats(guide->pull, guide->n_pull, cells) &&
           is_price(guide->short_price) && is_price(guide->long_price) && is_price(guide->escape_above) &&
           guide->beam >= 1 && guide->beam <= CODE_MAX_BEAM;
}

static bool is_tier(const Slipcast__Tier *tier, size_t phases, size_t d)
{
    bool sound = tier->n_stages >= 1 && tier->n_stages <= 1 + d &&
                 tier->least_readings <= BLOCK_MAX_READINGS && tier->escape_step >= 1 &&
                 tier->escape_step <= POINT_LIMIT && tier->n_activity_steps == ACTIVITY_LEVELS - 1 &&
                 is_guide(tier->guide, phases * d * d);
    for (size_t i = 0; sound && i < tier->n_stages; i++)
        sound = is_stage(tier->stages[i], i == 0, phases, d);
    return sound;
}

bool code_check(const Slipcast__Code *code, size_t dimensions, struct error *err)
{
    const size_t d = dimensions, phases = code->phases;
    if (d < 1 || d > CODE_MAX_DIMENSIONS || phases < 1 || phases > CODE_MAX_PHASES || code->n_tiers < 1 ||
        code->n_tiers > CODE_MAX_TIERS)
        return FAIL(err, "its code has an impossible size");
    if (!are_signed(code->predictor, code->n_predictor, phases * d * d, PREDICTOR_LIMIT) ||
        !are_floats(code->to_point, code->n_to_point, d * d) ||
        !are_floats(code->to_message, code->n_to_message, d * d) ||
        !are_floats(code->centres, code->n_centres, phases * d))
        return FAIL(err, "its code's predictor is incomplete or out of range");
    for (size_t i = 0; i < code->n_tiers; i++) {
        const Slipcast__Tier *tier = code->tiers[i];
        const bool in_order =
            i ? tier->least_readings > code->tiers[i - 1]->least_readings : tier->least_readings == 1;
        if (!in_order || !is_tier(tier, phases, d) || (code->by_divergence && (i || tier->n_stages > 1)))
            return FAIL(err, "tier %zu of its code is incomplete or out of range", i + 1);
    }
    return true;
}
