/* The information bottleneck's curve (Tishby, Pereira and Bialek): the most I(T;Y) that any representation T
 * of X can have at a given I(X;T), for equally likely values of X with known class probabilities. */
#pragma once

#include <stddef.h>

enum { FRONTIER_POINTS = 24, FRONTIER_MAX_CLASSES = 32 };

/* Rising from the origin. Every point is reached by some T; the search can fall a little short of the best.
 */
struct frontier {
    double input_bits[FRONTIER_POINTS], target_bits[FRONTIER_POINTS];
};

/* `probabilities` is rows × class_count. Time is linear in the rows. */
struct frontier frontier_trace(const float *probabilities, size_t rows, size_t class_count);
