/* Two variables made ready for the estimators. Every step keeps the mutual information: a side's classes
 * become one, numbers with few values count as classes, the other numbers are rescaled monotonically with
 * their ties broken by independent noise, and the rows are shuffled so that any run of them is a fair sample.
 */
#pragma once

#include "info/cells.h"
#include "info/mutual.h"

enum sample_scaling {
    SAMPLE_RANKS,    /* mid-ranks in (0, 1); ties stay */
    SAMPLE_JITTERED, /* unit variance; ties stay far closer together than different values */
    SAMPLE_SMOOTH,   /* unit variance; ties are spread out, so that there is a density */
};

struct sample_side {
    struct cells classes;
    size_t first, dimensions; /* its numbers within a point */
};

struct sample {
    size_t rows, dimensions;
    double *points; /* rows × dimensions */
    struct sample_side x, y, joint;
    size_t *original_rows;
};

struct sample sample_prepare(const struct variable *x, const struct variable *y, size_t rows,
                             enum sample_scaling scaling, uint64_t seed);
void sample_free(struct sample *sample);

/* Borrows some rows. Classes keep their numbers, so some may be empty. */
struct sample sample_slice(const struct sample *sample, size_t first, size_t rows);

static inline const double *sample_point(const struct sample *sample, const struct sample_side *side,
                                         size_t row)
{
    return sample->points + row * sample->dimensions + side->first;
}

/* How many rows to score when each is compared with all the others, so that time stays linear in the rows. */
size_t sample_affordable_rows(const struct sample *sample);

/* The covariance (dimensions²) about each joint class's own mean; positive definite. The caller frees it. */
double *sample_covariance_within(const struct sample *sample);
