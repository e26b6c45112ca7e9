/* Training, in two stages so that one preparation serves many goals:
 *
 *     trainer_prepare()      table -> features, hold-out and the uncompressed model
 *     trainer_make_model()   a goal -> SLIP's encoder and decoder, then their code
 *
 * The same table, options and seed give the same model. */
#pragma once

#include "base/progress.h"
#include "design/code_fit.h"
#include "train/dataset.h"

struct widths {
    size_t hidden[NETWORK_MAX_HIDDEN], count;
    bool given;
};

enum penalty_choice { PENALTY_DEFAULT = -1, PENALTY_KERNEL, PENALTY_VARIATIONAL };

/* Zero, where it is allowed, leaves the choice to the trainer. */
struct train_options {
    struct task_options task;
    int64_t seed;
    size_t epochs, batch, latent;
    struct widths encoder, decoder;
    enum penalty_choice penalty;
    bool recurrent;
    size_t steps; /* of the recurrent decoder, where there are no horizons to count them by */
    bool dynamic_batch;
    bool quick; /* a rough uncompressed model, in a small part of the time */
};

#define TRAIN_OPTIONS_DEFAULT                                                                                \
    {                                                                                                        \
        .task = TASK_OPTIONS_DEFAULT, .seed = 1, .penalty = PENALTY_DEFAULT                                  \
    }

/* For an OPTION_GROUP: the task's options and the networks'. The goal's are not among them. */
extern const struct option_spec train_option_specs[];

/* An OPTION_CALLBACK that reads "128,128", or "none" for no hidden layer, into a struct widths. */
bool widths_parse(const char *text, void *widths, struct error *err);

/* For GOAL_CHANNEL, a goal's value is the paper's α: bits of cross-entropy for a bit of I(X;M). */
#define GOAL_DEFAULT ((struct goal){GOAL_EXTRA_ERROR, 0.01})

struct trainer {
    struct train_options options; /* without the task's lists */
    struct dataset *data;         /* its model now has the uncompressed network */
    float *uncompressed;          /* rows × outputs: that network's predictions, in the targets' units */
    float *rehearsal;             /* the same from a network that never saw the held-out rows */
};

/* `progress` may be NULL. Show data->notes to the user afterwards. */
struct trainer *trainer_prepare(const struct table *table, const struct train_options *options,
                                struct progress *progress, struct error *err);
void trainer_free(struct trainer *trainer);

/* A whole model, which the caller owns; model_pack() gives it its id. Several calls may run at once, as jobs
 * of parallel_run(), with `progress` NULL. */
struct model *trainer_make_model(const struct trainer *trainer, struct goal goal, uint64_t seed,
                                 struct progress *progress, struct error *err);

/* Both stages, with the options' seed. */
struct model *train_model(const struct table *table, const struct train_options *options, struct goal goal,
                          struct error *err);
