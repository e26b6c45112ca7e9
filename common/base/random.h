/* Seeded pseudo-random numbers (SplitMix64), for training, jitter and tests. Never for keys. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Any value is a seed: `struct random rng = {seed};`. */
struct random {
    uint64_t state;
};

uint64_t random_next(struct random *rng);

/* In [0, bound). */
size_t random_below(struct random *rng, size_t bound);

/* In [0, 1). */
double random_uniform(struct random *rng);

double random_normal(struct random *rng);

void random_shuffle(struct random *rng, size_t *items, size_t count);
