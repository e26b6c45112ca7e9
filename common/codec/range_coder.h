/* An integer range coder that runs in either direction. Each range_code_*() call takes the value to write and
 * returns it, or ignores its argument and returns the value read, so a format is written down once for both
 * ends.
 *
 * Reading never fails: past the end it reads zeros, and on bytes that no writer makes it sets `damaged`. */
#pragma once

#include "base/buffer.h"

struct range_coder {
    uint64_t low; /* reading: the distance from the interval's start */
    uint64_t range;
    size_t position; /* bytes shifted out of, or into, the window */
    struct buffer *out;
    size_t out_start;
    const uint8_t *in;
    size_t in_size;
    bool damaged;
};

/* Appends to `out`. */
struct range_coder range_writer(struct buffer *out);
struct range_coder range_reader(const uint8_t *bytes, size_t size);

static inline bool range_is_reading(const struct range_coder *coder)
{
    return !coder->out;
}

/* A writer ends in the fewest bytes that decode rightly. A reader says whether its input was such an ending.
 */
bool range_finish(struct range_coder *coder);

/* The exact length so far. */
double range_bits(const struct range_coder *coder);

/* One of `count` symbols, each as likely as its weight. Weights are positive and add up to at most 2^40. */
size_t range_code_symbol(struct range_coder *coder, const uint32_t *weights, size_t count, size_t symbol);

/* `chance` in 65,536, above 0, is that of true. */
bool range_code_flag(struct range_coder *coder, uint16_t chance, bool flag);

/* The same with a chance that learns. */
bool range_code_adaptive(struct range_coder *coder, uint16_t *chance, bool flag);

/* `count` bits, up to 64, at one bit each. */
uint64_t range_code_bits(struct range_coder *coder, unsigned count, uint64_t value);

/* Magnitudes below 2^47. The first suits small values (Exp-Golomb); the second any, for six bits over its
 * length. */
int64_t range_code_small(struct range_coder *coder, int64_t value);
int64_t range_code_large(struct range_coder *coder, int64_t value);

/* As range_code_small(), learning the usual length. */
enum { LENGTH_CHANCES = 16 };
int64_t range_code_usual(struct range_coder *coder, uint16_t longer[LENGTH_CHANCES], int64_t value);
