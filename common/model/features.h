/* How readings become the networks' inputs. Training settles the plan; history.c follows it.
 *
 *     columns -> channels -> signals -> taps
 *
 * A channel is one scaled number from a reading. In a time series its anomaly is what the calendar does not
 * explain; that is what is remembered, filtered, and estimated while the sensor is silent. The signals are
 * everything known at a reading, in one array, and each tap makes one feature from one or two of them. */
#pragma once

#include "model/calendar.h"
#include "table/schema.h"

#include "model.pb-c.h"

enum {
    FEATURES_MAX = 1 << 16,
    FEATURES_MAX_TIMED_CHANNELS = 512,
    FEATURES_MAX_LAGS = 32,
    FEATURES_MAX_LAG = 512,
    FEATURES_MAX_FILTERS = 16,
};

enum channel_kind {
    CHANNEL_VALUE,
    CHANNEL_INCREASE, /* of a counter, a cadence */
    CHANNEL_SINE,     /* of an angle, times the column `partner`, a speed, unless that is the angle itself */
    CHANNEL_COSINE,
    CHANNEL_LABEL, /* 1 if the column holds the label `partner` */
};

struct channel {
    enum channel_kind kind;
    uint32_t column, partner;
    bool tamed;          /* a long upper tail is drawn in by a root: see channel_scaled() */
    double low, high;    /* the usual range, before scaling */
    double centre, gain; /* after taming */
    float memory;        /* the share of its own anomaly that a silent sensor keeps from slot to slot */
};

/* z <- (1 - gain) · e^(2πi · turns) · z + gain · anomaly, each slot. With no turns it is a running mean;
 * otherwise it follows the recent strength and phase of a cycle. */
struct filter {
    float gain, turns;
};

/* (plus - minus - centre) · gain, of two signals. */
struct tap {
    uint32_t plus, minus;
    float centre, gain;
};

struct features {
    bool timed;
    struct calendar calendar;
    struct channel *channels;
    size_t channel_count;
    float *climate;    /* timed: calendar terms × channels, the scaled value that the calendar expects */
    float *neighbours; /* timed: channels × channels, each anomaly's regression on the others */
    uint32_t lags[FEATURES_MAX_LAGS]; /* in slots, rising from 1 */
    size_t lag_count;
    struct filter filters[FEATURES_MAX_FILTERS];
    size_t filter_count;
    struct tap *taps; /* the calendar's terms come first, with no centre */
    size_t count;
};

/* The signals are a zero, the calendar's terms, and then each view of all the channels. */
enum { SIGNAL_ZERO, SIGNAL_CALENDAR };

/* Data without times has only the first two views. After the lags come two views for each filter. */
enum { VIEW_VALUE, VIEW_MISSING, VIEW_ANOMALY, VIEW_LAGS };

/* The real part; the imaginary part is the next view. */
size_t features_filter_view(const struct features *features, size_t filter);
uint32_t features_signal(const struct features *features, size_t view, size_t channel);
size_t features_signal_count(const struct features *features);

/* Before scaling; NaN if it is missing. For a counter this is still the running total. */
double channel_read(const struct channel *channel, const struct schema *schema, const double *values);
float channel_scaled(const struct channel *channel, double value);
bool channel_is_component(const struct channel *channel); /* of an angle */
bool channel_reads_column(const struct channel *channel, size_t column);

struct features *features_copy(const struct features *features);
void features_free(struct features *features);

/* The message borrows from the features; release it with features_message_free(). */
Slipcast__Features *features_to_message(const struct features *features);
void features_message_free(Slipcast__Features *message);

/* Trusts nothing in the message, and borrows nothing from it. */
struct features *features_from_message(const Slipcast__Features *message, const struct schema *schema,
                                       struct error *err);
