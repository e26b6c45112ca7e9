#include "report/baselines.h"

#include "base/memory.h"

#include <math.h>

/* A symbol is the sign, the length and the first bits of a whole number; its other bits are sent as they are.
 * A value with more decimals than the column's others is sent as a float. */
enum { KEPT_BITS = 8, LONGEST_BITS = 32, MOST_DECIMALS = 9, FLOAT_BITS = 32 };
enum { MISSING = 2 * LONGEST_BITS << KEPT_BITS, ESCAPE, SYMBOLS };

struct column_code {
    double scale; /* makes the values whole */
    bool changes; /* are coded, and not the values */
};

static double column_bits(const struct table *table, size_t column, struct column_code code, size_t *escapes)
{
    uint32_t counts[SYMBOLS] = {0};
    double bits = 0, before = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        double scaled = table_row(table, row)[column] * code.scale, value = rint(scaled);
        if (isnan(value) || fabs(value) > INT32_MAX || fabs(scaled - value) > 1e-5) {
            counts[isnan(value) ? MISSING : ESCAPE]++;
            continue;
        }
        double size = fabs(value - before);
        int plain_bits = size >= 1 ? MAX(ilogb(size) + 1 - KEPT_BITS, 0) : 0;
        counts[((2 * plain_bits + (value < before)) << KEPT_BITS) + (int)ldexp(size, -plain_bits)]++;
        bits += plain_bits;
        before = code.changes ? value : 0;
    }
    for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
        if (counts[symbol] > 0)
            bits -= counts[symbol] * log2(counts[symbol] / (double)table->row_count);
    *escapes = counts[ESCAPE];
    return (bits + FLOAT_BITS * (double)*escapes) / (double)table->row_count;
}

double lossless_bits(const struct model *model, const struct table *table)
{
    double bits = 0;
    for (size_t column = 0; column < model->schema->column_count; column++) {
        if (!model_reads_column(model, column))
            continue;
        double fewest = INFINITY;
        size_t escapes = 1;
        for (int decimals = 0; decimals <= MOST_DECIMALS && escapes > 0; decimals++)
            for (int changes = 0; changes < 2; changes++)
                fewest =
                    fmin(fewest, column_bits(table, column, (struct column_code){pow(10, decimals), changes},
                                             &escapes));
        bits += fewest;
    }
    return bits;
}
