/* One tier's integer tables turned into what the search reads: floats, in rows padded to whole vectors. A row
 * vector times one of these matrices gives the product that its name says. */
#pragma once

#include "codec/code.h"

/* A symbol's length in bits is the sum of its entries in the three tables and the row's total. */
struct stage_bits {
    size_t symbols, grids, stride;
    float *by_phase, *by_activity, *by_grid;
    float *totals; /* phases × levels × grids */
};

struct phase_tables {
    float *predictor, *pull, *metric; /* d × width */
    float *probes;                    /* d × probe_width: the slack, then -2·W·c for each codeword c */
    float *axis_probes;               /* d × axis_width: a vector's coordinate on each axis, in half-steps */
    float *codewords, *axes;          /* a row of `width` each */
    float *codeword_norms;            /* cᵀ·W·c; infinite past the last codeword */
    float *axis_norms;
};

struct search_tables {
    const Slipcast__Tier *tier;
    size_t phase_count, d, width, codewords, axes, probe_width, axis_width;
    struct phase_tables phases[CODE_MAX_PHASES];
    struct stage_bits stages[1 + CODE_MAX_DIMENSIONS];
};

struct search_tables *search_tables_create(const struct code *code, size_t tier);
void search_tables_free(struct search_tables *tables);

static inline float stage_total_bits(const struct stage_bits *bits, size_t phase, size_t level, size_t grid)
{
    return bits->totals[(phase * ACTIVITY_LEVELS + level) * bits->grids + grid];
}

static inline float stage_symbol_bits(const struct stage_bits *bits, size_t phase, size_t level, size_t grid,
                                      size_t symbol)
{
    return bits->by_phase[phase * bits->stride + symbol] + bits->by_activity[level * bits->stride + symbol] +
           bits->by_grid[grid * bits->stride + symbol] + stage_total_bits(bits, phase, level, grid);
}
