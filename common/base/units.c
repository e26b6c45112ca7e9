#include "base/units.h"

#include "base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Whole numbers up to here are exact in a double, and safe to multiply by 1,000. */
#define LARGEST_QUANTITY 1e15

struct unit {
    const char *name;
    double size;
};

static const struct unit duration_units[] = {
    {"s", 1},          {"sec", 1},   {"min", MINUTE_S}, {"m", MINUTE_S}, {"h", HOUR_S},    {"hour", HOUR_S},
    {"hours", HOUR_S}, {"d", DAY_S}, {"day", DAY_S},    {"days", DAY_S}, {"w", 7 * DAY_S}, {0},
};

/* Spelt exactly, since kb and Mb would be bits. */
static const struct unit byte_units[] = {
    {"", 1},     {"B", 1},      {"kB", 1e3},      {"KB", 1e3},      {"MB", 1e6},
    {"GB", 1e9}, {"KiB", 1024}, {"MiB", 1 << 20}, {"GiB", 1 << 30}, {0},
};

static const struct unit percent_units[] = {{"%", 0.01}, {0}};

bool parse_integer(const char *text, int64_t *value, struct error *err)
{
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end == text || *end)
        return FAIL_USAGE(err, "'%s' is not a whole number", text);
    return errno == 0 || FAIL_USAGE(err, "%s is out of range", text);
}

bool parse_real(const char *text, double *value, struct error *err)
{
    char *end;
    *value = strtod(text, &end);
    return (end != text && !*end && isfinite(*value)) || FAIL_USAGE(err, "'%s' is not a number", text);
}

/* Reads an unsigned decimal number and its unit, and moves `text` past them. */
static bool take_quantity(const char **text, const struct unit *units, double *quantity)
{
    char *end;
    const double number = strtod(*text, &end);
    if (end == *text || end != *text + strspn(*text, "0123456789."))
        return false;
    const char *name = end + strspn(end, " ");
    const size_t length = strcspn(name, "0123456789. ");
    for (const struct unit *unit = units; unit->name; unit++) {
        if (strlen(unit->name) == length && strncmp(unit->name, name, length) == 0) {
            *quantity = number * unit->size;
            *text = name + length + strspn(name + length, " ");
            return true;
        }
    }
    return false;
}

bool parse_duration(const char *text, int64_t *duration_s, struct error *err)
{
    double total = 0;
    const char *rest = text;
    for (bool more = strcmp(text, "0") != 0; more; more = *rest) {
        double part;
        if (!take_quantity(&rest, duration_units, &part))
            return FAIL_USAGE(err, "'%s' is not a duration such as 90s, 10min, 6h or 2d", text);
        total += part;
    }
    if (total > LARGEST_QUANTITY)
        return FAIL_USAGE(err, "%s is too long", text);
    if (fabs(total - round(total)) > 1e-6)
        return FAIL_USAGE(err, "%s is not a whole number of seconds", text);
    *duration_s = llround(total);
    return true;
}

bool parse_bytes(const char *text, int64_t *bytes, struct error *err)
{
    double quantity;
    const char *rest = text;
    if (!take_quantity(&rest, byte_units, &quantity) || *rest)
        return FAIL_USAGE(err, "'%s' is not a size such as 500B, 150kB or 2MB", text);
    if (quantity > LARGEST_QUANTITY)
        return FAIL_USAGE(err, "%s is too large", text);
    *bytes = llround(quantity);
    return true;
}

bool parse_percentage(const char *text, double *fraction, struct error *err)
{
    *fraction = 0;
    const char *rest = text;
    return strcmp(text, "0") == 0 ||
           (take_quantity(&rest, percent_units, fraction) && !*rest && isfinite(*fraction)) ||
           FAIL_USAGE(err, "'%s' is not a percentage such as 1%% or 2.5%%", text);
}

PRINTF_LIKE(1) static struct short_text short_printf(const char *format, ...)
{
    struct short_text out;
    va_list args;
    va_start(args, format);
    vsnprintf(out.text, sizeof out.text, format, args);
    va_end(args);
    return out;
}

struct short_text format_duration(int64_t duration_s)
{
    /* Forecasters say 24h, not 1d. */
    if (duration_s % DAY_S == 0 && duration_s > DAY_S)
        return short_printf("%" PRId64 "d", duration_s / DAY_S);
    if (duration_s % HOUR_S == 0)
        return short_printf("%" PRId64 "h", duration_s / HOUR_S);
    if (duration_s % MINUTE_S == 0)
        return short_printf("%" PRId64 "min", duration_s / MINUTE_S);
    return short_printf("%" PRId64 "s", duration_s);
}

struct short_text format_age(double duration_s)
{
    const double size = fabs(duration_s);
    if (size < 90)
        return short_printf("%.0f s", duration_s);
    if (size < 90 * MINUTE_S)
        return short_printf("%.0f min", duration_s / MINUTE_S);
    if (size < 2 * DAY_S)
        return short_printf("%.2g h", duration_s / HOUR_S);
    if (size < 730.0 * DAY_S)
        return short_printf("%.0f days", duration_s / DAY_S);
    return short_printf("%.0f years", duration_s / (365.25 * DAY_S));
}

struct short_text format_bytes(double bytes)
{
    static const char *const names[] = {"B", "kB", "MB", "GB", "TB"};
    size_t unit = 0;
    for (; fabs(bytes) >= 999.5 && unit + 1 < COUNT_OF(names); unit++)
        bytes /= 1000;
    const bool whole = unit == 0 && bytes == round(bytes);
    const int decimals = whole ? 0 : (fabs(bytes) < 99.95) + (fabs(bytes) < 9.995);
    return short_printf("%.*f %s", decimals, bytes, names[unit]);
}

struct short_text format_count(int64_t count)
{
    const struct short_text digits = short_printf("%" PRId64, count);
    struct short_text out = {0};
    char *next = out.text;
    for (const char *digit = digits.text; *digit; digit++) {
        *next++ = *digit;
        if (*digit != '-' && digit[1] && strlen(digit + 1) % 3 == 0)
            *next++ = ',';
    }
    return out;
}

/* Both directions count years from 1 March, which puts the leap day last and makes the months before it a
 * straight line of 153 days in 5. The calendar repeats every 400 years. */
enum { DAYS_IN_400_YEARS = 146097, DAYS_FROM_MARCH_0_TO_1970 = 719468 };

static int64_t days_before_year(int64_t year)
{
    return 365 * year + floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
}

int64_t days_from_date(struct date date)
{
    const int month = (date.month + 9) % 12;
    return days_before_year((int64_t)date.year - (date.month <= 2)) + (153 * month + 2) / 5 + date.day - 1 -
           DAYS_FROM_MARCH_0_TO_1970;
}

struct date date_from_days(int64_t days)
{
    days += DAYS_FROM_MARCH_0_TO_1970;
    int64_t year = floor_divide(400 * (days + 2), DAYS_IN_400_YEARS);
    year -= days_before_year(year) > days;
    const int day_of_year = (int)(days - days_before_year(year));
    const int month = (5 * day_of_year + 2) / 153;
    return (struct date){(int)year + (month >= 10), (month + 2) % 12 + 1,
                         day_of_year - (153 * month + 2) / 5 + 1};
}

static void put_two_digits(char *text, int value)
{
    text[0] = (char)('0' + value / 10);
    text[1] = (char)('0' + value % 10);
}

struct short_text format_time(int64_t time_s)
{
    const int64_t first_s = -62167219200, last_s = 253402300799;
    time_s = CLAMP(time_s, first_s, last_s);
    const int64_t days = floor_divide(time_s, DAY_S);
    const int second = (int)(time_s - days * DAY_S);
    const struct date date = date_from_days(days);
    struct short_text out = {"0000-00-00T00:00:00Z"};
    put_two_digits(out.text, date.year / 100);
    put_two_digits(out.text + 2, date.year % 100);
    put_two_digits(out.text + 5, date.month);
    put_two_digits(out.text + 8, date.day);
    put_two_digits(out.text + 11, second / HOUR_S);
    put_two_digits(out.text + 14, second / MINUTE_S % 60);
    put_two_digits(out.text + 17, second % 60);
    return out;
}

static struct timespec read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now;
}

int64_t monotonic_ms(void)
{
    const struct timespec now = read_clock(CLOCK_MONOTONIC);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

double monotonic_s(void)
{
    const struct timespec now = read_clock(CLOCK_MONOTONIC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int64_t wall_clock_s(void)
{
    return read_clock(CLOCK_REALTIME).tv_sec;
}
