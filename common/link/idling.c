#include "link/idling.h"

#include "base/memory.h"

enum { LEAST_PAUSE_MS = 1000, CONVINCING_DEATHS = 2, CLOSES_PER_TRIAL = 200 };

bool idling_doubts(const struct idling *idling, int64_t pause_ms)
{
    return pause_ms >= LEAST_PAUSE_MS && pause_ms > idling->proven_ms + idling->proven_ms / 4;
}

void idling_survived(struct idling *idling, int64_t pause_ms)
{
    idling->proven_ms = MAX(idling->proven_ms, pause_ms);
    if (pause_ms >= idling->fatal_ms - idling->fatal_ms / 10)
        idling->deaths = 0;
}

void idling_died(struct idling *idling, int64_t pause_ms)
{
    if (pause_ms < LEAST_PAUSE_MS)
        return;
    idling->fatal_ms = idling->deaths > 0 ? MIN(idling->fatal_ms, pause_ms) : pause_ms;
    idling->proven_ms = MIN(idling->proven_ms, pause_ms / 2);
    idling->deaths = MIN(idling->deaths + 1, CONVINCING_DEATHS);
    idling->closes = 0;
}

bool idling_should_close(const struct idling *idling, int64_t pause_ms)
{
    /* A silent death shows only that the limit is somewhere below the pause. */
    return idling->deaths >= CONVINCING_DEATHS && pause_ms >= idling->fatal_ms / 2;
}

void idling_closed(struct idling *idling)
{
    if (idling->deaths >= CONVINCING_DEATHS && ++idling->closes >= CLOSES_PER_TRIAL)
        idling->deaths--;
}
