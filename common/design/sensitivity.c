#include "design/sensitivity.h"

#include "base/linear.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double on_scale(const struct model *model, float output)
{
    return model->class_count ? logf(fmaxf(output, 1e-30F)) : output;
}

void sensitivity_slopes(const struct model *model, const float *message, int64_t time_s, const double *nudges,
                        double *slopes)
{
    float moved[CODE_MAX_DIMENSIONS], above[MODEL_MAX_OUTPUTS], below[MODEL_MAX_OUTPUTS];
    memcpy(moved, message, model->message_size * sizeof *moved);
    for (size_t i = 0; i < model->message_size; i++) {
        moved[i] = message[i] + (float)nudges[i];
        model_decode(model, moved, time_s, above);
        moved[i] = message[i] - (float)nudges[i];
        model_decode(model, moved, time_s, below);
        moved[i] = message[i];
        for (size_t j = 0; j < model->output_count; j++)
            slopes[i * model->output_count + j] =
                (on_scale(model, above[j]) - on_scale(model, below[j])) / (2 * nudges[i]);
    }
}

/* For classes, half of Fisher's information, in bits. */
static double weight_of(const struct model *model, const float *outputs, size_t j)
{
    const double weight = model->class_count ? (double)outputs[j] * (double)model->class_count / (2 * M_LN2)
                                             : model->outputs[j].weight;
    return weight / (double)model->output_count;
}

void sensitivity_add_curvature(const struct model *model, const float *outputs, const double *slopes,
                               double *curvature)
{
    const size_t d = model->message_size, count = model->output_count;
    for (size_t j = 0; j < count; j++) {
        double column[CODE_MAX_DIMENSIONS];
        for (size_t i = 0; i < d; i++)
            column[i] = slopes[i * count + j];
        linear_add_outer(curvature, weight_of(model, outputs, j), column, d, column, d);
    }
}

void sensitivity_follow(const struct model *model, float *message, int64_t time_s, const double *nudges,
                        const float *from, const float *to)
{
    const size_t d = model->message_size, count = model->output_count;
    double *slopes = allocate(d * (count + d), sizeof *slopes), *curvature = slopes + d * count;
    double step[CODE_MAX_DIMENSIONS] = {0};
    sensitivity_slopes(model, message, time_s, nudges, slopes);
    sensitivity_add_curvature(model, from, slopes, curvature);
    for (size_t j = 0; j < count; j++) {
        const double change = weight_of(model, from, j) * (on_scale(model, to[j]) - on_scale(model, from[j]));
        for (size_t i = 0; i < d; i++)
            step[i] += slopes[i * count + j] * change;
    }
    /* Keeps the message still in directions that the decoder ignores. */
    linear_add_diagonal(curvature, d, 1e-6 * linear_trace(curvature, d));
    if (linear_solve(curvature, step, d, 1))
        for (size_t i = 0; i < d; i++)
            message[i] += (float)step[i];
    free(slopes);
}
