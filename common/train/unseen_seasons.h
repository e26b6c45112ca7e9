/* Prepares a forecast from a short record for the seasons that it lacks. Fitted on two winter months as they
 * are, a model pulls every summer forecast towards the winter's mean, and does worse than repeating
 * yesterday.
 *
 * So each row is shown as if its sensors had long stood at some other level, with its targets moved to match.
 * The model must then judge by changes and running means, and carry the level through. */
#pragma once

#include "train/dataset.h"

/* The same dataset with features and targets of its own, which unseen_seasons_free() releases; all else is
 * borrowed. A record that needs none of this gets the original's. */
struct dataset unseen_seasons_create(const struct dataset *data, uint64_t seed);
void unseen_seasons_free(struct dataset *shifted, const struct dataset *data);
