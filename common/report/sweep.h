/* Trains along the trade-off between bits and error, on all cores, and judges every point on readings that no
 * part of training has seen. */
#pragma once

#include "report/baselines.h"
#include "report/profile.h"

enum { SWEEP_MAX_GOALS = 64, SWEEP_MAX_SEEDS = 100 };

#define SWEEP_ADVISED_EXCESS 0.01 /* the advised point has the fewest bits within this of the best error */

struct sweep_plan {
    struct train_options training;
    enum goal_kind kind;            /* GOAL_BITS, or GOAL_CHANNEL for values of α */
    double values[SWEEP_MAX_GOALS]; /* rising */
    size_t value_count, seed_count;
    struct rule rule; /* as for profile_create() */
    bool without_baselines;
};

/* A model's figures on one set of readings. */
struct sweep_figures {
    struct evaluation lengths[RATING_LENGTHS];
    struct channel_figures channel;
};

struct sweep_point {
    double value;
    uint64_t seed;
    struct model *model;
    struct sweep_figures test;
    struct sweep_figures training; /* on at most 10,000 readings, and in the longest blocks only */
};

struct sweep {
    struct sweep_plan plan;
    struct trainer *trainer;
    struct table *training, *test; /* with the models' columns */
    struct sweep_point *points;    /* value_count × seed_count */
    size_t point_count;
    struct baseline readings, prediction; /* approaches 1 and 3 */
    double lossless_bits;

    const struct sweep_point *advised;
    struct trial *trial; /* of that point, on the test readings */
    struct profile *profile;
};

/* With a `test_path` of NULL some of the table is set aside: the last quarter of a time series, but no more
 * than a year, or else a fifth of the rows at random. */
struct sweep *sweep_run(const struct table *table, const char *test_path, const struct table_options *reading,
                        const struct sweep_plan *plan, struct progress *progress, struct error *err);
void sweep_free(struct sweep *sweep);

/* One value's test figures in blocks of one of the three lengths, averaged over the seeds. */
struct sweep_mean {
    double bound_bits, independent_bound_bits, payload_bits, error, accuracy;
    double lowest_error, highest_error;
};

struct sweep_mean sweep_mean(const struct sweep *sweep, size_t value, size_t length);

/* "bits" or "alpha". */
const char *sweep_option_name(const struct sweep *sweep);
