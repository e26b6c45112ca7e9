/* Adds up one forecaster's errors: in all, for each prediction (a target at a horizon), and as accuracy. */
#pragma once

#include "model/model.h"

struct tally {
    const struct model *model;
    struct error_sum total;
    struct error_sum *predictions; /* unweighted, so in each target's own units */
    double hits, calls;
    float *known; /* scratch */
};

struct tally tally_create(const struct model *model);
void tally_free(struct tally *tally);

/* Leaves out whatever is NaN in either. */
void tally_add(struct tally *tally, const float *outputs, const float *truth);

/* All NaN if nothing was known. Errors are model_error()'s; accuracy is NaN for numbers. */
double tally_error(const struct tally *tally);
double tally_accuracy(const struct tally *tally);
double tally_error_at(const struct tally *tally, size_t target, size_t horizon);
double tally_error_of_target(const struct tally *tally, size_t target);
