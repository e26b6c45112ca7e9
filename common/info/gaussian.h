/* The Gaussian variational bound on I(X;M) for M = f(X) + N(0, σ²I), from a sample of f(X). Any prior q gives
 * I ≤ E log p(M|X)/q(M). The best Gaussian one, whose mean is linear in earlier noisy messages and in side
 * inputs, gives ½ log det(Σ/σ²), where Σ is the covariance of M about that mean. It is exact for Gaussian
 * f(X) and loose for clusters. Time is linear in the rows, and memory does not depend on them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Borrowed, finite and row-major. Leave the last four zero for independent rows. */
struct gaussian_sample {
    const float *points;
    size_t rows, dimensions;
    const float *side; /* rows × side_count: what the receiver knows for free */
    size_t side_count;
    size_t lags; /* how many earlier messages are given. Rows that have fewer are left out, unless all are */
    const size_t
        *previous; /* the row before each, or SIZE_MAX; NULL when the rows simply follow each other */
};

double gaussian_bound_bits(const struct gaussian_sample *sample, double noise_variance);
