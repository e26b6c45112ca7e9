/* Numbers as files spell them, and the words that stand for one or for its absence. */
#pragma once

#include "table/schema.h"
#include "table/words.h"

/* mantissa · 10^exponent: correctly rounded up to 15 digits, and within two units in the last place beyond.
 */
static inline double number_scaled(uint64_t mantissa, int exponent)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    return exponent >= 0 ? (double)mantissa * powers[exponent] : (double)mantissa / powers[-exponent];
}

/* The end of number_read_plain(), for a number that goes on at `rest`. */
bool number_read_exponent(struct cell rest, uint64_t mantissa, int decimals, double *value);

/* The usual spelling only, such as -12.5 or 1.2e3 with `mark` for the point. Inline, since nearly every cell
 * of a file passes through it. */
static inline bool number_read_plain(struct cell cell, char mark, double *value)
{
    enum { MOST_DIGITS = 19 };
    if (cell.size == 0)
        return false;
    bool negative = cell.text[0] == '-';
    const char *start = cell.text + negative, *at = start, *end = cell.text + cell.size, *point = NULL;
    uint64_t mantissa = 0;
    for (; at < end; at++) {
        if (is_digit(*at))
            mantissa = 10 * mantissa + (uint64_t)(*at - '0');
        else if (*at == mark && !point)
            point = at;
        else
            break;
    }
    ptrdiff_t digits = at - start - (point != NULL);
    if (digits == 0 || digits > MOST_DIGITS)
        return false;
    int decimals = point ? (int)(at - point - 1) : 0;
    if (at == end)
        *value = number_scaled(mantissa, -decimals);
    else if (!number_read_exponent((struct cell){at, (size_t)(end - at)}, mantissa, decimals, value))
        return false;
    *value *= 1 - 2 * negative;
    return true;
}

struct number {
    double value;
    enum decimal_mark mark; /* what the spelling proves about the file, if anything */
    bool ambiguous;         /* as 1,234 and 1.234 are; `value` then follows the mark that was assumed */
    struct cell unit;       /* of "12.5 °C"; otherwise empty */
};

/* Any spelling: either decimal mark, groups of thousands, a typographic or trailing minus, a known unit after
 * it. The value is finite. */
bool number_read(struct cell cell, enum decimal_mark assumed, struct number *number);

bool cell_is_number(struct cell cell);

/* Empty, NA, NaN, ---, #DIV/0! and the like. */
bool cell_means_missing(struct cell cell);

/* N, SSW or North-East, as degrees. Calm and variable winds have no direction, and give NaN. */
bool compass_read(struct cell cell, double *degrees);
