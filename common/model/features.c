#include "model/features.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

size_t features_filter_view(const struct features *features, size_t filter)
{
    return VIEW_LAGS + features->lag_count + 2 * filter;
}

uint32_t features_signal(const struct features *features, size_t view, size_t channel)
{
    return (uint32_t)(SIGNAL_CALENDAR + calendar_size(features->calendar) + view * features->channel_count +
                      channel);
}

size_t features_signal_count(const struct features *features)
{
    const size_t views =
        features->timed ? features_filter_view(features, features->filter_count) : VIEW_ANOMALY;
    return features_signal(features, views, 0);
}

static double read_component(const struct channel *channel, const struct schema *schema, const double *values)
{
    const double length = channel->partner == channel->column ? 1 : values[channel->partner];
    if (length == 0) /* a calm has no direction */
        return 0;
    const struct phasor angle =
        phasor_at(values[channel->column] / schema->columns[channel->column].full_turn);
    return length * (channel->kind == CHANNEL_SINE ? angle.sine : angle.cosine);
}

bool channel_is_component(const struct channel *channel)
{
    return channel->kind == CHANNEL_SINE || channel->kind == CHANNEL_COSINE;
}

double channel_read(const struct channel *channel, const struct schema *schema, const double *values)
{
    const double value = values[channel->column];
    if (channel_is_component(channel))
        return read_component(channel, schema, values);
    if (channel->kind == CHANNEL_LABEL && !isnan(value))
        return value == channel->partner;
    return value;
}

float channel_scaled(const struct channel *channel, double value)
{
    const double knee = 0.002, limit = 1e4;
    if (channel->tamed)
        value = sqrt(sqrt(CLAMP((value - channel->low) / (channel->high - channel->low), 0, 2) + knee));
    const double scaled = (value - channel->centre) * channel->gain;
    return (float)CLAMP(scaled, -limit, limit);
}

bool channel_reads_column(const struct channel *channel, size_t column)
{
    return channel->column == column || (channel_is_component(channel) && channel->partner == column);
}

static size_t climate_size(const struct features *features)
{
    return calendar_size(features->calendar) * features->channel_count;
}

static size_t neighbours_size(const struct features *features)
{
    return features->timed ? features->channel_count * features->channel_count : 0;
}

struct features *features_copy(const struct features *features)
{
    struct features *copy = duplicate(features, 1, sizeof *features);
    copy->channels = duplicate(features->channels, features->channel_count, sizeof *copy->channels);
    copy->climate = duplicate(features->climate, climate_size(features), sizeof(float));
    copy->neighbours = duplicate(features->neighbours, neighbours_size(features), sizeof(float));
    copy->taps = duplicate(features->taps, features->count, sizeof *copy->taps);
    return copy;
}

void features_free(struct features *features)
{
    if (!features)
        return;
    free(features->channels);
    free(features->climate);
    free(features->neighbours);
    free(features->taps);
    free(features);
}

static Slipcast__Channel *channel_to_message(const struct channel *channel)
{
    Slipcast__Channel *message = allocate(1, sizeof *message);
    slipcast__channel__init(message);
    message->kind = channel->kind;
    message->column = channel->column;
    message->partner = channel->partner;
    message->tamed = channel->tamed;
    message->low = channel->low;
    message->high = channel->high;
    message->centre = channel->centre;
    message->gain = channel->gain;
    message->memory = channel->memory;
    return message;
}

static void taps_to_message(const struct features *features, Slipcast__Features *message)
{
    message->n_tap_signals = 2 * features->count;
    message->n_tap_scales = 2 * features->count;
    uint32_t *signal = message->tap_signals = allocate(message->n_tap_signals, sizeof *signal);
    float *scale = message->tap_scales = allocate(message->n_tap_scales, sizeof *scale);
    for (const struct tap *tap = features->taps; tap < features->taps + features->count; tap++) {
        *signal++ = tap->plus;
        *signal++ = tap->minus;

        *scale++ = tap->centre;
        *scale++ = tap->gain;
    }
}

Slipcast__Features *features_to_message(const struct features *features)
{
    Slipcast__Features *message = allocate(1, sizeof *message);
    slipcast__features__init(message);
    message->day_harmonics = (uint32_t)features->calendar.day_harmonics;
    message->year_harmonics = (uint32_t)features->calendar.year_harmonics;
    message->n_channels = features->channel_count;
    message->channels = allocate(features->channel_count, sizeof(Slipcast__Channel *));
    for (size_t i = 0; i < features->channel_count; i++)
        message->channels[i] = channel_to_message(&features->channels[i]);
    message->n_climate = climate_size(features);
    message->climate = features->climate;
    message->n_neighbours = neighbours_size(features);
    message->neighbours = features->neighbours;
    message->n_lags = features->lag_count;
    message->lags = duplicate(features->lags, features->lag_count, sizeof(uint32_t));
    message->n_filters = 2 * features->filter_count;
    message->filters = allocate(message->n_filters, sizeof(float));
    for (size_t i = 0; i < features->filter_count; i++) {
        message->filters[2 * i] = features->filters[i].gain;
        message->filters[2 * i + 1] = features->filters[i].turns;
    }
    taps_to_message(features, message);
    return message;
}

void features_message_free(Slipcast__Features *message)
{
    for (size_t i = 0; i < message->n_channels; i++)
        free(message->channels[i]);
    free((void *)message->channels);
    free(message->lags);
    free(message->filters);
    free(message->tap_signals);
    free(message->tap_scales);
    free(message);
}

static bool all_within(const float *values, size_t count, float low, float high)
{
    for (size_t i = 0; i < count; i++)
        if (!(values[i] >= low && values[i] <= high))
            return false;
    return true;
}

static bool channel_is_sound(const Slipcast__Channel *channel, const struct schema *schema)
{
    if (channel->kind > CHANNEL_LABEL || channel->column >= schema->column_count)
        return false;
    if ((channel->kind == CHANNEL_SINE || channel->kind == CHANNEL_COSINE) &&
        (channel->partner >= schema->column_count || !(schema->columns[channel->column].full_turn > 0)))
        return false;
    return (channel->kind != CHANNEL_INCREASE || schema->timed) && channel->low < channel->high &&
           isfinite(channel->high - channel->low) && isfinite(channel->centre) && isfinite(channel->gain) &&
           all_within(&channel->memory, 1, 0, 1);
}

static bool sizes_are_sound(const Slipcast__Features *message, bool timed)
{
    const size_t taps = message->n_tap_signals / 2;
    if (!message->n_channels || !taps || taps > FEATURES_MAX || message->n_tap_signals != 2 * taps ||
        message->n_tap_scales != 2 * taps)
        return false;
    if (!timed)
        return message->n_channels <= FEATURES_MAX && !message->day_harmonics && !message->year_harmonics &&
               !message->n_lags && !message->n_filters;
    return message->n_channels <= FEATURES_MAX_TIMED_CHANNELS &&
           message->day_harmonics <= CALENDAR_MAX_DAY_HARMONICS &&
           message->year_harmonics <= CALENDAR_MAX_YEAR_HARMONICS && message->n_lags <= FEATURES_MAX_LAGS &&
           message->n_filters % 2 == 0 && message->n_filters / 2 <= FEATURES_MAX_FILTERS;
}

/* `sizes` has the message's counts and no arrays. */
static bool contents_are_sound(const Slipcast__Features *message, const struct features *sizes,
                               const struct schema *schema)
{
    const float limit = 1e9F;
    bool sound = message->n_climate == climate_size(sizes) &&
                 message->n_neighbours == neighbours_size(sizes) &&
                 all_within(message->climate, message->n_climate, -limit, limit) &&
                 all_within(message->neighbours, message->n_neighbours, -limit, limit) &&
                 all_within(message->tap_scales, message->n_tap_scales, -limit, limit) &&
                 all_within(message->filters, message->n_filters, 0, 1);
    for (size_t i = 0; sound && i < message->n_channels; i++)
        sound = channel_is_sound(message->channels[i], schema);
    for (size_t i = 0; sound && i < message->n_lags; i++)
        sound = message->lags[i] > (i ? message->lags[i - 1] : 0) && message->lags[i] <= FEATURES_MAX_LAG;
    for (size_t i = 0; sound && i < message->n_tap_signals; i++)
        sound = message->tap_signals[i] < features_signal_count(sizes);
    return sound;
}

static void fill_from_message(struct features *features, const Slipcast__Features *message)
{
    features->channels = allocate(features->channel_count, sizeof *features->channels);
    for (size_t i = 0; i < features->channel_count; i++) {
        const Slipcast__Channel *from = message->channels[i];
        features->channels[i] = (struct channel){(enum channel_kind)from->kind,
                                                 from->column,
                                                 from->partner,
                                                 from->tamed,
                                                 from->low,
                                                 from->high,
                                                 from->centre,
                                                 from->gain,
                                                 from->memory};
    }
    features->climate = duplicate(message->climate, message->n_climate, sizeof(float));
    features->neighbours = duplicate(message->neighbours, message->n_neighbours, sizeof(float));
    for (size_t i = 0; i < features->lag_count; i++)
        features->lags[i] = message->lags[i];
    for (size_t i = 0; i < features->filter_count; i++)
        features->filters[i] = (struct filter){message->filters[2 * i], message->filters[2 * i + 1]};
    features->taps = allocate(features->count, sizeof *features->taps);
    for (size_t i = 0; i < features->count; i++) {
        const uint32_t *signals = message->tap_signals + 2 * i;
        const float *scales = message->tap_scales + 2 * i;
        features->taps[i] = (struct tap){signals[0], signals[1], scales[0], scales[1]};
    }
}

struct features *features_from_message(const Slipcast__Features *message, const struct schema *schema,
                                       struct error *err)
{
    const struct features sizes = {
        .timed = schema->timed,
        .calendar = {message->day_harmonics, message->year_harmonics},
        .channel_count = message->n_channels,
        .lag_count = message->n_lags,
        .filter_count = message->n_filters / 2,
        .count = message->n_tap_signals / 2,
    };
    if (!sizes_are_sound(message, schema->timed) || !contents_are_sound(message, &sizes, schema)) {
        error_set(err, STATUS_FAILED, "its features are out of range or do not match its columns");
        return NULL;
    }
    struct features *features = duplicate(&sizes, 1, sizeof sizes);
    fill_from_message(features, message);
    return features;
}
