#include "receiver/batch.h"

#include "base/memory.h"

#include <stdlib.h>

void batch_add(struct batch *batch, struct batch_item item)
{
    if (batch->count == batch->capacity) {
        batch->capacity = MAX(16, 2 * batch->capacity);
        batch->items = reallocate(batch->items, batch->capacity, sizeof item);
    }
    batch->items[batch->count++] = item;
}

void batch_add_day(struct batch *batch, struct station *station, struct tally day)
{
    if (!tally_is_empty(&day))
        batch_add(batch,
                  (struct batch_item){BATCH_DAY, station->id, .closed = {day, station->closed_days++}});
}

void batch_free(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        struct batch_item *item = &batch->items[i];
        if (item->kind == BATCH_STATION)
            station_release(item->station);
        else if (item->kind == BATCH_SEGMENT)
            buffer_free(&item->sealed.segment.bytes);
    }
    free(batch->items);
    *batch = (struct batch){0};
}
