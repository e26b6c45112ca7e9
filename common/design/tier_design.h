/* Designs the tier for one block length by Lloyd's method: search, refit the tables to what the search chose,
 * move the price of a bit towards the demand, and again. */
#pragma once

#include "design/code_trial.h"
#include "design/water_filling.h"

struct tier_brief {
    const struct model *model;
    const struct code *space; /* from code_space_fit() */
    const struct code_sample *sample;
    const struct water_filling *guess; /* at about the demand */
    struct demand demand;
    size_t length;
    uint64_t seed;
};

/* A codebook suits low rates; trellis-coded axes any rate above about a bit. */
Slipcast__Tier *tier_design_codebook(const struct tier_brief *brief);
Slipcast__Tier *tier_design_trellis(const struct tier_brief *brief);

/* A codebook for a code that goes by divergence. Uses neither the guess nor the length. */
Slipcast__Tier *tier_design_classes(const struct tier_brief *brief);

/* As code_trial(), for a tier by itself. */
struct cost tier_trial(const struct tier_brief *brief, Slipcast__Tier *tier, const struct code_sample *sample,
                       size_t length, struct code_trace *trace);

/* What the first two designs share. */
struct lloyd {
    const struct tier_brief *brief;
    Slipcast__Tier *tier;
    struct code_trace trace;
    double price;
    float *points; /* the sample's */
};

struct lloyd lloyd_start(const struct tier_brief *brief, size_t codewords);

/* Searches the sample, then refits the price and the guide. */
void lloyd_search(struct lloyd *lloyd, double price_gain);

Slipcast__Tier *lloyd_finish(struct lloyd *lloyd);

/* The covariance, phases × d × d, of `to` less the predicted state, over the rows without an escape. The
 * caller frees it. */
double *lloyd_covariance(const struct lloyd *lloyd, const float *to);
