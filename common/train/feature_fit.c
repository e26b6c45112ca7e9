#include "train/feature_fit.h"

#include "base/memory.h"
#include "base/units.h"
#include "model/features.h"
#include "model/truth.h"
#include "train/spread.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SHORTEST_REACH = 8, MANY_CHANNELS = 32, CROWD_OF_CHANNELS = 200 };

/* A tap's deviation. Weight decay holds back the networks' use of a feature the more, the smaller it is. Slow
 * features are small, since a record holds few independent values of them to learn from. */
#define EMPHASIS_DAY 2.0F
#define EMPHASIS_RECENT 1.0F
#define EMPHASIS_EARLIER 0.5F
#define EMPHASIS_MEAN 0.25F
#define RECENT_SHARE 0.15 /* of the reach */

/* How much of a channel's past the networks see. */
enum detail { DETAIL_LEAST, DETAIL_LITTLE, DETAIL_USUAL, DETAIL_FULL };

/* The lags that changes are taken over, in 24ths of the reach. */
static const struct {
    double share;
    enum detail detail;
} lag_ladder[] = {
    {1, DETAIL_USUAL}, {2, DETAIL_FULL},   {3, DETAIL_LEAST},   {6, DETAIL_USUAL},
    {9, DETAIL_FULL},  {12, DETAIL_USUAL}, {15, DETAIL_FULL},   {18, DETAIL_FULL},
    {21, DETAIL_FULL}, {23, DETAIL_FULL},  {24, DETAIL_LITTLE},
};

/* Running means and daily cycles, over so many reaches. */
static const struct {
    double reaches, cycles_a_day;
    enum detail detail;
} filter_ladder[] = {
    {1, 0, DETAIL_LITTLE}, {4, 0, DETAIL_USUAL}, {20, 0, DETAIL_FULL},
    {2, 1, DETAIL_FULL},   {10, 1, DETAIL_FULL}, {7, 2, DETAIL_FULL},
};

struct planning {
    struct features *plan;
    enum detail lag_details[FEATURES_MAX_LAGS], filter_details[FEATURES_MAX_FILTERS];
};

static void add_tap(struct features *plan, uint32_t plus, uint32_t minus, float emphasis)
{
    plan->taps = reallocate(plan->taps, plan->count + 1, sizeof *plan->taps);
    plan->taps[plan->count++] = (struct tap){plus, minus, 0, emphasis};
}

/* How far back single slots are remembered: a day where that is possible, since weather repeats daily, and at
 * least as far as the forecast looks ahead. */
static double choose_reach(const struct model *model, const struct table *table)
{
    const double cadence_s = (double)model->cadence_s, day = DAY_S / cadence_s;
    const double ahead = (double)truth_wait_s(model) / cadence_s;
    const double reach =
        day >= 4 && day <= FEATURES_MAX_LAG && model->features->calendar.day_harmonics ? day : 2 * ahead;
    return CLAMP(MIN(reach, (double)table->row_count / 8), SHORTEST_REACH, FEATURES_MAX_LAG);
}

static void add_lag(struct planning *planning, uint32_t lag, enum detail detail)
{
    struct features *plan = planning->plan;
    if (plan->lag_count && lag <= plan->lags[plan->lag_count - 1]) {
        planning->lag_details[plan->lag_count - 1] = MIN(planning->lag_details[plan->lag_count - 1], detail);
        return;
    }
    planning->lag_details[plan->lag_count] = detail;
    plan->lags[plan->lag_count++] = lag;
}

static void choose_memory(struct planning *planning, const struct model *model, const struct table *table)
{
    struct features *plan = planning->plan;
    const double reach = choose_reach(model, table), day = DAY_S / (double)model->cadence_s;
    for (uint32_t lag = 1; lag == 1 || lag < reach / 32; lag *= 2)
        add_lag(planning, lag, lag == 1 ? DETAIL_USUAL : DETAIL_FULL);
    for (size_t i = 0; i < COUNT_OF(lag_ladder); i++)
        add_lag(planning, (uint32_t)lround(lag_ladder[i].share * reach / 24), lag_ladder[i].detail);
    for (size_t i = 0; i < COUNT_OF(filter_ladder); i++) {
        const double cycles = filter_ladder[i].cycles_a_day;
        const double span = filter_ladder[i].reaches * (cycles ? day : reach);
        /* A filter that spans much of the record would only tell the network which row it is looking at. */
        if (cycles > (double)plan->calendar.day_harmonics || 8 * span > (double)table->row_count)
            continue;
        planning->filter_details[plan->filter_count] = filter_ladder[i].detail;
        plan->filters[plan->filter_count++] = (struct filter){(float)(1 / span), (float)(cycles / day)};
    }
}

static enum detail detail_of(const struct model *model, const struct channel *channel)
{
    const size_t channels = model->features->channel_count;
    if (channel->kind == CHANNEL_LABEL || channels > CROWD_OF_CHANNELS)
        return DETAIL_LEAST;
    if (model->target_count <= MANY_CHANNELS && model_targets_column(model, channel->column))
        return DETAIL_FULL;
    return channels > MANY_CHANNELS ? DETAIL_LITTLE : DETAIL_USUAL;
}

static void add_past(const struct planning *planning, size_t c, enum detail detail)
{
    struct features *plan = planning->plan;
    const uint32_t now = features_signal(plan, VIEW_ANOMALY, c);
    if (detail >= DETAIL_USUAL && calendar_size(plan->calendar))
        add_tap(plan, now, SIGNAL_ZERO, EMPHASIS_RECENT);
    for (size_t i = 0; i < plan->lag_count; i++) {
        const bool recent = plan->lags[i] <= RECENT_SHARE * plan->lags[plan->lag_count - 1];
        if (planning->lag_details[i] <= detail)
            add_tap(plan, now, features_signal(plan, VIEW_LAGS + i, c),
                    recent ? EMPHASIS_RECENT : EMPHASIS_EARLIER);
    }
    for (size_t i = 0; i < plan->filter_count; i++) {
        const size_t view = features_filter_view(plan, i);
        if (planning->filter_details[i] > detail)
            continue;
        if (plan->filters[i].turns == 0) {
            add_tap(plan, now, features_signal(plan, view, c), EMPHASIS_MEAN);
        } else {
            add_tap(plan, features_signal(plan, view, c), SIGNAL_ZERO, EMPHASIS_EARLIER);
            add_tap(plan, features_signal(plan, view + 1, c), SIGNAL_ZERO, EMPHASIS_EARLIER);
        }
    }
}

/* Whether a flag for the column's absence could be learned. */
static bool is_often_missing(const struct table *table, size_t column)
{
    return table->summaries && table->summaries[column].missing > MAX(table->row_count / 200, 4);
}

void features_plan(struct model *model, const struct table *table)
{
    struct features *plan = model->features;
    struct planning planning = {.plan = plan};
    if (plan->timed)
        choose_memory(&planning, model, table);
    for (uint32_t i = 0; i < calendar_size(plan->calendar); i++)
        add_tap(plan, SIGNAL_CALENDAR + i, SIGNAL_ZERO,
                i < 2 && plan->calendar.day_harmonics ? EMPHASIS_DAY : 1);
    for (size_t c = 0; c < plan->channel_count; c++) {
        const struct channel *channel = &plan->channels[c];
        add_tap(plan, features_signal(plan, VIEW_VALUE, c), SIGNAL_ZERO, 1);
        if ((!c || channel[-1].column != channel->column) && is_often_missing(table, channel->column))
            add_tap(plan, features_signal(plan, VIEW_MISSING, c), SIGNAL_ZERO, 1);
        if (plan->timed)
            add_past(&planning, c, detail_of(model, channel));
    }
}

size_t feature_channel(const struct features *plan, size_t feature)
{
    const uint32_t signal = plan->taps[feature].plus, first = features_signal(plan, 0, 0);
    return signal < first ? SIZE_MAX : (signal - first) % plan->channel_count;
}

/* Divides each tap of the past by its deviation. The calendar's terms, the values and the flags need none of
 * that. */
static void scale_taps(struct features *plan, float *values, size_t rows)
{
    struct spread *spreads = allocate(plan->count, sizeof *spreads);
    struct tap *changes = allocate(plan->count, sizeof *changes);
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < plan->count; i++)
            spread_add(&spreads[i], values[row * plan->count + i]);
    for (size_t i = 0; i < plan->count; i++) {
        struct tap *tap = &plan->taps[i];
        changes[i].gain = 1;
        if (tap->plus < features_signal(plan, VIEW_ANOMALY, 0))
            continue;
        const double least = MAX((spreads[i].high - spreads[i].low) / 30, 1e-3);
        changes[i].centre = (float)spread_mean(&spreads[i]);
        changes[i].gain = (float)(tap->gain / MAX(spread_deviation(&spreads[i]), least));
        tap->centre = changes[i].centre / tap->gain;
        tap->gain *= changes[i].gain;
    }
    for (size_t row = 0; row < rows; row++, values += plan->count)
        for (size_t i = 0; i < plan->count; i++)
            values[i] = (values[i] - changes[i].centre) * changes[i].gain;
    free(changes);
    free(spreads);
}

float *features_fit(struct model *model, const struct table *table)
{
    struct features *plan = model->features;
    float *values = allocate(table->row_count * plan->count, sizeof *values);
    struct history *history = history_create(model);
    for (size_t row = 0; row < table->row_count; row++) {
        history_add(history, table->times_s[row], table_row(table, row));
        memcpy(values + row * plan->count, history_features(history), plan->count * sizeof *values);
    }
    history_free(history);
    if (plan->timed)
        scale_taps(plan, values, table->row_count);
    return values;
}
