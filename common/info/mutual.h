/* Mutual information between two sets of columns, estimated from a sample. Columns are numbers or classes, in
 * any mixture and any units; ties, point masses and heavy tails are allowed for. Memory is linear in the
 * rows. The same seed gives the same estimate with any number of threads. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum {
    MUTUAL_MIN_ROWS = 16,
    MUTUAL_MAX_ROWS = 100000000,
    MUTUAL_MAX_COLUMNS = 256, /* both sides together */
    MUTUAL_MAX_CELLS = 4096,  /* combinations of classes that occur, for the variational bound */
    MUTUAL_NEIGHBOURS = 3,
    MUTUAL_MAX_NEIGHBOURS = 64,
};

enum mutual_method { MUTUAL_BINS, MUTUAL_KDE, MUTUAL_KDE_CV, MUTUAL_VARIATIONAL, MUTUAL_KNN };

#define MUTUAL_METHOD_CHOICES "bins|kde|kde-cv|variational|knn"

const char *mutual_method_name(enum mutual_method method);

/* One side. Borrowed. */
struct variable {
    size_t width;
    const double *values; /* rows × width, finite */
    const bool *is_class; /* for each column, whether its values are only names; NULL for all numbers */
};

/* Zero is a sound default for all but the method. */
struct mutual_options {
    enum mutual_method method;
    size_t neighbours;  /* knn's k */
    bool in_time_order; /* the standard error allows for neighbouring rows being alike */
    uint64_t seed;
};

struct mutual_estimate {
    double bits; /* not clipped, so it may fall a little under 0 */
    double standard_error_bits;
    double quarter_bits; /* the mean estimate from a quarter of the rows; NaN if that is too few */
    char setting[96];    /* what the method chose: "23 bins a column" */
    char warning[256];   /* why the sample is too small for this estimate; "" if nothing says so */
};

/* Fails beyond the limits above. */
bool mutual_estimate(const struct variable *x, const struct variable *y, size_t rows,
                     const struct mutual_options *options, struct mutual_estimate *estimate,
                     struct error *err);
