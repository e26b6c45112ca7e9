/* Finds the inputs that do not help: those that pilot networks do as well without. Each that is dropped is a
 * sensor that may fail, or leave the file, without harm.
 *
 * Each third of the training rows is held out in turn. That is a surer verdict than the dataset's own
 * hold-out could give, and leaves that one untouched to judge the result. */
#pragma once

#include "train/watch.h"

/* Removes them from the task, which the dataset was made from, and appends their names to `dropped`. Does
 * nothing with no hold-out, or where the rows are too few to judge, or the columns too many to judge one by
 * one. */
void selection_drop_unhelpful(struct task *task, const struct dataset *data, uint64_t seed,
                              struct stage *stage, struct buffer *dropped);
