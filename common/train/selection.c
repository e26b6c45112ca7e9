#include "train/selection.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/features.h"
#include "train/ensemble.h"
#include "train/feature_fit.h"
#include "train/uncompressed.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_JUDGES = 100, MOST_JUDGES = 6000, MOST_COLUMNS = 256, MOST_NAMES = 12 };
#define TOLERATED_LOSS 3e-4 /* a share of the loss, for all dropped columns together */

struct trial {
    const struct dataset *data;
    struct network *pilot;
    struct examples examples; /* its held-out rows are the judges */
    float *inputs;            /* the judges' features, with those of dropped columns at their means */
    float *means, *outputs;
};

static struct trial trial_start(const struct dataset *data, struct network *pilot, size_t *judges)
{
    const size_t count = MIN(data->held_out_count, MOST_JUDGES), width = data->feature_count;
    struct trial trial = {data,
                          pilot,
                          dataset_examples(data),
                          allocate(count * width, sizeof(float)),
                          allocate(width, sizeof(float)),
                          allocate(count * data->model->output_count, sizeof(float))};
    for (size_t i = 0; i < count; i++) {
        judges[i] = data->held_out[(uint64_t)i * data->held_out_count / count];
        memcpy(trial.inputs + i * width, data->features + judges[i] * width, width * sizeof(float));
    }
    for (size_t i = 0; i < data->training_count; i++)
        for (size_t f = 0; f < width; f++)
            trial.means[f] += data->features[data->training[i] * width + f] / (float)data->training_count;
    trial.examples.held_out = judges;
    trial.examples.held_out_count = count;
    return trial;
}

static void trial_free(struct trial *trial)
{
    network_free(trial->pilot);
    free(trial->inputs);
    free(trial->means);
    free(trial->outputs);
}

static double trial_loss(const struct trial *trial)
{
    descent_predict(trial->pilot, trial->inputs, NULL, trial->examples.held_out_count, trial->outputs);
    return held_out_loss(&trial->examples, trial->outputs, trial->data->model->output_count);
}

/* Hides a column of the model's schema, or brings it back. */
static void hide_column(struct trial *trial, size_t column, bool hidden)
{
    const struct features *plan = trial->data->model->features;
    for (size_t f = 0; f < plan->count; f++) {
        const size_t channel = feature_channel(plan, f);
        if (channel == SIZE_MAX || plan->channels[channel].column != column)
            continue;
        for (size_t i = 0; i < trial->examples.held_out_count; i++)
            trial->inputs[i * plan->count + f] =
                hidden ? trial->means[f]
                       : trial->data->features[trial->examples.held_out[i] * plan->count + f];
    }
}

/* A forecast always keeps its targets, and an angle that is kept keeps its speed. */
static bool is_needed(const struct model *model, size_t column, const bool *dropped)
{
    for (size_t t = 0; t < model->target_count; t++)
        if (model->targets[t].column == column)
            return true;
    for (size_t c = 0; c < model->features->channel_count; c++) {
        const struct channel *channel = &model->features->channels[c];
        if (channel->column != column && channel_reads_column(channel, column) && !dropped[channel->column])
            return true;
    }
    return false;
}

/* From the last column to the first, since files tend to begin with what matters. */
static size_t find_unhelpful(struct trial *trial, bool *dropped)
{
    const struct model *model = trial->data->model;
    size_t inputs = 0, count = 0;
    for (size_t column = 0; column < model->schema->column_count; column++)
        inputs += model_reads_column(model, column);
    double least = trial_loss(trial);
    for (size_t column = model->schema->column_count; column-- > 0 && count + 1 < inputs;) {
        if (is_needed(model, column, dropped))
            continue;
        hide_column(trial, column, true);
        const double loss = trial_loss(trial);
        dropped[column] = loss <= (1 + TOLERATED_LOSS) * least;
        count += dropped[column];
        least = MIN(least, loss);
        hide_column(trial, column, dropped[column]);
    }
    return count;
}

static void remove_input(struct task *task, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < task->input_count; i++)
        if (strcmp(task->model->schema->columns[task->inputs[i]].name, name) != 0)
            task->inputs[kept++] = task->inputs[i];
    task->input_count = kept;
}

void selection_drop_unhelpful(struct task *task, const struct dataset *data, uint64_t seed,
                              struct stage *stage, struct buffer *dropped)
{
    const struct schema *schema = data->model->schema;
    if (data->held_out_count < FEWEST_JUDGES || task->input_count > MOST_COLUMNS || task->input_count < 2)
        return;
    size_t *judges = allocate(MOST_JUDGES, sizeof *judges);
    bool *unhelpful = allocate(schema->column_count, sizeof *unhelpful);
    struct trial trial = trial_start(data, uncompressed_pilot(data, seed, stage), judges);
    const size_t count = find_unhelpful(&trial, unhelpful);
    for (size_t column = 0, named = 0; column < schema->column_count; column++) {
        if (!unhelpful[column])
            continue;
        remove_input(task, schema->columns[column].name);
        if (named++ < MOST_NAMES) {
            buffer_append_text(dropped, named > 1 ? ", " : "");
            text_append_printable(dropped, schema->columns[column].name);
        }
    }
    if (count > MOST_NAMES)
        buffer_printf(dropped, " and %zu more", count - MOST_NAMES);
    trial_free(&trial);
    free(unhelpful);
    free(judges);
}
