#include "train/unseen_seasons.h"

#include "base/memory.h"
#include "base/units.h"
#include "model/features.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

enum { ENOUGH_DAYS = 240 };

/* In the record's own deviations, for a sensor that is as steady from day to day as can be. */
#define WIDEST_SHIFT 12

/* What a signal gains when the channel has always stood higher by 1. */
static float response(const struct features *plan, uint32_t signal, size_t channel)
{
    for (size_t view = VIEW_VALUE; view < features_filter_view(plan, 0); view++)
        if (signal == features_signal(plan, view, channel))
            return view == VIEW_MISSING ? 0 : 1;
    for (size_t i = 0; i < plan->filter_count; i++) {
        const struct filter filter = plan->filters[i];
        const double complex settled =
            filter.gain / (1 - (1 - filter.gain) * cexp(2 * M_PI * I * filter.turns));
        if (signal == features_signal(plan, features_filter_view(plan, i), channel))
            return (float)creal(settled);
        if (signal == features_signal(plan, features_filter_view(plan, i) + 1, channel))
            return (float)cimag(settled);
    }
    return 0;
}

/* What a shift of the channel by 1 adds to each feature, and then to each scaled target. */
static void find_effects(const struct dataset *data, size_t c, float *effects)
{
    const struct model *model = data->model;
    const struct features *plan = model->features;
    for (size_t i = 0; i < plan->count; i++)
        effects[i] = (response(plan, plan->taps[i].plus, c) - response(plan, plan->taps[i].minus, c)) *
                     plan->taps[i].gain;
    for (size_t o = 0; o < model->output_count; o++) {
        const struct target *target = &model->targets[model->outputs[o].target];
        const bool same = target->kind == TARGET_NUMBER && target->column == plan->channels[c].column;
        effects[plan->count + o] = same ? (float)(1 / (plan->channels[c].gain * target->scale)) : 0;
    }
}

static void shift_column(float *values, size_t rows, size_t stride, float effect, const float *shifts)
{
    for (size_t row = 0; effect != 0 && row < rows; row++)
        values[row * stride] += effect * shifts[row];
}

static void shift_channel(struct dataset *data, size_t c, double deviation, struct random *rng)
{
    const size_t features = data->feature_count, outputs = data->model->output_count;
    float *effects = allocate(features + outputs + data->rows, sizeof *effects),
          *shifts = effects + features + outputs;
    find_effects(data, c, effects);
    for (size_t row = 0; row < data->rows; row++)
        shifts[row] = (float)(deviation * random_normal(rng));
    for (size_t i = 0; i < features; i++)
        shift_column(data->features + i, data->rows, features, effects[i], shifts);
    for (size_t o = 0; o < outputs; o++)
        shift_column(data->targets + o, data->rows, outputs, effects[features + o], shifts);
    free(effects);
}

struct dataset unseen_seasons_create(const struct dataset *data, uint64_t seed)
{
    const struct model *model = data->model;
    const double unseen = 1 - (double)data->rows * (double)model->cadence_s / DAY_S / ENOUGH_DAYS;
    struct dataset shifted = *data;
    if (!model->forecasts || model->class_count || unseen <= 0)
        return shifted;
    shifted.features = duplicate(data->features, data->rows * data->feature_count, sizeof(float));
    shifted.targets = duplicate(data->targets, data->rows * model->output_count, sizeof(float));
    struct random rng = {seed};
    for (size_t c = 0; c < model->features->channel_count; c++) {
        /* Wind and rain forget within hours, and have no level to speak of. */
        const struct channel *channel = &model->features->channels[c];
        const double steadiness = pow(channel->memory, MIN((double)DAY_S / (double)model->cadence_s, 24));
        if (channel->kind == CHANNEL_VALUE && !channel->tamed)
            shift_channel(&shifted, c, WIDEST_SHIFT * unseen * steadiness, &rng);
    }
    return shifted;
}

void unseen_seasons_free(struct dataset *shifted, const struct dataset *data)
{
    if (shifted->features == data->features)
        return;
    free(shifted->features);
    free(shifted->targets);
}
