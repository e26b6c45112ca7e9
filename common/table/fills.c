#include "table/fills.h"

#include "base/memory.h"
#include "table/names.h"

#include <math.h>

/* Below this a positive fill value, such as 99.9, is a size that many measurements have. */
static const double SMALL = 900;

bool looks_like_fill(double value)
{
    static const double others[] = {6999,  7777,  7999,  8888,   88888,      9990,       9998,      99998,
                                    32767, 32768, 65535, 999.25, 2147483647, 2147483648, 4294967295};
    static const double negative[] = {-127, -777, -888, -990, -998, -3276.8, -327.68};
    double size = fabs(value);
    if (size >= 1e20)
        return true;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (size == others[i])
            return true;
    for (size_t i = 0; i < COUNT_OF(negative); i++)
        if (value == negative[i])
            return true;
    /* Nines throughout: a power of ten less 1, 0.1, 0.01 ... */
    double short_by = pow(10, ceil(log10(size))) - size;
    for (int decimals = 0; size >= 99 && decimals <= 4; decimals++)
        if (fabs(short_by * pow(10, decimals) - 1) < 1e-3)
            return true;
    return false;
}

/* Counts and pixels can be 99 once in a while, however small they usually are. */
static bool small_fill_is_possible(const struct fill_context *others)
{
    if (others->percent)
        return false;
    if (others->readings == 0)
        return others->timed;
    if (!others->whole_numbers)
        return true;
    return others->occurrences >= 2 && (others->timed || 100 * others->occurrences >= others->readings);
}

bool is_fill(double value, const struct fill_context *others)
{
    double range = others->high - others->low, gap = fmax(value - others->high, others->low - value);
    if (gap <= 0 || !looks_like_fill(value))
        return false;
    if (value < 0)
        return gap > range / 2 || (others->low >= 0 && value <= -SMALL) ||
               (others->low >= 0 && others->occurrences > 1);
    /* Pressures in pascals with 9999, but not in hectopascals with 999. */
    if (value < others->low)
        return value >= SMALL && others->low > 1.5 * value && gap > range;
    if (value < SMALL && !small_fill_is_possible(others))
        return false;
    if (others->occurrences > 1)
        return (gap > range / 2 && gap > value / 5) || gap > 5 * range;
    /* A later file may hold another season, so there it takes more. */
    return gap > (others->readings == 0 && value < SMALL ? 2 : 1) * range && gap > value / 5;
}

bool column_is_percentage(const struct column *column)
{
    return (column->unit && units_same(cell_of(column->unit), cell_of("%"))) ||
           name_has_word(column->name, "humidity hum rh relh percent pct");
}

bool column_lists_fill(const struct column *column, double value)
{
    for (size_t i = 0; i < column->fill_count; i++)
        if (value == column->fills[i])
            return true;
    return false;
}

bool column_takes_for_fill(const struct column *column, bool timed, double value)
{
    if (column_lists_fill(column, value))
        return true;
    if (column->fills_given || (value >= column->usual_low && value <= column->usual_high))
        return false;
    if (column->kind == COLUMN_ANGLE)
        return fabs(value) > 1.5 * column->full_turn;
    /* A counter passes through every number on its way up. */
    if (!looks_like_fill(value) ||
        (column->kind == COLUMN_COUNTER && value > 0 && value < 100 * column->usual_high))
        return false;
    struct fill_context others = {.low = column->usual_low,
                                  .high = column->usual_high,
                                  .timed = timed,
                                  .percent = column_is_percentage(column)};
    return is_fill(value, &others);
}
