#include "nn/noise.h"

#include "nn/elementary.h"

#include <math.h>

/* MurmurHash3's finaliser on a Weyl sequence, mapped into (0, 1). */
KERNEL_PART float uniform_at(uint32_t key, uint32_t position)
{
    uint32_t z = key + position * 0x9e3779b9U;
    z = (z ^ (z >> 16)) * 0x85ebca6bU;
    z = (z ^ (z >> 13)) * 0xc2b2ae35U;
    return ((float)(int32_t)(z >> 9) + 0.5F) * 0x1p-23F;
}

/* Box and Muller's pairs. The angle is twice one within a quarter turn of 0, where short series suffice. */
VECTORISED static void fill_pairs(float *restrict first, float *restrict second, uint32_t count, uint64_t key)
{
    for (uint32_t i = 0; i < count; i++) {
        const float radius = sqrtf(-2 * elementary_log(uniform_at((uint32_t)key, i)));
        const float a = (float)M_PI * (uniform_at((uint32_t)(key >> 32), i) - 0.5F), a2 = a * a;
        const float sine = a * (1 - a2 * (1.0F / 6 - a2 * (1.0F / 120 - a2 * (1.0F / 5040))));
        const float cosine = 1 - a2 * (0.5F - a2 * (1.0F / 24 - a2 * (1.0F / 720 - a2 * (1.0F / 40320))));
        first[i] = radius * (cosine * cosine - sine * sine);
        second[i] = radius * 2 * sine * cosine;
    }
}

void noise_fill(float *values, size_t count, struct random *rng)
{
    fill_pairs(values, values + count / 2, (uint32_t)(count / 2), random_next(rng));
    if (count % 2)
        values[count - 1] = (float)random_normal(rng);
}

VECTORISED static void drop(float *restrict values, float *restrict slopes, uint32_t count, float share,
                            uint32_t key)
{
    const float scale = 1 / (1 - share);
    for (uint32_t i = 0; i < count; i++) {
        const float factor = uniform_at(key, i) < share ? 0 : scale;
        values[i] *= factor;
        if (slopes)
            slopes[i] *= factor;
    }
}

void noise_drop(float *values, float *slopes, size_t count, float share, struct random *rng)
{
    drop(values, slopes, (uint32_t)count, share, (uint32_t)random_next(rng));
}
