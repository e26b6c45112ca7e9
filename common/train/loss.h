/* The prediction error of one row, and its derivative by the outputs. */
#pragma once

#include "train/descent.h"

/* The mean error is sum / count, where count is that of the known targets, or known runs of classes. */
struct loss_sum {
    double sum, count;
};

/* Adds the error of `outputs` against the examples' row, and sets `deltas` to `scale` times its derivative.
 */
void loss_add(enum loss loss, const struct examples *examples, size_t row, const float *outputs, size_t width,
              float scale, float *deltas, struct loss_sum *sum);

/* The mean count of a training row. */
double loss_mean_count(const struct examples *examples, size_t width);
