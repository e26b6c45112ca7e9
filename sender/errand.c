#include "sender/errand.h"

#include "base/memory.h"
#include "base/units.h"
#include "stream/score.h"

#include <math.h>

_Static_assert(BLOCK_MAX_BYTES + SCORE_MAX_BYTES + 1024 <= FRAME_MAX_UPSTREAM_BYTES,
               "the largest block must fit in a message, with a summary and a Start");

enum { UNCOMMITTED_BYTES = 4000 }; /* more than a routine delivery costs */

double errand_allowance(const struct errand *errand)
{
    return budget_allowance(errand->meter->budget, wall_clock_s());
}

size_t errand_room(const struct errand *errand, double overhead_bytes)
{
    double bytes = (errand_allowance(errand) - overhead_bytes - ERRAND_CLOSING_BYTES) / 2;
    return (size_t)CLAMP(bytes, 0, FRAME_MAX_UPSTREAM_BYTES);
}

bool errand_reserve(struct errand *errand, double bytes)
{
    return producer_reserve(errand->producer, fmin(bytes, errand_allowance(errand)), wall_clock_s());
}

void errand_settle(struct errand *errand, bool delivered, bool connected)
{
    struct meter *meter = errand->meter;
    int64_t now_s = wall_clock_s();
    if (delivered)
        budget_delivered(meter->budget, now_s);
    meter->reserved_bytes = meter->capped && connected ? ERRAND_CLOSING_BYTES : 0;
    bool notable = (delivered && errand->commit_wanted) ||
                   meter->totals->billed_bytes - errand->settled_bytes >= UNCOMMITTED_BYTES;
    if (meter->capped || notable)
        producer_commit(errand->producer, now_s);
    if (delivered || notable)
        errand->settled_bytes = meter->totals->billed_bytes;
    errand->commit_wanted &= !delivered;
}

void errand_explain_hold(struct errand *errand)
{
    const char *trouble = producer_trouble(errand->producer);
    struct budget_status status = budget_status(errand->meter->budget, wall_clock_s());
    if (trouble)
        error_set(&errand->problem, STATUS_FAILED, "nothing is sent while its cost cannot be recorded: %s",
                  trouble);
    else
        error_set(&errand->problem, STATUS_FAILED,
                  "the budget allows no delivery now (%s of %s used in the cycle that ends %s), so readings "
                  "stay queued",
                  format_bytes(status.spent_bytes).text, format_bytes(status.cap_bytes).text,
                  format_time(status.cycle_end_s).text);
}
