/* Makes a tier's tables, and fits those that steer the search and the range coder. A tier is freed with
 * slipcast__tier__free_unpacked(). */
#pragma once

#include "design/code_trial.h"

/* With a codebook of zeros, even odds, no axes and a guide that looks no further than the present. */
Slipcast__Tier *tier_create(const struct code *code, size_t codewords);

/* Makes a stage hold this many symbols, at even odds, and `vector_count` vectors a phase. */
void stage_reset(Slipcast__Stage *stage, const struct code *code, size_t symbols, size_t grids,
                 size_t vector_count);

void tier_set_axis_count(Slipcast__Tier *tier, size_t axes);
void tier_set_price(Slipcast__Tier *tier, double price);

void tier_set_escape(Slipcast__Tier *tier, size_t d, double price);

/* Writes d numbers of a stage's vectors. */
void stage_set_vector(Slipcast__Stage *stage, size_t index, const double *vector, size_t d);

/* `moves` is the covariance of what the symbols add to the state, phases × d × d. */
void tier_fit_guide(Slipcast__Tier *tier, const struct code *code, const double *moves);

void tier_metric(const Slipcast__Tier *tier, size_t d, size_t phase, double *metric);
