/* Data files read whole: merged, oldest first, each reading once. */
#pragma once

#include "base/buffer.h"
#include "table/schema.h"
#include "table/skipped.h"
#include "table/table_options.h"

struct column_summary {
    size_t missing;         /* readings without a value, the next two included */
    size_t filled;          /* fill values */
    size_t unreadable;      /* cells that hold something else than the column's kind */
    size_t spikes;          /* values outside the usual range */
    const char *lone_label; /* one that a single reading has, as a misspelling would; or NULL */
    double min, max;        /* NaN if there is no value */
};

struct table {
    struct schema *schema;
    size_t row_count;
    int64_t *times_s; /* strictly increasing, jitter and all; without times, the row's number from 1 */
    double *values;   /* row_count × schema->column_count, row-major */
    struct column_summary *summaries; /* one a column; NULL from table_load_as() */
    struct skipped skipped;
    struct layout *layout; /* of the first file */
};

/* Settles everything from the files themselves and the options, which may be NULL. "-" is standard input.
 * Fails if there is no reading. */
struct table *table_load(const char *const *paths, size_t path_count, const struct table_options *options,
                         struct error *err);

/* Reads the columns of `schema`, which is copied, as it says. Fails, naming it, if a column that is not
 * optional has vanished or its unit has changed. */
struct table *table_load_as(const struct schema *schema, const char *const *paths, size_t path_count,
                            const struct table_options *options, struct error *err);

void table_free(struct table *table);

static inline const double *table_row(const struct table *table, size_t row)
{
    return table->values + row * table->schema->column_count;
}

/* Appends a line or two, without a final newline, on the rows, values and columns that were left out.
 * Appends nothing if none was. */
void table_describe_skipped(const struct table *table, struct buffer *out);
