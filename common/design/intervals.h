/* Measures the 80% intervals of a coded model's forecasts, fresh and rolled forward. */
#pragma once

#include "design/code_sample.h"

/* RATING_AGES × outputs half-widths, which the caller frees; zeros for classes. */
float *intervals_measure(const struct model *model, const struct code_examples *examples,
                         const struct code_sample *judged);
