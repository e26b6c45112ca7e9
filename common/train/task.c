#include "train/task.h"

#include "base/memory.h"
#include "base/units.h"
#include "train/horizons.h"
#include "train/target_list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FIELD(name) offsetof(struct task_options, name)

const struct option_spec task_option_specs[] = {
    {"target", OPTION_LIST, FIELD(targets), "COLS", "the columns to predict, or events such as 'rain>0'",
     .required = true},
    {"horizon", OPTION_TEXT, FIELD(horizon), "LIST",
     .help = "how far ahead: 1h..24h, 6h,24h or 6h..48h/6h, where 0h is the present; required for data with "
             "times, "
             "where none predicts each row's own targets from its other columns"},
    {"within", OPTION_DURATION, FIELD(window_s), "DURATION",
     .help = "an event counts at any reading, and a counter adds up, over this long before each horizon "
             "(default: only the reading at the horizon)"},
    {"classify", OPTION_FLAG, FIELD(classify), NULL,
     .help = "the target's values are classes (implied by text and by events)"},
    {"inputs", OPTION_LIST, FIELD(inputs), "COLS",
     .help = "predict from exactly these columns (default: every column that helps)"},
    {"exclude", OPTION_LIST, FIELD(excluded), "COLS", .help = "never predict from these columns"},
    {"holdout", OPTION_REAL, FIELD(holdout), "SHARE",
     "the share of the rows that judges the model (default: 0.15)", .min = 0, .max = 0.5},
    {0},
};

/* The commonest offset from the cadence's grid, by majority vote; with jitter, the offsets' circular mean. */
static int64_t find_phase(const struct table *table)
{
    const int64_t cadence_s = table->schema->cadence_s;
    int64_t leader_s = 0, lead = 0;
    double sine = 0, cosine = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        const int64_t offset_s =
            table->times_s[row] - floor_divide(table->times_s[row], cadence_s) * cadence_s;
        leader_s = lead ? leader_s : offset_s;
        lead += offset_s == leader_s ? 1 : -1;
        sine += sin(2 * M_PI * (double)offset_s / (double)cadence_s);
        cosine += cos(2 * M_PI * (double)offset_s / (double)cadence_s);
    }
    size_t votes = 0;
    for (size_t row = 0; row < table->row_count; row++)
        votes += (table->times_s[row] - leader_s) % cadence_s == 0;
    if (2 * votes > table->row_count)
        return leader_s;
    return (llround(atan2(sine, cosine) / (2 * M_PI) * (double)cadence_s) + cadence_s) % cadence_s;
}

static bool settle_horizons(struct model *model, const struct table *table, const char *text,
                            struct error *err)
{
    const bool none = text && strcmp(text, "none") == 0;
    if (table->schema->timed) {
        model->cadence_s = table->schema->cadence_s;
        if (model->cadence_s <= 0 || model->cadence_s > INT32_MAX)
            return FAIL(err, "too little data: %zu readings, with no usual step between them",
                        table->row_count);
        if (!text)
            return FAIL_USAGE(err, "the data has times, so say how far ahead to forecast, as in --horizon "
                                   "1h..24h, or give --horizon none to predict each row's own value");
        model->phase_s = find_phase(table);
        model->forecasts = !none;
    } else if (text && !none) {
        return FAIL_USAGE(err, "--horizon needs times, and the data has none; name their column with --time");
    }
    for (size_t t = 0; t < model->target_count; t++)
        model->targets[t].in_days = text && strpbrk(text, "dw") && !strpbrk(text, "hm");
    if (model->forecasts)
        return horizons_parse(model, text, err);
    model->horizons_s = allocate(1, sizeof(int64_t));
    model->horizon_count = 1;
    return true;
}

static bool settle_window(struct model *model, int64_t window_s, struct error *err)
{
    if (!window_s)
        return true;
    if (!model->forecasts)
        return FAIL_USAGE(err, "--within needs a --horizon");
    for (const struct target *target = model->targets; target < model->targets + model->target_count;
         target++)
        if (target->kind != TARGET_EVENT && target->kind != TARGET_INCREASE)
            return FAIL_USAGE(err,
                              "--within is for events such as '%s>0' and for counters, and %s is neither",
                              target->name, target->name);
    model->window_s = window_s;
    return horizons_check_duration(window_s, model->cadence_s, err) || FAIL_WITHIN(err, "--within");
}

static bool mark_columns(bool *chosen, bool value, const struct schema *schema, struct text_list names,
                         struct error *err)
{
    size_t *columns = NULL, count = 0;
    if (!names.count)
        return true;
    if (!schema_find_all(schema, names.items, names.count, &columns, &count, err))
        return FAIL_WITHIN(err, value ? "--inputs" : "--exclude");
    for (size_t i = 0; i < count; i++)
        chosen[columns[i]] = value;
    free(columns);
    return true;
}

static bool choose_inputs(bool *chosen, const struct model *model, const struct task_options *options,
                          struct error *err)
{
    const struct schema *schema = model->schema;
    for (size_t i = 0; i < schema->column_count; i++)
        chosen[i] = !options->inputs.count && schema->columns[i].kind != COLUMN_IGNORED;
    if (!mark_columns(chosen, true, schema, options->inputs, err) ||
        !mark_columns(chosen, false, schema, options->excluded, err))
        return false;
    for (size_t t = 0; !model->forecasts && t < model->target_count; t++) {
        const size_t column = model->targets[t].column;
        if (chosen[column] && options->inputs.count)
            return FAIL_USAGE(err, "%s cannot be both an input and the target, except of a forecast",
                              schema->columns[column].name);
        chosen[column] = false;
    }
    return true;
}

static bool settle_inputs(struct task *task, const struct task_options *options, struct error *err)
{
    struct schema *schema = task->model->schema;
    bool *chosen = allocate(schema->column_count, sizeof *chosen);
    const bool ok = choose_inputs(chosen, task->model, options, err);
    task->inputs = allocate(schema->column_count, sizeof *task->inputs);
    for (size_t i = 0; i < schema->column_count; i++) {
        if (chosen[i]) {
            task->inputs[task->input_count++] = i;
            column_heed(&schema->columns[i]);
        }
    }

    free(chosen);
    return ok;
}

bool task_settle(struct task *task, const struct table *table, const struct task_options *options,
                 struct error *err)
{
    struct model *model = allocate(1, sizeof *model);
    *task = (struct task){.model = model, .holdout = options->holdout};
    model->schema = schema_copy(table->schema);
    if (target_list_parse(model, table, options, err) &&
        settle_horizons(model, table, options->horizon, err) &&
        settle_window(model, options->window_s, err) && model_list_outputs(model, err) &&
        settle_inputs(task, options, err))
        return true;
    task_free(task);
    return false;
}

void task_free(struct task *task)
{
    model_free(task->model);
    free(task->inputs);
    *task = (struct task){0};
}
