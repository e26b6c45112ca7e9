/* The mean, deviation, skew and range of some numbers, one at a time. Zero-initialise. */
#pragma once

#include <stddef.h>

struct spread {
    size_t count, zeros;
    double low, high;
    double first, sums[3]; /* of the powers of each number less the first, which keeps them precise */
};

/* NaN is passed over. */
void spread_add(struct spread *spread, double value);

/* Each is 0 where it is undefined. */
double spread_mean(const struct spread *spread);
double spread_deviation(const struct spread *spread);
double spread_skew(const struct spread *spread);
