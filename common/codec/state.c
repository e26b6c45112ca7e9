#include "codec/state.h"

#include "base/memory.h"
#include "base/vectorise.h"
#include "codec/trellis.h"

#include <math.h>
#include <stdlib.h>

static int32_t within_limit(int64_t value)
{
    return (int32_t)CLAMP(value, -POINT_LIMIT, POINT_LIMIT);
}

VECTORISED static void multiply_factors(const uint32_t *a, const uint32_t *b, const uint32_t *c, size_t count,
                                        uint32_t *restrict weights)
{
    for (size_t i = 0; i < count; i++)
        weights[i] =
            1 + (uint32_t)((uint64_t)(uint32_t)(a[i] * b[i]) * c[i] / ((uint64_t)FACTOR_ONE * FACTOR_ONE));
}

void state_weights(const Slipcast__Stage *stage, size_t phase, size_t level, size_t grid, uint32_t *weights)
{
    const size_t count = stage->n_energy;
    multiply_factors(stage->by_phase + phase * count, stage->by_activity + level * count,
                     stage->by_grid + grid * count, count, weights);
}

VECTORISED static void predict(const int32_t *predictor, size_t d, int32_t *point)
{
    int64_t sums[CODE_MAX_DIMENSIONS];
    for (size_t i = 0; i < d; i++) {
        int64_t sum = 1 << (PREDICTOR_BITS - 1);
        for (size_t j = 0; j < d; j++)
            sum += (int64_t)predictor[i * d + j] * point[j];
        sums[i] = sum;
    }
    for (size_t i = 0; i < d; i++)
        point[i] = within_limit(sums[i] >> PREDICTOR_BITS);
}

void state_advance(const struct code *code, struct state *state, int64_t slot)
{
    const size_t d = code->dimensions;
    for (int64_t step = code_first_step(state->slot, slot); step <= slot; step++)
        predict(code->tables->predictor + code_phase(code, step) * d * d, d, state->point);
    state->slot = slot;
}

static void add_vector(struct state *state, const int32_t *vector, int64_t times, size_t d)
{
    for (size_t i = 0; i < d; i++)
        state->point[i] = within_limit(state->point[i] + times * vector[i]);
}

/* What a reading's stages share. */
struct step {
    const struct code *code;
    struct range_coder *coder;
    size_t d, phase, level;
};

static size_t code_symbol(const struct step *step, const Slipcast__Stage *stage, size_t grid, size_t symbol)
{
    if (!step->coder)
        return symbol;
    uint32_t weights[CODE_MAX_CODEWORDS + 1];
    state_weights(stage, step->phase, step->level, grid, weights);
    return range_code_symbol(step->coder, weights, stage->n_energy, symbol);
}

void state_jump(const struct code *code, struct state *state, uint32_t size, struct range_coder *coder,
                int32_t *steps)
{
    for (size_t i = 0; coder && i < code->dimensions; i++) {
        const int64_t read = range_code_small(coder, steps[i]);
        coder->damaged |= llabs(read) > ESCAPE_LIMIT;
        steps[i] = (int32_t)CLAMP(read, -ESCAPE_LIMIT, ESCAPE_LIMIT);
    }
    add_vector(state, steps, size, code->dimensions);
}

void state_steps_to(const struct code *code, const struct state *state, const float *point, uint32_t size,
                    int32_t *steps)
{
    for (size_t i = 0; i < code->dimensions; i++)
        steps[i] = (int32_t)lrint(((double)point[i] * POINT_ONE - state->point[i]) / size);
}

void state_place(const struct code *code, struct state *state, int64_t slot, const float *point)
{
    state->slot = slot;
    for (size_t i = 0; i < code->dimensions; i++)
        state->point[i] = (int32_t)lrintf(point[i] * POINT_ONE);
}

static void take_codeword(const struct step *step, struct state *state, const Slipcast__Tier *tier,
                          int32_t *symbols)
{
    const Slipcast__Stage *codebook = tier->stages[0];
    const size_t codewords = codebook->n_energy - 1;
    const size_t index = code_symbol(step, codebook, 0, (size_t)symbols[0]);
    if (index < codewords)
        add_vector(state, codebook->vectors + (step->phase * codewords + index) * step->d, 1, step->d);
    else
        state_jump(step->code, state, tier->escape_step, step->coder, symbols + tier->n_stages);
    symbols[0] = (int32_t)index;

    state->activity += codebook->energy[index];
}

static int32_t take_axis(const struct step *step, struct state *state, const Slipcast__Stage *axis,
                         int32_t index)
{
    const unsigned grid = trellis_grid(state->trellis);
    unsigned magnitude = (unsigned)abs(index);
    const unsigned token = (unsigned)code_symbol(step, axis, grid, trellis_token(magnitude));
    if (step->coder) {
        magnitude = trellis_least_magnitude(token) +
                    (unsigned)range_code_bits(step->coder, trellis_plain_bits(token), magnitude);
        index = magnitude && range_code_bits(step->coder, 1, index < 0) ? -(int32_t)magnitude
                                                                        : (int32_t)magnitude;
    }
    add_vector(state, axis->vectors + step->phase * step->d, trellis_half_steps(grid, index), step->d);
    state->trellis = trellis_next(state->trellis, index, axis->fine);
    state->activity += axis->energy[token];
    return index;
}

void state_step(const struct code *code, struct state *state, size_t tier, int64_t slot,
                struct range_coder *coder, int32_t *symbols)
{
    const Slipcast__Tier *tables = code->tables->tiers[tier];
    const struct step step = {code, coder, code->dimensions, code_phase(code, slot),
                              state_activity_level(tables, state->activity)};
    state_advance(code, state, slot);

    state->activity = state_fade_activity(state->activity);
    take_codeword(&step, state, tables, symbols);
    for (size_t i = 1; i < tables->n_stages; i++)
        symbols[i] = take_axis(&step, state, tables->stages[i], symbols[i]);
}

static int64_t transfer_within(struct range_coder *coder, int64_t value, int64_t least, int64_t most)
{
    value = range_code_large(coder, value);
    coder->damaged |= value < least || value > most;
    return CLAMP(value, least, most);
}

void state_transfer(const struct code *code, struct state *state, struct range_coder *coder)
{
    state->trellis = (uint32_t)transfer_within(coder, state->trellis, 0, TRELLIS_STATES - 1);
    state->activity = (uint32_t)transfer_within(coder, state->activity, 0, ACTIVITY_LIMIT);
    for (size_t i = 0; i < code->dimensions; i++)
        state->point[i] = (int32_t)transfer_within(coder, state->point[i], -POINT_LIMIT, POINT_LIMIT);
}

void state_point(const struct code *code, const struct state *state, float *point)
{
    for (size_t i = 0; i < code->dimensions; i++)
        point[i] = (float)state->point[i] / POINT_ONE;
}

void state_message(const struct code *code, const struct state *state, float *message)
{
    float point[CODE_MAX_DIMENSIONS];
    state_point(code, state, point);
    code_point_message(code, state->slot, point, message);
}
