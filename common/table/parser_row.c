#include "table/parser_steps.h"

#include "base/memory.h"
#include "table/number.h"

#include <stdio.h>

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

bool cells_are_mostly_values(const struct cells *cells)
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
    if (!cells_are_mostly_values(&parser->cells))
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

enum parser_result parser_read_row(struct parser *parser, int64_t *time_s, double *reading, struct error *err)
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
