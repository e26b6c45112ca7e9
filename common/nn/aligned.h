/* Arrays for kernels. A vector that straddles two cache lines costs two loads, and a line that two threads
 * write passes back and forth between them. */
#pragma once

#include <stddef.h>

enum { CACHE_LINE = 64 };

/* Zeroed, on whole cache lines of its own. Like allocate(), it cannot fail; release it with free(). */
float *aligned_floats(size_t count) __attribute__((returns_nonnull, malloc));
