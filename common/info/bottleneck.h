/* The information bottleneck's curve (Tishby, Pereira and Bialek): the most I(T;Y) that any representation T
 * of X can have at a given I(X;T), for equally likely values of X with known class probabilities. */
#pragma once

#include <stddef.h>

enum { BOTTLENECK_POINTS = 24, BOTTLENECK_MAX_CLASSES = 32 };

/* Rising from the origin. Every point is reached by some T; the search can fall a little short of the best.
 */
struct bottleneck_curve {
    double input_bits[BOTTLENECK_POINTS], target_bits[BOTTLENECK_POINTS];
};

/* `probabilities` is rows × class_count. Time is linear in the rows. */
struct bottleneck_curve bottleneck_trace(const float *probabilities, size_t rows, size_t class_count);
