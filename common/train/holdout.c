#include "train/holdout.h"

#include "base/memory.h"
#include "base/units.h"
#include "model/features.h"
#include "model/truth.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_STRETCHES = 23, MARGINS_A_STRETCH = 4, FEWEST_ROWS = 20, FEWEST_HORIZONS = 2 };

static void list_known(struct dataset *data)
{
    const size_t outputs = data->model->output_count;
    data->known = allocate(data->rows, sizeof(size_t));
    for (size_t row = 0; row < data->rows; row++) {
        bool known = false;
        for (size_t o = 0; o < outputs && !known; o++)
            known = !isnan(data->truth[row * outputs + o]);
        if (known)
            data->known[data->known_count++] = row;
    }
}

static int64_t margin_s(const struct model *model)
{
    const struct features *plan = model->features;
    const int64_t back_s = plan->lag_count ? plan->lags[plan->lag_count - 1] * model->cadence_s : 0;
    return MAX(truth_wait_s(model) + model->window_s, back_s);
}

/* Each stretch ends one of equal parts of the record, so the newest readings are among those judged. */
static void mark_stretches(struct dataset *data, size_t wanted, bool *in_margin)
{
    const int64_t margin = margin_s(data->model), *times_s = data->times_s;
    const size_t shortest = MARGINS_A_STRETCH * (size_t)MAX(margin / data->model->cadence_s, 1);
    const size_t stretches = CLAMP(wanted / shortest, 1, MAX_STRETCHES), length = wanted / stretches;
    for (size_t s = 1; s <= stretches; s++) {
        const size_t end = data->known_count * s / stretches;
        for (size_t i = end - length; i < end; i++)
            data->is_held_out[data->known[i]] = true;
        const size_t first = data->known[end - length], last = data->known[end - 1];
        for (size_t row = first; row-- > 0 && times_s[first] - times_s[row] <= margin;)
            in_margin[row] = true;
        for (size_t row = last + 1; row < data->rows && times_s[row] - times_s[last] <= margin; row++)
            in_margin[row] = true;
    }
}

static void mark_at_random(struct dataset *data, size_t wanted, uint64_t seed)
{
    size_t *order = duplicate(data->known, data->known_count, sizeof *order);
    random_shuffle(&(struct random){seed}, order, data->known_count);
    for (size_t i = 0; i < wanted; i++)
        data->is_held_out[order[i]] = true;
    free(order);
}

static bool is_enough(const struct dataset *data, struct error *err)
{
    const struct model *model = data->model;
    const size_t ahead = model->forecasts ? (size_t)(truth_wait_s(model) / MAX(model->cadence_s, 1)) : 0;
    const size_t needed = MAX(FEWEST_ROWS, FEWEST_HORIZONS * ahead);
    if (data->training_count >= needed)
        return true;
    return FAIL(err,
                "too little data: of %zu rows, %zu have a known target and are not held out, and training "
                "needs at least %zu; bring a longer record%s",
                data->rows, data->training_count, needed, ahead > 1 ? " or shorten --horizon" : "");
}

bool holdout_choose(struct dataset *data, double share, uint64_t seed, struct error *err)
{
    list_known(data);
    const size_t wanted = (size_t)ceil(share * (double)data->known_count);
    bool *in_margin = allocate(data->rows, sizeof *in_margin);
    data->is_held_out = allocate(data->rows, sizeof(bool));
    if (wanted && data->model->cadence_s)
        mark_stretches(data, wanted, in_margin);
    else
        mark_at_random(data, wanted, seed);
    data->training = allocate(data->known_count, sizeof(size_t));
    data->held_out = allocate(data->known_count, sizeof(size_t));
    for (const size_t *row = data->known; row < data->known + data->known_count; row++) {
        if (data->is_held_out[*row])
            data->held_out[data->held_out_count++] = *row;
        else if (!in_margin[*row])
            data->training[data->training_count++] = *row;
    }
    free(in_margin);
    return is_enough(data, err);
}
