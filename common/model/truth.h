/* What each output should have been, learned from the readings that follow, and what persistence (repeating
 * the last known value) would have said. Both have model->output_count values: in the targets' units, one-hot
 * for classes, and NaN where unknown. */
#pragma once

#include "model/model.h"

/* Remembers the targets of the readings within truth_wait_s() of the newest. The model must outlive it. */
struct truth;

struct truth *truth_create(const struct model *model);
void truth_free(struct truth *truth);

/* The longest horizon: a prediction's truth is complete once a reading this much later has been added. */
int64_t truth_wait_s(const struct model *model);

/* Takes one reading, in the order of the model's schema. A time before the last one starts afresh. Of several
 * readings in a slot, the one nearest to the slot's time counts. */
void truth_add(struct truth *truth, int64_t time_s, const double *values);

/* For the prediction made at `time_s`, as far as the readings added so far tell. An output is forgotten once
 * the newest reading is more than truth_wait_s() past its time, `time_s` plus its horizon. So either ask
 * once, just after truth_wait_s() has passed, or use truth_of_newest(). */
void truth_at(const struct truth *truth, int64_t time_s, float *outputs);

/* What the newest reading settles: each output's truth for the prediction made its horizon_s earlier. */
void truth_of_newest(const struct truth *truth, float *outputs);

/* Persistence's prediction at the newest reading; all NaN unless model->forecasts. For classes it is certain,
 * so judge it by accuracy and not by cross-entropy. */
void truth_persistence(const struct truth *truth, float *outputs);

void truth_save(const struct truth *truth, struct buffer *out);
bool truth_restore(struct truth *truth, struct cursor *in);

/* Both for whole tables: `values` is rows × the schema's columns, oldest first, and `outputs` and
 * `persistence`, of which either may be NULL, are rows × model->output_count. */
void truth_of_rows(const struct model *model, size_t rows, const int64_t *times_s, const double *values,
                   float *outputs, float *persistence);
