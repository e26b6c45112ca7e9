#include "design/water_filling.h"

#include "base/linear.h"
#include "base/memory.h"
#include "design/code_space.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One step of Kalman's recursion. `unknown` is the covariance of the receiver's error after a reading. */
static void observe(struct water_filling *filling, size_t d, size_t phase, const double *predictor,
                    const double *news, double *unknown)
{
    double before[CODE_MAX_DIMENSIONS * CODE_MAX_DIMENSIONS];
    double *variances = filling->variances + phase * d, *axes = filling->axes + phase * d * d;
    linear_sandwich(before, predictor, unknown, d, d);
    for (size_t i = 0; i < d * d; i++)
        before[i] += news[i];
    linear_eigen(before, d, variances, axes);
    memset(unknown, 0, d * d * sizeof *unknown);
    for (size_t i = 0; i < d; i++)
        linear_add_outer(unknown, CLAMP(variances[i], 0, filling->level), axes + i * d, d, axes + i * d, d);
}

void water_fill(struct water_filling *filling, const struct code *code, const double *news, double level)
{
    const size_t d = code->dimensions, phases = code->tables->phases;
    if (!filling->axes) {
        filling->variances = allocate(phases * d, sizeof(double));
        filling->axes = allocate(phases * d * d, sizeof(double));
    }
    filling->level = level;
    double *unknown = allocate(2 * d * d, sizeof *unknown), *predictor = unknown + d * d;
    linear_add_diagonal(unknown, d, MIN(level, 1) / (double)d);
    for (size_t turn = 0; turn < phases * code_space_settling_days(code); turn++) {
        const size_t phase = turn % phases;
        code_space_predictor(code, phase, predictor);
        for (size_t step = 0; step < code_space_steps_per_phase(code); step++)
            observe(filling, d, phase, predictor, news + phase * d * d, unknown);
    }
    free(unknown);
    filling->bits = filling->distortion = filling->wet_axes = 0;
    for (size_t i = 0; i < phases * d; i++) {
        const double variance = MAX(filling->variances[i], 0);
        filling->bits += log2(MAX(variance / level, 1)) / 2 / (double)phases;
        filling->distortion += MIN(variance, level) / (double)phases;
        filling->wet_axes += (variance > level) / (double)phases;
    }
}

void water_filling_free(struct water_filling *filling)
{
    free(filling->variances);
    free(filling->axes);
    *filling = (struct water_filling){0};
}
