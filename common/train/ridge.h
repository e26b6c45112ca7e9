/* Linear least squares with a ridge penalty. The inputs' moments are summed once, so that trying several
 * penalties is cheap. */
#pragma once

#include "nn/network.h"

enum { RIDGE_MAX_INPUTS = 1200 };

/* Borrowed, row-major. Targets are NaN where unknown. */
struct ridge_problem {
    const float *inputs, *targets;
    size_t input_count, output_count;
    const size_t *rows; /* NULL for the first `row_count` */
    size_t row_count;
};

struct ridge;

struct ridge *ridge_create(const struct ridge_problem *problem);
void ridge_free(struct ridge *ridge);

/* A network with no hidden layer that minimises the mean square error + penalty · Σ share · weight². There is
 * a share for each input, or NULL for all 1. The biases are not penalised. The caller owns it. */
struct network *ridge_solve(const struct ridge *ridge, double penalty, const float *shares);

/* All three steps. */
struct network *ridge_line(const struct ridge_problem *problem, double penalty);
