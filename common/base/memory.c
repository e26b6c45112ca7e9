#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *present(void *block)
{
    if (!block) {
        fputs("slipcast: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *allocate(size_t count, size_t size)
{
    return present(calloc(MAX(count, 1), MAX(size, 1)));
}

void *reallocate(void *block, size_t count, size_t size)
{
    return present(reallocarray(block, MAX(count, 1), MAX(size, 1)));
}

void *duplicate(const void *block, size_t count, size_t size)
{
    void *copy = reallocate(NULL, count, size);
    return count ? memcpy(copy, block, count * size) : copy;
}

char *duplicate_text(const char *text)
{
    return text ? present(strdup(text)) : NULL;
}
