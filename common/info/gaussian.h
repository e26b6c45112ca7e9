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

/* The prior itself, for training, which alternates between fitting it and descending on the bound that it
 * gives. It sees each row as a `record`: f, the earlier f's, the side inputs, and a last value of 1. */
struct gaussian_prior {
    size_t dimensions, noisy, width; /* of f; of all the f's; of a record */
    double *moments;                 /* width × width: the caller's weighted sum of record · recordᵀ */
    /* The bound in nats is ½ mean(recordᵀ · form · record) + gaussian_prior_offset(), so its derivative by a
     * record is form · record, over the number of records. */
    double *form;
    double log_determinant; /* of Σ */
    double *scratch;
};

struct gaussian_prior *gaussian_prior_create(size_t dimensions, size_t lags, size_t side_count);
void gaussian_prior_free(struct gaussian_prior *prior);

/* Fits the prior to the moments, which hold at least one record, and returns its bound on them in bits. */
double gaussian_prior_fit(struct gaussian_prior *prior, double noise_variance);

/* The terms of the bound that depend on σ and not on the records, in nats, and their derivative by log σ. */
double gaussian_prior_offset(const struct gaussian_prior *prior, double noise_variance, double *derivative);
