/* Reads --horizon: durations and ranges of them, with commas between.
 *
 * A range such as 1h..24h steps by the smaller unit that it is written in, or by the cadence if that is
 * longer; 6h..48h/6h states its step. */
#pragma once

#include "model/model.h"

/* Sets the model's horizons, for its cadence. */
bool horizons_parse(struct model *model, const char *text, struct error *err);

/* Fails unless the duration is a whole number of cadences, and within the limit. */
bool horizons_check_duration(int64_t duration_s, int64_t cadence_s, struct error *err);
