#include "base/random.h"

#include <math.h>

uint64_t random_next(struct random *rng)
{
    uint64_t z = rng->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

size_t random_below(struct random *rng, size_t bound)
{
    return (size_t)(random_uniform(rng) * (double)bound);
}

double random_uniform(struct random *rng)
{
    return (double)(random_next(rng) >> 11) * 0x1p-53;
}

double random_normal(struct random *rng)
{
    const double radius = sqrt(-2 * log(1 - random_uniform(rng)));
    return radius * cos(2 * M_PI * random_uniform(rng));
}

void random_shuffle(struct random *rng, size_t *items, size_t count)
{
    for (size_t i = count; i > 1; i--) {
        const size_t j = random_below(rng, i);
        const size_t item = items[j];
        items[j] = items[i - 1];
        items[i - 1] = item;
    }
}
