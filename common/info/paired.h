/* Two variables made ready for the estimators. Every step keeps the mutual information: a side's classes
 * become one, numbers with few values count as classes, the other numbers are rescaled monotonically with
 * their ties broken by independent noise, and the rows are shuffled so that any run of them is a fair sample.
 */
#pragma once

#include "info/cells.h"
#include "info/mutual.h"

enum paired_scaling {
    PAIRED_RANKS,    /* mid-ranks in (0, 1); ties stay */
    PAIRED_JITTERED, /* unit variance; ties stay far closer together than different values */
    PAIRED_SMOOTH,   /* unit variance; ties are spread out, so that there is a density */
};

struct paired_side {
    struct cells classes;
    size_t first, dimensions; /* its numbers within a point */
};

struct paired {
    size_t rows, dimensions;
    double *points; /* rows × dimensions */
    struct paired_side x, y, joint;
    size_t *original_rows;
};

struct paired paired_prepare(const struct variable *x, const struct variable *y, size_t rows,
                             enum paired_scaling scaling, uint64_t seed);
void paired_free(struct paired *sample);

/* Borrows some rows. Classes keep their numbers, so some may be empty. */
struct paired paired_slice(const struct paired *sample, size_t first, size_t rows);

static inline const double *paired_point(const struct paired *sample, const struct paired_side *side,
                                         size_t row)
{
    return sample->points + row * sample->dimensions + side->first;
}

/* How many rows to score when each is compared with all the others, so that time stays linear in the rows. */
size_t paired_affordable_rows(const struct paired *sample);

/* The covariance (dimensions²) about each joint class's own mean; positive definite. The caller frees it. */
double *paired_covariance_within(const struct paired *sample);
