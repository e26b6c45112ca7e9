#include "design/phase_moments.h"

#include "base/linear.h"
#include "base/memory.h"
#include "codec/code.h"

#include <math.h>
#include <stdlib.h>

struct phase_moments phase_moments_create(size_t phases, size_t size)
{
    return (struct phase_moments){phases, size, allocate(phases * size * size, sizeof(double)),
                                  allocate(phases, sizeof(double))};
}

void phase_moments_free(struct phase_moments *moments)
{
    free(moments->sums);
    free(moments->counts);
}

void phase_moments_add(struct phase_moments *moments, size_t phase, const float *vector)
{
    const size_t size = moments->size;
    double wide[2 * CODE_MAX_DIMENSIONS];
    for (size_t i = 0; i < size; i++)
        wide[i] = vector[i];
    linear_add_outer(moments->sums + phase * size * size, 1, wide, size, wide, size);
    moments->counts[phase]++;
}

double phase_nearness(size_t phases, size_t phase, size_t other)
{
    const size_t apart = (phase + phases - other) % phases;
    const double hours = (double)MIN(apart, phases - apart) * 24 / (double)phases;
    return exp(-hours * hours / 2);
}

void phase_moments_mean(const struct phase_moments *moments, size_t phase, double pooled_rows, double *mean)
{
    const size_t cells = moments->size * moments->size;
    double all = 0, count = 0;
    for (size_t other = 0; other < moments->phases; other++)
        all += moments->counts[other];
    for (size_t i = 0; i < cells; i++)
        mean[i] = 0;
    for (size_t other = 0; other < moments->phases; other++) {
        const double weight = phase_nearness(moments->phases, phase, other) + pooled_rows / MAX(all, 1);
        linear_add_outer(mean, weight, (double[]){1}, 1, moments->sums + other * cells, cells);
        count += weight * moments->counts[other];
    }
    for (size_t i = 0; count > 0 && i < cells; i++)
        mean[i] /= count;
}
