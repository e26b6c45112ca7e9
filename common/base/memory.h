/* Allocation that cannot fail: sizes from outside are checked against stated limits before they get here, so
 * running out of memory aborts. Release everything with free(). */
#pragma once

#include <stddef.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)

/* Zeroed. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc));

/* Added elements are not zeroed. */
void *reallocate(void *block, size_t count, size_t size) __attribute__((returns_nonnull));

void *duplicate(const void *block, size_t count, size_t size) __attribute__((returns_nonnull));

/* NULL gives NULL. */
char *duplicate_text(const char *text);
