#include "table/layout.h"

#include "base/memory.h"
#include "base/units.h"
#include "table/json_line.h"
#include "table/names.h"
#include "table/number.h"
#include "table/sample.h"
#include "table/values.h"

#include <stdlib.h>
#include <string.h>

struct finder {
    struct layout *layout;
    const struct source *source;
    const struct table_options *options;
    const struct schema *schema;
    struct sample sample;
    struct cells cells;
};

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

/* Leaves the line's cells in finder->cells, if it is a row. */
static bool split_row(struct finder *finder, struct cell line)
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

/* Steps *line, from 0, to the sample's next row that holds a value, as far as the header holds. */
static bool next_row(struct finder *finder, size_t *line)
{
    for (*line = MAX(*line, finder->layout->header_line) + 1; *line <= finder->sample.count; ++*line) {
        if (!split_row(finder, finder->sample.lines[*line - 1].text))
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
        split_row(finder, line_cleaned(line, &damaged));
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
    for (size_t line = 0;
         open && votes[DECIMAL_POINT] + votes[DECIMAL_COMMA] < ENOUGH_VOTES && next_row(finder, &line);)
        count_decimal_marks(&finder->cells, votes);
    layout->decimal_mark = likelier_decimal_mark(votes);
    if (layout->decimal_mark == DECIMAL_UNKNOWN)
        layout->decimal_mark = assumed_decimal_mark(&layout->header, finder->options, finder->schema);
}

/* Whether most rows of the sample have a time so laid out. Digits under a name that says nothing of time must
 * also run in order. */
static bool holds_throughout(struct finder *finder, const struct time_layout *time, bool must_run)
{
    size_t rows = 0, timed = 0, rises = 0, falls = 0;
    int64_t previous_s = 0, local_s;
    for (size_t line = 0; next_row(finder, &line); rows++) {
        struct stamp stamp;
        if (!time_layout_read(time, &finder->cells, &stamp) ||
            !(stamp_local_s(&stamp, DATE_DAY_FIRST, &local_s) ||
              stamp_local_s(&stamp, DATE_MONTH_FIRST, &local_s) ||
              stamp_local_s(&stamp, DATE_YEAR_FIRST, &local_s)))
            continue;
        rises += timed > 0 && local_s > previous_s;
        falls += timed > 0 && local_s < previous_s;
        previous_s = local_s;
        timed++;
        finder->layout->states_zone = stamp.has_offset;
    }
    return 2 * timed > rows && (!must_run || (rises + falls >= 2 && 10 * MIN(rises, falls) < rises + falls));
}

/* In a column that has 100 and 2330, 30 is half past midnight. */
static void notice_hhmm(struct finder *finder, struct time_layout *time)
{
    for (size_t i = 0; i < time->piece_count; i++)
        for (size_t line = 0; time->pieces[i].role == TIME_HOUR && next_row(finder, &line);) {
            struct cell hour = finder->cells.items[time->pieces[i].cell];
            if ((hour.size == 3 || hour.size == 4) && is_digit(hour.text[1]) && is_digit(hour.text[2]))
                time->pieces[i].role = TIME_HHMM;
        }
}

/* Under a name such as "time", 41275.5 may as well count seconds. As days, hours and minutes need many
 * decimals. */
static bool counts_days(struct finder *finder, size_t cell)
{
    enum { FEWEST_CHARACTERS = sizeof "41275.0417" - 1 };
    if (finder->schema || name_has_word(finder->layout->header.names.items[cell], "date datum datetime"))
        return true;
    bool long_fraction = false, whole_day = false;
    for (size_t line = 0; next_row(finder, &line);) {
        struct stamp stamp;
        const struct time_layout serial = {{{cell, TIME_SERIAL}}, 1, .has_offset = false};
        long_fraction |= finder->cells.items[cell].size >= FEWEST_CHARACTERS;
        whole_day |= time_layout_read(&serial, &finder->cells, &stamp) && !stamp.has_clock;
    }
    return long_fraction && whole_day;
}

/* A column that is called the time, and holds something like one that cannot be read, is a mistake to report.
 */
static bool check_untimed(struct finder *finder, struct time_hints hints, struct error *err)
{
    size_t line = 0, column = time_layout_likely_column(&finder->layout->header, hints);
    if (!next_row(finder, &line) || finder->schema)
        return true;
    if (hints.given)
        return FAIL(err, "line %zu: --time %s gives no date; list the columns from the year or date down",
                    line, hints.given);
    if (column == NOWHERE || !name_is_time_piece(finder->layout->header.names.items[column]))
        return true;
    struct cell cell = finder->cells.items[column];
    size_t digits = 0;
    for (size_t i = 0; i < cell.size; i++)
        digits += is_digit(cell.text[i]);
    if (digits < 6 || cell_is_number(cell) ||
        (cell_is_stamp(cell) && memchr(cell.text, ':', MIN(cell.size, 3))))
        return true;
    return FAIL(
        err,
        "line %zu: cannot read '%.*s' in '%s' as a time; write it as 2024-01-31 06:00, or give --time none",
        line, CELL_SHOWN(cell), finder->layout->header.names.items[column]);
}

static bool find_time(struct finder *finder, struct error *err)
{
    enum { ROWS_TRIED = 5 };
    struct layout *layout = finder->layout;
    struct time_hints hints = {finder->options->time, finder->schema, true};
    for (size_t line = 0, tried = 0; tried < ROWS_TRIED && next_row(finder, &line); tried++) {
        struct time_layout time;
        if (!time_layout_find(&time, &layout->header, &finder->cells, hints, err))
            return false;
        if (time.piece_count <= layout->time.piece_count)
            continue;
        notice_hhmm(finder, &time);
        enum time_role *role = &time.pieces[0].role;
        bool must_run = (*role == TIME_COMPACT || *role == TIME_EPOCH) && !hints.given && !finder->schema &&
                        !name_suggests_time(layout->header.names.items[time.pieces[0].cell]);
        bool holds = (*role != TIME_SERIAL || hints.given || counts_days(finder, time.pieces[0].cell)) &&
                     holds_throughout(finder, &time, must_run);
        if (!holds && *role == TIME_COMPACT && time.piece_count == 1) {
            *role = TIME_EPOCH;
            holds = holds_throughout(finder, &time, true);
        }
        if (holds)
            layout->time = time;
    }
    return layout->time.piece_count > 0 || check_untimed(finder, hints, err);
}

/* What the dates say for each order. */
struct date_evidence {
    size_t rows, changes;
    size_t proofs[DATE_YEAR_FIRST + 1];    /* dates that no other order can read */
    size_t next_days[DATE_YEAR_FIRST + 1]; /* changes of date that are by one day */
    struct stamp previous;
};

static void weigh_date(struct date_evidence *evidence, struct stamp stamp)
{
    stamp.clock_s = 0;
    evidence->proofs[stamp_proven_order(&stamp)]++;
    if (evidence->rows++ > 0 && memcmp(stamp.date, evidence->previous.date, sizeof stamp.date) != 0) {
        evidence->changes++;
        int64_t now_s, before_s;
        for (enum date_order order = DATE_DAY_FIRST; order <= DATE_YEAR_FIRST; order++)
            evidence->next_days[order] += stamp_local_s(&stamp, order, &now_s) &&
                                          stamp_local_s(&evidence->previous, order, &before_s) &&
                                          llabs(now_s - before_s) == DAY_S;
    }
    evidence->previous = stamp;
}

static enum date_order with_more(const size_t counts[DATE_YEAR_FIRST + 1])
{
    if (counts[DATE_DAY_FIRST] == counts[DATE_MONTH_FIRST])
        return DATE_ORDER_UNKNOWN;
    return counts[DATE_DAY_FIRST] > counts[DATE_MONTH_FIRST] ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
}

static enum date_order judge_dates(const struct date_evidence *evidence)
{
    const size_t *next_days = evidence->next_days;
    if (next_days[DATE_YEAR_FIRST] > MAX(next_days[DATE_DAY_FIRST], next_days[DATE_MONTH_FIRST]))
        return DATE_YEAR_FIRST;
    if (with_more(evidence->proofs) != DATE_ORDER_UNKNOWN)
        return with_more(evidence->proofs);
    /* Many readings a date run on from day to day, whereas one a date may be daily or monthly. */
    return evidence->rows > 2 * (evidence->changes + 1) ? with_more(next_days) : DATE_ORDER_UNKNOWN;
}

static bool find_date_order(struct finder *finder, struct error *err)
{
    enum { ENOUGH = 3 };
    struct layout *layout = finder->layout;
    struct date_evidence evidence = {0};
    struct lines lines = lines_start(finder->source, layout->body, finder->source->size);
    bool damaged;
    for (struct cell line; lines_next(&lines, &line, err);) {
        struct stamp stamp;
        if (!split_row(finder, line_cleaned(line, &damaged)) ||
            !time_layout_read(&layout->time, &finder->cells, &stamp))
            continue;
        if (!stamp.order_open)
            break;
        weigh_date(&evidence, stamp);
        layout->date_order = judge_dates(&evidence);
        if (evidence.proofs[layout->date_order] >= ENOUGH && evidence.next_days[layout->date_order] >= ENOUGH)
            break;
    }
    return lines_finish(&lines);
}

bool layout_find(struct layout *layout, const struct source *source, const struct table_options *options,
                 const struct schema *schema, struct error *err)
{
    struct finder finder = {.layout = layout, .source = source, .options = options, .schema = schema};
    *layout = (struct layout){.date_order = options->date_order};
    bool ok = sample_read(&finder.sample, source, err) && find_header(&finder, err);
    if (ok)
        find_decimal_mark(&finder);
    ok = ok && (!time_is_wanted(options, schema) || find_time(&finder, err));
    if (ok && layout->time.piece_count > 0 && layout->date_order == DATE_ORDER_UNKNOWN)
        ok = find_date_order(&finder, err);
    sample_free(&finder.sample);
    cells_free(&finder.cells);
    return ok;
}
