/* Dates and clock times as people write them. A stamp gathers the pieces of one time from one or more cells.
 */
#pragma once

#include "table/schema.h"
#include "table/words.h"

/* Zero-initialise. */
struct stamp {
    bool has_date, has_clock, has_offset;
    bool order_open; /* 01/02/03: `date` is as written. Otherwise it is year, month, day */
    bool dotted;     /* 01.02.2003, which nobody writes month first */
    int date[3];
    int64_t clock_s; /* up to a whole day, for hour 24 */
    int64_t offset_s;
};

/* Adds a date, a clock time, a zone or several of them. False if the text holds anything else. */
bool stamp_add_text(struct stamp *stamp, struct cell text);

/* Adds YYYYMMDD, with or without HH, MM and SS after it. */
bool stamp_add_compact(struct stamp *stamp, struct cell text);

/* Adds what a column of hours may hold: 7, 7.5, 07:30, 7 AM, 0730 or 0730 UTC. With `hhmm`, 7 is 00:07. */
bool stamp_add_hour(struct stamp *stamp, struct cell text, bool hhmm);

/* Whether the whole cell is a date or a clock time. */
bool cell_is_stamp(struct cell cell);

/* From 1, for "Jan" or "January"; otherwise 0. */
int month_from_name(struct cell name);

/* Seconds from 1970 on the stamp's own clock. False if there is no such date. `order` counts only if the
 * stamp's is open. */
bool stamp_local_s(const struct stamp *stamp, enum date_order order, int64_t *local_s);

/* The order, if only one of day-first and month-first makes this a date. */
enum date_order stamp_proven_order(const struct stamp *stamp);
