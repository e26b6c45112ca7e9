#include "train/sensitivity.h"

#include "base/linear.h"

#include <math.h>
#include <string.h>

static double on_scale(const struct model *model, float output)
{
    return model->class_count ? logf(fmaxf(output, 1e-30F)) : output;
}

void sensitivity_slopes(const struct model *model, const float *message, int64_t time_s, const double *nudges, double *slopes)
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
            slopes[i * model->output_count + j] = (on_scale(model, above[j]) - on_scale(model, below[j])) / (2 * nudges[i]);
    }
}

void sensitivity_add_curvature(const struct model *model, const float *outputs, const double *slopes, double *curvature)
{
    const size_t d = model->message_size, count = model->output_count;
    for (size_t j = 0; j < count; j++) {
        /* For classes, half of Fisher's information, in bits. */
        const double weight = model->class_count ? (double)outputs[j] * (double)model->class_count / (2 * M_LN2) : model->outputs[j].weight;
        double column[CODE_MAX_DIMENSIONS];
        for (size_t i = 0; i < d; i++)
            column[i] = slopes[i * count + j];
        linear_add_outer(curvature, weight / (double)count, column, d, column, d);
    }
}
