/* The part of a code that all block lengths share: the map from messages to points, and the predictor. */
#pragma once

#include "design/code_sample.h"

/* A code with no tiers yet. Points have a total variance of 1. Free it with code_free(). */
struct code *code_space_fit(const struct model *model, const struct code_sample *sample);

/* The predictor that steps into a phase, d × d. */
void code_space_predictor(const struct code *code, size_t phase, double *predictor);

/* The covariance of what the predictor misses, phases × d × d. The caller frees it. */
double *code_space_news(const struct code *code, const struct code_sample *sample);

/* How many steps in a row stay in one phase, up to the number after which more would change little. */
size_t code_space_steps_per_phase(const struct code *code);

/* Days of such steps after which a recursion through the predictor has settled. */
size_t code_space_settling_days(const struct code *code);

/* Every message of the sample has about this spread in each dimension, never 0. */
void code_space_spreads(const struct code_sample *sample, size_t d, double *spreads);
