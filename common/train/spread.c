#include "train/spread.h"

#include "base/memory.h"

#include <math.h>

void spread_add(struct spread *spread, double value)
{
    if (isnan(value))
        return;
    if (!spread->count++)
        spread->first = spread->low = spread->high = value;
    spread->zeros += value == 0;
    spread->low = MIN(spread->low, value);
    spread->high = MAX(spread->high, value);
    const double offset = value - spread->first;
    spread->sums[0] += offset;
    spread->sums[1] += offset * offset;
    spread->sums[2] += offset * offset * offset;
}

static double moment(const struct spread *spread, size_t power)
{
    return spread->sums[power - 1] / (double)MAX(spread->count, 1);
}

double spread_mean(const struct spread *spread)
{
    return spread->first + moment(spread, 1);
}

double spread_deviation(const struct spread *spread)
{
    return sqrt(fmax(moment(spread, 2) - moment(spread, 1) * moment(spread, 1), 0));
}

double spread_skew(const struct spread *spread)
{
    const double mean = moment(spread, 1), deviation = spread_deviation(spread);
    const double third = moment(spread, 3) - 3 * mean * moment(spread, 2) + 2 * mean * mean * mean;
    return deviation > 0 ? third / (deviation * deviation * deviation) : 0;
}
