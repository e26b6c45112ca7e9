#include "link/backoff.h"

#include "base/memory.h"

enum { MAX_DOUBLINGS = 20 };

int64_t backoff_next_ms(struct backoff *backoff, enum setback setback, struct random *rng)
{
    static const struct {
        int64_t first_ms, most_ms;
    } ranges[SETBACKS] = {
        [SETBACK_UNREACHABLE] = {250, 900000},
        [SETBACK_MODEL_MISSING] = {5000, 3600000},
        [SETBACK_REFUSED] = {60000, 21600000},
    };
    int doublings = backoff->failures[setback];
    backoff->failures[setback] = MIN(doublings + 1, MAX_DOUBLINGS);
    int64_t ceiling_ms = MIN(ranges[setback].first_ms << doublings, ranges[setback].most_ms);
    return ceiling_ms - (int64_t)random_below(rng, (size_t)(ceiling_ms / 2));
}
