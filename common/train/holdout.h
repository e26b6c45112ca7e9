/* Chooses the rows that judge a model. In a time series they are several stretches spread over the record, so
 * that every season is judged, each with a margin that neither a horizon nor a lag can cross. */
#pragma once

#include "train/dataset.h"

/* Fills the dataset's lists of rows from its times and truth. Fails if too few are left to learn from. */
bool holdout_choose(struct dataset *data, double share, uint64_t seed, struct error *err);
