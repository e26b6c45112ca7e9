#include "table/parser_steps.h"

#include "base/memory.h"
#include "table/json_line.h"
#include "table/number.h"
#include "table/sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STATE_VERSION = 1 };

static enum date_order assumed_date_order(const struct parser *parser)
{
    return parser->options->date_order ? parser->options->date_order : parser->schema->date_order;
}

struct parser *parser_create(const struct schema *schema, const struct table_options *options, bool learning,
                             struct error *err)
{
    const char *zone_name = options->timezone ? options->timezone : schema->zone;
    struct zone *zone = NULL;
    if (schema->timed && !time_is_wanted(options, NULL)) {
        error_set(err, STATUS_USAGE, "the model was trained on data with times, so --time cannot be none");
        return NULL;
    }
    if (!table_options_check(options, err) || (zone_name && !(zone = zone_open(zone_name, err))))
        return NULL;
    struct parser *parser = allocate(1, sizeof *parser);
    parser->schema = schema;
    parser->options = options;
    parser->timeline.zone = parser->zone = zone;
    parser->timeline.date_order = assumed_date_order(parser);
    values_init(&parser->values, schema, options, learning);
    return parser;
}

void parser_free(struct parser *parser)
{
    if (!parser)
        return;
    zone_free(parser->zone);
    header_free(&parser->header);
    binding_free(&parser->binding);
    cells_free(&parser->cells);
    values_free(&parser->values);
    free(parser);
}

static void bind_header(struct parser *parser)
{
    parser->bound = binding_make(&parser->binding, parser->schema, &parser->header, parser->options,
                                 &parser->binding_fault);
    for (size_t i = 0; i < parser->schema->column_count; i++)
        if (parser->schema->columns[i].reason == IGNORED_TIME)
            parser->binding.cells[i] = NOWHERE;
}

static bool same_names(const struct header *a, const struct header *b)
{
    bool same = a->names.count == b->names.count && a->separator == b->separator;
    for (size_t i = 0; same && i < a->names.count; i++)
        same = strcmp(a->names.items[i], b->names.items[i]) == 0;
    return same;
}

/* Takes over `header`. */
static void change_header(struct parser *parser, struct header header)
{
    if (same_names(&header, &parser->header) && !header.is_json) {
        header.ragged |= parser->header.ragged;
    } else {
        parser->time = (struct time_layout){0};
        parser->decimal_mark = assumed_decimal_mark(&header, parser->options, parser->schema);
    }
    header.ragged |= parser->schema->ragged && header.separator != ' ';
    header_free(&parser->header);
    parser->header = header;
    parser->rows_under_header = 0;
    parser->header_changes++;
    parser->header_is_old = false;
    bind_header(parser);
}

void parser_adopt(struct parser *parser, const struct layout *layout)
{
    struct buffer saved = {0};
    struct header copy = {0};
    header_save(&layout->header, &saved);
    header_restore(&copy, &(struct cursor){saved.bytes, saved.size, false});
    buffer_free(&saved);
    change_header(parser, copy);
    parser->time = layout->time;
    parser->decimal_mark = layout->decimal_mark;
    parser->timeline.date_order = layout->date_order ? layout->date_order : assumed_date_order(parser);
    parser->timeline.started = parser->timeline.in_doubt = false;
}

void parser_start_file(struct parser *parser)
{
    parser->rows_under_header = 0;
    parser->header_is_old = true;
}

static bool is_blank(const struct cells *cells)
{
    for (size_t i = 0; i < cells->count; i++)
        if (cells->items[i].size > 0)
            return false;
    return true;
}

/* Units that are all "-", or a rule under the header. */
static bool is_dashes(const struct cells *cells)
{
    for (size_t i = 0; i < cells->count; i++)
        for (size_t at = 0; at < cells->items[i].size; at++)
            if (cells->items[i].text[at] != '-' && cells->items[i].text[at] != '=')
                return false;
    return true;
}

static enum parser_result read_json(struct parser *parser, struct cell line, int64_t *time_s, double *reading,
                                    struct error *err)
{
    if (!parser->header.is_json)
        change_header(parser, (struct header){.is_json = true});
    size_t known = parser->header.names.count;
    bool ok = json_line_split(&parser->header, line, &parser->cells, err);
    if (parser->header.names.count != known)
        bind_header(parser);
    if (!ok)
        return PARSER_BAD_LINE;
    return is_blank(&parser->cells) ? PARSER_NOTHING : parser_read_row(parser, time_s, reading, err);
}

static bool take_header(struct parser *parser, struct cell line)
{
    struct header header = {0};
    bool found = parser_find_header(parser, line, &header);
    if (found)
        change_header(parser, header);
    return found;
}

static enum parser_result read_cells(struct parser *parser, struct cell line, int64_t *time_s,
                                     double *reading, struct error *err)
{
    if (!cells_split(&parser->cells, line, parser->header.separator))
        return BAD_LINE(err, "a quote is left open");
    if (is_blank(&parser->cells) || (parser->rows_under_header == 0 && is_dashes(&parser->cells)))
        return PARSER_NOTHING;
    if (header_fit(&parser->header, line, &parser->cells) != FIT_EXACT)
        return BAD_LINE(err, "%zu cell%s where the header has %zu", parser->cells.count,
                        parser->cells.count == 1 ? "" : "s", parser->header.names.count);
    return parser_read_row(parser, time_s, reading, err);
}

/* With any separator, since a line without a header has none. */
static bool looks_like_row(struct parser *parser, struct cell line)
{
    for (const char *separator = SEPARATORS; *separator; separator++)
        if ((!parser->header.separator || *separator == parser->header.separator) &&
            cells_split(&parser->cells, line, *separator) && cells_are_mostly_values(&parser->cells) &&
            (*separator != ' ' || parser->header.separator || cells_census(&parser->cells).words == 0))
            return true;
    return false;
}

static void take_given_names(struct parser *parser, struct cell line)
{
    const char *names = parser->options->columns ? parser->options->columns : parser->schema->header_names;
    struct header header = {0};
    if (names && header_from_names(&header, names, line, parser->options->separator))
        change_header(parser, header);
}

static enum parser_result read_line(struct parser *parser, struct cell line, int64_t *time_s, double *reading,
                                    struct error *err)
{
    struct header *header = &parser->header;
    if (line.size == 0)
        return PARSER_NOTHING;
    if ((!header->separator || parser->header_is_old) && line_is_json(line))
        return read_json(parser, line, time_s, reading, err);
    bool is_comment =
        line.text[0] == '#' && !(line.size > 3 && cell_among((struct cell){line.text, 4}, "#n/a #div #val"));
    if (!header->separator && !header->is_json && !is_comment)
        take_given_names(parser, line);
    bool fresh = parser->rows_under_header == 0;
    if (header->separator && !is_comment) {
        enum parser_result result = read_cells(parser, line, time_s, reading, err);
        if (result != PARSER_BAD_LINE)
            return result;
    } else {
        error_set(err, STATUS_FAILED, header->is_json ? "not a JSON object" : "no header has come before it");
    }
    if (take_header(parser, line))
        return PARSER_NOTHING;
    if (fresh && header->separator && !parser->header_is_old &&
        header_take_units(header, line, &parser->cells)) {
        bind_header(parser);
        return PARSER_NOTHING;
    }
    struct cell trimmed = cell_trimmed(line);
    if (is_comment || trimmed.size == 0 || cell_among(trimmed, "``` [ ]") ||
        (fresh && !looks_like_row(parser, line)))
        return PARSER_NOTHING;
    if (header->separator || header->is_json)
        return PARSER_BAD_LINE;
    return CANNOT_READ(
        err,
        "this looks like a row, but no header has named the model's columns, such as '%s'; give "
        "--rename if they have new names, or --columns if there is no header",
        parser->schema->column_count > 0 ? parser->schema->columns[0].name : "time");
}

static void count_bad_line(struct skipped *skipped, size_t line_number, const char *reason)
{
    if (skipped->bad_lines++ == 0)
        snprintf(skipped->first_bad, sizeof skipped->first_bad, "line %zu: %.200s", line_number, reason);
}

enum parser_result parser_line(struct parser *parser, struct cell line, size_t line_number, int64_t *time_s,
                               double *reading, struct error *err)
{
    bool damaged;
    enum parser_result result = read_line(parser, line_cleaned(line, &damaged), time_s, reading, err);
    if (damaged && result == PARSER_NOTHING)
        result = BAD_LINE(err, "it has NUL bytes, as a power cut leaves");
    if (damaged || result == PARSER_BAD_LINE)
        count_bad_line(&parser->skipped, line_number,
                       damaged ? "it has NUL bytes, as a power cut leaves" : err->message);
    struct values *values = &parser->values;
    if (values->unreadable > 0) {
        if (parser->skipped.unreadable == 0)
            snprintf(parser->skipped.first_unreadable, sizeof parser->skipped.first_unreadable,
                     "line %zu: %.200s", line_number, values->first_unreadable.message);
        parser->skipped.unreadable += values->unreadable;
        values->unreadable = 0;
    }
    return result;
}

bool parser_check_file(const struct parser *parser, size_t readings, size_t bad_lines_before,
                       struct error *err)
{
    const struct skipped *skipped = &parser->skipped;
    size_t bad_lines = skipped->bad_lines - bad_lines_before;
    if (parser->header.is_json && readings > 0)
        if (!binding_check_present(&parser->binding, parser->schema, &parser->header, parser->options, err))
            return false;
    if (readings == 0 && !parser->bound) {
        *err = parser->binding_fault;
        return false;
    }
    if (bad_lines > 0 &&
        (readings + skipped->filtered == 0 || bad_lines > MAX(readings + skipped->filtered, 10)))
        return FAIL(err, "most of it cannot be read (%s)", skipped->first_bad);
    return readings > 0 || skipped->filtered > 0 || FAIL(err, "it has a header but no readings");
}

void parser_save(const struct parser *parser, struct buffer *out)
{
    buffer_put_varint(out, STATE_VERSION);
    header_save(&parser->header, out);
    time_layout_save(&parser->time, out);
    timeline_save(&parser->timeline, out);
    buffer_put_varint(out, parser->decimal_mark);
    buffer_put_varint(out, parser->rows_under_header);
    buffer_put_varint(out, parser->header_is_old);
    buffer_put_varint(out, (uint64_t)parser->row_count);
}

static bool restore_fields(struct parser *parser, struct cursor *in)
{
    if (cursor_varint(in) != STATE_VERSION || !header_restore(&parser->header, in) ||
        !time_layout_restore(&parser->time, &parser->header, in) || !timeline_restore(&parser->timeline, in))
        return false;
    uint64_t mark = cursor_varint(in);
    parser->decimal_mark = mark <= DECIMAL_COMMA ? (enum decimal_mark)mark : DECIMAL_UNKNOWN;
    parser->rows_under_header = (size_t)cursor_varint(in);
    parser->header_is_old = cursor_varint(in);
    uint64_t row_count = cursor_varint(in);
    parser->row_count = (int64_t)(row_count & INT64_MAX / 2);
    return !in->failed;
}

bool parser_restore(struct parser *parser, struct cursor *in)
{
    bool ok = restore_fields(parser, in);
    if (!ok) {
        header_free(&parser->header);
        parser->time = (struct time_layout){0};
        parser->timeline.started = parser->timeline.in_doubt = parser->header_is_old = false;
        parser->timeline.date_order = DATE_ORDER_UNKNOWN;
        parser->rows_under_header = 0;
        parser->row_count = 0;
    }
    /* Options may have been changed to put a mistake right. */
    if (parser->options->date_order || !parser->timeline.date_order)
        parser->timeline.date_order = assumed_date_order(parser);
    if (parser->options->decimal_mark && !parser->header.is_json)
        parser->decimal_mark = parser->options->decimal_mark;
    if (parser->options->time && !parser->values.learning)
        parser->time = (struct time_layout){0};
    bind_header(parser);
    return ok;
}
