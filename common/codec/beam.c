#include "codec/beam.h"

#include "base/memory.h"
#include "base/vectorise.h"

#include <math.h>
#include <stdbool.h>

KERNEL_PART float lowest(const float *scores, size_t count)
{
    floats lows = (floats){0} + INFINITY;
    for (size_t i = 0; i < count; i += LANES) {
        const floats some = *(const floats *)(scores + i);
        const ints lower = some < lows;
        lows = (floats)(((ints)some & lower) | ((ints)lows & ~lower));
    }
    float low = lows[0];
    for (size_t i = 1; i < LANES; i++)
        low = MIN(lows[i], low);
    return low;
}

KERNEL_PART size_t count_within(const float *scores, size_t count, float limit)
{
    uint32_t within = 0;
    for (size_t i = 0; i < count; i++)
        within += scores[i] <= limit;
    return within;
}

KERNEL_PART float find_margin(const float *scores, size_t count, size_t width, float best,
                              struct cutoff *cutoff)
{
    enum { MOST_TRIES = 10 };
    float fits = 0, overflows = INFINITY, margin = MIN(cutoff->margin, cutoff->widest);
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        const size_t within = count_within(scores, count, best + margin);
        if (within > width)
            overflows = margin;
        else
            fits = margin;
        if (within <= width && (4 * within > 3 * width || margin >= cutoff->widest))
            break;
        margin = isinf(overflows) ? MIN(1.3F * fits, cutoff->widest)
                 : fits > 0       ? (fits + overflows) / 2
                                  : 0.75F * overflows;
    }
    cutoff->margin = MAX(margin, cutoff->widest / 1024);
    return fits;
}

KERNEL_PART bool any_within(const float *scores, float limit)
{
    typedef int64_t pairs __attribute__((vector_size(sizeof(ints))));
    const pairs within = (pairs)(*(const floats *)scores <= limit);
    return (within[0] | within[1] | within[2] | within[3]) != 0;
}

VECTORISED static size_t select_lowest(const float *scores, size_t count, size_t width, struct cutoff *cutoff,
                                       uint32_t *places, float *best)
{
    *best = lowest(scores, count);
    const float limit = *best + (width > 1 ? find_margin(scores, count, width, *best, cutoff) : 0);
    uint32_t found[UINT8_MAX + LANES] = {0};
    size_t kept = 0;
    for (size_t i = 0; i < count && kept < width && *best < INFINITY; i += LANES) {
        if (!any_within(scores + i, limit))
            continue;
        for (size_t j = i; j < i + LANES; j++) {
            found[kept] = (uint32_t)j;
            kept += scores[j] <= limit;
        }
    }
    kept = CLAMP(kept, 1, width);
    for (size_t i = 0; i < kept; i++)
        places[i] = found[i];
    return kept;
}

size_t beam_select(const float *scores, size_t count, size_t width, struct cutoff *cutoff, uint32_t *places,
                   float *best)
{
    return select_lowest(scores, count, width, cutoff, places, best);
}
