/* The linear part of the uncompressed model: a ridge fit. Classes, and numbers with too many inputs for least
 * squares, get only the targets' means. */
#pragma once

#include "train/dataset.h"

bool line_is_least_squares(const struct dataset *data);

/* A network with no hidden layer, fitted to the examples' training rows of the dataset. A penalty of 0 is
 * replaced by the one that the held-out rows favour. */
struct network *line_fit(const struct dataset *data, const struct examples *examples, double *penalty);
