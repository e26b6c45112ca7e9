#include "table/number.h"

#include "base/memory.h"
#include "table/names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 80, LARGEST_EXACT_POWER = 22 };

bool number_read_exponent(struct cell rest, uint64_t mantissa, int decimals, double *value)
{
    if (rest.size < 2 || rest.size > 5 || ascii_lower(rest.text[0]) != 'e')
        return false;
    bool negative = rest.text[1] == '-';
    size_t at = negative || rest.text[1] == '+' ? 2 : 1;
    if (at == rest.size)
        return false;
    int exponent = 0;
    for (; at < rest.size && is_digit(rest.text[at]); at++)
        exponent = 10 * exponent + (rest.text[at] - '0');
    exponent = (negative ? -exponent : exponent) - decimals;
    if (at < rest.size || abs(exponent) > LARGEST_EXACT_POWER)
        return false;
    *value = number_scaled(mantissa, exponent);
    return true;
}

static bool take_prefix(struct cell *cell, const char *prefix)
{
    size_t size = strlen(prefix);
    if (cell->size < size || memcmp(cell->text, prefix, size) != 0)
        return false;
    *cell = (struct cell){cell->text + size, cell->size - size};
    return true;
}

static bool take_minus(struct cell *cell)
{
    return take_prefix(cell, "-") || take_prefix(cell, "\u2212");
}

/* Takes a space or apostrophe that has a digit after it. */
static bool take_group_space(struct cell *cell)
{
    struct cell rest = *cell;
    bool taken = take_prefix(&rest, " ") || take_prefix(&rest, "'") || take_prefix(&rest, "\u00a0") ||
                 take_prefix(&rest, "\u202f") || take_prefix(&rest, "\u2009") || take_prefix(&rest, "\xa0");
    if (!taken || rest.size == 0 || !is_digit(rest.text[0]))
        return false;
    *cell = rest;
    return true;
}

/* Takes digits and marks, writing every kind of space between groups as ' '. */
static size_t take_digits(struct cell *cell, char digits[LONGEST_NUMBER + 1])
{
    size_t size = 0;
    while (cell->size > 0 && size < LONGEST_NUMBER) {
        char c = cell->text[0];
        if (is_digit(c) || c == '.' || c == ',')
            *cell = (struct cell){cell->text + 1, cell->size - 1};
        else if (size > 0 && take_group_space(cell))
            c = ' ';
        else
            break;
        digits[size++] = c;
    }
    digits[size] = '\0';
    return size;
}

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

/* The length of "1,234,567" at the start, or 0 if the text does not start with thousands grouped so. */
static size_t grouped_size(const char *digits)
{
    size_t lead = count_digits(digits), at = lead;
    if (lead == 0 || lead > 3 || digits[0] == '0' || !digits[lead])
        return 0;
    while (digits[at] == digits[lead] && count_digits(digits + at + 1) == 3)
        at += 4;
    return at > lead && digits[at] != digits[lead] ? at : 0;
}

static enum decimal_mark mark_of(char c)
{
    return c == '.' ? DECIMAL_POINT : c == ',' ? DECIMAL_COMMA : DECIMAL_UNKNOWN;
}

/* Rewrites the digits without groups and with a point. */
static bool tidy_digits(char *digits, enum decimal_mark assumed, struct number *number)
{
    size_t lead = count_digits(digits), whole = grouped_size(digits);
    enum decimal_mark first = mark_of(digits[lead]);
    number->ambiguous = whole == lead + 4 && !digits[whole] && first != DECIMAL_UNKNOWN;
    if (whole == 0 ||
        (number->ambiguous && first == (assumed == DECIMAL_COMMA ? DECIMAL_COMMA : DECIMAL_POINT)))
        whole = lead;
    const char *fraction = digits + whole;
    if (*fraction && (*fraction == ' ' || fraction[1 + count_digits(fraction + 1)]))
        return false;
    if (!number->ambiguous)
        number->mark = mark_of(*fraction);
    char *out = digits;
    for (const char *in = digits; *in; in++)
        if (is_digit(*in) || in == fraction)
            *out++ = in == fraction ? '.' : *in;
    *out = '\0';
    return strpbrk(digits, "0123456789") != NULL;
}

/* Moves "e-05" from the cell to the end of the digits. */
static void take_exponent(struct cell *cell, char *digits)
{
    if (cell->size < 2 || ascii_lower(cell->text[0]) != 'e')
        return;
    size_t first = cell->text[1] == '-' || cell->text[1] == '+' ? 2 : 1, size = first;
    while (size < cell->size && size < 6 && is_digit(cell->text[size]))
        size++;
    if (size == first)
        return;
    strncat(digits, cell->text, size);
    *cell = (struct cell){cell->text + size, cell->size - size};
}

bool number_read(struct cell cell, enum decimal_mark assumed, struct number *number)
{
    *number = (struct number){.unit = cell_of("")};
    bool bracketed = cell.size > 2 && cell.text[0] == '(' && cell.text[cell.size - 1] == ')';
    if (bracketed)
        cell = (struct cell){cell.text + 1, cell.size - 2};
    bool negative = bracketed || (!take_prefix(&cell, "+") && take_minus(&cell));
    char digits[LONGEST_NUMBER + 8] = {0};
    if (take_digits(&cell, digits) == 0 || !tidy_digits(digits, assumed, number))
        return false;
    take_exponent(&cell, digits);
    negative = negative || take_minus(&cell);
    if (cell.size > 0) {
        /* One letter straight after a number is an agency's quality flag, or part of a code. */
        if ((cell.size == 1 && is_letter(cell.text[0])) || !unit_is_known(cell_trimmed(cell)))
            return false;
        number->unit = cell_trimmed(cell);
    }
    if (!number_read_plain(cell_of(digits), '.', &number->value))
        number->value = strtod(digits, NULL);
    if (negative)
        number->value = -number->value;
    return isfinite(number->value);
}

bool cell_is_number(struct cell cell)
{
    struct number number;
    return number_read_plain(cell, '.', &number.value) || number_read(cell, DECIMAL_UNKNOWN, &number);
}

bool cell_means_missing(struct cell cell)
{
    size_t marks = 0;
    while (marks < cell.size && strchr("-.*/?_,", cell.text[marks]))
        marks++;
    return marks == cell.size ||
           (cell.size <= 9 &&
            cell_among(cell,
                       "na nan n/a null none nil mm m -nan +nan inf -inf +inf infinity -infinity +infinity "
                       "missing nodata n.a. n.d. n/d nd nat <na> \\n err error undefined #n/a #na #div/0! "
                       "#value! #ref! #num! #name? #null! \u2013 \u2014"));
}

bool compass_read(struct cell cell, double *degrees)
{
    static const char *const points[] = {"n north", "nne", "ne northeast north-east", "ene",
                                         "e east",  "ese", "se southeast south-east", "sse",
                                         "s south", "ssw", "sw southwest south-west", "wsw",
                                         "w west",  "wnw", "nw northwest north-west", "nnw"};
    if (cell.size == 0 || cell.size > 10 || !strchr("neswcv", ascii_lower(cell.text[0])))
        return false;
    for (size_t i = 0; i < COUNT_OF(points); i++)
        if (cell_among(cell, points[i])) {
            *degrees = 22.5 * (double)i;
            return true;
        }
    *degrees = NAN;
    return cell_among(cell, "calm variable var vrb cv");
}
