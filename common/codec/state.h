/* What both ends know after a reading, and how one reading's symbols change it. Integers only.
 *
 * A reading's symbols are state_symbol_count() numbers: the codeword's index (one past the last is the
 * escape), a signed index for each trellis axis, and the escape's steps in each dimension, which count only
 * with an escape. */
#pragma once

#include "codec/code.h"
#include "codec/range_coder.h"

/* All zeros is the state before the first reading. */
struct state {
    int64_t slot;
    uint32_t activity; /* a running sum of the symbols' energy */
    uint32_t trellis;
    int32_t point[CODE_MAX_DIMENSIONS];
};

enum { STATE_MAX_SYMBOLS = 1 + 2 * CODE_MAX_DIMENSIONS, ESCAPE_LIMIT = 1 << 30 };

static inline size_t state_symbol_count(const struct code *code, size_t tier)
{
    return code->tables->tiers[tier]->n_stages + code->dimensions;
}

static inline uint32_t state_fade_activity(uint32_t activity)
{
    return activity - (activity >> 3);
}

static inline size_t state_activity_level(const Slipcast__Tier *tier, uint32_t activity)
{
    size_t level = 0;
    for (size_t i = 0; i < ACTIVITY_LEVELS - 1; i++)
        level += activity > tier->activity_steps[i];
    return level;
}

/* How likely each of a stage's symbols is. */
void state_weights(const Slipcast__Stage *stage, size_t phase, size_t level, size_t grid, uint32_t *weights);

/* Runs the predictor up to a slot; an earlier slot leaves the point as it is. */
void state_advance(const struct code *code, struct state *state, int64_t slot);

/* Advances to the slot and takes one reading. The coder writes the symbols or reads them; NULL just applies
 * them. */
void state_step(const struct code *code, struct state *state, size_t tier, int64_t slot,
                struct range_coder *coder, int32_t *symbols);

/* Adds d steps of `size` to the point. The coder, if any, writes or reads them. */
void state_jump(const struct code *code, struct state *state, uint32_t size, struct range_coder *coder,
                int32_t *steps);

/* The steps of `size` that lead closest to a point. */
void state_steps_to(const struct code *code, const struct state *state, const float *point, uint32_t size,
                    int32_t *steps);

/* Puts the state on a point, unquantized. */
void state_place(const struct code *code, struct state *state, int64_t slot, const float *point);

/* Writes or reads everything but the slot, for key blocks and checkpoints. */
void state_transfer(const struct code *code, struct state *state, struct range_coder *coder);

void state_point(const struct code *code, const struct state *state, float *point);

/* The message that the state stands for. */
void state_message(const struct code *code, const struct state *state, float *message);
