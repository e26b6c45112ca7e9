/* Second moments by time of day. One phase has too few readings of its own, so each borrows from its
 * neighbours and from the whole day. */
#pragma once

#include <stddef.h>

struct phase_moments {
    size_t phases, size;
    double *sums; /* phases × size × size */
    double *counts;
};

struct phase_moments phase_moments_create(size_t phases, size_t size);
void phase_moments_free(struct phase_moments *moments);

void phase_moments_add(struct phase_moments *moments, size_t phase, const float *vector);

/* The mean of v·vᵀ near a phase, with the whole day's mean counted as `pooled_rows` further readings. */
void phase_moments_mean(const struct phase_moments *moments, size_t phase, double pooled_rows, double *mean);

/* How much a phase listens to another: 1 for itself, falling off over an hour or two. */
double phase_nearness(size_t phases, size_t phase, size_t other);
