#include "table/parser_steps.h"

#include <string.h>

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

bool parser_find_header(struct parser *parser, struct cell line, struct header *header)
{
    size_t known = read_as_header(parser, line, header);
    bool found = may_replace_header(parser, header, known);
    if (!found)
        header_free(header);
    return found;
}
