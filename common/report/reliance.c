#include "report/reliance.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/units.h"
#include "design/bound.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 10000, SHIFT_DAYS = 10 };

struct work {
    const struct trial *trial;
    struct reliance *reliance;
};

/* A few whole days away the season and the hour are the same and the weather is not, so an input gets no
 * credit for what the clock tells. */
static size_t shift_rows(const struct trial *trial)
{
    int64_t cadence_s = trial->model->cadence_s;
    size_t days = cadence_s ? (size_t)MAX(SHIFT_DAYS * DAY_S / cadence_s, SHIFT_DAYS) : SIZE_MAX;
    return MIN(days, trial->rows / 2);
}

static void scramble_input(void *context, size_t index)
{
    const struct work *work = context;
    const struct trial *trial = work->trial;
    const struct model *model = trial->model;
    struct input_reliance *input = &work->reliance->inputs[index];
    size_t columns = model->schema->column_count, shift = shift_rows(trial);
    size_t stride = (trial->rows + MOST_ROWS - 1) / MOST_ROWS;

    struct history *history = history_create(model);
    double *values = allocate(columns, sizeof(double));
    float message[CODE_MAX_DIMENSIONS], *outputs = allocate(model->output_count, sizeof(float));
    struct error_sum before = {0}, after = {0};
    for (size_t row = 0; row < trial->rows; row++) {
        memcpy(values, table_row(trial->table, row), columns * sizeof(double));
        values[input->column] = table_row(trial->table, (row + shift) % trial->rows)[input->column];
        history_add(history, trial->table->times_s[row], values);
        if (row % stride)
            continue;
        size_t at = row * model->output_count;
        model_encode(model, history, message);
        model_decode(model, message, trial->table->times_s[row], outputs);
        input->share += bound_distortion(model, trial->noiseless + at, outputs);
        model_add_error(model, trial->noiseless + at, trial->truth + at, &before);
        model_add_error(model, outputs, trial->truth + at, &after);
    }
    input->error_rise = before.count > 0 ? model_error(model, after) / model_error(model, before) - 1 : NAN;
    free(outputs);
    free(values);
    history_free(history);
}

static int by_falling_share(const void *a, const void *b)
{
    const struct input_reliance *left = a, *right = b;
    if (left->share != right->share)
        return left->share < right->share ? 1 : -1;
    return left->column < right->column ? -1 : 1;
}

struct reliance reliance_measure(const struct trial *trial)
{
    struct reliance reliance = {0};
    for (size_t column = 0; column < trial->model->schema->column_count; column++) {
        if (!model_reads_column(trial->model, column))
            continue;
        if (reliance.count == RELIANCE_MAX_INPUTS)
            return (struct reliance){0};
        reliance.inputs[reliance.count++].column = column;
    }
    parallel_run(reliance.count, scramble_input, &(struct work){trial, &reliance});
    double total = 0;
    for (size_t i = 0; i < reliance.count; i++)
        total += reliance.inputs[i].share;
    for (size_t i = 0; i < reliance.count && total > 0; i++)
        reliance.inputs[i].share /= total;
    qsort(reliance.inputs, reliance.count, sizeof reliance.inputs[0], by_falling_share);
    return reliance;
}
