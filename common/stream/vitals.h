/* Watches a model's inputs for sensors that have died: missing for a day, or stuck for two at one value
 * although they used to change at most readings. */
#pragma once

#include "stream/score.h"

struct vital {
    double value;
    uint64_t readings, changes;     /* of the values so far */
    uint64_t missing_for, same_for; /* readings in a row */
};

/* `vitals` has an element for each column of the model's schema, zeroed at first. */
void vitals_add(struct vital *vitals, const struct model *model, const double *values);

/* Sets the report's dead inputs. */
void vitals_report(const struct vital *vitals, const struct model *model, struct score_report *report);

void vitals_save(const struct vital *vitals, const struct model *model, struct buffer *out);
void vitals_restore(struct vital *vitals, const struct model *model, struct cursor *in);
