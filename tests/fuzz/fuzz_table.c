/* Any bytes as a data file: for training, against a model's schema, and as a live feed with its saved state.
 */
#include "fuzz/fuzz.h"

#include "base/memory.h"
#include "table/feed.h"
#include "table/reader.h"
#include "table/schema_proto.h"
#include "table/table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void check_reading(const struct schema *schema, const double *values)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        size_t labels = schema->columns[i].label_count;
        require(!isinf(values[i]));
        require(isnan(values[i]) || schema->columns[i].kind != COLUMN_TEXT ||
                (values[i] >= 0 && values[i] < (double)labels));
    }
}

static void check_table(const struct table *table)
{
    require(table->row_count > 0);
    for (size_t row = 0; row < table->row_count; row++) {
        require(row == 0 || table->times_s[row] > table->times_s[row - 1]);
        check_reading(table->schema, table_row(table, row));
    }
    struct buffer notes = {0};
    table_describe_skipped(table, &notes);
    buffer_free(&notes);
}

/* The reader and the table must agree. */
static void read_as(const struct schema *schema, const char *path, const struct table_options *options)
{
    struct error err;
    struct table *table = table_load_as(schema, &path, 1, options, &err);
    struct reader *reader = reader_open(schema, path, options, &err);
    require(!table == !reader);
    if (table) {
        check_table(table);
        int64_t time_s;
        const double *values;
        for (size_t row = 0; row < table->row_count; row++)
            require(reader_next(reader, &time_s, &values, &err) == READER_ROW &&
                    time_s == table->times_s[row] &&
                    memcmp(values, table_row(table, row), schema->column_count * sizeof *values) == 0);
        require(reader_next(reader, &time_s, &values, &err) == READER_END);
    }
    reader_close(reader);
    table_free(table);
}

static void feed_lines(const struct schema *schema, const uint8_t *bytes, size_t size,
                       const struct table_options *options)
{
    struct error err;
    struct feed *feed = feed_create(schema, options, &err);
    require(feed);
    feed_restore(feed, &(struct cursor){bytes, size, false});
    for (size_t start = 0, end = 0; end < size; end++) {
        if (bytes[end] != '\n')
            continue;
        int64_t time_s;
        const double *values;
        if (feed_line(feed, (const char *)bytes + start, end - start, &time_s, &values, &err) == FEED_READING)
            check_reading(schema, values);
        if (end == start)
            feed_start_file(feed);
        start = end + 1;
    }
    struct buffer state = {0};
    feed_save(feed, &state);
    require(feed_restore(feed, &(struct cursor){state.bytes, state.size, false}));
    buffer_free(&state);
    feed_free(feed);
}

static void use_schema(const struct schema *trained, const char *path, const uint8_t *bytes, size_t size,
                       const struct table_options *options)
{
    struct error err;
    Slipcast__Schema *message = schema_to_message(trained);
    struct schema *schema = schema_from_message(message, &err);
    require(schema);
    read_as(schema, path, options);
    feed_lines(schema, bytes, size, options);
    schema_message_free(message);
    schema_free(schema);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const struct table_options choices[] = {
        {0},
        {.timezone = "+01:00"},
        {.timezone = "UTC",
         .where = {(const char *[]){"id=1"}, 1},
         .rename = {(const char *[]){"temp=t"}, 1}},
        {.timezone = "UTC", .time = "time", .missing = {(const char *[]){"-1"}, 1}},
        {.columns = "time,temp,x", .encoding = "CP1252"},
        {.time = "year,month,day,hour", .kind = {(const char *[]){"temp=text"}, 1}},
    };
    const struct table_options *options = &choices[size % 2 ? size / 2 % COUNT_OF(choices) : 1];
    int fd = memfd_create("data", MFD_CLOEXEC);
    require(fd >= 0 && write(fd, bytes, size) == (ssize_t)size && lseek(fd, 0, SEEK_SET) == 0);
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    const char *path = name;

    struct error err;
    struct table *table = table_load(&path, 1, options, &err);
    if (table) {
        check_table(table);
        use_schema(table->schema, path, bytes, size, options);
    }
    table_free(table);
    struct column columns[] = {{.name = "temp", .unit = "C", .usual_high = 30},
                               {.name = "wind_dir", .unit = "", .kind = COLUMN_ANGLE, .full_turn = 360}};
    use_schema(&(struct schema){columns, COUNT_OF(columns), .timed = true, .cadence_s = 3600}, path, bytes,
               size, options);
    close(fd);
    return 0;
}
