#include "table/reader.h"

#include "base/memory.h"
#include "table/rows.h"

#include <stdlib.h>

struct reader {
    const struct schema *schema;
    const struct table_options *options;
    struct input input;
    struct parser *parser;

    /* An ordered file comes straight from its lines, and any other from a table. */
    struct lines lines;
    double *reading;
    struct table *table;
    size_t next_row;
};

static bool start(struct reader *reader, struct error *err)
{
    parser_free(reader->parser);
    lines_finish(&reader->lines);
    reader->lines = lines_start(&reader->input.source, reader->input.layout.body, reader->input.source.size);
    reader->parser = parser_create(reader->schema, reader->options, false, err);
    if (reader->parser)
        parser_adopt(reader->parser, &reader->input.layout);
    return reader->parser != NULL;
}

static enum reader_result next_reading(struct reader *reader, int64_t *time_s, struct error *err)
{
    for (struct cell line; lines_next(&reader->lines, &line, err);) {
        size_t number = reader->lines.next.line - 1;
        enum parser_result result = parser_line(reader->parser, line, number, time_s, reader->reading, err);
        if (result == PARSER_READING)
            return READER_ROW;
        if (result == PARSER_FAILED) {
            error_prefix(err, "%s: line %zu", reader->input.source.name, number);
            return READER_FAILED;
        }
    }
    if (reader->lines.failed)
        error_prefix(err, "%s", reader->input.source.name);
    return reader->lines.failed ? READER_FAILED : READER_END;
}

/* Also finds any fault in the file before the caller has written anything. */
static bool find_whether_ordered(struct reader *reader, bool *ordered, struct error *err)
{
    size_t readings = 0;
    enum reader_result result;
    *ordered = false;
    for (int64_t time_s, previous_s = INT64_MIN; (result = next_reading(reader, &time_s, err)) == READER_ROW;
         readings++) {
        if (time_s <= previous_s)
            return true;
        previous_s = time_s;
    }
    *ordered = true;
    if (result == READER_FAILED)
        return false;
    return (parser_check_file(reader->parser, readings, 0, err) &&
            (readings > 0 || rows_fail_unselected(reader->parser, err))) ||
           FAIL_WITHIN(err, "%s", reader->input.source.name);
}

static bool load_whole(struct reader *reader, struct error *err)
{
    reader->table = allocate(1, sizeof *reader->table);
    reader->table->schema = schema_copy(reader->schema);
    return rows_read(reader->table, reader->parser, &reader->input, 1, 0, err) &&
           (rows_order(reader->table, err) || FAIL_WITHIN(err, "%s", reader->input.source.name));
}

struct reader *reader_open(const struct schema *schema, const char *path, const struct table_options *options,
                           struct error *err)
{
    options = table_options_or_defaults(options);
    if (!table_options_check(options, err))
        return NULL;
    struct reader *reader = allocate(1, sizeof *reader);
    reader->schema = schema;
    reader->options = options;
    reader->reading = allocate(schema->column_count, sizeof *reader->reading);
    bool ordered;
    if (input_open(&reader->input, path, options, schema, err) && start(reader, err) &&
        find_whether_ordered(reader, &ordered, err) && start(reader, err) &&
        (ordered || load_whole(reader, err)))
        return reader;
    reader_close(reader);
    return NULL;
}

struct reader *reader_open_all(const struct schema *schema, const char *const *paths, size_t path_count,
                               const struct table_options *options, struct error *err)
{
    if (path_count == 1)
        return reader_open(schema, paths[0], options, err);
    struct reader reader = {.input.source.fd = -1,
                            .table = table_load_as(schema, paths, path_count, options, err)};
    return reader.table ? duplicate(&reader, 1, sizeof reader) : NULL;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    parser_free(reader->parser);
    lines_finish(&reader->lines);
    input_close(&reader->input);
    table_free(reader->table);
    free(reader->reading);
    free(reader);
}

enum reader_result reader_next(struct reader *reader, int64_t *time_s, const double **values,
                               struct error *err)
{
    if (!reader->table) {
        *values = reader->reading;
        return next_reading(reader, time_s, err);
    }
    if (reader->next_row == reader->table->row_count)
        return READER_END;
    *time_s = reader->table->times_s[reader->next_row];
    *values = table_row(reader->table, reader->next_row++);
    return READER_ROW;
}

const struct skipped *reader_skipped(const struct reader *reader)
{
    return reader->table ? &reader->table->skipped : &reader->parser->skipped;
}
