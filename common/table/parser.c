#include "table/parser.h"

#include "base/memory.h"
#include "table/json_line.h"
#include "table/number.h"
#include "table/sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BAD_LINE(err, ...) (error_set(err, STATUS_FAILED, __VA_ARGS__), PARSER_BAD_LINE)
#define CANNOT_READ(err, ...) (error_set(err, STATUS_FAILED, __VA_ARGS__), PARSER_FAILED)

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

static bool is_summary_word(struct cell cell)
{
    return cell.size >= 3 && !is_digit(cell.text[0]) &&
           cell_among(cell, "total totals sum summe mean average");
}

static bool repeats_header(const struct parser *parser)
{
    for (size_t i = 0; i < parser->cells.count; i++)
        if (!cells_equal(parser->cells.items[i], cell_of(parser->header.names.items[i])))
            return false;
    return !parser->header.is_json;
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

static bool is_mostly_values(const struct cells *cells)
{
    struct cell_census census = cells_census(cells);
    return census.values > census.words || (census.values > 0 && cell_is_stamp(cells->items[0]));
}

static enum parser_result find_time(struct parser *parser, struct error *err)
{
    struct time_hints hints = {parser->options->time, parser->schema, false};
    bool ok = time_layout_find(&parser->time, &parser->header, &parser->cells, hints, err);
    if (parser->time.piece_count > 0)
        return PARSER_READING;
    if (!is_mostly_values(&parser->cells))
        return BAD_LINE(err, "it has no time");
    if (!ok)
        return PARSER_FAILED;
    size_t column = time_layout_likely_column(&parser->header, hints);
    if (column == NOWHERE)
        return CANNOT_READ(
            err, "the model needs each reading's time%s%s, and no column holds one; name it with --time",
            parser->schema->time_column_count > 0 ? ", which in training was in the column " : "",
            parser->schema->time_column_count > 0 ? parser->schema->time_columns[0] : "");
    return BAD_LINE(err, "cannot read '%.*s' as a time", CELL_SHOWN(parser->cells.items[column]));
}

static enum parser_result read_stamp(struct parser *parser, struct stamp *stamp, struct error *err)
{
    enum parser_result result = parser->time.piece_count > 0 ? PARSER_READING : find_time(parser, err);
    if (result != PARSER_READING || time_layout_read(&parser->time, &parser->cells, stamp))
        return result;
    return BAD_LINE(err, "cannot read the time that starts '%.*s'",
                    CELL_SHOWN(parser->cells.items[parser->time.pieces[0].cell]));
}

static enum parser_result place_in_time(struct parser *parser, const struct stamp *stamp, int64_t *time_s,
                                        struct error *err)
{
    enum timeline_result result = timeline_advance(&parser->timeline, stamp, time_s, err);
    if (result == TIMELINE_INVALID)
        return BAD_LINE(
            err, "there is no date '%.*s'%s", CELL_SHOWN(parser->cells.items[parser->time.pieces[0].cell]),
            stamp->order_open ? "; if the order of day and month is wrong, give --date-order" : "");
    return result == TIMELINE_OK ? PARSER_READING : PARSER_FAILED;
}

static bool check_station(struct parser *parser, int64_t time_s, struct error *err)
{
    struct station_watch *watch = &parser->station;
    struct cell cell = parser->cells.items[parser->binding.station_cell];
    cell.size = MIN(cell.size, sizeof watch->first - 1);
    bool perhaps = parser->binding.station_hint == STATION_PERHAPS;
    if (cells_equal(cell, cell_of(watch->first))) {
        watch->repeated |= cell.size > 0 && time_s != watch->first_time_s;
        if (!perhaps || !watch->other[0] || !watch->repeated)
            return true;
    } else if (cell_means_missing(cell)) {
        return true;
    } else if (!watch->first[0]) {
        snprintf(watch->first, sizeof watch->first, "%.*s", (int)cell.size, cell.text);
        watch->first_time_s = time_s;
        return true;
    } else {
        snprintf(watch->other, sizeof watch->other, "%.*s", (int)cell.size, cell.text);
        if (perhaps && !watch->repeated)
            return true;
    }
    const char *name = parser->header.names.items[parser->binding.station_cell];
    return FAIL(
        err,
        "these are the readings of different stations, with %s %s and %s; pick one with --where '%s=%s', or "
        "if they are one station give --kind '%s=ignored'",
        name, watch->first, watch->other, name, watch->first, name);
}

/* For cells that fit the header. */
static enum parser_result read_row(struct parser *parser, int64_t *time_s, double *reading, struct error *err)
{
    const struct cells *cells = &parser->cells;
    struct stamp stamp = {0};
    enum parser_result result = PARSER_READING;
    if (parser->schema->timed)
        result = read_stamp(parser, &stamp, err);
    else if (repeats_header(parser) || values_are_words(&parser->values, cells, parser->binding.cells))
        result = BAD_LINE(err, "it has words in place of the numbers");
    else if (is_summary_word(cells->items[0]) && !values_has_label(&parser->values, cells->items[0]))
        result = BAD_LINE(err, "it is a row of totals");
    if (result != PARSER_READING)
        return result;
    if (!parser->bound) {
        *err = parser->binding_fault;
        return PARSER_FAILED;
    }
    parser->rows_under_header++;
    if (!binding_selects(&parser->binding, cells)) {
        parser->skipped.filtered++;
        return PARSER_NOTHING;
    }
    *time_s = parser->row_count + 1;
    if (parser->schema->timed && (result = place_in_time(parser, &stamp, time_s, err)) != PARSER_READING)
        return result;
    if ((parser->binding.station_cell != NOWHERE && !check_station(parser, *time_s, err)) ||
        !values_read(&parser->values, cells, parser->binding.cells, &parser->decimal_mark, reading, err))
        return PARSER_FAILED;
    parser->row_count++;
    return PARSER_READING;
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
    return is_blank(&parser->cells) ? PARSER_NOTHING : read_row(parser, time_s, reading, err);
}

static bool names_a_time(const struct parser *parser, const struct header *header)
{
    enum { LONGEST_TIME_NAME = 16 };
    size_t column = time_layout_likely_column(header, (struct time_hints){.schema = parser->schema});
    return parser->schema->timed && column != NOWHERE &&
           name_stem(header->names.items[column]).size <= LONGEST_TIME_NAME;
}

/* How many of the columns that the model needs, the time included, the header names. */
static size_t count_known(const struct parser *parser, const struct header *header)
{
    struct binding binding = {0};
    binding_match(&binding, parser->schema, header, parser->options);
    size_t known = names_a_time(parser, header);
    for (size_t i = 0; i < parser->schema->column_count; i++)
        known += binding.cells[i] != NOWHERE && parser->schema->columns[i].reason != IGNORED_TIME;
    binding_free(&binding);
    return known;
}

/* Reads the line with the separator that finds the most known names, and returns their count. */
static size_t read_as_header(struct parser *parser, struct cell line, struct header *best)
{
    size_t most = 0;
    for (const char *separator = SEPARATORS; *separator; separator++) {
        struct header header = {0};
        char given = parser->options->separator;
        bool occurs = *separator == ',' || memchr(line.text, *separator, line.size);
        if ((given ? *separator != given : !occurs) ||
            !cells_split(&parser->cells, line_uncommented(line), *separator))
            continue;
        struct cell_census census = cells_census(&parser->cells);
        bool names_are_numbers = !parser->schema->timed && census.values > 0;
        if ((census.values > 0 && !names_are_numbers) || !header_read(&header, line, *separator))
            continue;
        size_t known = count_known(parser, &header);
        if (names_are_numbers && known < parser->schema->column_count)
            known = 0;
        header_free(known > most ? best : &header);
        if (known > most) {
            *best = header;
            most = known;
        }
    }
    return most;
}

/* A row of units, a remark or a logger's warning may happen to have a column's name in it. */
static bool may_replace_header(const struct parser *parser, const struct header *header, size_t known)
{
    const struct header *current = &parser->header;
    if (known == 0 || !(current->separator || current->is_json) || parser->header_is_old)
        return known > 0;
    size_t current_known = count_known(parser, current);
    if (parser->rows_under_header == 0 || (header->separator == ' ' && current->separator != ' '))
        return known >= current_known;
    if (names_a_time(parser, header))
        return known > 1 || header->names.count == current->names.count;
    return 2 * known > current_known;
}

static bool take_header(struct parser *parser, struct cell line)
{
    struct header header = {0};
    size_t known = read_as_header(parser, line, &header);
    if (!may_replace_header(parser, &header, known)) {
        header_free(&header);
        return false;
    }
    change_header(parser, header);
    return true;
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
    return read_row(parser, time_s, reading, err);
}

/* With any separator, since a line without a header has none. */
static bool looks_like_row(struct parser *parser, struct cell line)
{
    for (const char *separator = SEPARATORS; *separator; separator++)
        if ((!parser->header.separator || *separator == parser->header.separator) &&
            cells_split(&parser->cells, line, *separator) && is_mostly_values(&parser->cells) &&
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
