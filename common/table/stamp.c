#include "table/stamp.h"

#include "base/memory.h"
#include "base/units.h"
#include "table/number.h"

#include <math.h>
#include <string.h>

enum { LONGEST_STAMP = 64, FIRST_YEAR = 1600, LAST_YEAR = 9999 };

/* The text that is left, and the pieces of a date so far. */
struct scan {
    const char *at, *end;
    int numbers[3], digits[3];
    char after[3]; /* the character after each number */
    size_t count;
    int month; /* if it was named */
    bool clock_seen, offset_allowed;
};

static char peek(const struct scan *scan, size_t ahead)
{
    return ahead < (size_t)(scan->end - scan->at) ? scan->at[ahead] : (char)0;
}

static int digits_ahead(const struct scan *scan)
{
    int count = 0;
    while (is_digit(peek(scan, (size_t)count)))
        count++;
    return count;
}

static int take_number(struct scan *scan, int digits)
{
    int value = 0;
    while (digits-- > 0)
        value = 10 * value + (*scan->at++ - '0');
    return value;
}

/* H, HH:MM, HH:MM:SS.fff, HH.MM.SS, HHMM or HHMMSS. Fractions of a second are dropped. */
static bool take_clock(struct scan *scan, struct stamp *stamp, int digits)
{
    if (stamp->has_clock || digits > 6)
        return false;
    int pieces[3] = {take_number(scan, 2 - digits % 2), 0, 0}, count = 1;
    char between = peek(scan, 0) == '.' ? '.' : ':';
    for (; count < 3; count++) {
        if (digits <= 2 && peek(scan, 0) == between && is_digit(peek(scan, 1)))
            scan->at++;
        else if (digits <= 2 * count)
            break;
        pieces[count] = take_number(scan, is_digit(peek(scan, 1)) ? 2 : 1);
    }
    if (count == 3 && (peek(scan, 0) == '.' || peek(scan, 0) == ',') && is_digit(peek(scan, 1)))
        for (scan->at++; is_digit(peek(scan, 0));)
            scan->at++;
    stamp->clock_s = (int64_t)pieces[0] * HOUR_S + (int64_t)pieces[1] * MINUTE_S + pieces[2];
    stamp->has_clock = scan->clock_seen = scan->offset_allowed = true;
    return pieces[1] < 60 && pieces[2] <= 60 && stamp->clock_s <= DAY_S && !is_digit(peek(scan, 0));
}

static bool take_offset(struct scan *scan, struct stamp *stamp)
{
    int sign = *scan->at++ == '-' ? -1 : 1, digits = digits_ahead(scan);
    struct stamp offset = {0};
    if (digits == 0 || !take_clock(scan, &offset, digits) || offset.clock_s > (int64_t)15 * HOUR_S)
        return false;
    stamp->offset_s = sign * offset.clock_s;
    stamp->has_offset = true;
    scan->offset_allowed = false;
    return true;
}

static void keep_number(struct scan *scan, int digits)
{
    scan->numbers[scan->count] = take_number(scan, digits);
    scan->digits[scan->count] = digits;
    scan->after[scan->count++] = peek(scan, 0);
    scan->offset_allowed = false;
}

static bool meridiem_ahead(const struct scan *scan, size_t ahead)
{
    ahead += peek(scan, ahead) == ' ';
    char first = ascii_lower(peek(scan, ahead));
    return (first == 'a' || first == 'p') && ascii_lower(peek(scan, ahead + 1)) == 'm';
}

static bool take_digits(struct scan *scan, struct stamp *stamp)
{
    int digits = digits_ahead(scan);
    bool date_done = scan->count + (scan->month != 0) >= 3;
    if (date_done ||
        (digits <= 2 && (peek(scan, (size_t)digits) == ':' || meridiem_ahead(scan, (size_t)digits))))
        return take_clock(scan, stamp, digits);
    if (digits == 8 && scan->count == 0 && scan->month == 0) {
        keep_number(scan, 4);
        keep_number(scan, 2);
        keep_number(scan, 2);
        scan->after[0] = scan->after[1] = '-';
        scan->at += peek(scan, 0) == ':';
        return peek(scan, 0) != '.' && peek(scan, 0) != ',' && peek(scan, 0) != '\0';
    }
    if (digits > 4)
        return false;
    keep_number(scan, digits);
    return true;
}

int month_from_name(struct cell name)
{
    static const char *const months[] = {
        "jan january", "feb february", "mar march",          "apr april",   "may",          "jun june",
        "jul july",    "aug august",   "sep sept september", "oct october", "nov november", "dec december"};
    for (size_t i = 0; i < COUNT_OF(months); i++)
        if (cell_among(name, months[i]))
            return (int)i + 1;
    return 0;
}

/* Only abbreviations that mean one thing: CST, IST and BST do not. */
static bool take_zone_name(struct cell word, struct stamp *stamp)
{
    static const struct {
        const char *names;
        int hours;
    } zones[] = {{"z utc gmt ut wet", 0},
                 {"cet mez", 1},
                 {"cest mesz eet", 2},
                 {"eest", 3},
                 {"jst", 9},
                 {"aest", 10},
                 {"aedt", 11},
                 {"nzst", 12},
                 {"nzdt", 13},
                 {"edt", -4},
                 {"est", -5},
                 {"mdt", -6},
                 {"mst pdt", -7},
                 {"pst", -8}};
    for (size_t i = 0; i < COUNT_OF(zones); i++)
        if (cell_among(word, zones[i].names)) {
            if (!stamp->has_offset)
                stamp->offset_s = (int64_t)zones[i].hours * HOUR_S;
            stamp->has_offset = true;
            return true;
        }
    return false;
}

static bool take_word(struct scan *scan, struct stamp *stamp)
{
    struct cell word = {scan->at, 0};
    while (is_letter(peek(scan, 0)))
        scan->at++;
    word.size = (size_t)(scan->at - word.text);
    if (word.size == 1 && ascii_lower(word.text[0]) == 't')
        return true;
    if (take_zone_name(word, stamp))
        return scan->offset_allowed = true;
    bool dotted = cell_among(word, "a p") && peek(scan, 0) == '.' && ascii_lower(peek(scan, 1)) == 'm';
    if (dotted || cell_among(word, "am pm a p")) {
        const int64_t noon_s = DAY_S / 2;
        scan->at += dotted ? 2 : 0;
        bool valid = stamp->has_clock && stamp->clock_s < noon_s + HOUR_S;
        stamp->clock_s = stamp->clock_s % noon_s + (ascii_lower(word.text[0]) == 'p' ? noon_s : 0);
        return valid;
    }
    if (scan->month == 0 && scan->count < 3 && (scan->month = month_from_name(word)) != 0)
        return true;
    return cell_among(word, "mon tue wed thu fri sat sun monday tuesday wednesday thursday friday saturday "
                            "sunday st nd rd th at uhr");
}

static void set_date(struct stamp *stamp, int year, int month, int day)
{
    stamp->date[0] = year;
    stamp->date[1] = month;
    stamp->date[2] = day;
    stamp->has_date = true;
}

static bool finish_date(const struct scan *scan, struct stamp *stamp)
{
    const int *numbers = scan->numbers, *digits = scan->digits;
    if (scan->count == 0 && scan->month == 0)
        return true;
    if (stamp->has_date || scan->count + (scan->month != 0) != 3)
        return false;
    if (scan->month != 0) {
        size_t year = digits[0] == 4 ? 0 : 1;
        set_date(stamp, numbers[year], scan->month, numbers[1 - year]);
        return digits[year] % 2 == 0 && digits[1 - year] <= 2;
    }
    set_date(stamp, numbers[0], numbers[1], numbers[2]);
    stamp->order_open = digits[0] != 4;
    stamp->dotted = scan->after[0] == '.';
    if (scan->after[0] != scan->after[1] || scan->after[0] == ',' || digits[1] > 2)
        return false;
    return stamp->order_open ? digits[0] <= 2 && digits[2] % 2 == 0 && scan->after[0] != ' ' : digits[2] <= 2;
}

bool stamp_add_text(struct stamp *stamp, struct cell text)
{
    struct scan scan = {.at = text.text, .end = text.text + text.size, .offset_allowed = stamp->has_clock};
    bool ok = text.size > 0 && text.size <= LONGEST_STAMP;
    while (ok && scan.at < scan.end) {
        char c = *scan.at;
        if (is_digit(c))
            ok = take_digits(&scan, stamp);
        else if (is_letter(c))
            ok = take_word(&scan, stamp);
        else if ((c == '+' || c == '-') && scan.offset_allowed)
            ok = take_offset(&scan, stamp);
        else if (c == '-' || c == ' ' || c == '/' || c == '.' || c == ',' || c == '_')
            scan.at++;
        else
            ok = false;
    }
    return ok && finish_date(&scan, stamp);
}

bool stamp_add_compact(struct stamp *stamp, struct cell text)
{
    struct scan scan = {.at = text.text, .end = text.text + text.size};
    int digits = digits_ahead(&scan);
    if ((size_t)digits != text.size || digits < 8 || digits % 2 != 0)
        return false;
    int year = take_number(&scan, 4), month = take_number(&scan, 2);
    set_date(stamp, year, month, take_number(&scan, 2));
    return year >= 1800 && year < 2200 && (digits == 8 || take_clock(&scan, stamp, digits - 8));
}

bool stamp_add_hour(struct stamp *stamp, struct cell text, bool hhmm)
{
    struct scan scan = {.at = text.text, .end = text.text + text.size};
    int digits = digits_ahead(&scan);
    char next = peek(&scan, (size_t)digits);
    double hours;
    if (digits <= 2 && (next == '.' || next == ',') && number_read_plain(text, next, &hours)) {
        stamp->has_clock = hours >= 0 && hours <= 24;
        stamp->clock_s = stamp->has_clock ? llround(hours * HOUR_S) : 0;
        return stamp->has_clock;
    }
    if (digits == 0)
        return false;
    if (hhmm && digits <= 2 && next != ':') {
        stamp->clock_s = (int64_t)take_number(&scan, digits) * MINUTE_S;
        stamp->has_clock = true;
    } else if (!take_clock(&scan, stamp, digits)) {
        return false;
    }
    return scan.at == scan.end || stamp_add_text(stamp, (struct cell){scan.at, (size_t)(scan.end - scan.at)});
}

bool cell_is_stamp(struct cell cell)
{
    struct stamp stamp = {0};
    return stamp_add_text(&stamp, cell) && (stamp.has_date || stamp.has_clock);
}

static int days_in_month(struct date date)
{
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leap = date.year % 4 == 0 && (date.year % 100 != 0 || date.year % 400 == 0);
    return days[date.month - 1] + (date.month == 2 && leap);
}

bool stamp_local_s(const struct stamp *stamp, enum date_order order, int64_t *local_s)
{
    const int *written = stamp->date;
    struct date date = {written[0], written[1], written[2]};
    if (stamp->order_open && order == DATE_MONTH_FIRST)
        date = (struct date){written[2], written[0], written[1]};
    else if (stamp->order_open && order != DATE_YEAR_FIRST)
        date = (struct date){written[2], written[1], written[0]};
    if (date.year < 100)
        date.year += date.year < 69 ? 2000 : 1900;
    if (!stamp->has_date || date.year < FIRST_YEAR || date.year > LAST_YEAR || date.month < 1 ||
        date.month > 12 || date.day < 1 || date.day > days_in_month(date))
        return false;
    *local_s = days_from_date(date) * DAY_S + stamp->clock_s;
    return true;
}

enum date_order stamp_proven_order(const struct stamp *stamp)
{
    int64_t local_s;
    bool day_first = stamp_local_s(stamp, DATE_DAY_FIRST, &local_s);
    if (day_first == stamp_local_s(stamp, DATE_MONTH_FIRST, &local_s))
        return DATE_ORDER_UNKNOWN;
    return day_first ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
}
