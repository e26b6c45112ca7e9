#include "table/header.h"

#include "base/memory.h"
#include "base/text.h"
#include "table/names.h"
#include "table/stamp.h"

#include <stdlib.h>
#include <string.h>

void header_free(struct header *header)
{
    texts_free(header->units, header->names.count);
    words_free(&header->names);
    free(header->ends);
    *header = (struct header){0};
}

size_t header_add(struct header *header, struct cell name)
{
    enum { PLAIN_SUFFIXES = 9 };
    size_t position = header->names.count;
    char *base = name.size > 0 ? cell_copy(name) : text_printf("column%zu", position + 1);
    char *unique = duplicate_text(base);
    for (size_t copy = 2; words_find(&header->names, cell_of(unique)) != NOWHERE; copy++) {
        free(unique);
        unique = text_printf("%s.%zu", base, copy <= PLAIN_SUFFIXES ? copy : position + copy);
    }
    words_add(&header->names, cell_of(unique));
    header->units = reallocate(header->units, header->names.slot_count, sizeof *header->units);
    header->units[position] = cell_copy(name_unit(base));
    free(base);
    free(unique);
    return position;
}

static size_t end_in_line(struct cell cell, struct cell line)
{
    return (size_t)(cell.text - line.text) + cell.size;
}

bool header_read(struct header *header, struct cell line, char separator)
{
    header_free(header);
    struct cells cells = {0};
    bool ok = cells_split(&cells, line_uncommented(line), separator);
    while (cells.count > 0 && cells.items[cells.count - 1].size == 0)
        cells.count--;
    ok = ok && cells.count > 0 && cells.count <= TABLE_MAX_COLUMNS;
    if (ok && separator == ' ' && cells.in_place)
        header->ends = allocate(cells.count, sizeof *header->ends);
    for (size_t i = 0; ok && i < cells.count; i++) {
        header_add(header, cells.items[i]);
        if (header->ends)
            header->ends[i] = end_in_line(cells.items[i], line);
    }
    header->separator = ok ? separator : (char)0;
    cells_free(&cells);
    return ok;
}

size_t header_find(const struct header *header, const char *name)
{
    return names_find((const char *const *)header->names.items, header->names.count, name);
}

static bool is_meridiem_or_zone(struct cell cell)
{
    return cell_among(cell, "am pm utc gmt");
}

static bool is_clock(struct cell cell)
{
    return memchr(cell.text, ':', cell.size) != NULL;
}

/* Joins cells of this sort to a date or time before them, until there are few enough. */
static void join_to_stamps(struct cells *cells, size_t wanted, bool (*joins)(struct cell))
{
    size_t kept = 1, surplus = cells->count - wanted;
    for (size_t i = 1; i < cells->count; i++) {
        struct cell *last = &cells->items[kept - 1], cell = cells->items[i];
        if (surplus > 0 && joins(cell) && cell_is_stamp(*last)) {
            last->size = end_in_line(cell, *last);
            surplus--;
        } else {
            cells->items[kept++] = cell;
        }
    }
    cells->count = kept;
}

static bool is_under(const struct header *header, size_t column, struct cell cell, struct cell line)
{
    size_t end = end_in_line(cell, line), name_end = header->ends[column];
    return end == name_end || end - cell.size + strlen(header->names.items[column]) == name_end;
}

/* Spreads cells that each start or end where a name does over those names. */
static bool place_under_names(const struct header *header, struct cell line, struct cells *cells)
{
    size_t count = header->names.count, placed = 0;
    struct cell *spread = allocate(count, sizeof *spread);
    for (size_t column = 0; column < count; column++) {
        bool here = placed < cells->count && is_under(header, column, cells->items[placed], line);
        spread[column] = here ? cells->items[placed++] : cell_of("");
    }
    bool ok = placed == cells->count && placed > 1;
    if (ok) {
        cells_pad(cells, count);
        memcpy(cells->items, spread, count * sizeof *spread);
    }
    free(spread);
    return ok;
}

enum fit header_fit(const struct header *header, struct cell line, struct cells *cells)
{
    size_t count = header->names.count;
    while (cells->count > count && cells->items[cells->count - 1].size == 0)
        cells->count--;
    if (cells->count == count)
        return FIT_EXACT;
    if (header->separator == ' ' && cells->in_place && cells->count > count) {
        join_to_stamps(cells, count, is_meridiem_or_zone);
        join_to_stamps(cells, count, is_clock);
    }
    if (cells->count >= count)
        return cells->count == count ? FIT_EXACT : FIT_TOO_MANY;
    if (header->ends && cells->in_place && place_under_names(header, line, cells))
        return FIT_EXACT;
    if (!header->ragged)
        return FIT_TOO_FEW;
    cells_pad(cells, count);
    return FIT_EXACT;
}

static bool is_bracketed(struct cell cell)
{
    return cell.size >= 2 && ((cell.text[0] == '(' && cell.text[cell.size - 1] == ')') ||
                              (cell.text[0] == '[' && cell.text[cell.size - 1] == ']'));
}

bool header_take_units(struct header *header, struct cell line, struct cells *cells)
{
    if (header->has_units_row || !cells_split(cells, line_uncommented(line), header->separator) ||
        header_fit(header, line, cells) != FIT_EXACT)
        return false;
    struct cell_census census = cells_census(cells);
    bool any_unit = false;
    for (size_t i = 0; i < cells->count; i++)
        any_unit = any_unit || is_bracketed(cells->items[i]) || unit_is_known(cells->items[i]);
    /* "1" is the unit of a ratio, so a few values may be among them. */
    if (!any_unit || 4 * census.values > census.words)
        return false;
    for (size_t i = 0; i < cells->count; i++) {
        struct cell unit = cells->items[i];
        if (is_bracketed(unit))
            unit = cell_trimmed((struct cell){unit.text + 1, unit.size - 2});
        if (unit.size > 0 && !cell_among(unit, "-")) {
            free(header->units[i]);
            header->units[i] = cell_copy(unit);
        }
    }
    return header->has_units_row = true;
}

void buffer_put_text(struct buffer *out, const char *text)
{
    buffer_put_varint(out, strlen(text));
    buffer_append_text(out, text);
}

struct cell cursor_text(struct cursor *in)
{
    uint64_t size = cursor_varint(in);
    const char *text = size <= in->left ? (const char *)cursor_take(in, (size_t)size) : NULL;
    if (text && !memchr(text, '\0', (size_t)size))
        return (struct cell){text, (size_t)size};
    in->failed = true;
    return cell_of("");
}

void header_save(const struct header *header, struct buffer *out)
{
    const uint64_t fields[] = {(uint8_t)header->separator, header->is_json,      header->ragged,
                               header->has_units_row,      header->ends != NULL, header->names.count};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_put_varint(out, fields[i]);
    for (size_t i = 0; i < header->names.count; i++) {
        buffer_put_text(out, header->names.items[i]);
        buffer_put_text(out, header->units[i]);
        if (header->ends)
            buffer_put_varint(out, header->ends[i]);
    }
}

bool header_restore(struct header *header, struct cursor *in)
{
    header_free(header);
    header->separator = (char)cursor_varint(in);
    header->is_json = cursor_varint(in);
    header->ragged = cursor_varint(in);
    header->has_units_row = cursor_varint(in);
    bool lined_up = cursor_varint(in);
    uint64_t count = cursor_varint(in);
    if (count > TABLE_MAX_COLUMNS || !strchr(SEPARATORS, header->separator) ||
        (header->separator && (count == 0 || header->is_json)))
        return false;
    if (lined_up)
        header->ends = allocate((size_t)count, sizeof *header->ends);
    for (size_t i = 0; i < count && !in->failed; i++) {
        header_add(header, cursor_text(in));
        free(header->units[i]);
        header->units[i] = cell_copy(cursor_text(in));
        if (lined_up)
            header->ends[i] = (size_t)cursor_varint(in);
    }
    return !in->failed;
}
