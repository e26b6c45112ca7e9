/* The methods behind info/mutual.h. Each gives rows a term, their pointwise information, whose mean is the
 * estimate and whose spread gives its standard error. */
#pragma once

#include "info/paired.h"

struct pointwise {
    double *nats;           /* one a row, NaN on entry and for rows that the method does not score */
    double lonely_share;    /* of the rows, those with too few others near them to be scored well */
    bool coarse;            /* it would have looked finer, given more rows */
    double shared_variance; /* of the mean, beyond what independent terms would give it */
    char setting[96];
};

/* Equal-frequency bins, as many as give the most information after Miller and Madow's correction. */
void estimate_by_bins(const struct paired *sample, struct pointwise *terms);

/* One Gaussian kernel for the joint density and its marginals, shaped like the data. Its width is Scott's, or
 * the one with the best leave-one-out likelihood. */
void estimate_by_kde(const struct paired *sample, bool cross_validate, struct pointwise *terms);

/* The InfoNCE lower bound, with the density ratio of a Gaussian mixture as its critic. Each half of the rows
 * is scored by a critic fitted to the other. */
void estimate_by_critic(const struct paired *sample, uint64_t seed, struct pointwise *terms);

/* Kraskov, Stögbauer and Grassberger's first estimator, which for a class is Ross's. Needs a number. */
void estimate_by_neighbours(const struct paired *sample, size_t neighbours, struct pointwise *terms);
