#include "table/layout_finder.h"

#include "base/memory.h"
#include "base/units.h"
#include "table/names.h"
#include "table/number.h"

#include <stdlib.h>
#include <string.h>

/* Whether most rows of the sample have a time so laid out. Digits under a name that says nothing of time must
 * also run in order. */
static bool holds_throughout(struct finder *finder, const struct time_layout *time, bool must_run)
{
    size_t rows = 0, timed = 0, rises = 0, falls = 0;
    int64_t previous_s = 0, local_s;
    for (size_t line = 0; finder_next_row(finder, &line); rows++) {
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
        for (size_t line = 0; time->pieces[i].role == TIME_HOUR && finder_next_row(finder, &line);) {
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
    for (size_t line = 0; finder_next_row(finder, &line);) {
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
    if (!finder_next_row(finder, &line) || finder->schema)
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

static bool times_repeat(struct finder *finder, const struct time_layout *time)
{
    size_t rows = 0, repeats = 0;
    struct stamp stamp, previous = {0};
    for (size_t line = 0; finder_next_row(finder, &line); rows++, previous = stamp)
        repeats += time_layout_read(time, &finder->cells, &stamp) && stamp.clock_s == previous.clock_s &&
                   memcmp(stamp.date, previous.date, sizeof stamp.date) == 0;
    return 3 * repeats > rows;
}

/* While rows share their time, the next column may be the next smaller piece, whatever its name. */
static void add_unnamed_pieces(struct finder *finder, struct time_layout *time)
{
    while (time->piece_count < TIME_MAX_PIECES && times_repeat(finder, time)) {
        struct time_piece last = time->pieces[time->piece_count - 1];
        if ((last.role != TIME_DAY && last.role != TIME_HOUR) ||
            last.cell + 1 == finder->layout->header.names.count)
            return;
        struct time_layout longer = *time;
        longer.pieces[longer.piece_count++] =
            (struct time_piece){last.cell + 1, last.role == TIME_DAY ? TIME_HOUR : TIME_MINUTE};
        if (!holds_throughout(finder, &longer, true))
            return;
        *time = longer;
    }
}

/* Checks against the whole sample what one row suggested, and refines it. */
static bool confirm_time(struct finder *finder, struct time_layout *time, struct time_hints hints)
{
    notice_hhmm(finder, time);
    if (hints.given)
        return holds_throughout(finder, time, false);
    add_unnamed_pieces(finder, time);
    struct time_piece *first = &time->pieces[0];

    if (first->role == TIME_SERIAL && !counts_days(finder, first->cell))
        return false;
    if (holds_throughout(finder, time, hints.by_content))
        return true;
    if (first->role != TIME_COMPACT || time->piece_count > 1 || hints.by_content)
        return false;
    first->role = TIME_EPOCH;
    return holds_throughout(finder, time, true);
}

static bool try_first_rows(struct finder *finder, struct time_hints hints, struct error *err)
{
    enum { ROWS_TRIED = 5 };
    struct layout *layout = finder->layout;
    for (size_t line = 0, tried = 0; tried < ROWS_TRIED && finder_next_row(finder, &line); tried++) {
        struct time_layout time;
        if (!time_layout_find(&time, &layout->header, &finder->cells, hints, err))
            return false;
        if (time.piece_count > layout->time.piece_count && confirm_time(finder, &time, hints))
            layout->time = time;
    }
    return true;
}

static bool find_time(struct finder *finder, struct error *err)
{
    const struct time_layout *time = &finder->layout->time;
    struct time_hints hints = {finder->options->time, finder->schema, false};
    if (!try_first_rows(finder, hints, err))
        return false;
    hints.by_content = true;
    if (time->piece_count == 0 && !try_first_rows(finder, hints, err))
        return false;
    return time->piece_count > 0 || check_untimed(finder, hints, err);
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
        if (!finder_split_row(finder, line_cleaned(line, &damaged)) ||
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

bool finder_settle_time(struct finder *finder, struct error *err)
{
    const struct layout *layout = finder->layout;
    return find_time(finder, err) &&
           (layout->time.piece_count == 0 || layout->date_order != DATE_ORDER_UNKNOWN ||
            find_date_order(finder, err));
}
