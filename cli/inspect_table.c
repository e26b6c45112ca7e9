#include "inspect.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "report/figures_json.h"
#include "table/layout.h"
#include "table/names.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LABELS_SHOWN = 6, WIDEST_NAME = 44 };

static const char *const date_orders[] = {NULL, "dmy", "mdy", "ymd"};

/* Steps of one and a half cadences or more, and the readings that would have been in them. */
struct gaps {
    size_t count;
    int64_t absent, longest_s;
};

static struct gaps find_gaps(const struct table *table)
{
    struct gaps gaps = {0};
    int64_t cadence_s = table->schema->cadence_s;
    for (size_t row = 1; cadence_s > 0 && row < table->row_count; row++) {
        int64_t step_s = table->times_s[row] - table->times_s[row - 1],
                absent = (step_s + cadence_s / 2) / cadence_s - 1;
        if (absent > 0)
            gaps = (struct gaps){gaps.count + 1, gaps.absent + absent, MAX(gaps.longest_s, step_s)};
    }
    return gaps;
}

static const char *time_column(const struct layout *layout, size_t piece)
{
    return layout->header.names.items[layout->time.pieces[piece].cell];
}

static const char *decimal_name(const struct schema *schema)
{
    return schema->decimal_mark == DECIMAL_COMMA ? "comma" : "point";
}

/* Null for NULL or "". */
static json_t *json_text(const char *text)
{
    if (!text || !*text)
        return json_null();
    char *valid = text_to_utf8(text);
    json_t *string = json_string(valid);
    free(valid);
    return string;
}

static json_t *json_texts(char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_text(texts[i]));
    return array;
}

static json_t *json_count(size_t count)
{
    return json_integer((json_int_t)count);
}

static json_t *column_to_json(const struct column *column, const struct column_summary *summary)
{
    json_t *fills = json_array();
    for (size_t i = 0; i < column->fill_count; i++)
        json_array_append_new(fills, json_figure(column->fills[i]));
    json_t *object =
        json_pack("{so ss so so so so so so}", "name", json_text(column->name), "kind",
                  column_kind_name(column->kind), "unit", json_text(column->unit), "missing",
                  json_count(summary->missing), "fill_values", fills, "filled", json_count(summary->filled),
                  "unreadable", json_count(summary->unreadable), "spikes", json_count(summary->spikes));
    if (!isnan(summary->min)) {
        json_object_set_new(object, "min", json_figure(summary->min));
        json_object_set_new(object, "max", json_figure(summary->max));
    }
    if (column->kind == COLUMN_IGNORED)
        json_object_set_new(object, "reason", json_string(ignored_reason_text(column->reason)));
    if (column->kind == COLUMN_ANGLE)
        json_object_set_new(object, "full_turn", json_figure(column->full_turn));
    if (column->kind == COLUMN_TEXT)
        json_object_set_new(object, "labels", json_texts(column->labels, column->label_count));
    return object;
}

static json_t *time_to_json(const struct table *table, size_t row)
{
    return json_text(table->schema->timed ? format_time(table->times_s[row]).text : NULL);
}

static void print_json(const struct table *table)
{
    const struct schema *schema = table->schema;
    const struct layout *layout = table->layout;
    const struct skipped *skipped = &table->skipped;
    json_t *columns = json_array();
    for (size_t i = 0; i < schema->column_count; i++)
        json_array_append_new(columns, column_to_json(&schema->columns[i], &table->summaries[i]));
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"type", json_string("data")},
        {"rows", json_count(table->row_count)},
        {"start", time_to_json(table, 0)},
        {"end", time_to_json(table, table->row_count - 1)},
        {"cadence_s", schema->timed ? json_integer(schema->cadence_s) : json_null()},
        {"gaps", json_count(find_gaps(table).count)},
        {"time_columns", json_texts(schema->time_columns, schema->time_column_count)},
        {"date_order", json_text(date_orders[schema->date_order])},
        {"zone_stated", json_boolean(layout->states_zone)},
        {"timezone", json_text(schema->zone)},
        {"format", json_string(layout->header.is_json ? "json-lines" : "table")},
        {"separator", json_text(layout->header.is_json ? NULL : separator_name(layout->header.separator))},
        {"decimal", json_string(decimal_name(schema))},
        {"header_line", layout->header_line ? json_count(layout->header_line) : json_null()},
        {"station", json_text(layout->station)},
        {"reordered", json_boolean(skipped->reordered)},
        {"bad_lines", json_count(skipped->bad_lines)},
        {"repeated_times", json_count(skipped->repeats)},
        {"filtered_rows", json_count(skipped->filtered)},
        {"columns", columns},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(object, members[i].key, members[i].value);
    char *text = json_dumps(object, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    puts(text);
    free(text);
    json_decref(object);
}

/* Prints and empties `what`. */
static void print_decision(const char *topic, struct buffer *what, const char *options)
{
    struct buffer shown = {0};
    text_append_printable(&shown, buffer_text(what));
    printf("%-9s %s%s%s%s\n", topic, buffer_text(&shown), *options ? "  (" : "", options,
           *options ? ")" : "");
    buffer_free(&shown);
    buffer_truncate(what, 0);
}

static void print_layout(const struct table *table, struct buffer *what)
{
    const struct layout *layout = table->layout;
    if (layout->header.is_json) {
        buffer_append_text(what, "JSON Lines");
        print_decision("layout", what, "");
        return;
    }
    buffer_printf(what, "%s between cells, decimal %s%s", separator_name(layout->header.separator),
                  decimal_name(table->schema), layout->header.ragged ? ", empty last cells left out" : "");
    print_decision("layout", what, "--separator, --decimal");
    if (layout->header_line)
        buffer_printf(what, "line %zu%s", layout->header_line,
                      layout->header.has_units_row ? ", with units below" : "");
    else
        buffer_append_text(what, "none");
    print_decision("header", what, "--header-line, --columns, --unit");
    if (layout->station) {
        buffer_append_text(what, layout->station);
        print_decision("station", what, "");
    }
}

static void print_time(const struct table *table, struct buffer *what)
{
    static const char *const orders[] = {"", "; day first", "; month first", "; year first"};
    const struct schema *schema = table->schema;
    const struct layout *layout = table->layout;
    for (size_t i = 0; i < layout->time.piece_count; i++) {
        enum time_role role = layout->time.pieces[i].role;
        buffer_printf(what, "%s'%s'", i > 0 ? ", " : "from ", time_column(layout, i));
        if (role != TIME_TEXT)
            buffer_printf(what, " as %s", time_role_name(role));
    }
    buffer_append_text(what, schema->timed ? orders[schema->date_order] : "none, so each row stands alone");
    print_decision("time", what, schema->date_order ? "--time, --date-order" : "--time");
    if (!schema->timed)
        return;
    buffer_append_text(what, layout->states_zone ? "stated in the file"
                             : schema->zone      ? schema->zone
                                                 : "none stated, so taken as UTC");
    print_decision("zone", what, layout->states_zone ? "" : "--timezone");
    struct gaps gaps = find_gaps(table);
    buffer_append_text(what, format_duration(schema->cadence_s).text);
    if (gaps.count > 0)
        buffer_printf(what, ", with %zu gap%s of %s reading%s in all, the longest %s", gaps.count,
                      gaps.count == 1 ? "" : "s", format_count(gaps.absent).text, gaps.absent == 1 ? "" : "s",
                      format_age((double)gaps.longest_s).text);
    print_decision("cadence", what, "--cadence");
}

static void describe_column(const struct column *column, const struct column_summary *summary,
                            struct buffer *out)
{
    if (column->kind == COLUMN_IGNORED)
        buffer_append_text(out, ignored_reason_text(column->reason));
    else if (!isnan(summary->min))
        buffer_printf(out, "%.10g to %.10g%s%s", summary->min, summary->max, *column->unit ? " " : "",
                      column->unit);
    for (size_t i = 0; column->kind == COLUMN_TEXT && i < MIN(column->label_count, MOST_LABELS_SHOWN); i++)
        buffer_printf(out, "%s%.30s", i > 0 ? ", " : "", column->labels[i]);
    if (column->kind == COLUMN_TEXT && column->label_count > MOST_LABELS_SHOWN)
        buffer_printf(out, " and %zu more", column->label_count - MOST_LABELS_SHOWN);
    if (column->kind == COLUMN_ANGLE && column->full_turn != 360)
        buffer_printf(out, "; %.3g to a turn", column->full_turn);
    for (size_t i = 0; i < column->fill_count; i++)
        buffer_printf(out, "%s%g", i > 0 ? " or " : "; missing if ", column->fills[i]);
    if (summary->unreadable > 0)
        buffer_printf(out, "; %zu unreadable", summary->unreadable);
    if (summary->spikes > 0)
        buffer_printf(out, "; %zu wild, outside %.10g to %.10g", summary->spikes, column->usual_low,
                      column->usual_high);
}

static void print_columns(const struct table *table)
{
    const struct schema *schema = table->schema;
    struct buffer shown = {0}, notes = {0};
    size_t width = strlen("column");
    for (size_t i = 0; i < schema->column_count; i++)
        width = MAX(width, MIN(strlen(schema->columns[i].name), WIDEST_NAME));
    printf("\n%-*s  %-7s  %9s  %s\n", (int)width, "column", "kind", "missing",
           "values  (--kind, --fill, --missing)");
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        buffer_truncate(&shown, 0);
        buffer_truncate(&notes, 0);
        text_append_printable(&shown, column->name);
        buffer_printf(&shown, "%*s  %-7s  %9s  ", (int)(width - MIN(width, text_width(buffer_text(&shown)))),
                      "", column_kind_name(column->kind),
                      format_count((int64_t)table->summaries[i].missing).text);
        describe_column(column, &table->summaries[i], &notes);
        text_append_printable(&shown, buffer_text(&notes));
        puts(buffer_text(&shown));
    }
    buffer_free(&shown);
    buffer_free(&notes);
}

void inspect_table(const struct table *table, bool as_json)
{
    if (as_json) {
        print_json(table);
        return;
    }
    struct buffer what = {0};
    buffer_append_text(&what, format_count((int64_t)table->row_count).text);
    if (table->schema->timed)
        buffer_printf(&what, ", from %s to %s%s", format_time(table->times_s[0]).text,
                      format_time(table->times_s[table->row_count - 1]).text,
                      table->skipped.reordered ? ", put in order" : "");
    print_decision("readings", &what, "");
    print_layout(table, &what);
    print_time(table, &what);
    skipped_describe(&table->skipped, &what);
    if (what.size > 0)
        print_decision("notes", &what, "");
    buffer_free(&what);
    print_columns(table);
}
