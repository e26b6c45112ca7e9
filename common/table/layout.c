#include "table/layout_finder.h"

#include "base/memory.h"
#include "table/json_line.h"
#include "table/names.h"
#include "table/number.h"
#include "table/values.h"

#include <stdlib.h>
#include <string.h>

void layout_free(struct layout *layout)
{
    header_free(&layout->header);
    free(layout->station);
    *layout = (struct layout){0};
}

enum decimal_mark assumed_decimal_mark(const struct header *header, const struct table_options *options,
                                       const struct schema *schema)
{
    if (header->is_json)
        return DECIMAL_POINT;
    if (options->decimal_mark != DECIMAL_UNKNOWN)
        return options->decimal_mark;
    bool trained_on_commas = schema && schema->decimal_mark == DECIMAL_COMMA;
    return header->separator == ',' && !trained_on_commas ? DECIMAL_POINT : DECIMAL_UNKNOWN;
}

bool time_is_wanted(const struct table_options *options, const struct schema *schema)
{
    return schema ? schema->timed : !options->time || strcmp(options->time, "none") != 0;
}

bool finder_split_row(struct finder *finder, struct cell line)
{
    struct header *header = &finder->layout->header;
    struct error ignored;
    if (header->is_json)
        return line_is_json(line) && json_line_split(header, line, &finder->cells, &ignored);
    return line.size > 0 && line.text[0] != '#' && cells_split(&finder->cells, line, header->separator) &&
           header_fit(header, line, &finder->cells) == FIT_EXACT;
}

static bool has_names_out_of_place(const struct header *header, const struct cells *cells)
{
    size_t moved = 0;
    for (size_t i = 0; i < cells->count; i++) {
        size_t place = words_find(&header->names, cells->items[i]);
        moved += place != NOWHERE && place != i;
    }
    return 2 * moved > cells->count;
}

bool finder_next_row(struct finder *finder, size_t *line)
{
    for (*line = MAX(*line, finder->layout->header_line) + 1; *line <= finder->sample.count; ++*line) {
        if (!finder_split_row(finder, finder->sample.lines[*line - 1].text))
            continue;
        for (size_t i = 0; i < finder->cells.count; i++)
            if (cell_is_number(finder->cells.items[i]) || cell_is_stamp(finder->cells.items[i]))
                return true;
        if (has_names_out_of_place(&finder->layout->header, &finder->cells))
            break;
    }
    return false;
}

static bool is_json_lines(const struct sample *sample)
{
    size_t objects = 0, others = 0;
    for (size_t i = 0; i < sample->count; i++) {
        bool object = line_is_json(sample->lines[i].text);
        objects += object;
        others += !object && cell_trimmed(sample->lines[i].text).size > 3;
    }
    return objects > 0 && objects >= others;
}

static bool is_json_array(const struct sample *sample)
{
    struct cell first = sample->count > 0 ? cell_trimmed(sample->lines[0].text) : cell_of("");
    return cell_among(first, "[ {") || (first.size > 1 && first.text[0] == '[' &&
                                        line_is_json((struct cell){first.text + 1, first.size - 1}));
}

static bool collect_keys(struct finder *finder, struct error *err)
{
    struct lines lines = lines_start(finder->source, finder->layout->body, finder->source->size);
    bool damaged;
    for (struct cell line; lines_next(&lines, &line, err);)
        finder_split_row(finder, line_cleaned(line, &damaged));
    return lines_finish(&lines) &&
           (finder->layout->header.names.count > 0 ||
            FAIL(err, "no line is a JSON object with at most %d keys", JSON_MAX_KEYS));
}

/* Looks for a line such as "Station: Roof" above the header. */
static void find_station(struct finder *finder)
{
    enum station_hint best = STATION_PERHAPS;
    for (size_t i = 0; i + 1 < finder->layout->header_line; i++) {
        const char *line = finder->sample.lines[i].text.text;
        line += strspn(line, "#\" ");
        size_t size = strcspn(line, ":;,=\t\"");
        char *key = cell_copy(cell_trimmed((struct cell){line, size}));
        enum station_hint hint = name_suggests_station(key);
        free(key);
        line += size + strspn(line + size, ":;,=\t\" ");
        if (hint > best && *line) {
            best = hint;
            free(finder->layout->station);
            finder->layout->station = cell_copy(cell_trimmed((struct cell){line, strcspn(line, ";,\t\"")}));
        }
    }
}

/* Takes a row of units, and sees whether rows are short too often to be torn. */
static void study_rows(struct finder *finder)
{
    struct header *header = &finder->layout->header;
    size_t rows = 0, short_rows = 0;
    for (size_t i = finder->layout->header_line; i < finder->sample.count; i++) {
        struct cell line = finder->sample.lines[i].text;
        if ((rows == 0 && header_take_units(header, line, &finder->cells)) ||
            !cells_split(&finder->cells, line, header->separator))
            continue;
        bool too_few = header_fit(header, line, &finder->cells) == FIT_TOO_FEW;
        if ((too_few || rows == 0) && (cells_census(&finder->cells).values == 0 || line.text[0] == '#'))
            continue;
        rows++;
        short_rows += too_few && finder->cells.count > 1;
    }
    /* Between spaces there is no telling which cells were left out. */
    header->ragged = header->separator != ' ' && short_rows >= 3 && 20 * short_rows > rows;
}

static bool find_header(struct finder *finder, struct error *err)
{
    struct layout *layout = finder->layout;
    const struct sample *sample = &finder->sample;
    layout->body = (struct place){0, 1};
    layout->header.is_json = !finder->options->header_line && is_json_lines(sample);
    if (!layout->header.is_json && is_json_array(sample))
        return FAIL(err, "it is one JSON document, not an object a line; convert it with jq -c '.[]'");
    if (layout->header.is_json)
        return finder->schema || collect_keys(finder, err);
    if (!sample_find_header(sample, finder->options, finder->schema, &layout->header, &layout->header_line,
                            err))
        return false;
    size_t line = layout->header_line;
    layout->body =
        (struct place){line < sample->count ? sample->lines[line].offset : sample->end_offset, line + 1};
    find_station(finder);
    study_rows(finder);
    return true;
}

static void find_decimal_mark(struct finder *finder)
{
    enum { ENOUGH_VOTES = 200 };
    struct layout *layout = finder->layout;
    size_t votes[DECIMAL_COMMA + 1] = {0};
    bool open = finder->options->decimal_mark == DECIMAL_UNKNOWN && !layout->header.is_json;
    for (size_t line = 0; open && votes[DECIMAL_POINT] + votes[DECIMAL_COMMA] < ENOUGH_VOTES &&
                          finder_next_row(finder, &line);)
        count_decimal_marks(&finder->cells, votes);
    layout->decimal_mark = likelier_decimal_mark(votes);
    if (layout->decimal_mark == DECIMAL_UNKNOWN)
        layout->decimal_mark = assumed_decimal_mark(&layout->header, finder->options, finder->schema);
}

bool layout_find(struct layout *layout, const struct source *source, const struct table_options *options,
                 const struct schema *schema, struct error *err)
{
    struct finder finder = {.layout = layout, .source = source, .options = options, .schema = schema};
    *layout = (struct layout){.date_order = options->date_order};
    bool ok = sample_read(&finder.sample, source, err) && find_header(&finder, err);
    if (ok)
        find_decimal_mark(&finder);
    ok = ok && (!time_is_wanted(options, schema) || finder_settle_time(&finder, err));
    sample_free(&finder.sample);
    cells_free(&finder.cells);
    return ok;
}
