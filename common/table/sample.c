#include "table/sample.h"

#include "base/memory.h"
#include "table/names.h"
#include "table/number.h"
#include "table/stamp.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLE_LINES = 1200, SAMPLE_BYTES = 1 << 20, FEWEST_SAMPLE_LINES = 12, MOST_CANDIDATES = 16 };

bool sample_read(struct sample *sample, const struct source *source, struct error *err)
{
    *sample = (struct sample){.lines = allocate(SAMPLE_LINES, sizeof *sample->lines)};
    struct lines lines = lines_start(source, (struct place){0, 1}, source->size);
    size_t bytes = 0;
    struct cell line;
    while (sample->count < SAMPLE_LINES && (bytes < SAMPLE_BYTES || sample->count < FEWEST_SAMPLE_LINES) &&
           lines_next(&lines, &line, err)) {
        bool damaged;
        line = line_cleaned(line, &damaged);
        sample->lines[sample->count++] =
            (struct sample_line){{cell_copy(line), line.size}, sample->end_offset};
        sample->end_offset = lines.next.offset;
        bytes += line.size;
    }
    return lines_finish(&lines);
}

void sample_free(struct sample *sample)
{
    for (size_t i = 0; i < sample->count; i++)
        free((char *)sample->lines[i].text.text);
    free(sample->lines);
}

/* A line of names, and the rows that follow and fit it. */
struct block {
    struct header header;
    size_t line; /* from 1 */
    long quality;
    size_t rows, values;
};

struct search {
    const struct sample *sample;
    struct words known; /* the schema's names, folded */
    struct cells cells;
    char separator;
    struct block
        waiting[MOST_CANDIDATES]; /* lines of names that no row has followed yet, one of each width */
    size_t waiting_count;
    struct block *blocks;
    size_t block_count;
};

/* A header has many different names. Rows of units or of groups repeat themselves, and titles have spaces. */
static long rate_names(const struct search *search)
{
    struct words seen = {0};
    long names = 0, spaces = 0;
    bool any_time = false;
    for (size_t i = 0; i < search->cells.count; i++) {
        struct cell cell = search->cells.items[i];
        size_t before = seen.count;
        if (cell.size == 0 || words_add(&seen, cell) < before)
            continue;
        char *folded = name_folded(cell);
        if (words_find(&search->known, cell_of(folded)) != NOWHERE)
            names += 3;
        else
            names += !cell_means_missing(cell) && !unit_is_known(cell) && cell.text[0] != '[' &&
                     cell.text[0] != '(';
        any_time = any_time || (cell.size < 24 && name_suggests_time(seen.items[before]));
        spaces += memchr(cell.text, ' ', cell.size) != NULL;
        free(folded);
    }
    words_free(&seen);
    return 16 * (names + 2L * any_time) + 15 - MIN(spaces, 15);
}

static void drop_waiting(struct search *search)
{
    while (search->waiting_count > 0)
        header_free(&search->waiting[--search->waiting_count].header);
}

static void offer_names(struct search *search, size_t line)
{
    struct block block = {.line = line, .quality = rate_names(search)};
    if (!header_read(&block.header, search->sample->lines[line - 1].text, search->separator))
        return;
    size_t at = 0;
    while (at < search->waiting_count && search->waiting[at].header.names.count != block.header.names.count)
        at++;
    if (at == MOST_CANDIDATES)
        drop_waiting(search);
    if (at >= search->waiting_count) {
        search->waiting[search->waiting_count++] = block;
        return;
    }
    struct block *rival = &search->waiting[at];
    bool better =
        block.quality > rival->quality || (block.quality == rival->quality && line > rival->line + 1);
    header_free(better ? &rival->header : &block.header);
    if (better)
        *rival = block;
}

static bool fits(struct search *search, const struct header *header, struct cell line)
{
    return cells_split(&search->cells, line, search->separator) &&
           header_fit(header, line, &search->cells) == FIT_EXACT;
}

static void take_row(struct search *search, struct cell line, size_t values)
{
    struct block *current = search->block_count > 0 ? &search->blocks[search->block_count - 1] : NULL,
                 *best = NULL;
    for (size_t i = 0; i < search->waiting_count; i++)
        if ((!best || search->waiting[i].quality > best->quality) &&
            fits(search, &search->waiting[i].header, line))
            best = &search->waiting[i];
    bool continues = current && fits(search, &current->header, line);
    if (best && !(continues && 2 * best->quality < current->quality)) {
        current = &search->blocks[search->block_count++];
        *current = *best;
        best->header = (struct header){0};
    } else if (!continues) {
        return;
    }
    current->rows++;
    current->values += values;
    drop_waiting(search);
}

static bool share_most_names(const struct header *header, const struct header *other)
{
    size_t shared = 0;
    for (size_t i = 0; i < header->names.count; i++)
        shared += words_find(&other->names, cell_of(header->names.items[i])) != NOWHERE;
    return 2 * shared > header->names.count;
}

/* The first block that is like the largest, with the rows and values of all that are. */
static struct block choose_block(struct search *search)
{
    struct block *largest = search->blocks, *first = NULL;
    for (size_t i = 0; i < search->block_count; i++)
        if (search->blocks[i].values > largest->values)
            largest = &search->blocks[i];
    size_t rows = 0, values = 0;
    for (size_t i = 0; i < search->block_count; i++)
        if (share_most_names(&search->blocks[i].header, &largest->header)) {
            first = first ? first : &search->blocks[i];
            rows += search->blocks[i].rows;
            values += search->blocks[i].values;
        }
    struct block chosen = {0};
    if (first) {
        chosen = (struct block){first->header, first->line, first->quality, rows, values};
        first->header = (struct header){0};
    }
    while (search->block_count > 0)
        header_free(&search->blocks[--search->block_count].header);
    drop_waiting(search);
    return chosen;
}

static bool occurs(const struct sample *sample, char separator)
{
    for (size_t i = 0; i < sample->count; i++)
        if (memchr(sample->lines[i].text.text, separator, sample->lines[i].text.size))
            return true;
    return false;
}

static struct block find_block(struct search *search, char separator)
{
    search->separator = separator;
    size_t word_lines = 0;
    for (size_t line = 1; line <= search->sample->count; line++) {
        struct cell text = search->sample->lines[line - 1].text;
        if (!cells_split(&search->cells, line_uncommented(text), separator) ||
            search->cells.count > TABLE_MAX_COLUMNS + 1)
            continue;
        struct cell_census census = cells_census(&search->cells);
        if (census.values > 0 && text.text[0] != '#')
            take_row(search, text, census.values);
        else if (census.words > 0 && census.values == 0)
            offer_names(search, line);
        word_lines += census.values == 0 && census.words > 0 && (line == 1 || search->block_count > 0);
    }
    struct block block = choose_block(search);
    /* In a table of words, a few rows with a number do not make the row above them a header. */
    if (word_lines > 8 + 4 * block.rows)
        block.values = 0;
    /* Spaces also cut up what other separators keep whole. */
    if (separator == ' ')
        block.values -= block.values / 2;
    return block;
}

static size_t next_filled_line(const struct sample *sample, size_t line)
{
    while (line <= sample->count && cell_trimmed(sample->lines[line - 1].text).size == 0)
        line++;
    return line;
}

/* The separator that makes the most cells of a line; a space only if no other makes two. */
static char widest_separator(struct cell line, char given, size_t *width)
{
    struct cells cells = {0};
    char widest = given ? given : ',';
    *width = 1;
    for (const char *separator = SEPARATORS; *separator; separator++)
        if ((given ? *separator == given : *separator != ' ' || *width == 1) &&
            cells_split(&cells, line_uncommented(line), *separator) && cells.count > *width) {
            widest = *separator;
            *width = cells.count;
        }
    cells_free(&cells);
    return widest;
}

static bool read_header_at(const struct sample *sample, size_t line, char given, struct header *header,
                           struct error *err)
{
    if (line > sample->count)
        return FAIL(err, "there is no line %zu to be the header", line);
    size_t width;
    char separator = widest_separator(sample->lines[line - 1].text, given, &width);
    if (header_read(header, sample->lines[line - 1].text, separator))
        return true;
    if (width > TABLE_MAX_COLUMNS)
        return FAIL(err, "line %zu has %zu columns, and the limit is %d", line, width, TABLE_MAX_COLUMNS);
    return FAIL(err, "line %zu is empty or leaves a quote open, so it cannot be the header", line);
}

/* Names may be numbers, as in "label,0,1,2", if one is a word above a value or they count up. */
static bool can_be_names(const struct header *header, struct cell below)
{
    struct cells cells = {0};
    bool fitting =
        cells_split(&cells, below, header->separator) && header_fit(header, below, &cells) == FIT_EXACT;
    size_t values = 0, words_above_values = 0, counting = 0;
    for (size_t i = 0; i < header->names.count; i++) {
        struct cell name = cell_of(header->names.items[i]);
        double number;
        bool is_value = cell_is_number(name) || cell_is_stamp(name);
        values += is_value;
        counting += number_read_plain(name, '.', &number) && number == (double)i;
        words_above_values += fitting && is_letter(name.text[0]) && strncmp(name.text, "column", 6) != 0 &&
                              !cell_means_missing(name) && cell_is_number(cells.items[i]);
    }
    cells_free(&cells);
    return values == 0 || words_above_values > 0 || (counting > 1 && counting + 1 >= values);
}

bool header_from_names(struct header *header, const char *names, struct cell line, char separator)
{
    struct header named = {0};
    struct cells cells = {0};
    bool found = false;
    if (!header_read(&named, cell_of(names), ','))
        return false;
    for (const char *next = SEPARATORS; *next && !found; next++) {
        named.separator = *next;
        found = (!separator || separator == *next) && cells_split(&cells, line, *next) &&
                header_fit(&named, line, &cells) == FIT_EXACT && cells_census(&cells).values > 0;
    }
    cells_free(&cells);
    header_free(found ? header : &named);
    if (found)
        *header = named;
    return found;
}

static bool use_names(const struct sample *sample, const char *names, char separator, struct header *header,
                      struct error *err)
{
    for (size_t i = 0; i < sample->count; i++)
        if (header_from_names(header, names, sample->lines[i].text, separator))
            return true;
    return FAIL(err, "no line has one cell for each of the names that --columns gave: %s", names);
}

static struct block find_best_block(const struct sample *sample, char given, const struct schema *schema)
{
    struct search search = {.sample = sample, .blocks = allocate(sample->count, sizeof(struct block))};
    for (size_t i = 0; schema && i < schema->column_count; i++) {
        char *folded = name_folded(cell_of(schema->columns[i].name));
        words_add(&search.known, cell_of(folded));
        free(folded);
    }
    struct block best = {0};
    for (const char *separator = SEPARATORS; *separator; separator++) {
        /* With a separator that does not occur there is one column, and one try at that is enough. */
        if (given ? *separator != given : *separator != ';' && !occurs(sample, *separator))
            continue;
        struct block block = find_block(&search, *separator);
        bool better = block.values > best.values;
        header_free(better ? &best.header : &block.header);
        if (better)
            best = block;
    }
    words_free(&search.known);
    cells_free(&search.cells);
    free(search.blocks);
    return best;
}

bool sample_find_header(const struct sample *sample, const struct table_options *options,
                        const struct schema *schema, struct header *header, size_t *line, struct error *err)
{
    *line = options->header_line;
    if (options->columns)
        return use_names(sample, options->columns, options->separator, header, err);
    if (options->header_line)
        return read_header_at(sample, *line, options->separator, header, err);
    struct block block = find_best_block(sample, options->separator, schema);
    if (block.values > 0) {
        *header = block.header;
        *line = block.line;
        return true;
    }
    *line = next_filled_line(sample, 1);
    if (*line > sample->count)
        return FAIL(err, "it has only empty lines");
    size_t below = MAX(sample->count / 2, *line) + 1;
    below = MIN(next_filled_line(sample, below), sample->count);
    if (!read_header_at(sample, *line, options->separator, header, err))
        return false;
    if (can_be_names(header, below > *line ? sample->lines[below - 1].text : cell_of("")))
        return true;
    *line = 0;
    if (schema && schema->header_names)
        return use_names(sample, schema->header_names, options->separator, header, err);
    return FAIL(err, "no line names the columns; give the names with --columns, or the header's line with "
                     "--header-line");
}
