/* Random numbers in bulk, for training. Each is a hash of its position and one draw from `rng`, so the loops
 * vectorise. */
#pragma once

#include "base/random.h"

/* Standard normal values. */
void noise_fill(float *values, size_t count, struct random *rng);

/* Dropout: zeroes each value with probability `share`, and scales the others to keep the mean. `slopes`,
 * unless NULL, is treated alike. */
void noise_drop(float *values, float *slopes, size_t count, float share, struct random *rng);
