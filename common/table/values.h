/* The cells of a row to the doubles of a reading. */
#pragma once

#include "table/cells.h"
#include "table/table_options.h"

/* What one column's cells have held. Those that it does not count were numbers. */
struct tally {
    size_t missing;
    size_t words;   /* the next two included */
    size_t compass; /* points of the compass */
    size_t stamps;  /* dates or clock times */
    char unit[24];  /* the first that stood behind a number */
    struct words labels;
    bool too_many_labels;
};

struct values {
    const struct schema *schema;
    const struct table_options *options;
    bool learning; /* labels are added as they come, and fill values stay, for a survey to find */
    struct tally *tallies;
    size_t unreadable;
    struct error first_unreadable;
    struct quick_range *ranges;
};

void values_init(struct values *values, const struct schema *schema, const struct table_options *options,
                 bool learning);
void values_free(struct values *values);

/* `cell_of_column` has a position in the row, or NOWHERE, for each column. An unknown *mark is settled when a
 * number needs it. Fails if it cannot be, or if a number has another unit behind it than its column's. */
bool values_read(struct values *values, const struct cells *row, const size_t *cell_of_column,
                 enum decimal_mark *mark, double *reading, struct error *err);

/* Whether a column of numbers has a word here, and none has a number. */
bool values_are_words(const struct values *values, const struct cells *row, const size_t *cell_of_column);

/* Counts the numbers that prove each decimal mark. */
void count_decimal_marks(const struct cells *row, size_t votes[DECIMAL_COMMA + 1]);

/* The mark with more votes, or DECIMAL_UNKNOWN. */
enum decimal_mark likelier_decimal_mark(const size_t votes[DECIMAL_COMMA + 1]);

/* Whether training saw this as a class of any column. While learning, whether the first column is text. */
bool values_has_label(const struct values *values, struct cell cell);
