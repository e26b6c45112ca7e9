/* A model's code: the predictor, codebooks and probabilities that turn messages into symbols. Whatever both
 * ends must agree on is an integer. docs/formats.md defines it in full.
 *
 * The code works on points: messages less the centre for the time of day (the phase), stretched so that
 * squared distance is proportional to the harm done to the prediction. */
#pragma once

#include "base/error.h"

#include "code.pb-c.h"

#include <stddef.h>

enum {
    CODE_MAX_DIMENSIONS = 64,
    CODE_MAX_PHASES = 24,
    CODE_MAX_TIERS = 8,
    CODE_MAX_CODEWORDS = 1024,
    CODE_MAX_BEAM = 128,
    BLOCK_MAX_READINGS = 65536,

    POINT_ONE = 1 << 18, /* a point's unit as an integer */
    POINT_LIMIT = 1 << 29,
    PREDICTOR_BITS = 20,
    PREDICTOR_LIMIT = 1 << 27,
    PREDICTOR_MAX_STEPS = 1024, /* across one gap */

    ACTIVITY_LEVELS = 4,
    ACTIVITY_LIMIT = 1 << 28,
    ENERGY_LIMIT = 1 << 16,
    FACTOR_ONE = 1 << 10, /* in by_activity and by_grid */
    FACTOR_LIMIT = 65535,
};

#define CODE_FLOAT_LIMIT 1e15F

struct code {
    Slipcast__Code *tables;
    size_t dimensions;
};

/* Copies the message and checks everything, since a model file is untrusted. */
struct code *code_from_message(const Slipcast__Code *message, size_t dimensions, struct error *err);

/* The code as the model file holds it; lives as long as the code. */
const Slipcast__Code *code_message(const struct code *code);

void code_free(struct code *code);

/* The part of the day that a slot of the cadence starts in. */
size_t code_phase(const struct code *code, int64_t slot);

/* The first slot that the predictor steps into on the way between two readings; after `to` if there is none.
 */
static inline int64_t code_first_step(int64_t from, int64_t to)
{
    return to - from > PREDICTOR_MAX_STEPS ? to - PREDICTOR_MAX_STEPS + 1 : from + 1;
}

size_t code_tier(const struct code *code, size_t readings);

/* The distortion that a bit is worth in a block of this length. */
float code_price(const struct code *code, size_t readings);

/* A point is always finite and within the state's reach. */
void code_point(const struct code *code, int64_t slot, const float *message, float *point);
void code_point_message(const struct code *code, int64_t slot, const float *point, float *message);
