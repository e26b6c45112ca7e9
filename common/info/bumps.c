#include "info/bumps.h"

#include "base/memory.h"
#include "nn/elementary.h"

#include <stdlib.h>

#define GREATEST_EXPONENT 60.0F

enum { RUN = 64 * LANES }; /* terms added up as floats, before the sum moves to a double */

struct bumps bumps_create(size_t count, size_t dimensions)
{
    size_t stride = count + LANES;
    return (struct bumps){dimensions, stride, allocate(stride * dimensions, sizeof(float)),
                          allocate(stride, sizeof(float))};
}

void bumps_free(struct bumps *bumps)
{
    free(bumps->centres);
    free(bumps->log_heights);
}

void bumps_place(struct bumps *bumps, size_t index, const double *centre)
{
    for (size_t i = 0; i < bumps->dimensions; i++)
        bumps->centres[i * bumps->stride + index] = (float)centre[i];
}

VECTORISED static float sum_run(const struct bumps *bumps, size_t first, size_t count, const double *at,
                                float sharpness)
{
    float terms[RUN];
    size_t padded = WHOLE_LANES(count);
    for (size_t j = 0; j < padded; j++)
        terms[j] = bumps->log_heights[first + j];
    for (size_t i = 0; i < bumps->dimensions; i++) {
        const float *coordinates = bumps->centres + i * bumps->stride + first, place = (float)at[i];
        for (size_t j = 0; j < padded; j += LANES) {
            floats offset = *(const floats *)(coordinates + j) - place;
            *(floats *)(terms + j) -= sharpness * offset * offset;
        }
    }
    for (size_t j = 0; j < padded; j++)
        terms[j] = elementary_exp2(MIN(terms[j], GREATEST_EXPONENT) * LOG2_E);
    for (size_t j = count; j < padded; j++)
        terms[j] = 0;
    return sum_of_vectors(terms, padded);
}

double bumps_sum(const struct bumps *bumps, size_t first, size_t end, const double *at, double width)
{
    double sum = 0;
    for (; first < end; first += RUN)
        sum += sum_run(bumps, first, MIN(end - first, (size_t)RUN), at, (float)(0.5 / width / width));
    return sum;
}
