/* Stamps to instants, one row after another: the order of rows settles the hour that daylight saving repeats.
 */
#pragma once

#include "base/buffer.h"
#include "table/stamp.h"
#include "table/zone.h"

struct timeline {
    const struct zone *zone; /* borrowed; NULL if none was given */
    bool zone_required;      /* otherwise a time without one is UTC */
    enum date_order date_order;
    bool started, descending;
    bool in_doubt; /* the last time was in a repeated hour */
    int64_t previous_s;
};

enum timeline_result {
    TIMELINE_OK,
    TIMELINE_INVALID,   /* no such date */
    TIMELINE_UNSETTLED, /* needs an option, which `err` names */
};

enum timeline_result timeline_advance(struct timeline *timeline, const struct stamp *stamp, int64_t *time_s,
                                      struct error *err);

/* Everything but the zone and whether one is required. */
void timeline_save(const struct timeline *timeline, struct buffer *out);
bool timeline_restore(struct timeline *timeline, struct cursor *in);
