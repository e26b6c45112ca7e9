/* Predictions as JSON on one line, for HTTP, events and MQTT. http/openapi.json describes it. */
#pragma once

#include "receiver/playback.h"

/* What clients are told now. False, having written nothing, if the station has no reading. */
bool forecast_json(const struct station *station, int64_t now_s, int64_t stale_after_s, struct buffer *out);

void playback_row_json(const struct playback_row *row, enum playback_view view, struct buffer *out);
