/* Trellis-coded quantization of one axis. A state machine, driven by the parity of the indices, says which of
 * two interleaved grids the next index is on, so a search over index sequences packs cells better than any
 * grid does.
 *
 *     grid 0:  0, ±2, ±4 ... half-steps        grid 1:  0, ±1, ±3 ... half-steps
 *
 * Zero on both grids lets the rate fall under a bit. Above that it spoils the packing, so a fine axis leaves
 * grid 1's zero unused, and counts parity along the whole line instead of outwards from the middle. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { TRELLIS_STATES = 1 << 16, TRELLIS_MAX_TOKENS = 60, TRELLIS_PLAIN_TOKENS = 16 };

/* Arbitrary dense taps. A beam search gains nothing from a short or carefully chosen pair. */
enum { TRELLIS_FEEDBACK = 0xb4e5, TRELLIS_INPUT = 0x6d3b };

static inline unsigned trellis_grid(unsigned state)
{
    return state & 1;
}

static inline unsigned trellis_next(unsigned state, int32_t index, bool fine)
{
    const unsigned grid = trellis_grid(state), parity = ((unsigned)index & 1) ^ (grid & fine & (index < 0));
    return state >> 1 ^ grid * TRELLIS_FEEDBACK ^ parity * TRELLIS_INPUT;
}

static inline int32_t trellis_half_steps(unsigned grid, int32_t index)
{
    return 2 * index - (int32_t)grid * ((index > 0) - (index < 0));
}

/* A magnitude is sent as a token and plain bits: one token each up to 15, then four to an octave. */
static inline unsigned trellis_token(unsigned magnitude)
{
    if (magnitude < TRELLIS_PLAIN_TOKENS)
        return magnitude;
    const unsigned plain_bits = 29 - (unsigned)__builtin_clz(magnitude);
    return 4 + 4 * plain_bits + (magnitude >> plain_bits);
}

static inline unsigned trellis_plain_bits(unsigned token)
{
    return token < TRELLIS_PLAIN_TOKENS ? 0 : token / 4 - 2;
}

static inline unsigned trellis_least_magnitude(unsigned token)
{
    return token < TRELLIS_PLAIN_TOKENS ? token : (4 + token % 4) << trellis_plain_bits(token);
}
