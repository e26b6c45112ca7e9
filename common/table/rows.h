/* Files into a table's rows, in the order in which they stand. A large file is read as two halves at once. */
#pragma once

#include "table/parser.h"
#include "table/table.h"

struct input {
    struct source source;
    struct layout layout;
    struct place middle; /* the first line of the second half; counted by rows_read() */
    size_t line_count;
};

/* Errors name the file. Close it also on failure. */
bool input_open(struct input *input, const char *path, const struct table_options *options,
                const struct schema *schema, struct error *err);
void input_close(struct input *input);

/* Replaces the table's rows with those that the parser reads, at most `row_limit` a file unless that is 0.
 * The parser's tallies and counts cover them all. */
bool rows_read(struct table *table, struct parser *parser, struct input *inputs, size_t input_count,
               size_t row_limit, struct error *err);

/* The error for data of which --where left nothing. */
bool rows_fail_unselected(const struct parser *parser, struct error *err);

/* Oldest first, and one row for each time: where one row lacks a value, another with its time gives it. Fails
 * if so many such rows disagree that they cannot be one station's. */
bool rows_order(struct table *table, struct error *err);

/* The usual step between increasing times, despite jitter, extra reports and gaps. */
int64_t rows_cadence_s(const int64_t *times_s, size_t count);
