#include "table/cells.h"

#include "base/memory.h"
#include "table/number.h"
#include "table/stamp.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

void cells_free(struct cells *cells)
{
    free(cells->items);
    free(cells->ends);
    buffer_free(&cells->unquoted);
    *cells = (struct cells){0};
}

static void reserve(struct cells *cells, size_t count)
{
    if (count > cells->capacity) {
        cells->capacity = 2 * count;
        cells->items = reallocate(cells->items, cells->capacity, sizeof *cells->items);
    }
}

void cells_pad(struct cells *cells, size_t count)
{
    reserve(cells, count);
    cells->in_place = false;
    while (cells->count < count)
        cells->items[cells->count++] = cell_of("");
}

static void add(struct cells *cells, struct cell cell)
{
    reserve(cells, cells->count + 1);
    cells->items[cells->count++] = cell;
}

static bool may_be_blank(char c)
{
    return (int8_t)c <= ' ';
}

/* Finding the separators takes no branch, since their places cannot be predicted. */
static void split_plain(struct cells *cells, struct cell line, char separator)
{
    if (line.size >= cells->end_capacity) {
        cells->end_capacity = 2 * line.size + 1;
        cells->ends = reallocate(cells->ends, cells->end_capacity, sizeof *cells->ends);
    }
    uint32_t *ends = cells->ends;
    size_t count = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < line.size; i++) {
        ends[count] = (uint32_t)i;
        count += line.text[i] == separator;
    }
    ends[count++] = (uint32_t)line.size;
    reserve(cells, count);
    struct cell *items = cells->items;
    for (size_t i = 0, start = 0; i < count; start = ends[i++] + 1) {
        struct cell cell = {line.text + start, ends[i] - start};
        if (cell.size > 0 && (may_be_blank(cell.text[0]) || may_be_blank(cell.text[cell.size - 1])))
            cell = cell_trimmed(cell);
        items[i] = cell;
    }
    cells->count = count;
}

static void split_at_blanks(struct cells *cells, struct cell line)
{
    for (size_t at = 0, start = 0; at <= line.size; at++)
        if (at == line.size || line.text[at] == ' ' || line.text[at] == '\t') {
            if (at > start)
                add(cells, (struct cell){line.text + start, at - start});
            start = at + 1;
        }
}

/* `unquoted` has room for the whole line, so earlier cells stay where they are. */
static void add_unquoted(void *text, size_t size, void *context)
{
    struct cells *cells = context;
    const char *start = (const char *)cells->unquoted.bytes + cells->unquoted.size;
    buffer_append(&cells->unquoted, text ? text : "", size);
    add(cells, cell_trimmed((struct cell){start, size}));
}

static int is_never(unsigned char c)
{
    (void)c;
    return 0;
}

static int is_space(unsigned char c)
{
    return c == ' ';
}

static void drop_empty_cells(struct cells *cells)
{
    size_t kept = 0;
    for (size_t i = 0; i < cells->count; i++)
        if (cells->items[i].size > 0)
            cells->items[kept++] = cells->items[i];
    cells->count = kept;
}

static bool parse_quoted(struct cells *cells, struct cell line, char separator, unsigned char options)
{
    cells->count = 0;
    buffer_truncate(&cells->unquoted, 0);
    buffer_extend(&cells->unquoted, line.size + 1);
    buffer_truncate(&cells->unquoted, 0);
    struct csv_parser csv;
    csv_init(&csv, options);
    csv_set_delim(&csv, (unsigned char)separator);
    csv_set_space_func(&csv, separator == ' ' ? is_never : is_space);
    csv_set_term_func(&csv, is_never);
    csv_set_blk_size(&csv, MAX(line.size / 8, 64));
    bool ok = csv_parse(&csv, line.text, line.size, add_unquoted, NULL, cells) == line.size &&
              csv_fini(&csv, add_unquoted, NULL, cells) == 0;
    csv_free(&csv);
    return ok;
}

static bool split_quoted(struct cells *cells, struct cell line, char separator)
{
    bool ok = parse_quoted(cells, line, separator, CSV_STRICT | CSV_STRICT_FINI);
    /* A quote inside a cell, as in 5" of snow, is no reason to lose the line. */
    if (!ok && line.text[0] != '"' && !memmem(line.text, line.size, (char[]){separator, '"'}, 2))
        ok = parse_quoted(cells, line, separator, 0);
    if (separator == ' ')
        drop_empty_cells(cells);
    return ok;
}

bool cells_split(struct cells *cells, struct cell line, char separator)
{
    cells->count = 0;
    cells->in_place = !memchr(line.text, '"', line.size);
    if (!cells->in_place)
        return split_quoted(cells, line, separator);
    if (separator == ' ')
        split_at_blanks(cells, line);
    else
        split_plain(cells, line, separator);
    return true;
}

struct cell_census cells_census(const struct cells *cells)
{
    struct cell_census census = {0};
    for (size_t i = 0; i < cells->count; i++) {
        struct cell cell = cells->items[i];
        if (cell_is_number(cell) || cell_is_stamp(cell))
            census.values++;
        else
            census.words += !cell_means_missing(cell);
    }
    return census;
}

static struct cell without_first(struct cell line, size_t size)
{
    return (struct cell){line.text + size, line.size - size};
}

struct cell line_cleaned(struct cell line, bool *damaged)
{
    const char *nul = memrchr(line.text, '\0', line.size);
    *damaged = nul != NULL;
    if (nul)
        line = without_first(line, (size_t)(nul + 1 - line.text));
    if (line.size >= 3 && memcmp(line.text, "\xef\xbb\xbf", 3) == 0)
        line = without_first(line, 3);
    /* 0x1a ends a file in DOS. */
    while (line.size > 0 && strchr("\n\r\x1a", line.text[line.size - 1]))
        line.size--;
    return line;
}

struct cell line_uncommented(struct cell line)
{
    while (line.size > 0 && line.text[0] == '#')
        line = without_first(line, 1);
    return line;
}
