/* Sums of round Gaussian bumps: the inner loop of kernel densities and of the variational critic. */
#pragma once

#include <stddef.h>

struct bumps {
    size_t dimensions, stride;
    float *centres; /* coordinate i of bump j is centres[i * stride + j] */
    float *log_heights;
};

/* All at the origin, of height 1. */
struct bumps bumps_create(size_t count, size_t dimensions);
void bumps_free(struct bumps *bumps);

void bumps_place(struct bumps *bumps, size_t index, const double *centre);

/* Σⱼ heightⱼ · exp(-|at - centreⱼ|² / 2·width²), for j from `first` up to `end`. Terms are kept above 0 and
 * finite. */
double bumps_sum(const struct bumps *bumps, size_t first, size_t end, const double *at, double width);
