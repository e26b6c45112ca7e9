/* What one pass over a table's rows shows about each column: its extremes and how it moves. */
#pragma once

#include "table/table.h"

enum { EXTREMES_KEPT = 12 };

/* The furthest different values at one end, furthest first. The low end keeps them negated. */
struct extremes {
    double values[EXTREMES_KEPT];
    size_t occurrences[EXTREMES_KEPT];
    size_t count;
};

struct profile {
    size_t present;
    bool fractions; /* some value is not a whole number */
    struct extremes high, low;

    /* From one value to the next that is present. */
    size_t rises, falls;
    size_t steps_of_one;
    size_t resets;     /* falls to half or less */
    size_t wraps;      /* steps of over 300, as through north */
    size_t half_turns; /* steps of about 180 */
};

/* One for each column. The caller frees them. */
struct profile *profile_columns(const struct table *table);

/* NaN if there is no value. */
double profile_min(const struct profile *profile);
double profile_max(const struct profile *profile);

/* Leaves the highest or the lowest value out of the extremes, and returns how often it occurred. */
size_t profile_drop_extreme(struct profile *profile, bool highest);
