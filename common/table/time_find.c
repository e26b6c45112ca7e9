#include "table/time_layout.h"

#include "base/memory.h"
#include "table/names.h"
#include "table/number.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LEADING_COLUMNS = 8 }; /* among which a time is looked for by its content alone */

struct search {
    struct time_layout *layout;
    const struct header *header;
    const struct cells *row;
    struct time_hints hints;
};

/* A short name may as well be a rain gauge (mm), a wind direction (DD) or a minimum, so it counts only
 * straight after the piece above it. */
static const struct {
    const char *clear, *short_names;
} piece_names[] = {
    [TIME_YEAR] = {"year yyyy yy yr jahr jaar ano año anno année annee år", "y"},
    [TIME_MONTH] = {"month monat maand mes mês mese mois månad", "mm mo mon m mn"},
    [TIME_DAY] = {"day dayofmonth dag dia día giorno jour", "dd dy d da tag"},
    [TIME_DAY_OF_YEAR] = {"doy dayofyear yday jday julianday", "day"},
    [TIME_HOUR] = {"hour hours stunde uur hora heure ora hhmm hourminute hourofday", "hh hr h he hh24 hrmn"},
    [TIME_MINUTE] = {"minute minuto minuut", "mm mn mi min m minutes"},
    [TIME_SECOND] = {"second sekunde segundo", "ss sec s seconds"},
};

static bool is_named_as(const char *name, enum time_role role, bool allow_short)
{
    char *stem = name_folded(name_stem(name));
    size_t size = strlen(stem);
    if (size > 3 && cell_among(cell_of(stem + size - 3), "utc gmt lst"))
        size -= 3;
    struct cell folded = {stem, size};
    bool named = cell_among(folded, piece_names[role].clear) ||
                 (allow_short && cell_among(folded, piece_names[role].short_names));
    free(stem);
    return named;
}

bool name_is_time_piece(const char *name)
{
    for (enum time_role role = TIME_YEAR; role <= TIME_SECOND; role++)
        if (role != TIME_HHMM && is_named_as(name, role, false))
            return true;
    char *stem = name_folded(name_stem(name));
    bool named =
        cell_among(cell_of(stem), "weekday dayofweek week weekofyear time date datetime timestamp epoch "
                                  "unixtime timestampstart timestampend");
    free(stem);
    return named;
}

static const char *name_at(const struct search *search, size_t cell)
{
    return search->header->names.items[cell];
}

static bool was_time_in_training(const char *name, const struct schema *schema)
{
    for (size_t i = 0; schema && i < schema->time_column_count; i++)
        if (names_alike(cell_of(name), cell_of(schema->time_columns[i])))
            return true;
    return false;
}

/* Higher for a name that is likelier to be the reading's time. */
static int rank(const char *name, const struct schema *schema)
{
    if (was_time_in_training(name, schema))
        return 3;
    return name_suggests_time(name) ? 1 + name_has_word(name, "utc gmt dateutc") : 0;
}

size_t time_layout_likely_column(const struct header *header, struct time_hints hints)
{
    for (size_t i = 0; i < header->names.count; i++)
        if (rank(header->names.items[i], hints.schema) > 0 ||
            is_named_as(header->names.items[i], TIME_YEAR, false))
            return i;
    return NOWHERE;
}

static void add_piece(struct time_layout *layout, size_t cell, enum time_role role)
{
    if (layout->piece_count < TIME_MAX_PIECES)
        layout->pieces[layout->piece_count++] = (struct time_piece){cell, role};
}

static bool gives_time(const struct time_layout *layout, const struct cells *row, struct stamp *stamp)
{
    int64_t local_s;
    return time_layout_read(layout, row, stamp) && (stamp_local_s(stamp, DATE_DAY_FIRST, &local_s) ||
                                                    stamp_local_s(stamp, DATE_MONTH_FIRST, &local_s) ||
                                                    stamp_local_s(stamp, DATE_YEAR_FIRST, &local_s));
}

/* Adds the piece if the row still gives a time with it. */
static bool try_piece(const struct search *search, size_t cell, enum time_role role)
{
    struct time_layout longer = *search->layout;
    struct stamp stamp;
    add_piece(&longer, cell, role);
    if (time_layout_uses(search->layout, cell) || !gives_time(&longer, search->row, &stamp))
        return false;
    *search->layout = longer;
    return true;
}

/* Starts the layout with a cell that holds a whole date. A number needs a reason to be taken for one. */
static bool try_date(const struct search *search, size_t cell, bool may_be_number)
{
    double value;
    struct cell text = search->row->items[cell];
    if (!number_read_plain(text, '.', &value) && !number_read_plain(text, ',', &value))
        return try_piece(search, cell, TIME_TEXT);
    if (!may_be_number)
        return false;
    const struct schema *schema = search->hints.schema;
    bool epoch_first = schema && schema->epoch_times && was_time_in_training(name_at(search, cell), schema);
    if (!(epoch_first && text.size == 10) && try_piece(search, cell, TIME_COMPACT))
        return true;
    /* From 1979 to 2103, in any unit. */
    for (int64_t per_second = 1; per_second <= 1000000000; per_second *= 1000)
        if (value >= 3e8 * (double)per_second && value < 4.2e9 * (double)per_second)
            return try_piece(search, cell, TIME_EPOCH);
    if (search->hints.given && value < 3e8 && !name_has_word(name_at(search, cell), "date datum datetime"))
        return try_piece(search, cell, TIME_EPOCH);
    bool recent = value > 29000 && value < 66000;
    return recent && rank(name_at(search, cell), schema) > 0 &&
           try_piece(search, cell, epoch_first ? TIME_EPOCH : TIME_SERIAL);
}

static void find_date(const struct search *search)
{
    struct time_layout best = {0};
    int best_score = 0;
    for (size_t cell = 0; cell < search->row->count; cell++) {
        const char *name = name_at(search, cell);
        int name_rank = rank(name, search->hints.schema);
        bool early =
            cell < MOST_LEADING_COLUMNS && search->hints.by_content && !name_suggests_identifier(name);
        struct stamp stamp;
        *search->layout = (struct time_layout){0};
        if (!try_date(search, cell, name_rank > 0 || early) ||
            !gives_time(search->layout, search->row, &stamp))
            continue;
        int score = 1 + 4 * name_rank + 2 * stamp.has_offset + stamp.has_clock;
        if (score > best_score) {
            best = *search->layout;
            best_score = score;
        }
    }
    *search->layout = best;
}

static size_t last_cell(const struct time_layout *layout)
{
    return layout->pieces[layout->piece_count - 1].cell;
}

static bool are_neighbours(size_t a, size_t b)
{
    return a + 1 == b || b + 1 == a;
}

static size_t find_named(const struct search *search, enum time_role role)
{
    const struct time_layout *layout = search->layout;
    for (size_t cell = 0; cell < search->row->count; cell++) {
        bool adjacent = layout->piece_count == 0 || are_neighbours(last_cell(layout), cell);
        if (!time_layout_uses(layout, cell) && is_named_as(name_at(search, cell), role, adjacent))
            return cell;
    }
    return NOWHERE;
}

static void find_date_in_pieces(const struct search *search)
{
    size_t cell = find_named(search, TIME_YEAR);
    if (cell == NOWHERE)
        return;
    add_piece(search->layout, cell, TIME_YEAR);
    if ((cell = find_named(search, TIME_MONTH)) != NOWHERE) {
        add_piece(search->layout, cell, TIME_MONTH);
        if ((cell = find_named(search, TIME_DAY)) != NOWHERE && try_piece(search, cell, TIME_DAY))
            return;
        search->layout->piece_count--;
    }
    if ((cell = find_named(search, TIME_DAY_OF_YEAR)) == NOWHERE ||
        !try_piece(search, cell, TIME_DAY_OF_YEAR))
        search->layout->piece_count = 0;
}

/* A year, a month and a day side by side, under names in any language. */
static void find_date_by_content(const struct search *search)
{
    for (size_t cell = 0; cell < MOST_LEADING_COLUMNS && cell + 2 < search->row->count; cell++) {
        double year;
        if (!number_read_plain(search->row->items[cell], '.', &year) || year < 1800 || year >= 2200)
            continue;
        add_piece(search->layout, cell, TIME_YEAR);
        add_piece(search->layout, cell + 1, TIME_MONTH);
        if (try_piece(search, cell + 2, TIME_DAY))
            return;
        search->layout->piece_count = 0;
    }
}

static enum time_role hour_role(const struct search *search, size_t cell)
{
    const char *name = name_at(search, cell);
    bool hhmm =
        name_has_word(name, "hhmm hrmn minute") || cell_among(cell_of(search->header->units[cell]), "hhmm");
    return hhmm ? TIME_HHMM : TIME_HOUR;
}

static size_t find_hour(const struct search *search)
{
    size_t last = last_cell(search->layout), hour = NOWHERE;
    int best_score = 0;
    for (size_t cell = 0; cell < search->row->count; cell++) {
        const char *name = name_at(search, cell);
        struct cell text = search->row->items[cell];
        bool adjacent = are_neighbours(last, cell), is_clock = !cell_is_number(text) && cell_is_stamp(text);
        bool is_plain_time = cell_among(name_stem(name), "time zeit uhrzeit tijd tid utc");
        bool named =
            is_named_as(name, TIME_HOUR, adjacent) || is_plain_time ||
            was_time_in_training(name, search->hints.schema) ||
            (name_suggests_time(name) && (is_clock || (adjacent && name_has_word(name, "utc lst local"))));
        /* Daily records have clock times too, such as that of sunrise or of the day's maximum. */
        bool of_an_event = name_has_word(name, "max min maximum minimum gust peak sunrise sunset high low");
        int score = of_an_event ? 0 : 2 * named + (is_clock && adjacent);
        struct time_layout before = *search->layout;
        if (score > best_score && try_piece(search, cell, hour_role(search, cell))) {
            hour = cell;
            best_score = score;
        }
        *search->layout = before;
    }
    return hour;
}

static bool is_meridiem_column(const struct search *search, size_t cell)
{
    return cell < search->row->count && cell_among(search->row->items[cell], "am pm");
}

static bool is_zone_column(const struct search *search, size_t cell)
{
    return cell < search->row->count && name_has_word(name_at(search, cell), "tz zone timezone");
}

static void find_clock(const struct search *search)
{
    size_t cell = find_hour(search);
    if (cell == NOWHERE || !try_piece(search, cell, hour_role(search, cell)))
        return;
    struct cell hour = search->row->items[cell];
    if (is_meridiem_column(search, cell + 1))
        try_piece(search, cell + 1, TIME_TEXT);
    for (enum time_role role = TIME_MINUTE; hour.size <= 2 && role <= TIME_SECOND; role++)
        if ((cell = find_named(search, role)) == NOWHERE || !try_piece(search, cell, role))
            return;
}

/* --time lists the pieces from the largest down. */
static void take_given(const struct search *search, const size_t *cells, size_t count)
{
    struct stamp stamp = {0};
    size_t next = 1;
    bool starts_with_year = count > 1 && search->row->items[cells[0]].size <= 4;
    if (starts_with_year) {
        add_piece(search->layout, cells[0], TIME_YEAR);
        bool by_day = count == 2 || is_named_as(name_at(search, cells[1]), TIME_DAY_OF_YEAR, true);
        add_piece(search->layout, cells[next++], by_day ? TIME_DAY_OF_YEAR : TIME_MONTH);
        if (!by_day)
            add_piece(search->layout, cells[next++], TIME_DAY);
    } else if (!try_date(search, cells[0], true)) {
        return;
    }
    for (enum time_role role = TIME_HHMM; next < count && role <= TIME_SECOND; next++) {
        if (is_meridiem_column(search, cells[next]) || is_zone_column(search, cells[next]))
            add_piece(search->layout, cells[next], TIME_TEXT);
        else if (role++ == TIME_HHMM)
            add_piece(search->layout, cells[next], hour_role(search, cells[next]));
        else
            add_piece(search->layout, cells[next], role - 1);
    }
    if (!gives_time(search->layout, search->row, &stamp))
        search->layout->piece_count = 0;
}

static bool find_given(const struct search *search, struct error *err)
{
    const struct words *names = &search->header->names;
    struct schema named = {.columns = allocate(names->count, sizeof(struct column)),
                           .column_count = names->count};
    for (size_t i = 0; i < names->count; i++)
        named.columns[i].name = names->items[i];
    size_t *cells, count;
    bool ok =
        schema_find_all(&named, &search->hints.given, 1, &cells, &count, err) || FAIL_WITHIN(err, "--time");
    if (ok)
        take_given(search, cells, count);
    free(cells);
    free(named.columns);
    return ok;
}

/* Repeats what training did, if all its time columns are here. */
static void take_trained(const struct search *search)
{
    const struct schema *schema = search->hints.schema;
    size_t cells[TIME_MAX_PIECES], count = schema ? MIN(schema->time_column_count, TIME_MAX_PIECES) : 0;
    for (size_t i = 0; i < count; i++)
        if ((cells[i] = header_find(search->header, schema->time_columns[i])) == NOWHERE)
            return;
    if (count > 1)
        take_given(search, cells, count);
}

/* "Hora UTC", "time (GMT)" or "Date Time, GMT-05:00". */
static void take_stated_zone(struct time_layout *layout, const char *text)
{
    const char *zone = strcasestr(text, "utc");
    zone = zone ? zone : strcasestr(text, "gmt");
    struct stamp stamp = {0};
    if (zone && stamp_add_text(&stamp, (struct cell){zone, 3 + strspn(zone + 3, " +-:0123456789")})) {
        layout->has_offset = true;
        layout->offset_s = stamp.offset_s;
    }
}

static void find_unaided(const struct search *search)
{
    struct time_layout *layout = search->layout;
    struct stamp stamp;
    find_date(search);
    if (layout->piece_count == 0)
        find_date_in_pieces(search);
    if (layout->piece_count == 0 && search->hints.by_content)
        find_date_by_content(search);
    if (!gives_time(layout, search->row, &stamp))
        return;
    if (!stamp.has_clock)
        find_clock(search);
    if (is_zone_column(search, last_cell(layout) + 1))
        try_piece(search, last_cell(layout) + 1, TIME_TEXT);
}

bool time_layout_find(struct time_layout *layout, const struct header *header, const struct cells *row,
                      struct time_hints hints, struct error *err)
{
    const struct search search = {layout, header, row, hints};
    *layout = (struct time_layout){0};
    if (hints.given && !find_given(&search, err))
        return false;
    if (!hints.given)
        take_trained(&search);
    if (!hints.given && layout->piece_count == 0)
        find_unaided(&search);
    for (size_t i = 0; i < layout->piece_count; i++) {
        take_stated_zone(layout, header->names.items[layout->pieces[i].cell]);
        take_stated_zone(layout, header->units[layout->pieces[i].cell]);
    }
    return true;
}
