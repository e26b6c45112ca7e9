/* I(X;M) at a given error: what real bits are set against. */
#pragma once

#include "model/model.h"

struct bound {
    double bits;             /* a reading; given earlier messages, for a time series */
    double independent_bits; /* the same channel, with readings taken as independent */
    const char *estimator;   /* "variational" or "kernel" */
};

/* How far a prediction is from the noiseless one: for numbers the weighted mean square, for classes the
 * Kullback-Leibler divergence in bits. */
double bound_distortion(const struct model *model, const float *noiseless, const float *outputs);

/* The rate of the noisy channel on these messages (rows × message_size, in order), with its noise set so that
 * its mean bound_distortion() equals `distortion`, the codec's. It estimates I(X;M) from above, so a good
 * code can take fewer bits. */
struct bound bound_at_distortion(const struct model *model, size_t rows, const int64_t *times_s,
                                 const float *messages, double distortion);
