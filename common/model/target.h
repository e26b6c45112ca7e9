/* What a model predicts: its targets, their horizons, and the columns of predictions that follow from them.
 */
#pragma once

#include "table/schema.h"

enum { MODEL_MAX_OUTPUTS = 1024, TARGET_MAX_STEPS = 1 << 16 /* cadences in a horizon or a window */ };

#define TARGET_MAX_SIZE 1e30F /* of a centre or a scale: predictions are floats */

enum target_kind {
    TARGET_NUMBER,
    TARGET_INCREASE, /* of a counter, since the reading before or over the window */
    TARGET_ANGLE,    /* two outputs, the expected sine and cosine, since a mean of degrees means nothing */
    TARGET_CLASS,
    TARGET_EVENT, /* such as rain>0: a class whose labels are false and true */
};

enum comparison { ABOVE, AT_LEAST, BELOW, AT_MOST, EQUAL };

struct target {
    char *name;    /* temp, rain>0 */
    size_t column; /* in the model's schema */
    enum target_kind kind;
    enum comparison comparison; /* of an event */
    double threshold;
    double *classes;     /* of a class: the column's value for each, in rising order */
    char **labels;       /* of a class or an event, else NULL */
    size_t width;        /* outputs at each horizon: 1, 2 for an angle, or the number of labels */
    bool in_days;        /* its horizons were asked for in days, and are named so */
    bool never_negative; /* as rain is: no prediction goes below 0 */
    /* Networks give (prediction - centre) / scale. For classes and angles these are 0 and 1. */
    float centre, scale;
    float weight; /* of its squared error, so that targets in different units count alike */
};

/* One column of predictions. They are ordered by target, then horizon, then part. */
struct output {
    char *name;        /* temp+6h, label=3, wind_dir+6h:sin */
    size_t target;     /* index into the model's targets */
    int64_t horizon_s; /* 0 without one */
    size_t part;       /* below the target's width; for a class, an index into its labels */
    float weight;      /* its target's; 1 with one target */
};

/* Frees what the target holds. */
void target_free(struct target *target);

/* Gives an event or a class, whose `classes` and `width` are set, its labels. */
void target_set_labels(struct target *target, const struct column *column);

/* The column's unit, or "" if none is stated or the outputs have none. */
const char *target_unit(const struct target *target, const struct schema *schema);

/* "temp+6h", or "temp" for a horizon below 0, which stands for none. The caller frees it. */
char *target_name_at(const struct target *target, int64_t horizon_s);

/* An angle in the column's own units, from its two outputs. */
double target_angle(const struct target *target, const struct schema *schema, const float *sine_cosine);

/* The index of the likeliest of a class's probabilities. */
size_t target_likeliest(const struct target *target, const float *probabilities);
