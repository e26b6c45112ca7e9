#include "info/representation.h"

#include "base/memory.h"
#include "info/kernel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct plane_point representation_with_noise(const float *values, size_t rows, size_t width,
                                             struct cells classes, double noise_deviation)
{
    const double variance = noise_deviation * noise_deviation;
    const double input_bits = fmax(kernel_bound_bits(values, rows, width, variance, 0), 0);
    struct grouping grouping = cells_group(classes, rows);
    float *members = allocate(rows * width, sizeof *members);
    /* I(T;Y) = I(X;T) - I(X;T | Y), since T depends on Y only through X. */
    double within_bits = 0;
    for (size_t cell = 0; cell < classes.count; cell++) {
        const size_t first = grouping.starts[cell], count = grouping.starts[cell + 1] - first;
        for (size_t i = 0; i < count; i++)
            memcpy(members + i * width, values + grouping.order[first + i] * width, width * sizeof *members);
        within_bits += (double)count / (double)rows * kernel_bound_bits(members, count, width, variance, 0);
    }
    free(members);
    grouping_free(&grouping);
    return (struct plane_point){input_bits, fmax(input_bits - within_bits, 0)};
}

static void bin_unit(const float *values, size_t rows, size_t width, double low, double high,
                     struct cells *unit)
{
    if (low == high) {
        low = high = values[0];
        for (size_t row = 0; row < rows; row++) {
            low = MIN(low, values[row * width]);
            high = MAX(high, values[row * width]);
        }
    }
    const double scale = high > low ? (double)unit->count / (high - low) : 0;
    for (size_t row = 0; row < rows; row++)
        unit->of[row] = (uint32_t)CLAMP((values[row * width] - low) * scale, 0, (double)unit->count - 1);
}

struct plane_point representation_in_bins(const float *values, size_t rows, size_t width,
                                          struct cells classes, size_t bins, float low, float high)
{
    struct cells states = cells_whole(rows), unit = {allocate(rows, sizeof(uint32_t)), bins};
    for (size_t i = 0; i < width && states.count < rows; i++) {
        bin_unit(values + i, rows, width, low, high, &unit);
        cells_refine(&states, unit, rows);
    }
    const double input_bits = cells_entropy_bits(states, rows);
    cells_refine(&states, classes, rows);
    const double target_bits =
        input_bits + cells_entropy_bits(classes, rows) - cells_entropy_bits(states, rows);
    free(states.of);
    free(unit.of);
    return (struct plane_point){input_bits, fmax(target_bits, 0)};
}
