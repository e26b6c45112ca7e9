/* The default recipe for an uncompressed classifier of rows without times. It chooses the network's size and
 * the length of training from the size of the table, and calibrates the probabilities on the held-out rows.
 */
#pragma once

#include "train/descent.h"

/* The examples hold one run of class_count targets a row. Of `options` it uses the seed, the callbacks, and
 * the epochs unless 0. The caller owns the network, whose outputs are logits. */
struct network *classifier_fit(const struct examples *examples, size_t input_count,
                               const struct descent_options *options);
