/* Judging networks on the held-out rows of some examples, by descent's own loss. */
#pragma once

#include "train/descent.h"

/* The network's outputs, held_out_count × its width. The caller frees them. */
float *held_out_predict(const struct network *network, const struct examples *examples);

/* The mean loss of such outputs. */
double held_out_loss(const struct examples *examples, const float *outputs, size_t width);

/* Whether the network beats the other by more than chance would. */
bool held_out_plainly_better(const struct examples *examples, const struct network *network,
                             const struct network *other);
