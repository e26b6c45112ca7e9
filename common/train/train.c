#include "train/train.h"

#include "base/memory.h"
#include "train/bottleneck.h"
#include "train/selection.h"
#include "train/uncompressed.h"
#include "train/unseen_seasons.h"

#include <stdlib.h>

/* Where each stage ends on the progress bar. */
#define SELECTION_END 0.1
#define UNCOMPRESSED_END 0.55
#define SLIP_END 0.65
#define SLIP_FROM_SCRATCH_END 0.9

static bool drop_unhelpful_inputs(struct trainer *trainer, const struct table *table, struct task *task,
                                  struct progress *progress, struct error *err)
{
    const uint64_t seed = (uint64_t)trainer->options.seed;
    struct buffer dropped = {0};
    selection_drop_unhelpful(
        task, trainer->data, seed,
        &(struct stage){.progress = progress, .text = "choosing inputs", .to = SELECTION_END}, &dropped);
    if (dropped.size) {
        dataset_free(trainer->data);
        trainer->data = dataset_of_task(table, task, seed, err);
        if (trainer->data)
            buffer_printf(&trainer->data->notes,
                          "Dropped as no help on held-out rows (--inputs keeps them): %s.\n",
                          buffer_text(&dropped));
    }
    buffer_free(&dropped);
    return trainer->data != NULL;
}

static bool prepare_data(struct trainer *trainer, const struct table *table,
                         const struct task_options *options, struct progress *progress, struct error *err)
{
    struct task task;
    if (!task_settle(&task, table, options, err))
        return false;
    progress_show(progress, 0, "preparing the data");
    trainer->data = dataset_of_task(table, &task, (uint64_t)trainer->options.seed, err);
    const bool ok = trainer->data && bottleneck_check(trainer, err) &&
                    (options->inputs.count || trainer->options.quick ||
                     drop_unhelpful_inputs(trainer, table, &task, progress, err));
    task_free(&task);
    return ok;
}

struct trainer *trainer_prepare(const struct table *table, const struct train_options *options,
                                struct progress *progress, struct error *err)
{
    struct trainer *trainer = allocate(1, sizeof *trainer);
    trainer->options = *options;
    trainer->options.task = (struct task_options){.holdout = options->task.holdout};
    if (!prepare_data(trainer, table, &options->task, progress, err)) {
        trainer_free(trainer);
        return NULL;
    }
    struct stage stage = {.progress = progress,
                          .text = "fitting the uncompressed model",
                          .from = SELECTION_END,
                          .to = UNCOMPRESSED_END};
    struct dataset shifted = unseen_seasons_create(trainer->data, (uint64_t)options->seed);
    struct network *rehearsal = uncompressed_fit(&shifted, options->quick, (uint64_t)options->seed, &stage);
    unseen_seasons_free(&shifted, trainer->data);
    trainer->rehearsal = dataset_predict(trainer->data, rehearsal);
    trainer->uncompressed = dataset_predict(trainer->data, trainer->data->model->uncompressed);
    network_free(rehearsal);
    return trainer;
}

void trainer_free(struct trainer *trainer)
{
    if (!trainer)
        return;
    dataset_free(trainer->data);
    free(trainer->uncompressed);
    free(trainer->rehearsal);
    free(trainer);
}

static bool fit_code(struct model *model, const struct trainer *trainer, struct goal goal, uint64_t seed,
                     struct error *err)
{
    const struct dataset *data = trainer->data;
    float *messages = allocate(data->rows * model->message_size, sizeof *messages);
    descent_predict(model->encoder, data->features, NULL, data->rows, messages);
    const struct code_examples examples = {
        .rows = data->rows,
        .times_s = data->times_s,
        .messages = messages,
        .truth = data->truth,
        .uncompressed = trainer->uncompressed,
        .rehearsal = trainer->rehearsal,
        .held_out = data->is_held_out,
        .persistence_error = data->persistence_error,
    };
    const bool ok = code_fit(model, &examples, goal, seed, err);
    free(messages);
    return ok;
}

struct model *trainer_make_model(const struct trainer *trainer, struct goal goal, uint64_t seed,
                                 struct progress *progress, struct error *err)
{
    struct model *model = model_copy(trainer->data->model);
    struct stage stage = {.progress = progress,
                          .text = "training the encoder and decoder",
                          .from = UNCOMPRESSED_END,
                          .to = goal.kind == GOAL_CHANNEL ? SLIP_FROM_SCRATCH_END : SLIP_END};
    if (goal.kind == GOAL_CHANNEL)
        bottleneck_from_scratch(model, trainer, goal.value, seed, &stage);
    else
        bottleneck_distil(model, trainer, goal, seed, &stage);
    progress_clear(progress);
    progress_show(progress, stage.to, "fitting the code");
    if (fit_code(model, trainer, goal, seed, err))
        return model;
    model_free(model);
    return NULL;
}

struct model *train_model(const struct table *table, const struct train_options *options, struct goal goal,
                          struct error *err)
{
    struct trainer *trainer = trainer_prepare(table, options, NULL, err);
    struct model *model =
        trainer ? trainer_make_model(trainer, goal, (uint64_t)options->seed, NULL, err) : NULL;
    trainer_free(trainer);
    return model;
}
