/* The search's paths, and the steps that extend them by one reading. Private to the search. */
#pragma once

#include "base/vectorise.h"
#include "codec/beam.h"
#include "codec/search.h"

enum {
    MERGE_PLACES = 1024,
    TRAIL_SHIFT = 2, /* a trail forgets a reading after 64 / this many more */
};

struct path {
    float score;
    uint32_t activity, trellis;

    uint8_t level;
    uint8_t row;    /* of `points`; during the axes, the row from before them */
    uint64_t trail; /* a hash of the latest readings' symbols */
};

struct link {
    int16_t symbol;
    uint8_t parent;
};

typedef float row[CODE_MAX_DIMENSIONS];

struct search {
    const struct code *code;
    const struct search_tables *tables;
    float price;
    struct cutoff cutoffs[1 + CODE_MAX_DIMENSIONS];

    size_t count; /* of paths */
    struct path paths[CODE_MAX_BEAM];
    row points[CODE_MAX_BEAM], predicted[CODE_MAX_BEAM], coordinates[CODE_MAX_BEAM];
    row miss, escape;
    uint8_t grids[CODE_MAX_DIMENSIONS][CODE_MAX_BEAM]; /* that each path was on at each axis */
    uint8_t merge_owner[MERGE_PLACES];

    struct link *links; /* a row of `beam` for each symbol of the window */
    float *scores, *aims;
    size_t link_room, score_room, aim_room;
};

/* One reading of the window. */
struct turn {
    size_t phase, beam;
    const float *aim;
    struct link *links;
    int32_t *escape_steps;
};

/* From `predicted` to `points`, keeping at most `beam` paths. */
void search_codewords(struct search *search, const struct turn *turn, size_t beam);

/* Moves `points` along each axis in turn, and ends with at most `beam` paths. */
void search_axes(struct search *search, const struct turn *turn, size_t beam);

static inline uint64_t stir(uint64_t trail, int32_t symbol, size_t stage)
{
    const uint64_t mixed = ((uint64_t)(uint32_t)symbol << 8 | (stage + 1)) * 0x9e3779b97f4a7c15U;
    return trail ^ (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9U;
}

/* out = in · matrix, for d rows of `width`. */
KERNEL_PART void product(float *restrict out, const float *in, const float *matrix, size_t d, size_t width)
{
    size_t j = 0;
    for (; j + 2 * (size_t)LANES <= width; j += 2 * (size_t)LANES) {
        floats low = {0}, high = {0};
        for (size_t i = 0; i < d; i++) {
            low += in[i] * *(const floats *)(matrix + i * width + j);
            high += in[i] * *(const floats *)(matrix + i * width + j + LANES);
        }
        *(floats *)(out + j) = low;
        *(floats *)(out + j + LANES) = high;
    }
    if (j < width) {
        floats sum = {0};
        for (size_t i = 0; i < d; i++)
            sum += in[i] * *(const floats *)(matrix + i * width + j);
        *(floats *)(out + j) = sum;
    }
}

/* out = a + scale · b */
KERNEL_PART void combine(float *out, const float *a, float scale, const float *b, size_t width)
{
    for (size_t j = 0; j < width; j += LANES)
        *(floats *)(out + j) = *(const floats *)(a + j) + scale * *(const floats *)(b + j);
}

KERNEL_PART void copy(float *out, const float *in, size_t width)
{
    combine(out, in, 0, in, width);
}

KERNEL_PART float dot(const float *a, const float *b, size_t width)
{
    floats sum = {0};
    for (size_t j = 0; j < width; j += LANES)
        sum += *(const floats *)(a + j) * *(const floats *)(b + j);
    return ((sum[0] + sum[4]) + (sum[1] + sum[5])) + ((sum[2] + sum[6]) + (sum[3] + sum[7]));
}
