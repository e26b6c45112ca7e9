#include "report/sweep_table.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/advice.h"
#include "report/figures_json.h"
#include "report/wording.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST = RATING_LENGTHS - 1, LABEL_WIDTH = 7, CELL_WIDTH = 10 };

static void add_cell(struct sweep_row *row, const char *heading, struct short_text cell)
{
    row->headings[row->count] = heading;
    row->cells[row->count++] = cell;
}

/* Off the curve, its nearer end is a bound. */
static struct short_text rival_bits(const struct baseline *baseline, double error)
{
    struct short_text text = format_figure(baseline_bits_at(baseline, error), 3);
    const struct baseline_point *first = baseline->points;
    if (baseline->count > 0 && error > first->error)
        snprintf(text.text, sizeof text.text, "<%.20s", format_figure(first->bits, 3).text);
    else if (baseline->count > 0 && error < first[baseline->count - 1].error)
        snprintf(text.text, sizeof text.text, ">%.20s",
                 format_figure(first[baseline->count - 1].bits, 3).text);
    return text;
}

struct sweep_row sweep_row(const struct sweep *sweep, size_t value)
{
    struct sweep_row row = {0};
    struct sweep_mean mean = sweep_mean(sweep, value, LONGEST);
    struct short_text asked;
    snprintf(asked.text, sizeof asked.text, "%g%s", sweep->plan.values[value],
             sweep->plan.values[value] == sweep->advised->value ? " *" : "");
    add_cell(&row, sweep->plan.kind == GOAL_BITS ? "--bits" : "--alpha", asked);
    add_cell(&row, "error", format_figure(mean.error, 4));
    add_cell(&row, "extra", format_excess(mean.error, marks_error(&sweep->trial->uncompressed)));
    if (sweep->trial->model->class_count)
        add_cell(&row, "accuracy", format_share(mean.accuracy));
    add_cell(&row, "I(X;M)", format_figure(mean.bound_bits, 3));
    add_cell(&row, "payload", format_figure(mean.payload_bits, 3));
    if (!sweep->plan.without_baselines) {
        add_cell(&row, "readings", rival_bits(&sweep->readings, mean.error));
        add_cell(&row, "prediction", rival_bits(&sweep->prediction, mean.error));
    }
    struct sweep_mean single = sweep_mean(sweep, value, 0);
    add_cell(&row, "1: error", format_figure(single.error, 4));
    add_cell(&row, "1: payload", format_figure(single.payload_bits, 3));
    return row;
}

void sweep_explain(const struct sweep *sweep, struct buffer *out)
{
    const struct trial *trial = sweep->trial;
    char *title = error_title(trial->model);
    buffer_append_text(out, "Error is ");
    text_append_printable(out, title);
    free(title);
    buffer_printf(out, " on %s test readings", format_count((int64_t)trial->rows).text);
    if (sweep->plan.seed_count > 1)
        buffer_printf(out, ", the mean of %zu seeds", sweep->plan.seed_count);
    buffer_printf(out, "; uncompressed %s", format_figure(marks_error(&trial->uncompressed), 4).text);
    if (!isnan(trial_persistence_error(trial)))
        buffer_printf(out, ", persistence %s", format_figure(trial_persistence_error(trial), 4).text);
    buffer_printf(
        out, ".\nBits are a reading's, in blocks of 1,024 or, after \"1:\", one by one; lossless is %s.\n",
        format_figure(sweep->lossless_bits, 3).text);
    if (!sweep->plan.without_baselines)
        buffer_append_text(
            out, "\"readings\" and \"prediction\" are the bits that compressing those needs for the "
                 "same error.\n");
    buffer_printf(out, "* has the fewest bits within %.0f%% of the lowest error.\n",
                  100 * SWEEP_ADVISED_EXCESS);
}

void sweep_format(const struct sweep *sweep, struct buffer *out)
{
    for (size_t value = 0; value < sweep->plan.value_count; value++) {
        struct sweep_row row = sweep_row(sweep, value);
        struct short_text headings[SWEEP_MAX_COLUMNS];
        for (size_t i = 0; i < row.count; i++)
            snprintf(headings[i].text, sizeof headings[i].text, "%s", row.headings[i]);
        if (value == 0)
            append_row(out, row.headings[0], LABEL_WIDTH, headings + 1, row.count - 1, CELL_WIDTH);
        append_row(out, row.cells[0].text, LABEL_WIDTH, row.cells + 1, row.count - 1, CELL_WIDTH);
    }
    buffer_append_text(out, "\n");
    sweep_explain(sweep, out);
}

static json_t *evaluations_to_json(const struct evaluation *evaluations, size_t count,
                                   const struct trial *trial)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, evaluation_to_json(&evaluations[i], trial));
    return list;
}

static json_t *figures_to_json(const struct sweep *sweep, const struct sweep_figures *figures,
                               size_t first_length)
{
    const struct channel_figures *channel = &figures->channel;
    json_t *noisy = json_pack("{s:o, s:o}", "kernel_bits", json_figure(channel->kernel_bits),
                              "variational_bits", json_figure(channel->variational_bits));
    json_set_error(noisy, sweep->trial->model, "", channel->error, channel->accuracy);
    return json_pack(
        "{s:o, s:o}", "channel", noisy, "codec",
        evaluations_to_json(figures->lengths + first_length, RATING_LENGTHS - first_length, sweep->trial));
}

static json_t *point_to_json(const struct sweep *sweep, const struct sweep_point *point)
{
    char id[MODEL_ID_TEXT];
    model_id_text(point->model->id, id);
    return json_pack("{s:f, s:I, s:s, s:o, s:b, s:o, s:o}", sweep_option_name(sweep), point->value, "seed",
                     (json_int_t)point->seed, "model", id, "noise", json_figure(point->model->noise),
                     "recommended", point == sweep->advised, "training",
                     figures_to_json(sweep, &point->training, LONGEST), "test",
                     figures_to_json(sweep, &point->test, 0));
}

static json_t *baseline_to_json(const struct baseline *baseline, const struct model *model)
{
    json_t *list = json_array();
    for (size_t i = 0; i < baseline->count; i++) {
        json_t *point = json_pack("{s:o}", "bits_per_reading", json_figure(baseline->points[i].bits));
        json_set_error(point, model, "", baseline->points[i].error, baseline->points[i].accuracy);
        json_array_append_new(list, point);
    }
    return list;
}

static json_t *reliance_to_json(const struct reliance *reliance, const struct model *model)
{
    json_t *list = json_array();
    for (const struct input_reliance *input = reliance->inputs; input < reliance->inputs + reliance->count;
         input++) {
        char *name = text_to_utf8(model->schema->columns[input->column].name);
        json_array_append_new(list,
                              json_pack("{s:s, s:o, s:o}", "name", name, "share", json_figure(input->share),
                                        "error_rise", json_figure(input->error_rise)));
        free(name);
    }
    return list;
}

json_t *sweep_to_json(const struct sweep *sweep)
{
    const struct profile *profile = sweep->profile;
    const struct trial *trial = sweep->trial;
    json_t *object = trial_to_json(trial), *points = json_array(), *rules = json_array();
    for (size_t i = 0; i < sweep->point_count; i++)
        json_array_append_new(points, point_to_json(sweep, &sweep->points[i]));
    for (size_t link = 0; link < LINK_MODES; link++) {
        const struct cost_curve *curves[] = {&profile->timetables[link], &profile->budgets[link]};
        for (size_t c = 0; c < COUNT_OF(curves); c++)
            for (size_t i = 0; i < curves[c]->count; i++)
                json_array_append_new(rules, evaluation_to_json(&curves[c]->points[i], trial));
    }
    json_object_set_new(object, "training_readings", json_integer((json_int_t)sweep->training->row_count));
    json_object_set_new(object, "lossless_bits_per_reading", json_figure(sweep->lossless_bits));
    json_object_set_new(object, "points", points);
    json_object_set_new(object, "compress_readings", baseline_to_json(&sweep->readings, trial->model));
    json_object_set_new(object, "compress_prediction", baseline_to_json(&sweep->prediction, trial->model));
    json_object_set_new(object, "recommended", evaluation_to_json(&profile->chosen, trial));
    json_object_set_new(object, "rules", rules);
    json_object_set_new(object, "inputs", reliance_to_json(&profile->reliance, trial->model));
    return object;
}
