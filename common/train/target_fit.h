/* The truth that a dataset learns from, and each target's scale and weight.
 *
 * Targets in one unit count alike. Otherwise each counts by how much there is to predict: the inverse of
 * persistence's squared error in a forecast, and of its variance elsewhere. The first has weight 1. */
#pragma once

#include "train/dataset.h"

/* Sets data->truth, without wild spikes, and the model's scales and weights. Returns persistence's
 * predictions, which the caller frees, or NULL if no target ever varies. The model has the table's schema. */
float *targets_fit(struct dataset *data, const struct table *table, struct error *err);
