/* Finds the inputs that do not help: those that a pilot network does as well without on the held-out rows.
 * Each that is dropped is a sensor that may fail, or leave the file, without harm. */
#pragma once

#include "train/watch.h"

/* Removes them from the task, which the dataset was made from, and appends their names to `dropped`. Does
 * nothing where the hold-out is too small to judge, or the columns too many to judge one by one. */
void selection_drop_unhelpful(struct task *task, const struct dataset *data, uint64_t seed,
                              struct stage *stage, struct buffer *dropped);
