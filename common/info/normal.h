/* A multivariate Gaussian density. It may have no dimensions, and is then 1. */
#pragma once

#include <stddef.h>

struct normal {
    size_t dimensions;
    double *mean;
    double *factor;  /* the lower triangle L of the covariance L·Lᵀ */
    double log_peak; /* the log density at the mean */
};

/* The marginal over `dimensions` coordinates from `first`, of the Gaussian with this mean (NULL for 0) and
 * positive definite covariance in `width` coordinates. */
struct normal normal_create(const double *mean, const double *covariance, size_t width, size_t first,
                            size_t dimensions);
void normal_free(struct normal *normal);

/* Writes L⁻¹(point - mean), each coordinate of which depends on the point's up to its own, and returns the
 * log density. */
double normal_whiten(const struct normal *normal, const double *point, double *white);
