#include "table/time_layout.h"

#include "base/units.h"
#include "table/number.h"

#include <math.h>

static bool read_number(struct cell cell, double *value)
{
    return number_read_plain(cell, '.', value) || number_read_plain(cell, ',', value);
}

static bool read_whole(struct cell cell, int low, int high, int *whole)
{
    double value;
    if (!read_number(cell, &value) || value < low || value > high)
        return false;
    *whole = (int)value;
    return *whole == value;
}

static void set_time(struct stamp *stamp, int64_t time_s)
{
    int64_t days = floor_divide(time_s, DAY_S);
    struct date date = date_from_days(days);
    *stamp = (struct stamp){.has_date = true,
                            .has_clock = time_s != days * DAY_S,
                            .date = {date.year, date.month, date.day},
                            .clock_s = time_s - days * DAY_S};
}

static bool read_epoch(struct cell cell, struct stamp *stamp)
{
    double value;
    if (!read_number(cell, &value) || value < 0 || value >= 1e20)
        return false;
    /* 10^11 is in the year 5138 as seconds, and in 1973 as milliseconds. */
    double divisor = value < 1e11 ? 1 : value < 1e14 ? 1e3 : value < 1e17 ? 1e6 : 1e9;
    set_time(stamp, (int64_t)(value / divisor + 1e-6));
    stamp->has_clock = stamp->has_offset = true;
    return true;
}

static bool read_serial(struct cell cell, struct stamp *stamp)
{
    const double serial_of_1970 = 25569;
    double days;
    if (!read_number(cell, &days) || days < 1 || days > 1e6)
        return false;
    set_time(stamp, llround((days - serial_of_1970) * DAY_S));
    return true;
}

static bool read_day_of_year(struct cell cell, struct stamp *stamp)
{
    int day;
    int64_t new_year_s;
    stamp->date[1] = stamp->date[2] = 1;
    if (!read_whole(cell, 1, 366, &day) || !stamp_local_s(stamp, DATE_YEAR_FIRST, &new_year_s))
        return false;
    set_time(stamp, new_year_s + (int64_t)(day - 1) * DAY_S);
    return true;
}

static bool add_to_clock(struct cell cell, int64_t unit_s, struct stamp *stamp)
{
    double value;
    if (!read_number(cell, &value) || value < 0 || value > 60)
        return false;
    stamp->clock_s += (int64_t)value * unit_s;
    return true;
}

static bool read_piece(enum time_role role, struct cell cell, struct stamp *stamp)
{
    switch (role) {
    case TIME_TEXT:
        return stamp_add_text(stamp, cell);
    case TIME_COMPACT:
        return stamp_add_compact(stamp, cell);
    case TIME_EPOCH:
        return read_epoch(cell, stamp);
    case TIME_SERIAL:
        return read_serial(cell, stamp);
    case TIME_YEAR:
        stamp->has_date = true;
        return read_whole(cell, 0, 9999, &stamp->date[0]);
    case TIME_MONTH:
        return read_whole(cell, 1, 12, &stamp->date[1]) || (stamp->date[1] = month_from_name(cell)) != 0;
    case TIME_DAY:
        return read_whole(cell, 1, 31, &stamp->date[2]);
    case TIME_DAY_OF_YEAR:
        return read_day_of_year(cell, stamp);
    case TIME_HOUR:
    case TIME_HHMM:
        return stamp_add_hour(stamp, cell, role == TIME_HHMM);
    case TIME_MINUTE:
        return add_to_clock(cell, MINUTE_S, stamp);
    case TIME_SECOND:
        return add_to_clock(cell, 1, stamp);
    }
    return false;
}

bool time_layout_read(const struct time_layout *layout, const struct cells *row, struct stamp *stamp)
{
    *stamp = (struct stamp){0};
    for (size_t i = 0; i < layout->piece_count; i++)
        if (!read_piece(layout->pieces[i].role, row->items[layout->pieces[i].cell], stamp))
            return false;
    if (layout->has_offset && !stamp->has_offset) {
        stamp->has_offset = true;
        stamp->offset_s = layout->offset_s;
    }
    return stamp->has_date;
}

bool time_layout_uses(const struct time_layout *layout, size_t cell)
{
    for (size_t i = 0; i < layout->piece_count; i++)
        if (layout->pieces[i].cell == cell)
            return true;
    return false;
}

const char *time_role_name(enum time_role role)
{
    static const char *const names[] = {
        "date", "date in digits",  "time since 1970", "spreadsheet days", "year",   "month",
        "day",  "day of the year", "time of day",     "time of day",      "minute", "second"};
    return names[role];
}

void time_layout_save(const struct time_layout *layout, struct buffer *out)
{
    buffer_put_varint(out, layout->has_offset);
    buffer_put_signed(out, layout->offset_s);
    buffer_put_varint(out, layout->piece_count);
    for (size_t i = 0; i < layout->piece_count; i++) {
        buffer_put_varint(out, layout->pieces[i].cell);
        buffer_put_varint(out, layout->pieces[i].role);
    }
}

bool time_layout_restore(struct time_layout *layout, const struct header *header, struct cursor *in)
{
    *layout = (struct time_layout){.has_offset = cursor_varint(in)};
    layout->offset_s = cursor_signed(in);
    uint64_t count = cursor_varint(in);
    if (count > TIME_MAX_PIECES || layout->offset_s < -DAY_S || layout->offset_s > DAY_S)
        return false;
    while (layout->piece_count < count) {
        uint64_t cell = cursor_varint(in), role = cursor_varint(in);
        if (cell >= header->names.count || role > TIME_SECOND)
            return false;
        layout->pieces[layout->piece_count++] = (struct time_piece){(size_t)cell, (enum time_role)role};
    }
    return !in->failed;
}
