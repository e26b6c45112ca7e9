/* A mixture of Gaussians with full covariances, fitted by expectation-maximisation. */
#pragma once

#include "base/random.h"
#include "info/normal.h"

enum { MIXTURE_MAX_COMPONENTS = 64 };

struct mixture_component {
    double share;
    double *covariance;
    struct normal normal;
};

struct mixture {
    size_t count;
    struct mixture_component components[MIXTURE_MAX_COMPONENTS];
};

/* Fits at least one point (rows × dimensions), with as many components as pay for their parameters.
 * Covariances are shrunk a little towards the positive definite `prior`. */
struct mixture mixture_fit(const double *points, size_t rows, size_t dimensions, const double *prior,
                           struct random *rng);
void mixture_free(struct mixture *mixture);
