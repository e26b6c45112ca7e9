#include "report/baselines.h"

#include "base/memory.h"

#include <math.h>

/* A symbol is the sign, the length and the first bits of a number; its other bits are sent as they are. */
enum { KEPT_BITS = 6, LONGEST_BITS = 53, MISSING = 2 * (LONGEST_BITS + 1) << KEPT_BITS, MOST_DECIMALS = 9 };

/* The power of ten that makes the column whole, or that keeps as many digits as a double has. */
static double whole_scale(const struct table *table, size_t column)
{
    int decimals = 0;
    double largest = 1;
    for (size_t row = 0; row < table->row_count; row++) {
        double value = table_row(table, row)[column];
        largest = fmax(largest, fabs(value));
        while (decimals < MOST_DECIMALS && fabs(remainder(value * pow(10, decimals), 1)) > 1e-6)
            decimals++;
    }
    return fmin(pow(10, decimals), 1e15 / largest);
}

/* Of the values themselves, or of their changes. */
static double column_bits(const struct table *table, size_t column, double scale, bool changes)
{
    double counts[MISSING + 1] = {0}, bits = 0, before = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        double value = round(table_row(table, row)[column] * scale);
        if (isnan(value)) {
            counts[MISSING]++;
            continue;
        }
        double size = fabs(value - before);
        int plain_bits = size >= 1 ? MAX(ilogb(size) + 1 - KEPT_BITS, 0) : 0;
        counts[((2 * plain_bits + (value < before)) << KEPT_BITS) + (int)ldexp(size, -plain_bits)]++;
        bits += plain_bits;
        before = changes ? value : 0;
    }
    for (size_t symbol = 0; symbol <= MISSING; symbol++)
        if (counts[symbol] > 0)
            bits -= counts[symbol] * log2(counts[symbol] / (double)table->row_count);
    return bits / (double)table->row_count;
}

double lossless_bits(const struct model *model, const struct table *table)
{
    double bits = 0;
    for (size_t column = 0; column < model->schema->column_count; column++) {
        if (!model_reads_column(model, column))
            continue;
        double scale = whole_scale(table, column);
        bits += fmin(column_bits(table, column, scale, false), column_bits(table, column, scale, true));
    }
    return bits;
}
