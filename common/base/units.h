/* Durations, byte sizes, percentages and times as people write them, and the clocks. Parsers take the whole
 * text and fail with STATUS_USAGE. Formatters return their text by value:
 * `printf("%s", format_duration(5400).text)`. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum { MINUTE_S = 60, HOUR_S = 3600, DAY_S = 86400, MONTH_S = 30 * DAY_S };

struct short_text {
    char text[40];
};

bool parse_integer(const char *text, int64_t *value, struct error *err);

/* Finite. */
bool parse_real(const char *text, double *value, struct error *err);

/* 90s, 10min, 6h, 1.5h, 2d, 1w, 1h30min or 0: whole seconds, never negative. */
bool parse_duration(const char *text, int64_t *duration_s, struct error *err);

/* 500, 500B, 150kB, 1.5MB or 2GB in powers of 1,000; KiB, MiB or GiB in powers of 1,024. */
bool parse_bytes(const char *text, int64_t *bytes, struct error *err);

/* "1.5%" gives 0.015. The sign is required (but for 0), since a bare 1 could mean either. */
bool parse_percentage(const char *text, double *fraction, struct error *err);

/* Exact, in the largest unit that divides it, so that parse_duration() reads it back: 90s, 10min, 36h, 2d. */
struct short_text format_duration(int64_t duration_s);

/* Rounded, for people: "45 s", "12 min", "3.5 h", "20 days". */
struct short_text format_age(double duration_s);

/* Three significant digits: "657 B", "1.50 kB", "150 kB". */
struct short_text format_bytes(double bytes);

/* "1,234,567". */
struct short_text format_count(int64_t count);

/* "2013-10-01T06:00:00Z", always TIME_TEXT_LENGTH characters: times are clamped to the years 0 to 9999. */
enum { TIME_TEXT_LENGTH = 20 };
struct short_text format_time(int64_t time_s);

/* Days since 1970-01-01 in the Gregorian calendar, and back. Months and days count from 1. */
struct date {
    int year, month, day;
};
int64_t days_from_date(struct date date);
struct date date_from_days(int64_t days);

/* Rounds down, also before 1970. `divisor` is positive. */
static inline int64_t floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

int64_t monotonic_ms(void);
double monotonic_s(void);

/* Since 1970 UTC. */
int64_t wall_clock_s(void);
