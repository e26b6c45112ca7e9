#include "train/selection.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/features.h"
#include "train/feature_fit.h"
#include "train/held_out.h"
#include "train/spread.h"
#include "train/uncompressed.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FOLDS = 3,
    BLOCKS = 7 * FOLDS,
    FEWEST_ROWS = 300,
    MOST_COLUMNS = 256,
    MOST_NAMES = 12,
    ENOUGH_TO_SHOW_CHANCE = 12
};
enum { MOST_JUDGES = 4000, MOST_VERDICTS = 200000 }; /* in a fold: rows, and rows × columns */
#define TOLERATED_LOSS 3e-4 /* a share of the loss, for all dropped columns together */

/* A pilot network, and rows that it was not trained on. */
struct fold {
    struct network *pilot;
    struct examples examples;
    size_t *rows;  /* holds both of the examples' lists */
    float *inputs; /* the held-out rows' features, with those of hidden columns at their means */
};

struct trial {
    const struct dataset *data;
    struct fold folds[FOLDS];
    float *means, *outputs;
};

static struct fold fold_create(const struct dataset *data, size_t index, size_t most_judges)
{
    const size_t count = data->training_count, width = data->feature_count,
                 stride = 1 + count / FOLDS / most_judges;
    struct fold fold = {.examples = dataset_examples(data), .rows = allocate(2 * count, sizeof(size_t))};
    size_t *training = fold.rows, *judges = fold.rows + count, trained = 0, judged = 0;
    for (size_t i = 0; i < count; i++) {
        if ((uint64_t)i * BLOCKS / count % FOLDS != index)
            training[trained++] = data->training[i];
        else if (i % stride == 0)
            judges[judged++] = data->training[i];
    }
    fold.examples.training = training;
    fold.examples.training_count = trained;
    fold.examples.held_out = judges;
    fold.examples.held_out_count = judged;
    fold.inputs = allocate(judged * width, sizeof(float));
    for (size_t i = 0; i < judged; i++)
        memcpy(fold.inputs + i * width, data->features + judges[i] * width, width * sizeof(float));
    return fold;
}

static struct trial trial_start(const struct dataset *data, size_t columns, uint64_t seed,
                                struct stage *stage)
{
    const size_t width = data->feature_count;
    struct trial trial = {.data = data, .means = allocate(width, sizeof(float))};
    size_t most_judged = 0;
    for (size_t i = 0; i < FOLDS; i++) {
        struct fold *fold = &trial.folds[i];
        struct stage part = stage_part(stage, (double)i / FOLDS, (double)(i + 1) / FOLDS);
        *fold = fold_create(data, i, MIN(MOST_VERDICTS / columns, MOST_JUDGES));
        fold->pilot = uncompressed_pilot(data, &fold->examples, seed + i, &part);
        most_judged = MAX(most_judged, fold->examples.held_out_count);
    }
    trial.outputs = allocate(most_judged * data->model->output_count, sizeof(float));
    for (size_t i = 0; i < data->training_count; i++)
        for (size_t f = 0; f < width; f++)
            trial.means[f] += data->features[data->training[i] * width + f] / (float)data->training_count;
    return trial;
}

static void trial_free(struct trial *trial)
{
    for (size_t i = 0; i < FOLDS; i++) {
        network_free(trial->folds[i].pilot);
        free(trial->folds[i].rows);
        free(trial->folds[i].inputs);
    }
    free(trial->means);
    free(trial->outputs);
}

static double trial_loss(const struct trial *trial)
{
    double loss = 0;
    for (const struct fold *fold = trial->folds; fold < trial->folds + FOLDS; fold++) {
        descent_predict(fold->pilot, fold->inputs, NULL, fold->examples.held_out_count, trial->outputs);
        loss += held_out_loss(&fold->examples, trial->outputs, trial->data->model->output_count);
    }
    return loss;
}

/* Hides a column of the model's schema, or brings it back. */
static void hide_column(struct trial *trial, size_t column, bool hidden)
{
    const struct features *plan = trial->data->model->features;
    for (size_t f = 0; f < plan->count; f++) {
        const size_t channel = feature_channel(plan, f);
        if (channel == SIZE_MAX || plan->channels[channel].column != column)
            continue;
        for (const struct fold *fold = trial->folds; fold < trial->folds + FOLDS; fold++)
            for (size_t i = 0; i < fold->examples.held_out_count; i++)
                fold->inputs[i * plan->count + f] =
                    hidden ? trial->means[f]
                           : trial->data->features[fold->examples.held_out[i] * plan->count + f];
    }
}

/* A forecast always keeps its targets, and an angle that is kept keeps its speed. */
static bool is_needed(const struct model *model, size_t column, const bool *dropped)
{
    if (model_targets_column(model, column))
        return true;
    for (size_t c = 0; c < model->features->channel_count; c++) {
        const struct channel *channel = &model->features->channels[c];
        if (channel->column != column && channel_reads_column(channel, column) && !dropped[channel->column])
            return true;
    }
    return false;
}

/* Drops each column whose absence raises the loss by less than the share `bar`, from the last to the first,
 * since files tend to begin with what matters. Notes those changes. */
static void drop_below(struct trial *trial, double bar, bool *dropped, struct spread *changes)
{
    const struct model *model = trial->data->model;
    size_t inputs = 0;
    for (size_t column = 0; column < model->schema->column_count; column++)
        inputs += model_reads_column(model, column);
    double before = trial_loss(trial), least = before;
    for (size_t column = model->schema->column_count; column-- > 0 && changes->count + 1 < inputs;) {
        if (dropped[column] || is_needed(model, column, dropped))
            continue;
        hide_column(trial, column, true);
        const double loss = trial_loss(trial);
        dropped[column] = loss <= MAX((1 + bar) * before, (1 + TOLERATED_LOSS) * least);
        hide_column(trial, column, dropped[column]);
        if (dropped[column]) {
            spread_add(changes, before > 0 ? loss / before - 1 : 0);
            before = loss;
            least = MIN(least, loss);
        }
    }
}

/* Among many useless columns some seem to help by chance. Those that were dropped show how much chance does.
 */
static size_t find_unhelpful(struct trial *trial, bool *dropped)
{
    struct spread changes = {0};
    drop_below(trial, 0, dropped, &changes);
    if (changes.count >= ENOUGH_TO_SHOW_CHANCE)
        drop_below(trial, 2 * hypot(spread_mean(&changes), spread_deviation(&changes)), dropped, &changes);
    return changes.count;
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
    if (!data->held_out_count || data->training_count < FEWEST_ROWS || task->input_count > MOST_COLUMNS ||
        task->input_count < 2)
        return;

    bool *unhelpful = allocate(schema->column_count, sizeof *unhelpful);
    struct trial trial = trial_start(data, task->input_count, seed, stage);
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
}
