/* A table as the networks see it: scaled features and targets for every reading, and the hold-out. */
#pragma once

#include "train/descent.h"
#include "train/task.h"

#define DATASET_MAX_VALUES 1e9 /* rows × (features + 6 × outputs): 4 GB */

struct dataset {
    struct model *model; /* has its schema, targets and features, but no networks */
    size_t rows;
    int64_t *times_s;
    size_t feature_count;
    float *features; /* rows × feature_count */
    float *clock;    /* rows × model_clock_size() */
    float *truth;    /* rows × model->output_count, as model/truth.h gives it */
    float *targets;  /* the same, scaled as networks give it */
    float *output_weights;
    size_t *previous; /* for a time series, the row one cadence before each row or SLIP_NO_ROW; else NULL */

    /* Rows with some known truth. No training row's horizon meets a held-out row's, so a few of `known` are
     * in neither of the other lists. */
    size_t *known, *training, *held_out;
    size_t known_count, training_count, held_out_count;
    bool *is_held_out; /* for each row */

    double persistence_error; /* as dataset_error(); NaN for classes and where nothing is forecast */
    struct buffer notes;      /* whole lines for the user, such as the inputs that were dropped */
};

/* Fails, saying so, if there is too little data or nothing to predict. Borrows nothing from its arguments. */
struct dataset *dataset_prepare(const struct table *table, const struct task_options *options, uint64_t seed,
                                struct error *err);

/* The same for a task that is settled already. */
struct dataset *dataset_of_task(const struct table *table, const struct task *task, uint64_t seed,
                                struct error *err);

void dataset_free(struct dataset *data);

/* How many separate spells the record holds: forecasts made within a horizon of each other share their
 * errors. */
double dataset_spells(const struct dataset *data);

/* Features and scaled targets, with the hold-out. Borrows from the dataset. */
struct examples dataset_examples(const struct dataset *data);

/* A network's predictions for every row, in the targets' units. The caller frees them. */
float *dataset_predict(const struct dataset *data, const struct network *network);

/* model_error() of predictions (rows × outputs, in the targets' units) over the held-out rows, or over all
 * rows if none is held out. */
double dataset_error(const struct dataset *data, const float *predictions);

/* model_error()'s figure for an error that descent measured on dataset_examples(). */
double dataset_error_of_loss(const struct dataset *data, double loss);
