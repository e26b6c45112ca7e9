/* The uncompressed model: the best that the trainer can make from all the readings, with no penalty. */
#pragma once

#include "train/watch.h"

/* A quick look at the examples' rows of the dataset, good enough to tell which inputs help. The caller owns
 * it. */
struct network *uncompressed_pilot(const struct dataset *data, const struct examples *examples, uint64_t seed,
                                   struct stage *stage);

/* Gives data->model its uncompressed network and curve. It is first rehearsed without the held-out rows,
 * which settle its recipe; for a time series it is then fitted again on every row. Returns the rehearsal's
 * network, which the caller owns. */
struct network *uncompressed_fit(struct dataset *data, bool quick, uint64_t seed, struct stage *stage);
