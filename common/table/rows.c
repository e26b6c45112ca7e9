#include "table/rows.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SMALLEST_HALVED_BYTES = 1 << 21, ROWS_BEFORE_HALVING = 64 };

bool input_open(struct input *input, const char *path, const struct table_options *options,
                const struct schema *schema, struct error *err)
{
    *input = (struct input){0};
    return (source_open(&input->source, path, options, schema, err) &&
            layout_find(&input->layout, &input->source, options, schema, err)) ||
           FAIL_WITHIN(err, "%s", input->source.name);
}

void input_close(struct input *input)
{
    source_close(&input->source);
    layout_free(&input->layout);
}

/* A run of lines, and where its readings go. */
struct part {
    struct parser *parser;
    const struct source *source;
    struct place next;
    int64_t end_offset;
    struct table *table;
    size_t row, row_end;
    bool ok;
    struct error err;
};

static void count_lines(void *context, size_t index)
{
    struct part *part = (struct part *)context + index;
    struct lines lines = lines_start(part->source, part->next, part->end_offset);
    for (struct cell line; lines_next(&lines, &line, &part->err);)
        ;
    part->next = lines.next;
    part->ok = lines_finish(&lines);
}

/* The first half ends with the line that crosses the middle, and the second starts by skipping its remainder.
 */
static bool measure(struct input *input, struct error *err)
{
    const struct source *source = &input->source;
    struct place body = input->layout.body;
    int64_t middle = source->size < SMALLEST_HALVED_BYTES ? source->size : (body.offset + source->size) / 2;
    struct part halves[] = {{.source = source, .next = body, .end_offset = middle},
                            {.source = source, .next = {middle - 1, 0}, .end_offset = source->size}};
    parallel_run(middle < source->size ? 2 : 1, count_lines, halves);
    input->middle = halves[0].next;
    if (halves[0].ok && middle < source->size && !halves[1].ok) {
        /* Go on from the first half, to meet the fault under its true line number. */
        halves[0].end_offset = source->size;
        count_lines(halves, 0);
    }
    input->line_count = halves[0].next.line - body.line + halves[1].next.line + 1;
    if (!halves[0].ok)
        *err = halves[0].err;
    return halves[0].ok;
}

static void read_part(void *context, size_t index)
{
    struct part *part = (struct part *)context + index;
    struct table *table = part->table;
    size_t width = table->schema->column_count, row = part->row;
    struct lines lines = lines_start(part->source, part->next, part->end_offset);
    enum parser_result result = PARSER_NOTHING;
    for (struct cell line;
         result != PARSER_FAILED && row < part->row_end && lines_next(&lines, &line, &part->err);) {
        result = parser_line(part->parser, line, lines.next.line - 1, &table->times_s[row],
                             table->values + row * width, &part->err);
        row += result == PARSER_READING;
    }
    part->row = row;
    part->next = lines.next;
    part->ok = lines_finish(&lines) &&
               (result != PARSER_FAILED || FAIL_WITHIN(&part->err, "line %zu", lines.next.line - 1));
}

static struct parser *clone_parser(const struct parser *parser, struct error *err)
{
    struct parser *clone = parser_create(parser->schema, parser->options, parser->values.learning, err);
    if (!clone)
        return NULL;
    struct buffer state = {0};
    parser_save(parser, &state);
    parser_restore(clone, &(struct cursor){state.bytes, state.size, false});
    buffer_free(&state);
    clone->time = parser->time;
    clone->station = parser->station;
    clone->timeline.date_order = parser->timeline.date_order;
    return clone;
}

/* What a parser has settled, which the second half assumes to hold until it starts. */
struct settled {
    size_t header_changes, key_count, time_pieces;
    enum decimal_mark decimal_mark;
    enum date_order date_order;
};

static struct settled settled_by(const struct parser *parser)
{
    return (struct settled){parser->header_changes, parser->header.names.count, parser->time.piece_count,
                            parser->decimal_mark, parser->timeline.date_order};
}

static bool is_unchanged(const struct parser *parser, struct settled before)
{
    struct settled now = settled_by(parser);
    return now.header_changes == before.header_changes && now.key_count == before.key_count &&
           now.time_pieces == before.time_pieces && now.decimal_mark == before.decimal_mark &&
           now.date_order == before.date_order;
}

/* Whether the hour that daylight saving repeats is at the seam, where the rows before it would have mattered.
 */
static bool seam_is_in_doubt(const struct part *first, size_t second_row)
{
    const struct timeline *timeline = &first->parser->timeline;
    return timeline->zone &&
           (timeline->in_doubt || zone_changes_near(timeline->zone, first->table->times_s[second_row]));
}

static void merge_tally(struct tally *tally, const struct tally *later, double *values, size_t stride,
                        size_t rows)
{
    tally->missing += later->missing;
    tally->words += later->words;
    tally->compass += later->compass;
    tally->stamps += later->stamps;
    tally->too_many_labels |= later->too_many_labels;
    if (!tally->unit[0])
        memcpy(tally->unit, later->unit, sizeof tally->unit);
    if (later->labels.count == 0)
        return;
    double *renumbered = allocate(later->labels.count, sizeof *renumbered);
    for (size_t i = 0; i < later->labels.count; i++)
        renumbered[i] = (double)words_add(&tally->labels, cell_of(later->labels.items[i]));
    tally->too_many_labels |= tally->labels.count > COLUMN_MAX_LABELS;
    for (size_t row = 0; row < rows; row++)
        if (!isnan(values[row * stride]))
            values[row * stride] = renumbered[(size_t)values[row * stride]];
    free(renumbered);
}

static bool units_agree(const struct parser *first, const struct parser *second)
{
    for (size_t i = 0; i < first->schema->column_count; i++) {
        const char *unit = first->values.tallies[i].unit, *later = second->values.tallies[i].unit;
        if (*unit && *later && strcmp(unit, later) != 0)
            return false;
    }
    return true;
}

static void join_halves(struct part *first, const struct part *second, size_t second_row)
{
    struct table *table = first->table;
    size_t width = table->schema->column_count, rows = second->row - second_row;
    double *values = table->values + first->row * width;
    if (first->row != second_row) {
        memmove(table->times_s + first->row, table->times_s + second_row, rows * sizeof *table->times_s);
        memmove(values, table->values + second_row * width, rows * width * sizeof *values);
    }
    for (size_t i = 0; i < width; i++)
        merge_tally(&first->parser->values.tallies[i], &second->parser->values.tallies[i], values + i, width,
                    rows);
    skipped_add(&first->parser->skipped, &second->parser->skipped);
    first->row += rows;
    first->next = second->next;
}

/* Reads the first half, and keeps the second unless it would have come out otherwise in sequence. */
static void read_halves(struct part *part, struct place middle)
{
    size_t second_row = part->row + (middle.line - part->next.line);
    struct settled before = settled_by(part->parser);
    struct part halves[] = {*part, *part};
    halves[0].end_offset = middle.offset;
    halves[1].next = middle;
    halves[1].row = second_row;
    halves[0].row_end = second_row;
    halves[1].parser = clone_parser(part->parser, &halves[1].err);
    if (!halves[1].parser)
        return;
    parallel_run(2, read_part, halves);
    part->next = halves[0].next;
    part->row = halves[0].row;
    part->ok = halves[0].ok;
    part->err = halves[0].err;
    if (part->ok && halves[1].ok && halves[1].row > second_row && part->next.offset == middle.offset &&
        is_unchanged(part->parser, before) && !seam_is_in_doubt(part, second_row) &&
        halves[1].parser->header.names.count == before.key_count &&
        units_agree(part->parser, halves[1].parser))
        join_halves(part, &halves[1], second_row);
    parser_free(halves[1].parser);
}

static void note_absent(struct parser *parser, const struct source *source)
{
    for (size_t i = 0; parser->values.learning && i < parser->schema->column_count; i++) {
        const struct column *column = &parser->schema->columns[i];
        if (parser->binding.cells[i] == NOWHERE && column->reason != IGNORED_TIME &&
            !parser->skipped.absent[0])
            snprintf(parser->skipped.absent, sizeof parser->skipped.absent,
                     "%.80s has no column '%.60s', which is missing there (--rename joins columns)",
                     source->name, column->name);
    }
}

static bool read_input(struct table *table, struct parser *parser, const struct input *input,
                       size_t row_limit, struct error *err)
{
    size_t first_row = table->row_count, bad_lines = parser->skipped.bad_lines;
    struct part part = {parser, &input->source, input->layout.body, input->source.size,
                        table,  first_row,      .ok = true};
    parser_adopt(parser, &input->layout);
    note_absent(parser, &input->source);
    if (!row_limit && input->middle.offset < input->source.size) {
        part.row_end = first_row + MIN(ROWS_BEFORE_HALVING, input->line_count);
        read_part(&part, 0);
    }
    part.row_end = first_row + (row_limit ? row_limit : input->line_count);
    if (!row_limit && part.ok && part.next.offset < input->middle.offset &&
        input->middle.offset < input->source.size)
        read_halves(&part, input->middle);
    if (part.ok)
        read_part(&part, 0);
    table->row_count = part.row;
    if (!part.ok)
        *err = part.err;
    return part.ok && (row_limit || parser_check_file(parser, part.row - first_row, bad_lines, err));
}

/* Faulting in a table 4 kB at a time would take as long as parsing it. */
static double *allocate_values(size_t count)
{
    const uintptr_t page = 4096;
    double *values = reallocate(NULL, count, sizeof *values);
    size_t skip = (size_t)(-(uintptr_t)values % page), bytes = count * sizeof *values;
    if (bytes > (size_t)SMALLEST_HALVED_BYTES * 2)
        madvise((char *)values + skip, (bytes - skip) / page * page, MADV_HUGEPAGE);
    return values;
}

bool rows_fail_unselected(const struct parser *parser, struct error *err)
{
    if (parser->options->where.count > 0)
        return FAIL(err, "no row matches --where %s", parser->options->where.items[0]);
    return FAIL(err, "no row has %s, which the model was trained on; give --where with another value",
                parser->schema->where_count > 0 ? parser->schema->where[0] : "the values");
}

bool rows_read(struct table *table, struct parser *parser, struct input *inputs, size_t input_count,
               size_t row_limit, struct error *err)
{
    size_t capacity = 0, width = table->schema->column_count;
    for (size_t i = 0; i < input_count; i++) {
        if (!row_limit && inputs[i].line_count == 0 && !measure(&inputs[i], err))
            return FAIL_WITHIN(err, "%s", inputs[i].source.name);
        capacity += row_limit ? row_limit : inputs[i].line_count;
    }
    if (capacity > TABLE_MAX_CELLS / MAX(width, 1))
        return FAIL(err, "%s lines of %zu columns are over the limit of %s cells; use a part of the data",
                    format_count((int64_t)capacity).text, width, format_count(TABLE_MAX_CELLS).text);
    free(table->times_s);
    free(table->values);
    table->row_count = 0;
    table->times_s = reallocate(NULL, capacity, sizeof *table->times_s);
    table->values = allocate_values(capacity * width);
    for (size_t i = 0; i < input_count; i++) {
        bool was_clean = parser->skipped.bad_lines == 0;
        if (!read_input(table, parser, &inputs[i], row_limit, err))
            return FAIL_WITHIN(err, "%s", inputs[i].source.name);
        if (input_count > 1 && was_clean && parser->skipped.bad_lines > 0) {
            struct skipped unnamed = parser->skipped;
            snprintf(parser->skipped.first_bad, sizeof unnamed.first_bad, "%.80s, %.170s",
                     inputs[i].source.name, unnamed.first_bad);
        }
    }
    for (size_t row = 0; !table->schema->timed && row < table->row_count; row++)
        table->times_s[row] = (int64_t)row + 1;
    table->skipped = parser->skipped;
    return row_limit || table->row_count > 0 || rows_fail_unselected(parser, err);
}
