#include "table/rows.h"

#include "base/memory.h"
#include "base/units.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_STARTS = 4096, CANDIDATES = 10 };

/* How many readings have another about one step later, and how much later on average. */
struct recurrence {
    size_t count;
    double mean_s, spread_s;
};

static int compare_times(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static int64_t nearest_time(const int64_t *times_s, size_t count, int64_t wanted_s)
{
    size_t low = 0, high = count - 1;
    while (high - low > 1)
        *(times_s[(low + high) / 2] <= wanted_s ? &low : &high) = (low + high) / 2;
    return wanted_s - times_s[low] <= times_s[high] - wanted_s ? times_s[low] : times_s[high];
}

/* Spread evenly, but not at a fixed stride that a pattern of reports could fall in with. */
static size_t start_row(size_t index, size_t steps)
{
    size_t stride = steps / MOST_STARTS;
    return stride == 0 ? index : index * stride + index * index % stride;
}

static struct recurrence recurrence_at(const int64_t *times_s, size_t count, double step_s)
{
    double tolerance_s = fmax(0.2 * step_s, step_s >= 4 ? 1 : 0), sum = 0, squares = 0;
    struct recurrence found = {0, step_s, 0};
    for (size_t i = 0; i < MIN(count - 1, MOST_STARTS); i++) {
        int64_t start_s = times_s[start_row(i, count - 1)];
        double off_s = (double)(nearest_time(times_s, count, start_s + llround(step_s)) - start_s) - step_s;
        if (fabs(off_s) <= tolerance_s) {
            found.count++;
            sum += off_s;
            squares += off_s * off_s;
        }
    }
    if (found.count > 0) {
        double mean = sum / (double)found.count;
        found.mean_s += mean;
        found.spread_s = sqrt(fmax(squares / (double)found.count - mean * mean, 0));
    }
    return found;
}

/* Loggers are set to round steps; those of radio sensors, such as 16 or 57 s, stay as they are. */
static int64_t rounded_step_s(struct recurrence found)
{
    static const int64_t units_s[] = {DAY_S, HOUR_S, 600, 300, MINUTE_S, 30, 10, 5};
    double doubt_s = 0.005 * found.mean_s + found.spread_s / 2;
    for (size_t i = 0; i < COUNT_OF(units_s); i++) {
        int64_t step_s = llround(found.mean_s / (double)units_s[i]) * units_s[i];
        if (step_s > 0 && fabs((double)step_s - found.mean_s) <= doubt_s)
            return step_s;
    }
    return MAX(llround(found.mean_s), 1);
}

/* Every multiple of the cadence recurs as often as the cadence does, while the steps to and from an extra
 * report recur less. So it is the shortest of the common steps that recurs nearly as often as any. */
int64_t rows_cadence_s(const int64_t *times_s, size_t count)
{
    if (count < 2)
        return HOUR_S;
    size_t step_count = MIN(count - 1, MOST_STARTS), most = 0;
    int64_t *steps_s = allocate(step_count, sizeof *steps_s);
    for (size_t i = 0; i < step_count; i++)
        steps_s[i] = times_s[start_row(i, count - 1) + 1] - times_s[start_row(i, count - 1)];
    qsort(steps_s, step_count, sizeof *steps_s, compare_times);
    struct recurrence found[CANDIDATES];
    int64_t tried_s = 0;
    for (size_t i = 0; i < CANDIDATES; i++) {
        int64_t step_s = steps_s[(2 * i + 1) * step_count / (2 * (size_t)CANDIDATES)];
        found[i] = i > 0 && step_s == tried_s ? found[i - 1] : recurrence_at(times_s, count, (double)step_s);
        tried_s = step_s;
        most = MAX(most, found[i].count);
    }
    free(steps_s);
    size_t chosen = 0;
    while (chosen + 1 < CANDIDATES && 4 * found[chosen].count < 3 * most)
        chosen++;
    /* Centre the window on the step, which jitter may have put at its edge. */
    struct recurrence centred = found[chosen];
    for (int pass = 0; pass < 2; pass++)
        centred = recurrence_at(times_s, count, centred.mean_s);
    return rounded_step_s(centred);
}
