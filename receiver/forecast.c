#include "receiver/forecast.h"

#include "base/memory.h"
#include "base/units.h"

static int64_t stale_limit_s(const struct model *model, int64_t stale_after_s)
{
    if (stale_after_s)
        return stale_after_s;
    if (!model->cadence_s)
        return DAY_S;
    return MAX(model->horizons_s[model->horizon_count - 1], 3 * model->cadence_s);
}

/* What the age counts from. */
static int64_t birth_s(const struct station *station)
{
    return station_has_times(station) ? serving_time_s(station->newest.state) : station->received_s;
}

struct freshness forecast_freshness(const struct station *station, int64_t now_s, int64_t stale_after_s)
{
    if (!station->newest.model)
        return (struct freshness){.stale = true};
    const int64_t age_s = now_s - birth_s(station);
    return (struct freshness){age_s,
                              age_s > stale_limit_s(station->newest.model, stale_after_s) || age_s < -DAY_S};
}

bool forecast_rolls(const struct decoding *decoding, int64_t now_s)
{
    const int64_t cadence_s = decoding->model->cadence_s;
    return cadence_s && (now_s - serving_time_s(decoding->state)) / cadence_s <= FORECAST_MAX_ROLL_CADENCES;
}

bool forecast_make(struct forecast *forecast, const struct station *station, int64_t now_s,
                   int64_t stale_after_s)
{
    const struct decoding *newest = &station->newest;
    if (!newest->model)
        return false;
    forecast->reading_s = serving_time_s(newest->state);
    forecast->freshness = forecast_freshness(station, now_s, stale_after_s);
    const int64_t asked_s = forecast_rolls(newest, now_s) ? now_s : forecast->reading_s;
    forecast->from_s = serving_forecast(newest->state, asked_s, forecast->outputs, forecast->half_widths);
    return true;
}

void forecast_interval(const struct model *model, size_t output, float value, float half_width, float *low,
                       float *high)
{
    *low = value - half_width;
    *high = value + half_width;
    if (model->targets[model->outputs[output].target].kind == TARGET_INCREASE)
        *low = MAX(*low, MIN(value, 0));
}

int64_t forecast_next_change_s(const struct station *station, int64_t now_s, int64_t stale_after_s)
{
    const struct model *model = station->newest.model;
    if (!model)
        return INT64_MAX;
    const int64_t born_s = birth_s(station), stale_s = born_s + stale_limit_s(model, stale_after_s) + 1;
    const int64_t next_s = stale_s > now_s ? stale_s : INT64_MAX;
    if (!forecast_rolls(&station->newest, now_s))
        return next_s;
    return MIN(next_s, born_s + (MAX(now_s - born_s, 0) / model->cadence_s + 1) * model->cadence_s);
}
