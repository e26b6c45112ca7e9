#include "table/rows.h"

#include "base/memory.h"
#include "base/units.h"
#include "table/fills.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    int64_t time_s;
    size_t row;
};

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->time_s != b->time_s)
        return a->time_s < b->time_s ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

/* Rows with one time and mostly different values. */
struct clashes {
    size_t count;
    int64_t first_s, last_s;
    size_t *by_column; /* in how many of them each column differed */
};

static bool is_gap(double value)
{
    return isnan(value) || (value <= -999 && looks_like_fill(value));
}

static void merge_row(struct table *table, double *kept, const double *other, const bool *counts,
                      int64_t time_s, struct clashes *clashes)
{
    size_t width = table->schema->column_count, shared = 0, different = 0;
    for (size_t i = 0; i < width; i++) {
        if (is_gap(kept[i]) && !isnan(other[i]))
            kept[i] = other[i];
        bool compared = counts[i] && !is_gap(other[i]);
        shared += compared;
        different += compared && kept[i] != other[i];
    }
    table->skipped.repeats++;
    table->skipped.conflicts += different > 0;
    if (different == 0 || 3 * different < shared)
        return;
    if (clashes->count++ == 0)
        clashes->first_s = time_s;
    clashes->last_s = time_s;
    for (size_t i = 0; i < width; i++)
        clashes->by_column[i] += !is_gap(other[i]) && kept[i] != other[i];
}

/* A column that differed every time and has very few values, or NULL. */
static const char *telling_column(const struct table *table, const struct clashes *clashes)
{
    for (size_t i = 0; i < table->schema->column_count; i++)
        if (clashes->by_column[i] == clashes->count && table->schema->columns[i].kind == COLUMN_TEXT)
            return table->schema->columns[i].name;
    return NULL;
}

static bool check_clashes(const struct table *table, const struct clashes *clashes, struct error *err)
{
    /* Local times without their zone repeat for an hour a year, and agencies revise a reading now and then.
     */
    bool widespread =
        clashes->last_s - clashes->first_s > (int64_t)2 * HOUR_S && 50 * clashes->count > table->row_count;
    if (clashes->count < 3 || 2 * clashes->count < table->skipped.repeats ||
        !(widespread || 4 * clashes->count > table->row_count))
        return true;
    const char *column = telling_column(table, clashes);
    return FAIL(
        err,
        "%s rows, from %s on, have another row's time but other values, as those of different stations "
        "would; give one station's files, or pick it with --where '%s=VALUE'. If the rows are no time "
        "series, or come faster than one a second, give --time none",
        format_count((int64_t)clashes->count).text, format_time(clashes->first_s).text,
        column ? column : "COLUMN");
}

static bool is_increasing(const int64_t *times_s, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (times_s[i] <= times_s[i - 1])
            return false;
    return true;
}

static struct entry *sorted_entries(struct table *table)
{
    struct entry *entries = allocate(table->row_count, sizeof *entries);
    for (size_t row = 0; row < table->row_count; row++) {
        entries[row] = (struct entry){table->times_s[row], row};
        table->skipped.reordered |= row > 0 && table->times_s[row] < table->times_s[row - 1];
    }
    if (table->skipped.reordered)
        qsort(entries, table->row_count, sizeof *entries, compare_entries);
    return entries;
}

bool rows_order(struct table *table, struct error *err)
{
    if (is_increasing(table->times_s, table->row_count))
        return true;
    size_t width = table->schema->column_count, kept = 0;
    struct entry *entries = sorted_entries(table);
    struct clashes clashes = {.by_column = allocate(width, sizeof(size_t))};
    bool *counts = allocate(width, sizeof *counts);
    for (size_t i = 0; i < width; i++)
        counts[i] = !name_suggests_row_number(table->schema->columns[i].name);
    double *values = reallocate(NULL, table->row_count * width, sizeof *values);
    for (size_t i = 0; i < table->row_count; i++) {
        const double *row = table_row(table, entries[i].row);
        if (kept > 0 && entries[i].time_s == table->times_s[kept - 1]) {
            merge_row(table, values + (kept - 1) * width, row, counts, entries[i].time_s, &clashes);
        } else {
            memcpy(values + kept * width, row, width * sizeof *row);
            table->times_s[kept++] = entries[i].time_s;
        }
    }
    free(table->values);
    table->values = values;
    table->row_count = kept;
    bool ok = check_clashes(table, &clashes, err);
    free(entries);
    free(counts);
    free(clashes.by_column);
    return ok;
}
