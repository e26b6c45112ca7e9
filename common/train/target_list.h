/* Reads --target: columns, and events such as rain>0 or weather=fog. */
#pragma once

#include "train/task.h"

/* Sets the model's targets, unscaled. The model has the table's schema. */
bool target_list_parse(struct model *model, const struct table *table, const struct task_options *options,
                       struct error *err);

/* A column that the user names is used, also if it looked like a constant or an identifier. */
void column_heed(struct column *column);
