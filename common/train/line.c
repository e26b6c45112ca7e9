#include "train/line.h"

#include "base/memory.h"
#include "model/features.h"
#include "train/feature_fit.h"
#include "train/held_out.h"
#include "train/ridge.h"

#include <math.h>
#include <stdlib.h>

#define UNJUDGED_PENALTY 1e-4
#define UNJUDGED_LOSS 0.1
#define SHARE_OF_ANCHORS 0.002F
#define SHARE_OF_TARGETS_PAST 0.04F

bool line_is_least_squares(const struct dataset *data)
{
    return !data->model->class_count && data->feature_count <= RIDGE_MAX_INPUTS;
}

/* The calendar and the targets' own readings are hardly penalised, so that a doubtful forecast shrinks
 * towards persistence and the daily cycle, and not towards the mean of the training season. */
static float *share_out_penalty(const struct model *model)
{
    const struct features *plan = model->features;
    float *shares = allocate(plan->count, sizeof *shares);
    for (size_t f = 0; f < plan->count; f++) {
        const size_t channel = feature_channel(plan, f);
        if (channel == SIZE_MAX)
            shares[f] = SHARE_OF_ANCHORS;
        else if (!model_targets_column(model, plan->channels[channel].column))
            shares[f] = 1;
        else
            shares[f] = plan->taps[f].plus == features_signal(plan, VIEW_VALUE, channel)
                            ? SHARE_OF_ANCHORS
                            : SHARE_OF_TARGETS_PAST;
    }
    return shares;
}

/* Held-out stretches lie among the training rows, so they cannot show what the next season does to a fit that
 * leans on small differences between like sensors. The weights' noise grows as loss · features / spells. */
static double least_safe_penalty(const struct dataset *data, double loss)
{
    return data->model->cadence_s ? MIN(3 * loss * (double)data->feature_count / dataset_spells(data), 1) : 0;
}

static double choose_penalty(const struct dataset *data, const struct ridge *ridge, const float *shares,
                             const struct examples *examples)
{
    static const double penalties[] = {1e-7, 1e-5, 1e-4, 1e-3, 4e-3, 0.015, 0.06, 0.25, 1, 10};
    if (!examples->held_out_count)
        return MAX(least_safe_penalty(data, UNJUDGED_LOSS), UNJUDGED_PENALTY);
    double best = UNJUDGED_PENALTY, least = INFINITY;
    for (size_t i = 0; i < COUNT_OF(penalties); i++) {
        struct network *line = ridge_solve(ridge, penalties[i], shares);
        float *outputs = held_out_predict(line, examples);
        const double loss = held_out_loss(examples, outputs, line->shape.outputs);
        free(outputs);
        network_free(line);
        if (loss > 1.5 * least)
            break;
        if (loss < least) {
            best = penalties[i];
            least = loss;
        }
    }
    return MAX(best, least_safe_penalty(data, least));
}

/* Scaled numbers have a mean of zero already. */
static struct network *fit_means(const struct dataset *data, const struct examples *examples)
{
    const size_t outputs = data->model->output_count;
    struct network *line =
        network_create(&(struct network_shape){.inputs = data->feature_count, .outputs = outputs});
    for (size_t o = 0; examples->class_count && o < outputs; o++) {
        double hits = 0.5, known = 1;
        for (size_t i = 0; i < examples->training_count; i++) {
            const float target = examples->targets[examples->training[i] * outputs + o];
            hits += isnan(target) ? 0 : target;
            known += !isnan(target);
        }
        line->output->biases[o] = (float)log(hits / known);
    }
    return line;
}

struct network *line_fit(const struct dataset *data, const struct examples *examples, double *penalty)
{
    if (!line_is_least_squares(data))
        return fit_means(data, examples);
    struct ridge *ridge = ridge_create(&(struct ridge_problem){examples->inputs, examples->targets,
                                                               data->feature_count, data->model->output_count,
                                                               examples->training, examples->training_count});
    float *shares = share_out_penalty(data->model);
    if (*penalty == 0)
        *penalty = choose_penalty(data, ridge, shares, examples);
    struct network *line = ridge_solve(ridge, *penalty, shares);
    free(shares);
    ridge_free(ridge);
    return line;
}
