/* A codebook for classes: each codeword is the message that the decoder turns into a cluster's mean. */
#include "design/tier_design.h"

#include "base/linear.h"
#include "base/memory.h"
#include "design/bound.h"
#include "design/class_clusters.h"
#include "design/code_space.h"
#include "design/sensitivity.h"
#include "design/tier_odds.h"
#include "design/tier_tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double divergence_at(const struct model *model, const float *wanted, const float *message,
                            float *outputs)
{
    model_decode(model, message, 0, outputs);
    return bound_distortion(model, wanted, outputs);
}

/* Levenberg and Marquardt's method on the divergence from the wanted probabilities. */
static void invert_decoder(const struct model *model, const float *wanted, const double *nudges,
                           float *message)
{
    const size_t d = model->message_size, count = model->output_count;
    double *slopes = allocate(d * count, sizeof *slopes), *curvature = allocate(d * d, sizeof *curvature);
    float outputs[MODEL_MAX_OUTPUTS], moved[CODE_MAX_DIMENSIONS];
    double damping = 1e-3, least = divergence_at(model, wanted, message, outputs);
    for (int tries = 0; tries < 60 && least > 1e-6 && damping < 1e3; tries++) {
        double step[CODE_MAX_DIMENSIONS] = {0};
        model_decode(model, message, 0, outputs);
        sensitivity_slopes(model, message, 0, nudges, slopes);
        for (size_t j = 0; j < count; j++)
            outputs[j] = fmaxf(outputs[j], wanted[j] / 4);
        memset(curvature, 0, d * d * sizeof *curvature);
        sensitivity_add_curvature(model, outputs, slopes, curvature);
        for (size_t i = 0; i < d; i++) {
            curvature[i * d + i] += damping * 1e-4 / (nudges[i] * nudges[i]);
            for (size_t j = 0; j < count; j++)
                step[i] += wanted[j] * slopes[i * count + j] * (double)model->class_count / (double)count /
                           (2 * M_LN2);
        }
        linear_solve(curvature, step, d, 1);
        for (size_t i = 0; i < d; i++)
            moved[i] = message[i] + (float)step[i];
        const double divergence = divergence_at(model, wanted, moved, outputs);
        damping *= divergence < least ? 0.3 : 6;
        if (divergence < least) {
            least = divergence;
            memcpy(message, moved, d * sizeof *message);
        }
    }
    free(slopes);
    free(curvature);
}

static void mean_message(const struct code_sample *sample, const struct class_clusters *clusters, size_t k,
                         size_t d, float *message)
{
    size_t count = 0;
    memset(message, 0, d * sizeof *message);
    for (size_t row = 0; row < sample->rows; row++) {
        count += clusters->members[row] == k;
        for (size_t j = 0; j < d && clusters->members[row] == k; j++)
            message[j] += (sample->messages[row * d + j] - message[j]) / (float)count;
    }
}

Slipcast__Tier *tier_design_classes(const struct tier_brief *brief)
{
    const struct model *model = brief->model;
    const size_t d = model->message_size, outputs = model->output_count;
    struct class_clusters clusters =
        class_clusters_find(brief->sample->noiseless, brief->sample->rows, outputs,
                            outputs / model->class_count, brief->demand, brief->seed);
    Slipcast__Tier *tier = tier_create(brief->space, clusters.count);
    double nudges[CODE_MAX_DIMENSIONS], shares[CLUSTERS_MOST + 1] = {0};
    code_space_spreads(brief->sample, d, nudges);
    for (size_t j = 0; j < d; j++)
        nudges[j] /= 100;
    for (size_t k = 0; k < clusters.count; k++) {
        float wanted[MODEL_MAX_OUTPUTS], message[CODE_MAX_DIMENSIONS], point[CODE_MAX_DIMENSIONS];
        double codeword[CODE_MAX_DIMENSIONS];
        for (size_t j = 0; j < outputs; j++)
            wanted[j] = (float)clusters.means[k * outputs + j];
        mean_message(brief->sample, &clusters, k, d, message);
        invert_decoder(model, wanted, nudges, message);
        code_point(brief->space, 0, message, point);
        for (size_t j = 0; j < d; j++)
            codeword[j] = point[j];
        stage_set_vector(tier->stages[0], k, codeword, d);
        shares[k] = clusters.shares[k];
    }
    stage_set_odds(tier->stages[0], shares);
    tier_set_price(tier, clusters.price);
    class_clusters_free(&clusters);
    return tier;
}
