#include "report/sections.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/wording.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLE_ROWS = 336, UNTIMED_SAMPLE_ROWS = 60, MOST_TARGETS_DRAWN = 4, MOST_INPUTS_DRAWN = 16 };

static void chart_curve(struct page *page, const struct model *model, const struct curve *curve,
                        const char *title, const char *caption)
{
    if (curve->count == 0)
        return;
    double *epochs = allocate(3 * curve->count, sizeof(double));
    double *training = epochs + curve->count, *held_out = training + curve->count;
    for (size_t i = 0; i < curve->count; i++) {
        epochs[i] = (double)i + 1;
        training[i] = curve->points[i].training_error;
        held_out[i] = curve->points[i].held_out_error;
    }
    const struct chart_series series[] = {
        {CHART_LINE, "training", curve->count, epochs, training, .markers = curve->count < 3},
        {CHART_LINE, "held out", curve->count, epochs, held_out, .markers = curve->count < 3},
    };
    page_chart(page, &(struct chart){title,
                                     caption,
                                     {"epoch"},
                                     {error_name(model)},
                                     .series = series,
                                     .series_count = COUNT_OF(series)});
    free(epochs);
}

void chart_training_curves(struct page *page, const struct model *model)
{
    chart_curve(page, model, &model->uncompressed_curve, "Training the uncompressed model",
                "A held-out error that rises while the training error falls means too little data.");
    chart_curve(page, model, &model->slip_curve, "Training the encoder and decoder",
                "With the channel's noise on, and against the targets that this stage is given.");
}

static void chart_horizons_of(struct page *page, const struct profile *profile, size_t target)
{
    const struct trial *trial = profile->trial;
    const struct model *model = trial->model;
    const struct marks *forecasters[] = {&profile->chosen.served, &profile->lengths[0].decoded,
                                         &trial->uncompressed, &trial->persistence};
    static const char *const names[] = {"as served", "every reading sent", "uncompressed", "persistence"};
    size_t count = model->horizon_count, drawn = COUNT_OF(forecasters) - (model->class_count > 0);
    double *hours = allocate((drawn + 1) * count, sizeof(double));
    struct chart_series series[COUNT_OF(forecasters)];
    for (size_t i = 0; i < drawn; i++) {
        double *errors = hours + (i + 1) * count;
        for (size_t horizon = 0; horizon < count; horizon++) {
            hours[horizon] = (double)model->horizons_s[horizon] / HOUR_S;
            errors[horizon] = marks_error_at(forecasters[i], target, horizon);
        }
        series[i] = (struct chart_series){
            CHART_LINE, names[i], count, hours, errors, .dashed = i >= 2, .markers = count <= 6};
    }
    char *title = text_printf("Error by horizon: %s", model->targets[target].name);
    page_chart(page, &(struct chart){title,
                                     NULL,
                                     {"hours ahead"},
                                     {error_name(model), .from_zero = true},
                                     .series = series,
                                     .series_count = drawn});
    free(title);
    free(hours);
}

void chart_error_by_horizon(struct page *page, const struct profile *profile)
{
    const struct model *model = profile->trial->model;
    for (size_t target = 0; model->horizon_count > 1 && target < MIN(model->target_count, MOST_TARGETS_DRAWN);
         target++)
        chart_horizons_of(page, profile, target);
}

/* Of the first target: a quarter of the way through the horizons, and an event's `true`. */
static size_t sample_output(const struct model *model)
{
    const struct target *target = &model->targets[0];
    return (model->horizon_count - 1) / 4 * target->width + (target->kind == TARGET_EVENT);
}

/* The run of rows with the most known truth, nearest to the middle. */
static size_t sample_start(const struct trial *trial, size_t output, size_t count)
{
    size_t starts = trial->rows / count, best = 0, most = 0;
    for (size_t i = 0; i < starts; i++) {
        size_t start = (starts / 2 + i) % starts * count, known = 0;
        for (size_t row = start; row < start + count; row++)
            known += !isnan(trial->truth[row * trial->model->output_count + output]);
        if (known > most + count / 10) {
            most = known;
            best = start;
        }
    }
    return best;
}

void chart_sample(struct page *page, const struct profile *profile)
{
    const struct trial *trial = profile->trial;
    const struct model *model = trial->model;
    bool timed = model->cadence_s > 0;
    size_t output = sample_output(model), count = MIN(trial->rows, timed ? SAMPLE_ROWS : UNTIMED_SAMPLE_ROWS);
    size_t start = sample_start(trial, output, count);
    double times[SAMPLE_ROWS], truth[SAMPLE_ROWS], told[SAMPLE_ROWS];
    for (size_t i = 0; i < count; i++) {
        size_t at = (start + i) * model->output_count + output;
        times[i] = (double)(trial->table->times_s[start + i] + model->outputs[output].horizon_s);
        truth[i] = trial->truth[at];
        told[i] = timed ? profile->served[at] : trial->noiseless[at];
    }
    enum chart_mark mark = timed ? CHART_LINE : CHART_POINTS;
    const struct chart_series series[] = {
        {mark, "what happened", count, times, truth, .colour = CHART_GREY},
        {mark, timed ? "as served" : "predicted, before coding", count, times, told, .colour = CHART_BLUE},
    };
    char *title = text_printf("A sample of %s", model->outputs[output].name);
    const char *unit = model->class_count ? "probability" : target_unit(&model->targets[0], model->schema);
    page_chart(page, &(struct chart){title,
                                     NULL,
                                     {timed ? NULL : "row", timed ? CHART_TIME : CHART_LINEAR},
                                     {*unit ? unit : model->targets[0].name},
                                     .series = series,
                                     .series_count = COUNT_OF(series),
                                     .wide = true});
    free(title);
}

void chart_reliance(struct page *page, const struct profile *profile)
{
    size_t count = MIN(profile->reliance.count, MOST_INPUTS_DRAWN);
    if (count == 0)
        return;
    const char *names[MOST_INPUTS_DRAWN];
    double shares[MOST_INPUTS_DRAWN];
    for (size_t i = 0; i < count; i++) {
        names[i] = profile->trial->model->schema->columns[profile->reliance.inputs[i].column].name;
        shares[i] = 100 * profile->reliance.inputs[i].share;
    }
    const struct chart_series series = {CHART_BARS, NULL, count, .y = shares};
    page_chart(page,
               &(struct chart){"Which sensors the message depends on",
                               "Each input in turn is given values from elsewhere in the record. Its bar is "
                               "its share of the squared "
                               "change in the prediction. Inputs that stand in for each other split theirs.",
                               .y = {"%", .from_zero = true}, .series = &series, .series_count = 1,
                               .categories = names, .category_count = count});
}
