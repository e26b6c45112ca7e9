#include "train/dataset.h"

#include "base/memory.h"
#include "base/units.h"
#include "model/truth.h"
#include "train/channel_fit.h"
#include "train/feature_fit.h"
#include "train/holdout.h"
#include "train/slip.h"
#include "train/target_fit.h"

#include <math.h>
#include <stdlib.h>

enum { COPIES_OF_OUTPUTS = 6, AMPLE_SPELLS = 60, AMPLE_ROWS = 200 };

static bool check_size(const struct dataset *data, size_t features, struct error *err)
{
    const double width = (double)(features + COPIES_OF_OUTPUTS * data->model->output_count);
    return (double)data->rows * width <= DATASET_MAX_VALUES ||
           FAIL(err,
                "%zu rows are too many: with these inputs and outputs the limit is %.0f; train on part of "
                "the record",
                data->rows, floor(DATASET_MAX_VALUES / width));
}

/* Keeps only the columns that the model reads or predicts, so that later files need no others. */
static void narrow_schema(struct model *model)
{
    const size_t count = model->schema->column_count;
    size_t *places = allocate(2 * count, sizeof *places), *kept = places + count, kept_count = 0;

    for (size_t column = 0; column < count; column++) {
        if (model_targets_column(model, column) || model_reads_column(model, column)) {
            places[column] = kept_count;
            kept[kept_count++] = column;
        }
    }
    for (size_t t = 0; t < model->target_count; t++)
        model->targets[t].column = places[model->targets[t].column];
    for (size_t c = 0; c < model->features->channel_count; c++) {
        struct channel *channel = &model->features->channels[c];
        channel->column = (uint32_t)places[channel->column];
        if (channel_is_component(channel))
            channel->partner = (uint32_t)places[channel->partner];
    }
    struct schema *whole = model->schema;
    model->schema = schema_subset(whole, kept, kept_count);
    model_mark_optional_columns(model);
    schema_free(whole);
    free(places);
}

/* With these weights descent's loss is the model's squared error over the first target's squared scale. */
static void scale_targets(struct dataset *data)
{
    const struct model *model = data->model;
    const size_t outputs = model->output_count;
    data->targets = allocate(data->rows * outputs, sizeof(float));
    data->output_weights = allocate(outputs, sizeof(float));
    for (size_t o = 0; o < outputs; o++) {
        const struct target *target = &model->targets[model->outputs[o].target];
        const double ratio = (double)target->scale / model->targets[0].scale;
        data->output_weights[o] = (float)(target->weight * ratio * ratio);
    }
    for (size_t i = 0; i < data->rows * outputs; i++) {
        const struct target *target = &model->targets[model->outputs[i % outputs].target];
        data->targets[i] = (data->truth[i] - target->centre) / target->scale;
    }
}

static void follow_times(struct dataset *data)
{
    const struct model *model = data->model;
    const size_t terms = model_clock_size(model);
    data->clock = allocate(data->rows * terms, sizeof(float));
    if (!model->cadence_s)
        return;
    data->previous = allocate(data->rows, sizeof(size_t));
    for (size_t row = 0; row < data->rows; row++) {
        model_clock(model, data->times_s[row], data->clock + row * terms);
        const bool follows =
            row && model_slot(model, data->times_s[row]) == model_slot(model, data->times_s[row - 1]) + 1;
        data->previous[row] = follows ? row - 1 : SLIP_NO_ROW;
    }
}

double dataset_spells(const struct dataset *data)
{
    const struct model *model = data->model;
    const int64_t ahead = model->forecasts ? truth_wait_s(model) / model->cadence_s : 0;
    return (double)data->known_count / (double)MAX(ahead, 1);
}

static void note_short_record(struct dataset *data)
{
    if (data->known_count < AMPLE_ROWS || dataset_spells(data) < AMPLE_SPELLS)
        buffer_printf(&data->notes,
                      "%zu rows are little to learn from: expect a rough model, and rough figures for it.\n",
                      data->known_count);
}

static bool fill(struct dataset *data, const struct table *table, const struct task *task, uint64_t seed,
                 struct error *err)
{
    struct model *model = data->model;
    float *persistence = check_size(data, 0, err) ? targets_fit(data, table, err) : NULL;
    bool ok = persistence && channels_fit(model, table, task->inputs, task->input_count, err);
    if (ok)
        features_plan(model, table);
    ok =
        ok && check_size(data, model->features->count, err) && holdout_choose(data, task->holdout, seed, err);
    if (ok) {
        data->persistence_error =
            model->forecasts && !model->class_count ? dataset_error(data, persistence) : NAN;
        data->features = features_fit(model, table);
        data->feature_count = model->features->count;
        model->training_rows = data->rows;
        scale_targets(data);
        follow_times(data);
        narrow_schema(model);
        note_short_record(data);
    }
    free(persistence);
    return ok;
}

struct dataset *dataset_of_task(const struct table *table, const struct task *task, uint64_t seed,
                                struct error *err)
{
    struct dataset *data = allocate(1, sizeof *data);
    data->model = model_copy(task->model);
    data->rows = table->row_count;
    data->times_s = duplicate(table->times_s, data->rows, sizeof(int64_t));
    if (fill(data, table, task, seed, err))
        return data;
    dataset_free(data);
    return NULL;
}

struct dataset *dataset_prepare(const struct table *table, const struct task_options *options, uint64_t seed,
                                struct error *err)
{
    struct task task;
    if (!task_settle(&task, table, options, err))
        return NULL;
    struct dataset *data = dataset_of_task(table, &task, seed, err);
    task_free(&task);
    return data;
}

void dataset_free(struct dataset *data)
{
    if (!data)
        return;
    model_free(data->model);
    free(data->times_s);
    free(data->features);
    free(data->clock);
    free(data->truth);
    free(data->targets);
    free(data->output_weights);
    free(data->previous);
    free(data->known);
    free(data->training);
    free(data->held_out);
    free(data->is_held_out);
    buffer_free(&data->notes);
    free(data);
}

struct examples dataset_examples(const struct dataset *data)
{
    return (struct examples){
        .inputs = data->features,
        .targets = data->targets,
        .output_weights = data->model->class_count ? NULL : data->output_weights,
        .class_count = data->model->class_count,
        .training = data->training,
        .training_count = data->training_count,
        .held_out = data->held_out,
        .held_out_count = data->held_out_count,
    };
}

float *dataset_predict(const struct dataset *data, const struct network *network)
{
    const size_t outputs = data->model->output_count;
    float *predictions = allocate(data->rows * outputs, sizeof *predictions);
    descent_predict(network, data->features, NULL, data->rows, predictions);
    for (size_t row = 0; row < data->rows; row++)
        model_finish_outputs(data->model, predictions + row * outputs);
    return predictions;
}

double dataset_error(const struct dataset *data, const float *predictions)
{
    const size_t outputs = data->model->output_count;
    struct error_sum sum = {0};
    for (size_t row = 0; row < data->rows; row++) {
        struct error_sum with_row = sum;
        if (data->is_held_out[row] || !data->held_out_count)
            model_add_error(data->model, predictions + row * outputs, data->truth + row * outputs, &with_row);
        if (!isnan(with_row.sum)) /* persistence has nothing to say before the first value */
            sum = with_row;
    }
    return model_error(data->model, sum);
}

double dataset_error_of_loss(const struct dataset *data, double loss)
{
    return data->model->class_count ? loss : sqrt(loss) * data->model->targets[0].scale;
}
