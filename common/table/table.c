#include "table/table.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "table/rows.h"
#include "table/survey.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { ROWS_FOR_A_GUESS = 200 };

struct load {
    struct table *table;
    const struct table_options *options;
    struct input *inputs;
    size_t input_count;
    struct parser *parser;
};

void table_free(struct table *table)
{
    if (!table)
        return;
    if (table->layout)
        layout_free(table->layout);
    free(table->layout);
    schema_free(table->schema);
    free(table->times_s);
    free(table->values);
    free(table->summaries);
    free(table);
}

/* Every file stays open, and years of daily files are more than the usual soft limit. */
static void allow_open_files(size_t count)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < count + 64) {
        limit.rlim_cur = MIN(limit.rlim_max, count + 64);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool check_one_station(const struct load *load, struct error *err)
{
    const struct input *first = NULL;
    for (const struct input *input = load->inputs; input < load->inputs + load->input_count; input++) {
        if (!input->layout.station)
            continue;
        first = first ? first : input;
        if (!names_alike(cell_of(first->layout.station), cell_of(input->layout.station)))
            return FAIL(err,
                        "%s and %s come from different stations, %.60s and %.60s; give one station's files",
                        first->source.name, input->source.name, first->layout.station, input->layout.station);
    }
    return true;
}

static bool open_inputs(struct load *load, const char *const *paths, size_t count,
                        const struct schema *schema, struct error *err)
{
    load->inputs = allocate(count, sizeof *load->inputs);
    allow_open_files(count);
    if (!table_options_check(load->options, err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!input_open(&load->inputs[load->input_count++], paths[i], load->options, schema, err))
            return false;
    if (count == 0)
        return FAIL_USAGE(err, "no data file was given");
    return !(schema ? schema->timed : load->inputs[0].layout.time.piece_count > 0) ||
           check_one_station(load, err);
}

static struct table *finish(struct load *load, bool ok)
{
    parser_free(load->parser);
    if (ok) {
        load->table->layout = duplicate(&load->inputs[0].layout, 1, sizeof(struct layout));
        load->inputs[0].layout = (struct layout){0};
    }
    for (size_t i = 0; i < load->input_count; i++)
        input_close(&load->inputs[i]);
    free(load->inputs);
    if (!ok)
        table_free(load->table);
    return ok ? load->table : NULL;
}

static bool read_all(struct load *load, bool learning, size_t row_limit, struct error *err)
{
    parser_free(load->parser);
    load->parser = parser_create(load->table->schema, load->options, learning, err);
    return load->parser &&
           rows_read(load->table, load->parser, load->inputs, load->input_count, row_limit, err);
}

struct table *table_load_as(const struct schema *schema, const char *const *paths, size_t path_count,
                            const struct table_options *options, struct error *err)
{
    struct load load = {allocate(1, sizeof(struct table)), table_options_or_defaults(options),
                        .inputs = NULL};
    load.table->schema = schema_copy(schema);
    return finish(&load, open_inputs(&load, paths, path_count, schema, err) &&
                             read_all(&load, false, 0, err) && rows_order(load.table, err));
}

/* Adds the file's columns that no earlier file had. Until more is known they are text, which takes anything.
 */
static bool add_columns(struct schema *schema, const struct layout *layout,
                        const struct table_options *options, struct error *err)
{
    const struct header *header = &layout->header;
    struct binding binding = {0};
    binding_match(&binding, schema, header, options);
    bool *known = allocate(header->names.count, sizeof *known);
    for (size_t i = 0; i < schema->column_count; i++)
        if (binding.cells[i] != NOWHERE)
            known[binding.cells[i]] = true;
    schema->columns =
        reallocate(schema->columns, schema->column_count + header->names.count, sizeof *schema->columns);
    for (size_t cell = 0; cell < header->names.count; cell++) {
        if (known[cell])
            continue;
        const char *new_name = pairs_find(&options->rename, header->names.items[cell]);
        bool is_time = time_layout_uses(&layout->time, cell);
        schema->columns[schema->column_count++] = (struct column){
            .name = duplicate_text(new_name ? new_name : header->names.items[cell]),
            .unit = duplicate_text(header->units[cell]),
            .kind = is_time ? COLUMN_IGNORED : COLUMN_TEXT,
            .reason = is_time ? IGNORED_TIME : IGNORED_NOT,
            .optional = true,
        };
    }
    free(known);
    binding_free(&binding);
    return schema->column_count <= TABLE_MAX_COLUMNS ||
           FAIL(err, "together the files have more columns than the limit of %d", TABLE_MAX_COLUMNS);
}

static struct schema *start_schema(const struct layout *layout, const struct table_options *options)
{
    struct schema *schema = allocate(1, sizeof *schema);
    schema->timed = layout->time.piece_count > 0;
    for (size_t i = 0; i < layout->time.piece_count; i++)
        texts_append(&schema->time_columns, &schema->time_column_count,
                     layout->header.names.items[layout->time.pieces[i].cell]);
    schema->epoch_times = schema->timed && layout->time.pieces[0].role == TIME_EPOCH;
    schema->ragged = layout->header.ragged;
    schema->zone = duplicate_text(options->timezone);
    schema->encoding = duplicate_text(options->encoding);
    schema->header_names = duplicate_text(options->columns);
    schema->where_count = options->where.count;
    schema->where = texts_copy(options->where.items, options->where.count);
    schema->missing_word_count = options->missing.count;
    schema->missing_words = texts_copy(options->missing.items, options->missing.count);
    return schema;
}

static bool draft_schema(struct load *load, struct error *err)
{
    struct schema *schema = load->table->schema = start_schema(&load->inputs[0].layout, load->options);
    for (const struct input *input = load->inputs; input < load->inputs + load->input_count; input++) {
        if (!schema->timed && input->layout.time.piece_count > 0)
            return FAIL(err, "%s has times but %s has none, so they cannot be merged; give --time",
                        input->source.name, load->inputs[0].source.name);
        if (!add_columns(schema, &input->layout, load->options, err))
            return false;
        /* What one file settles also serves those that cannot. */
        schema->date_order = schema->date_order ? schema->date_order : input->layout.date_order;
        schema->decimal_mark = schema->decimal_mark ? schema->decimal_mark : input->layout.decimal_mark;
    }
    return survey_take_options(schema, load->options, err);
}

static bool revise_spelling(struct load *load)
{
    return survey_spelling(load->table->schema, load->parser->values.tallies, load->table->row_count,
                           load->options);
}

/* The first rows nearly always show which columns are text. If they mislead, all is read once more. */
static bool read_to_learn(struct load *load, struct error *err)
{
    if (!read_all(load, true, MAX(ROWS_FOR_A_GUESS / load->input_count, 4), err))
        return false;
    revise_spelling(load);
    return read_all(load, true, 0, err) && (!revise_spelling(load) || read_all(load, true, 0, err));
}

static void settle(struct load *load)
{
    struct table *table = load->table;
    struct schema *schema = table->schema;
    survey_columns(table, load->parser->values.tallies, load->options);
    for (size_t i = 0; i < schema->column_count; i++)
        schema->columns[i].optional = false;
    if (schema->timed)
        schema->cadence_s = load->options->cadence_s ? load->options->cadence_s
                                                     : rows_cadence_s(table->times_s, table->row_count);
    schema->date_order = schema->date_order ? schema->date_order : load->parser->timeline.date_order;
    schema->decimal_mark = schema->decimal_mark ? schema->decimal_mark : load->parser->decimal_mark;
}

struct table *table_load(const char *const *paths, size_t path_count, const struct table_options *options,
                         struct error *err)
{
    struct load load = {allocate(1, sizeof(struct table)), table_options_or_defaults(options),
                        .inputs = NULL};
    bool ok = open_inputs(&load, paths, path_count, NULL, err) && draft_schema(&load, err) &&
              read_to_learn(&load, err) && rows_order(load.table, err);
    if (ok)
        settle(&load);
    return finish(&load, ok);
}

static void describe_values(const struct table *table, size_t start, struct buffer *out)
{
    size_t filled = 0, spikes = 0, first_filled = 0, first_spiked = 0;
    for (size_t i = table->schema->column_count; i-- > 0;) {
        const struct column_summary *summary = &table->summaries[i];
        filled += summary->filled;
        spikes += summary->spikes;
        first_filled = summary->filled > 0 ? i : first_filled;
        first_spiked = summary->spikes > 0 ? i : first_spiked;
    }
    if (filled > 0) {
        buffer_separate(out, start);
        buffer_printf(out, "took %s fill value%s as missing (such as %g in ",
                      format_count((int64_t)filled).text, filled == 1 ? "" : "s",
                      table->schema->columns[first_filled].fills[0]);
        text_append_printable(out, table->schema->columns[first_filled].name);
        buffer_append_text(out, ")");
    }
    if (spikes > 0) {
        buffer_separate(out, start);
        buffer_printf(out, "left %zu wild value%s out of the scaling (first in ", spikes,
                      spikes == 1 ? "" : "s");
        text_append_printable(out, table->schema->columns[first_spiked].name);
        buffer_append_text(out, ")");
    }
}

static void describe_lone_label(const struct table *table, size_t start, struct buffer *out)
{
    for (size_t i = 0; i < table->schema->column_count; i++) {
        const struct column *column = &table->schema->columns[i];
        if (column->kind != COLUMN_TEXT || !table->summaries[i].lone_label)
            continue;
        char *note = text_printf("'%.40s' occurs only once in %s, and is a class of its own",
                                 table->summaries[i].lone_label, column->name);
        buffer_separate(out, start);
        text_append_printable(out, note);
        free(note);
        return;
    }
}

static void describe_ignored(const struct schema *schema, size_t start, struct buffer *out)
{
    enum { MOST_NAMED = 5 };
    size_t count = 0;
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        if (column->kind != COLUMN_IGNORED || column->reason == IGNORED_TIME || count++ >= MOST_NAMED)
            continue;
        buffer_append_text(out, count > 1 ? ", " : out->size > start ? "\nnot inputs: " : "not inputs: ");
        text_append_printable(out, column->name);
        buffer_printf(out, " (%s)", ignored_reason_text(column->reason));
    }
    if (count > MOST_NAMED)
        buffer_printf(out, " and %zu more; slipcast inspect lists them", count - MOST_NAMED);
}

void table_describe_skipped(const struct table *table, struct buffer *out)
{
    size_t start = out->size;
    skipped_describe(&table->skipped, out);
    if (table->summaries) {
        describe_values(table, start, out);
        describe_lone_label(table, start, out);
        describe_ignored(table->schema, start, out);
    }
}
