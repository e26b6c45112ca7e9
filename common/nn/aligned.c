#include "nn/aligned.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

float *aligned_floats(size_t count)
{
    const size_t size = (count * sizeof(float) / CACHE_LINE + 1) * CACHE_LINE;
    float *values = count < SIZE_MAX / 2 / sizeof(float) ? aligned_alloc(CACHE_LINE, size) : NULL;
    if (!values) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memset(values, 0, size);
}
