#include "receiver/forecast.h"

#include "base/memory.h"
#include "base/units.h"

#include <math.h>

#define WIDENINGS_A_DOUBLING 16.0
#define LEAST_FACTOR 0.7
#define GREATEST_FACTOR 3.0
#define TRAINING_DAYS 4.0 /* training's figure counts as much as this many daily reports */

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

int forecast_widening(const struct station *station)
{
    const struct model *model = station->newest.model;
    const struct score_verdict verdict = score_judge(&station->trend, model);
    const double live = verdict.model_error, rated = verdict.expected_error,
                 uncoded = model->rating.uncompressed_error;
    if (model->class_count || !isfinite(live) || !(rated > 0))
        return 0;
    /* The station scores its model before coding, which adds about the variance that it did in training. */
    const double ratio = sqrt(live * live + fmax(rated * rated - uncoded * uncoded, 0)) / rated;
    const double factor = pow(ratio, station->trend.reports / (station->trend.reports + TRAINING_DAYS));
    return (int)lround(WIDENINGS_A_DOUBLING * log2(CLAMP(factor, LEAST_FACTOR, GREATEST_FACTOR)));
}

void forecast_widen(const struct model *model, int widening, float *half_widths)
{
    const float factor = (float)exp2(widening / WIDENINGS_A_DOUBLING);
    for (size_t i = 0; i < model->output_count; i++)
        half_widths[i] *= factor;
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
    forecast_widen(newest->model, forecast_widening(station), forecast->half_widths);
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
