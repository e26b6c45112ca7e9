/* All that the receiver knows of a station, apart from its sealed history.
 *
 * Ingest changes a private copy. What the fleet hands out is a snapshot of what is committed: it never
 * changes, and any thread may read it until station_release(). */
#pragma once

#include "link/key.h"
#include "link/position.h"
#include "receiver/segment.h"
#include "receiver/tally.h"

#include <stdatomic.h>

/* The codec's state in one model. Both are NULL before the first block. */
struct decoding {
    const struct model *model; /* the catalogue's, which outlives every station */
    struct serving *state;
};

struct station {
    char name[STATION_NAME_MAX + 1];
    int64_t id; /* in the store, from 1 */

    struct decoding newest; /* after the newest reading: what forecasts come from */
    struct decoding behind; /* only while a reinstalled sender repeats older readings */
    struct position position;

    bool connected;
    int64_t first_seen_s, last_seen_s;
    int64_t received_s;     /* when the newest reading arrived */
    uint64_t missing_model; /* not 0 while its blocks wait for a model that the receiver lacks */

    struct tally total;
    uint64_t blocks, connections;
    uint64_t gaps, lost_blocks;

    struct score_trend trend;   /* for score_judge(), with newest.model */
    struct score_report report; /* the newest; only its dead inputs are kept */

    /* Not yet in the store's other tables. */
    struct tally reading_day, traffic_day;
    int64_t closed_days;
    struct segment segment;
    int64_t segment_number; /* the sealed ones have lower numbers */

    atomic_uint references;
};

/* Blocks that nobody can deliver any more. */
struct gap {
    bool has_start;         /* false if nothing came before it */
    int64_t start_s, end_s; /* the readings on either side */
    uint64_t lost_blocks;   /* 0 if unknown */
    int64_t noticed_s;
};

/* Both give one reference. */
struct station *station_create(const char *name, int64_t id);
struct station *station_copy(const struct station *station);

const struct station *station_hold(const struct station *station);

/* Takes NULL too. */
void station_release(const struct station *station);

/* Whether its readings have times, and not row numbers. True before the first. */
bool station_has_times(const struct station *station);

/* Counts bytes on the day of `now_s`. If that ends another day, returns what it held; else an empty tally. */
struct tally station_count_traffic(struct station *station, struct traffic traffic, int64_t now_s);

/* The same for what falls on the day of the readings, which `part` names. */
struct tally station_count_readings(struct station *station, const struct tally *part);

struct decoding decoding_copy(const struct decoding *decoding);
void decoding_free(struct decoding *decoding);

void station_save(const struct station *station, struct buffer *out);

typedef const struct model *model_finder(void *context, uint64_t id, struct error *err);

/* Into a station that was just created. After a failure it is only fit for release. */
bool station_restore(struct station *station, struct cursor *in, model_finder *find, void *context,
                     struct error *err);
