/* Where a representation T of a sample stands in the information plane. A deterministic T with real values
 * has infinite I(X;T), so both measures blur it first, and the figures depend on how much. Neither can
 * exceed log2(rows). Values are finite, rows × width. */
#pragma once

#include "info/cells.h"

struct plane_point {
    double input_bits, target_bits; /* I(X;T) and I(T;Y) */
};

/* T plus Gaussian noise, by the kernel bound within each class and over all. Time is quadratic in the rows.
 */
struct plane_point representation_with_noise(const float *values, size_t rows, size_t width,
                                             struct cells classes, double noise_deviation);

/* T with each unit rounded to `bins` equal steps from `low` to `high`, or if they are equal from its least
 * value to its greatest. */
struct plane_point representation_in_bins(const float *values, size_t rows, size_t width,
                                          struct cells classes, size_t bins, float low, float high);
