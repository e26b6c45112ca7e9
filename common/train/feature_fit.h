/* The second half of a plan of features (model/features.h): what is remembered, and the taps. */
#pragma once

#include "train/task.h"

/* Gives the model's features, which have their channels, lags, filters and unscaled taps. */
void features_plan(struct model *model, const struct table *table);

/* Runs the table through the plan and scales the taps to about unit variance.
 * Returns rows × model->features->count values, which the caller frees. */
float *features_fit(struct model *model, const struct table *table);

/* The channel that a feature is made from, or SIZE_MAX for one of the calendar's. */
size_t feature_channel(const struct features *plan, size_t feature);
