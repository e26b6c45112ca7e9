/* Predictions as JSON on one line, for HTTP, events and MQTT. http/openapi.json describes it. */
#pragma once

#include "receiver/playback.h"

/* Remembers forecasts' text until it changes, in 64 MB at most. Zero-initialise; one thread uses it. */
struct forecast_memo {
    struct memo_entry *entries; /* by the station's id */
    size_t count, bytes;
};

void forecast_memo_free(struct forecast_memo *memo);

/* What clients are told now. False, having written nothing, if the station has no reading. `memo` may be
 * NULL. */
bool forecast_json(const struct station *station, int64_t now_s, int64_t stale_after_s,
                   struct forecast_memo *memo, struct buffer *out);

void playback_row_json(const struct playback_row *row, enum playback_view view, struct buffer *out);
