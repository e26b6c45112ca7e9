/* Turns the user's words for what to predict, and from what, into a model that has nothing trained yet. */
#pragma once

#include "base/options.h"
#include "model/model.h"
#include "table/table.h"

struct task_options {
    struct text_list targets, inputs, excluded;
    const char *horizon; /* 1h..24h, 6h,24h or none; NULL if not given */
    int64_t window_s;
    bool classify;
    double holdout; /* the share of the rows */
};

#define TASK_OPTIONS_DEFAULT                                                                                 \
    {                                                                                                        \
        .holdout = 0.15                                                                                      \
    }

/* --target, --horizon, --within, --classify, --inputs, --exclude and --holdout, for an OPTION_GROUP. */
extern const struct option_spec task_option_specs[];

struct task {
    struct model *model; /* has the table's whole schema, the cadence, the targets and the outputs */
    size_t *inputs;      /* columns */
    size_t input_count;
    double holdout;
};

/* On failure there is nothing to free. */
bool task_settle(struct task *task, const struct table *table, const struct task_options *options,
                 struct error *err);
void task_free(struct task *task);
