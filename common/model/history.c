/* Follows the plan of features.h, one reading at a time. */
#include "model/features.h"
#include "model/model.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NEVER_SEEN = 1 << 24, SHORTEST_FORGOTTEN_GAP = 96 };
#define SIGNAL_LIMIT 1e4F

struct sensor {
    uint32_t silence;    /* slots since its last value, up to NEVER_SEEN */
    double accepted;     /* that value, unscaled */
    double offered;      /* the last value read, wild or not */
    double total_before; /* a counter's last total from an earlier slot */
    double total_now;
};

struct history {
    const struct model *model;
    const struct features *plan;
    int64_t time_s, slot;
    uint32_t age; /* slots since the start, up to NEVER_SEEN; 0 before the first reading */
    struct sensor *sensors;
    float *ring; /* depth × channels: the anomalies of the last slots, the newest at `head` */
    size_t depth, head;
    float *filtered; /* 2 × filters × channels, up to the slot before the newest */
    struct phasor rotations[FEATURES_MAX_FILTERS];
    float *expected; /* each channel's climate in the newest slot */
    float *signals, *views, *features;
};

static float *view(const struct history *history, size_t index)
{
    return history->views + index * history->plan->channel_count;
}

static float *anomalies(const struct history *history, size_t lag)
{
    const size_t row = history->head >= lag ? history->head - lag : history->head + history->depth - lag;
    return history->ring + row * history->plan->channel_count;
}

static size_t filtered_size(const struct features *plan)
{
    return 2 * plan->filter_count * plan->channel_count;
}

static void forget(struct history *history)
{
    const struct features *plan = history->plan;
    history->age = 0;
    history->head = 0;
    memset(history->ring, 0, history->depth * plan->channel_count * sizeof(float));
    memset(history->filtered, 0, filtered_size(plan) * sizeof(float));
    for (size_t c = 0; c < plan->channel_count; c++)
        history->sensors[c] = (struct sensor){NEVER_SEEN, NAN, NAN, NAN, NAN};
}

struct history *history_create(const struct model *model)
{
    const struct features *plan = model->features;
    struct history *history = allocate(1, sizeof *history);
    history->model = model;
    history->plan = plan;
    history->depth = 1 + (plan->lag_count ? plan->lags[plan->lag_count - 1] : 1);
    history->sensors = allocate(plan->channel_count, sizeof *history->sensors);
    history->ring = allocate(history->depth * plan->channel_count, sizeof(float));
    history->filtered = allocate(filtered_size(plan), sizeof(float));
    history->expected = allocate(plan->channel_count, sizeof(float));
    history->signals = allocate(features_signal_count(plan), sizeof(float));

    history->views = history->signals + features_signal(plan, 0, 0);
    history->features = allocate(plan->count, sizeof(float));
    for (size_t i = 0; i < plan->filter_count; i++)
        history->rotations[i] = phasor_at(plan->filters[i].turns);
    forget(history);
    return history;
}

void history_free(struct history *history)
{
    if (!history)
        return;
    free(history->sensors);
    free(history->ring);
    free(history->filtered);
    free(history->expected);
    free(history->signals);
    free(history->features);
    free(history);
}

/* Also takes NaN to a limit. */
static float bounded(float value)
{
    return value > -SIGNAL_LIMIT ? MIN(value, SIGNAL_LIMIT) : -SIGNAL_LIMIT;
}

static void apply_taps(struct history *history)
{
    const float *signals = history->signals;
    for (size_t i = 0; i < history->plan->count; i++) {
        const struct tap *tap = &history->plan->taps[i];
        history->features[i] = (signals[tap->plus] - signals[tap->minus] - tap->centre) * tap->gain;
    }
}

static void add_untimed(struct history *history, const double *values)
{
    const struct features *plan = history->plan;
    float *scaled = view(history, VIEW_VALUE), *missing = view(history, VIEW_MISSING);
    for (size_t c = 0; c < plan->channel_count; c++) {
        const struct channel *channel = &plan->channels[c];
        const double value = channel_read(channel, history->model->schema, values);
        const double margin = 2 * (channel->high - channel->low);
        missing[c] = isnan(value) ? 1 : 0;
        scaled[c] =
            isnan(value)
                ? 0
                : channel_scaled(channel, CLAMP(value, channel->low - margin, channel->high + margin));
    }
}

/* The filters' views, which take in the newest slot. */
static void run_filters(struct history *history)
{
    const struct features *plan = history->plan;
    const size_t channels = plan->channel_count;
    const float *now = anomalies(history, 0);
    for (size_t i = 0; i < plan->filter_count; i++) {
        const float *real = history->filtered + 2 * i * channels, *imaginary = real + channels;
        float *out = view(history, features_filter_view(plan, i));
        float gain = plan->filters[i].gain;
        if (plan->filters[i].turns == 0) /* a young mean is the mean of all that there is */
            gain = MAX(gain, 1 / (float)history->age);
        const float cosine = (1 - gain) * history->rotations[i].cosine;
        const float sine = (1 - gain) * history->rotations[i].sine;
        /* The tiny term keeps a filter of zeros from decaying into subnormal numbers, which are slow. */
        for (size_t c = 0; c < channels; c++) {
            out[c] = cosine * real[c] - sine * imaginary[c] + gain * now[c] + 1e-20F;
            out[channels + c] = sine * real[c] + cosine * imaginary[c];
        }
    }
}

/* Opens the next slot with every sensor silent. The filters' views must be up to date. */
static void step(struct history *history)
{
    const struct features *plan = history->plan;
    memcpy(history->filtered, view(history, features_filter_view(plan, 0)),
           filtered_size(plan) * sizeof(float));
    const float *before = anomalies(history, 0);
    history->head = history->head + 1 == history->depth ? 0 : history->head + 1;
    history->age = MIN(history->age + 1, NEVER_SEEN);
    float *now = anomalies(history, 0);
    for (size_t c = 0; c < plan->channel_count; c++) {
        struct sensor *sensor = &history->sensors[c];
        now[c] = plan->channels[c].memory * before[c];
        sensor->silence = MIN(sensor->silence + 1, NEVER_SEEN);
        sensor->total_before = sensor->total_now;
    }
}

static void move_to(struct history *history, int64_t time_s)
{
    const int64_t slot = model_slot(history->model, time_s), steps = slot - history->slot;
    if (!history->age || time_s < history->time_s ||
        steps > MAX(4 * (int64_t)history->depth, SHORTEST_FORGOTTEN_GAP)) {
        forget(history);
        history->age = 1;
    } else {
        for (int64_t i = 0; i < steps; i++) {
            if (i)
                run_filters(history);
            step(history);
        }
    }
    history->time_s = time_s;
    history->slot = slot;
}

static void look_at_calendar(struct history *history)
{
    const struct features *plan = history->plan;
    const size_t channels = plan->channel_count, count = calendar_size(plan->calendar);
    float *terms = history->signals + SIGNAL_CALENDAR, *restrict expected = history->expected;
    model_clock(history->model, history->time_s, terms);
    for (size_t c = 0; c < channels; c++) {
        float sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += terms[i] * plan->climate[i * channels + c];
        expected[c] = sum;
    }
}

/* Weather may leave the range of the training data, but it does not leap out of it. A leap is believed once a
 * second reading bears it out, unless it is absurd. */
static bool is_wild(const struct channel *channel, const struct sensor *sensor, double value)
{
    const double range = channel->high - channel->low;
    const double outside = MAX(channel->low - value, value - channel->high);
    if (outside <= range / 2 || fabs(value - sensor->accepted) <= range)
        return false;
    if (outside > 10 * range)
        return true;
    return !channel->tamed && fabs(value - sensor->offered) > range;
}

/* The channel's value in this reading, unscaled, or NaN. */
static double take_value(struct history *history, size_t c, const double *values)
{
    const struct channel *channel = &history->plan->channels[c];
    struct sensor *sensor = &history->sensors[c];
    double value = channel_read(channel, history->model->schema, values);
    if (channel->kind == CHANNEL_INCREASE && isfinite(value)) {
        sensor->total_now = value;
        value = counter_increase(sensor->total_before, value);
        if (sensor->silence < NEVER_SEEN)
            value /= MAX(sensor->silence, 1);
    }
    if (!isfinite(value))
        return NAN;
    const bool wild = is_wild(channel, sensor, value);
    sensor->offered = value;
    if (wild)
        return NAN;
    sensor->accepted = value;
    return value;
}

/* A sensor is back, `surprise` away from its estimate. Spreading that over the silence keeps it from looking
 * like a sudden change. */
static void mend_silence(struct history *history, size_t c, float surprise)
{
    const struct features *plan = history->plan;
    const float silence = (float)history->sensors[c].silence;
    for (size_t lag = 1; lag < MIN(history->depth, history->sensors[c].silence); lag++) {
        float *past = anomalies(history, lag) + c;
        *past = bounded(*past + surprise * (1 - (float)lag / silence));
    }
    for (size_t i = 0; i < plan->filter_count; i++) {
        const float spans = (silence - 1) * plan->filters[i].gain;
        if (plan->filters[i].turns == 0)
            history->filtered[2 * i * plan->channel_count + c] += surprise * spans / (spans + 2);
    }
}

/* A silent sensor moves with the others, while what set it apart from them fades. */
static void estimate_silent(struct history *history)
{
    const struct features *plan = history->plan;
    const float *before = anomalies(history, 1);
    float *now = anomalies(history, 0);
    for (size_t c = 0; c < plan->channel_count; c++) {
        if (!history->sensors[c].silence)
            continue;
        const float *weights = plan->neighbours + c * plan->channel_count;
        const float memory = history->age > 1 ? plan->channels[c].memory : 0;
        float estimate = memory * before[c];
        for (size_t other = 0; other < plan->channel_count; other++)
            estimate += weights[other] * (now[other] - memory * before[other]);
        now[c] = fabsf(estimate) > 1e-10F ? bounded(estimate) : 0;
        for (size_t lag = 1; history->age == 1 && lag < history->depth; lag++)
            anomalies(history, lag)[c] = now[c];
    }
}

static void fill_views(struct history *history)
{
    const struct features *plan = history->plan;
    const size_t channels = plan->channel_count;
    const float *now = anomalies(history, 0);
    float *value = view(history, VIEW_VALUE), *missing = view(history, VIEW_MISSING);
    for (size_t c = 0; c < channels; c++) {
        const float silence = (float)history->sensors[c].silence;
        value[c] = now[c] + history->expected[c];
        missing[c] = silence / (silence + 2);
    }
    memcpy(view(history, VIEW_ANOMALY), now, channels * sizeof(float));
    for (size_t i = 0; i < plan->lag_count; i++)
        memcpy(view(history, VIEW_LAGS + i), anomalies(history, plan->lags[i]), channels * sizeof(float));
    run_filters(history);
}

static void add_timed(struct history *history, int64_t time_s, const double *values)
{
    move_to(history, time_s);
    look_at_calendar(history);
    float *now = anomalies(history, 0);
    for (size_t c = 0; c < history->plan->channel_count; c++) {
        const double value = take_value(history, c, values);
        if (isnan(value))
            continue;
        const float anomaly =
            bounded(channel_scaled(&history->plan->channels[c], value) - history->expected[c]);
        if (history->sensors[c].silence > 1)
            mend_silence(history, c, anomaly - now[c]);
        now[c] = anomaly;
        history->sensors[c].silence = 0;
    }
    estimate_silent(history);
    fill_views(history);
}

void history_add(struct history *history, int64_t time_s, const double *values)
{
    if (history->plan->timed)
        add_timed(history, time_s, values);
    else
        add_untimed(history, values);
    apply_taps(history);
}

const float *history_features(const struct history *history)
{
    return history->features;
}

void history_save(const struct history *history, struct buffer *out)
{
    const struct features *plan = history->plan;
    if (!plan->timed) {
        buffer_put_floats(out, history->features, plan->count);
        return;
    }
    buffer_put_signed(out, history->time_s);
    buffer_put_varint(out, history->age);
    for (const struct sensor *sensor = history->sensors; sensor < history->sensors + plan->channel_count;
         sensor++) {
        buffer_put_varint(out, sensor->silence);
        buffer_put_double(out, sensor->accepted);
        buffer_put_double(out, sensor->offered);
        buffer_put_double(out, sensor->total_before);
        buffer_put_double(out, sensor->total_now);
    }
    for (size_t lag = 0; lag < history->depth; lag++)
        buffer_put_floats(out, anomalies(history, lag), plan->channel_count);
    buffer_put_floats(out, history->filtered, filtered_size(plan));
}

static bool restore_timed(struct history *history, struct cursor *in)
{
    const struct features *plan = history->plan;
    history->time_s = cursor_signed(in);
    history->slot = model_slot(history->model, history->time_s);
    const uint64_t age = cursor_varint(in);
    history->age = (uint32_t)MIN(age, NEVER_SEEN);
    for (struct sensor *sensor = history->sensors; sensor < history->sensors + plan->channel_count;
         sensor++) {
        const uint64_t silence = cursor_varint(in);
        sensor->silence = (uint32_t)MIN(silence, NEVER_SEEN);
        sensor->accepted = cursor_double(in);
        sensor->offered = cursor_double(in);
        sensor->total_before = cursor_double(in);
        sensor->total_now = cursor_double(in);
    }
    for (size_t lag = 0; lag < history->depth; lag++)
        cursor_floats(in, anomalies(history, lag), plan->channel_count);
    cursor_floats(in, history->filtered, filtered_size(plan));
    if (in->failed || !history->age)
        return !in->failed;
    look_at_calendar(history);
    fill_views(history);
    apply_taps(history);
    return true;
}

bool history_restore(struct history *history, struct cursor *in)
{
    if (!history->plan->timed)
        cursor_floats(in, history->features, history->plan->count);
    else if (!restore_timed(history, in))
        forget(history);
    return !in->failed;
}
