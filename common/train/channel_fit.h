/* The first half of a plan of features (model/features.h): the calendar and the channels. */
#pragma once

#include "model/features.h"
#include "train/spread.h"
#include "train/task.h"

/* Gives the model, which has the table's schema, features with no lags, filters or taps yet. Columns that
 * never vary give no channel. Fails if there is none, or too many. */
bool channels_fit(struct model *model, const struct table *table, const size_t *columns, size_t column_count,
                  struct error *err);

/* Many columns of one kind, such as pixels, all run from zero to about the same top, and must keep their
 * proportions: scaled one by one, a rarely lit pixel would become a spike. Gives that top, or 0 if these are
 * not such columns. */
double common_top(const struct spread *spreads, size_t count);
