/* Which cells of a row hold its time, and in what form. */
#pragma once

#include "table/header.h"
#include "table/stamp.h"

enum time_role {
    TIME_TEXT,    /* a date, a clock time or both */
    TIME_COMPACT, /* 2013110100 */
    TIME_EPOCH,   /* seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by size */
    TIME_SERIAL,  /* a spreadsheet's days since 1900 */
    TIME_YEAR,
    TIME_MONTH,
    TIME_DAY,
    TIME_DAY_OF_YEAR,
    TIME_HOUR,
    TIME_HHMM,
    TIME_MINUTE,
    TIME_SECOND,
};

enum { TIME_MAX_PIECES = 6 };

struct time_layout {
    struct time_piece {
        size_t cell;
        enum time_role role;
    } pieces[TIME_MAX_PIECES];
    size_t piece_count; /* 0 if there is no time */
    bool has_offset;    /* stated in the header, as in "time (UTC)" */
    int64_t offset_s;
};

struct time_hints {
    const char *given;           /* --time, or NULL */
    const struct schema *schema; /* or NULL */
    bool by_content; /* digits may be a time whatever their name; the caller checks that they run in order */
};

/* From one row that fits the header. Fails only if the hints name columns that are not there. */
bool time_layout_find(struct time_layout *layout, const struct header *header, const struct cells *row,
                      struct time_hints hints, struct error *err);

/* The column that should hold the time, going by its name alone, or NOWHERE. */
size_t time_layout_likely_column(const struct header *header, struct time_hints hints);

bool time_layout_read(const struct time_layout *layout, const struct cells *row, struct stamp *stamp);
bool time_layout_uses(const struct time_layout *layout, size_t cell);

/* Whether a column so named is a year, an hour or the like, whatever else the file holds. */
bool name_is_time_piece(const char *name);

/* "date and time", "epoch", "year" ... */
const char *time_role_name(enum time_role role);

void time_layout_save(const struct time_layout *layout, struct buffer *out);
bool time_layout_restore(struct time_layout *layout, const struct header *header, struct cursor *in);
