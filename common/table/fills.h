/* Fill values: numbers such as -9999 or 99.0 that a logger writes for a missing reading. */
#pragma once

#include "table/schema.h"

/* What is known of a column apart from the value in question. */
struct fill_context {
    double low, high;
    bool timed;
    bool percent; /* so that 99 is a measurement */
    /* Only when the whole column has been seen, and otherwise 0: */
    size_t occurrences; /* of the value */
    size_t readings;
    bool whole_numbers;
};

/* Whether the value is one that loggers use so. */
bool looks_like_fill(double value);

/* Whether it also lies so far from the others that it is plainly no measurement. */
bool is_fill(double value, const struct fill_context *others);

/* For a reading of a settled column: a fill that training saw, or one that it would have taken for one. */
bool column_takes_for_fill(const struct column *column, bool timed, double value);

bool column_lists_fill(const struct column *column, double value);
bool column_is_percentage(const struct column *column);
