/* Linear least squares with a small ridge, on OpenBLAS. Matrices are row-major, and features scaled to
 * about 1. */
#pragma once

#include <stddef.h>

/* Fills `weights` (width × outputs), which may be NULL, and returns the sum of the squared residuals. */
double ridge_fit(const float *features, const float *targets, size_t rows, size_t width, size_t outputs,
                 float *weights);

/* predictions (rows × outputs) = keep · predictions + share · features · weights. */
void ridge_mix(const float *features, const float *weights, size_t rows, size_t width, size_t outputs,
               float share, float keep, float *predictions);

/* The given rows of a matrix, as a new one that the caller frees. */
float *gather_rows(const float *matrix, size_t width, const size_t *rows, size_t count);
