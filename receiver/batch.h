/* What one commit writes. Ingest fills it, and then hands it whole to the thread that writes. */
#pragma once

#include "receiver/station.h"

enum batch_kind { BATCH_STATION, BATCH_SEGMENT, BATCH_DAY, BATCH_GAP, BATCH_MODEL, BATCH_PRUNE };

struct batch_item {
    enum batch_kind kind;
    int64_t station_id;
    union {
        const struct station *station; /* a reference */
        struct {
            struct segment segment; /* owned */
            int64_t number;
            int64_t dated_s; /* what retention goes by */
        } sealed;
        struct {
            struct tally tally;
            int64_t serial;
        } closed;
        struct gap gap;
        struct {
            uint64_t id;
            const struct buffer *file; /* the catalogue's */
        } model;
        int64_t prune_before_s;
    };
};

/* Zero-initialise. */
struct batch {
    struct batch_item *items;
    size_t count, capacity;
};

void batch_add(struct batch *batch, struct batch_item item);

/* Takes a day that the station has closed. Does nothing for an empty one. */
void batch_add_day(struct batch *batch, struct station *station, struct tally day);

/* Leaves it empty. */
void batch_free(struct batch *batch);
