/* Adds up one forecaster's errors: in all, for each prediction (a target at a horizon), and as accuracy. */
#pragma once

#include "model/model.h"

struct marks {
    const struct model *model;
    struct error_sum total;
    struct error_sum *predictions; /* unweighted, so in each target's own units */
    double hits, calls;
    float *known; /* scratch */
};

struct marks marks_create(const struct model *model);
void marks_free(struct marks *marks);

/* Leaves out whatever is NaN in either. */
void marks_add(struct marks *marks, const float *outputs, const float *truth);

/* All NaN if nothing was known. Errors are model_error()'s; accuracy is NaN for numbers. */
double marks_error(const struct marks *marks);
double marks_accuracy(const struct marks *marks);
double marks_error_at(const struct marks *marks, size_t target, size_t horizon);
double marks_error_of_target(const struct marks *marks, size_t target);
