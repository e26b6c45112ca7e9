/* Values at a column's ends that do not belong with the rest: fill values and wild spikes. */
#pragma once

#include "table/profile.h"

/* Sets the column's fill values. */
void find_fills(struct column *column, struct profile profile, bool timed);

/* Sets the column's usual range, and returns how many values lie outside it. */
size_t find_usual_range(struct column *column, struct profile profile);
