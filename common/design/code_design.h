/* Designs a whole code for a demand: a tier each for single readings, short blocks and long ones, with prices
 * that keep the demand at every length on the judged readings. */
#pragma once

#include "design/code_trial.h"

struct code_brief {
    const struct model *model;
    const struct code_sample *training, *judged;
    struct demand demand;
    double least_distortion; /* below which bits are of no use, and are not spent */
    bool binding;            /* a promise to the user, to be kept whatever it costs */
    uint64_t seed;
};

/* Free it with code_free(). */
struct code *code_design(const struct code_brief *brief);
