/* Every file in forms/ holds the same six readings, written another way. */
#include "readings.h"

#include "base/file.h"
#include "base/memory.h"
#include "table/feed.h"
#include "table/reader.h"

#include <glob.h>

enum { ROWS = 6, COLUMNS = 3 };

static const int64_t START_S = 1710277200; /* 2024-03-12T21:00:00Z */
static const double expected[ROWS][COLUMNS] = {{4.5, 1001.2, 350}, {-0.5, 999, 22.5}, {NAN, 1000.4, 90},
                                               {-1.25, 1002, 180}, {12, 1003.5, NAN}, {3, 1004.1, 270}};

static struct schema *model_schema(void)
{
    return trained_on("time,temp (C),pressure (hPa),wind_dir\n"
                      "2023-06-01T00:00:00Z,10,1010,10\n2023-06-01T01:00:00Z,14,1013,200\n",
                      NULL);
}

static void check_row(const char *path, size_t row, int64_t time_s, const double *values)
{
    if (row >= ROWS || time_s != START_S + (int64_t)row * HOUR_S)
        fail_test("%s: row %zu is at %s", path, row, format_time(time_s).text);
    for (size_t i = 0; i < COLUMNS; i++)
        if (isnan(expected[row][i]) ? !isnan(values[i]) : values[i] != expected[row][i])
            fail_test("%s: row %zu has %g for %g", path, row, values[i], expected[row][i]);
}

static void for_each_form(struct scratch *scratch,
                          size_t (*count_rows)(const char *path, const struct schema *schema))
{
    glob_t found;
    struct schema *schema = model_schema();
    assert_int_equal(glob(scratch_source_path(scratch, "tests/table/forms/*"), 0, NULL, &found), 0);
    assert_true(found.gl_pathc > 30);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (count_rows(found.gl_pathv[i], schema) != ROWS)
            fail_test("%s has lost rows", found.gl_pathv[i]);
    globfree(&found);
    schema_free(schema);
}

static size_t load_alone(const char *path, const struct schema *schema)
{
    (void)schema;
    struct error err;
    struct table *table = table_load(&path, 1, NULL, &err);
    assert_ok(table, &err);
    for (size_t row = 0; row < table->row_count; row++)
        check_row(path, row, table->times_s[row],
                  (double[]){value_at(table, row, "temp"), value_at(table, row, "pressure"),
                             value_at(table, row, "wind_dir")});
    size_t inputs = 0, rows = table->row_count;
    for (size_t i = 0; i < table->schema->column_count; i++)
        inputs += table->schema->columns[i].kind != COLUMN_IGNORED;
    if (inputs != COLUMNS || column_of(table, "wind_dir")->kind != COLUMN_ANGLE ||
        table->schema->cadence_s != HOUR_S || table->skipped.bad_lines + table->skipped.unreadable > 0)
        fail_test("%s: %zu inputs; %s%s", path, inputs, table->skipped.first_bad,
                  table->skipped.first_unreadable);
    table_free(table);
    return rows;
}

static size_t stream(const char *path, const struct schema *schema)
{
    struct error err;
    struct reader *reader = reader_open(schema, path, NULL, &err);
    assert_ok(reader, &err);
    size_t rows = 0;
    const double *values;
    for (int64_t time_s; reader_next(reader, &time_s, &values, &err) == READER_ROW; rows++)
        check_row(path, rows, time_s, values);
    reader_close(reader);
    return rows;
}

/* With a restart after every line. */
static size_t feed_lines(const char *path, const struct schema *schema)
{
    if (strstr(path_name(path), "unordered"))
        return ROWS;
    /* A feed cannot look ahead to settle its dates. */
    const struct table_options options = {
        .timezone = "UTC", .date_order = strstr(path, "am-pm") ? DATE_MONTH_FIRST : DATE_ORDER_UNKNOWN};
    struct error err;
    struct buffer content = {0}, state = {0};
    assert_ok(file_read(path, 1 << 16, &content, &err), &err);
    size_t rows = 0;
    for (const char *line = buffer_text(&content); *line; line = strchr(line, '\n') + 1) {
        struct feed *feed = feed_create(schema, &options, &err);
        assert_true(state.size == 0 || feed_restore(feed, &(struct cursor){state.bytes, state.size, false}));
        int64_t time_s;
        const double *values;
        enum feed_result result = feed_line(feed, line, strcspn(line, "\n") + 1, &time_s, &values, &err);
        if (result == FEED_READING)
            check_row(path, rows++, time_s, values);
        else if (result != FEED_NOTHING && !(strstr(path, "metadata-table") && rows == 0))
            fail_test("%s: %s", path, err.message);
        buffer_truncate(&state, 0);
        feed_save(feed, &state);
        feed_free(feed);
    }
    buffer_free(&content);
    buffer_free(&state);
    return rows;
}

static void training_reads_every_form(void **state)
{
    for_each_form(*state, load_alone);
}

static void a_model_reads_every_form(void **state)
{
    for_each_form(*state, stream);
}

static void a_feed_reads_every_form(void **state)
{
    for_each_form(*state, feed_lines);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(training_reads_every_form),
        SCRATCH_TEST(a_model_reads_every_form),
        SCRATCH_TEST(a_feed_reads_every_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
