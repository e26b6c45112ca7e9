/* A station's history, decoded again from its segments a row at a time, in memory that does not grow with its
 * length. It holds no transaction open, and ends where the snapshot that it was opened on does. */
#pragma once

#include "receiver/station.h"
#include "store/database.h"

enum playback_view {
    PLAYBACK_DECODED, /* each reading's own prediction, as `slipcast decode` prints it */
    /* What a client asking at each reading's time was told, allowing half a cadence for delivery. Times at
     * which there was no forecast to tell are left out. */
    PLAYBACK_SERVED,
};

struct playback_row {
    const struct model *model;
    int64_t time_s;
    int64_t known_at_s; /* the last reading behind the prediction */
    /* Served only: the time is before the station first connected, so nobody was told anything, and the row
     * supposes that each block arrived as it closed. */
    bool replayed;
    const float *outputs, *half_widths;
};

struct playback;

/* Times are inclusive. The database must outlive the playback, and may be shared with others on one thread.
 */
struct playback *playback_open(struct database *db, const struct station *station, enum playback_view view,
                               int64_t from_s, int64_t to_s, struct error *err);
void playback_close(struct playback *playback);

/* The models that rows may have, oldest first: at least one unless the station has no reading. */
const struct model *const *playback_models(const struct playback *playback, size_t *count);

enum playback_step {
    PLAYBACK_ROW,     /* valid until the next call */
    PLAYBACK_WORKING, /* no row yet; each call does a bounded amount of work */
    PLAYBACK_END,
    PLAYBACK_FAILED,
};

enum playback_step playback_next(struct playback *playback, struct playback_row *row, struct error *err);
