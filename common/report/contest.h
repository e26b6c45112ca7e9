/* What the two baselines share: the readings as one run of rows, a quantizer for one signal, and a receiver.
 */
#pragma once

#include "report/baselines.h"

#define CONTEST_RIDGE 1e-4

enum { CONTEST_MAX_LAGS = 8 };

/* The training rows, then the test rows. */
struct contest {
    const struct trainer *trainer;
    const struct model *model;
    const struct table *training, *test;
    size_t rows, first_test;
    size_t clock_size; /* at least 1, a zero without times, so that a receiver always has an input */
    float *clock;      /* rows × clock_size */
    float *test_truth; /* test rows × outputs */
    size_t lag_count;  /* 1 without times */
    size_t *lagged;    /* rows × lag_count: the newest row at each lag; the first lag is none */
};

int64_t contest_time_s(const struct contest *contest, size_t row);
const double *contest_values(const struct contest *contest, size_t row);

struct rounding {
    double step; /* 0 drops the signal */
    double band; /* the level stays until the signal is this many steps from it */
};

struct signal_cost {
    double training_bits, test_bits; /* a row */
    double distortion;               /* the mean square on the training rows */
};

/* `signal` and `received` have a value for each row. In a time series the level's changes are coded, given
 * the change before. */
struct signal_cost contest_send(const struct contest *contest, const float *signal, struct rounding rounding,
                                float *received);

/* What the receiver has: `count` signals of `rows` values each. */
struct reception {
    const float **signals;
    size_t count, lag_count;
    const float *hints; /* NULL, or rows × outputs that were worked out from the signals */
};

size_t reception_width(const struct contest *contest, struct reception reception);

/* The signals at each lag, the hints and the clock, for the given rows or, with NULL, for the first `count`.
 * The caller frees the result. */
float *reception_features(const struct contest *contest, struct reception reception, const size_t *rows,
                          size_t count);

/* Turns one row of predictions, in the targets' units, into hints: scaled as a network gives them. */
void contest_scale_hints(const struct model *model, float *outputs);

/* Trains a receiver on the training rows and scores it on the test rows. With hints, the best of that
 * receiver, the hints alone and their mean counts, so that a poor fit is never held against the baseline. */
struct baseline_point contest_score(const struct contest *contest, struct reception reception, double bits);

/* Adds the point unless another beats it, and removes those that it beats. */
void baseline_add(struct baseline *baseline, struct baseline_point point);
