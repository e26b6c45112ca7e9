/* What clients are told of a station at a given moment. */
#pragma once

#include "receiver/station.h"

/* Training rates the intervals for waits up to this long. After it nothing is rolled forward: clients get the
 * newest reading's own forecast, with its valid times in the past. */
enum { FORECAST_MAX_ROLL_CADENCES = 1 << (RATING_AGES - 2) };

struct freshness {
    int64_t age_s; /* of the newest reading; without times, since it arrived */
    bool stale;    /* also with no reading, or one dated more than a day ahead */
};

struct forecast {
    int64_t reading_s; /* the newest reading's time, or its row */
    int64_t from_s;    /* what the horizons count from: later than the reading once rolled forward */
    struct freshness freshness;
    float outputs[MODEL_MAX_OUTPUTS];     /* those of station->newest.model */
    float half_widths[MODEL_MAX_OUTPUTS]; /* of the 80% intervals */
};

/* `stale_after_s` is 0 for the default: the longest horizon, but at least three cadences; a day without
 * times.
 */
struct freshness forecast_freshness(const struct station *station, int64_t now_s, int64_t stale_after_s);

/* False if the station has no reading yet. */
bool forecast_make(struct forecast *forecast, const struct station *station, int64_t now_s,
                   int64_t stale_after_s);

/* No hold-out knows a season that it has not seen, but the station's live error does, so intervals follow it.
 * This gives the factor in sixteenths of a doubling, which history keeps with each block. */
int forecast_widening(const struct station *station);
void forecast_widen(const struct model *model, int widening, float *half_widths);

/* The 80% interval of an output that is a number or a counter's increase. */
void forecast_interval(const struct model *model, size_t output, float value, float half_width, float *low,
                       float *high);

/* Whether a forecast made from this state at `now_s` is rolled forward to then. */
bool forecast_rolls(const struct decoding *decoding, int64_t now_s);

/* When the clock alone next rolls the forecast or turns it stale; INT64_MAX for never. */
int64_t forecast_next_change_s(const struct station *station, int64_t now_s, int64_t stale_after_s);
