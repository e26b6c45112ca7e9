/* Follows fits for the progress bar and for a training curve. */
#pragma once

#include "base/progress.h"
#include "train/dataset.h"

#include <stdatomic.h>

/* A stretch of the bar, which fits on several threads may fill together. `progress` may be NULL. */
struct stage {
    struct progress *progress;
    const char *text;
    double from, to;
    atomic_bool busy;
    double done; /* a share of the stretch */
};

/* The part of a stage between two shares of it. */
struct stage stage_part(const struct stage *stage, double from, double to);

/* One fit. */
struct watch {
    struct stage *stage;
    double share_of_stage;
    const struct dataset *data;
    struct curve *curve; /* gets a point an epoch; may be NULL */
    double loss_scale;   /* turns the fit's loss into that of dataset_examples() */
    double reported;
};

/* Sets the options' callbacks. The watch must outlive the fit. */
void watch_attach(struct watch *watch, struct descent_options *options);
