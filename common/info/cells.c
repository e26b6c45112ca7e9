#include "info/cells.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

struct cells cells_whole(size_t rows)
{
    return (struct cells){allocate(rows, sizeof(uint32_t)), 1};
}

size_t *cells_sizes(struct cells cells, size_t rows)
{
    size_t *sizes = allocate(cells.count, sizeof *sizes);
    for (size_t row = 0; row < rows; row++)
        sizes[cells.of[row]]++;
    return sizes;
}

struct grouping cells_group(struct cells cells, size_t rows)
{
    struct grouping grouping = {allocate(rows, sizeof(size_t)), allocate(cells.count + 1, sizeof(size_t))};
    size_t *next = cells_sizes(cells, rows);
    for (size_t cell = 0; cell < cells.count; cell++) {
        grouping.starts[cell + 1] = grouping.starts[cell] + next[cell];
        next[cell] = grouping.starts[cell];
    }
    for (size_t row = 0; row < rows; row++)
        grouping.order[next[cells.of[row]]++] = row;
    free(next);
    return grouping;
}

void grouping_free(struct grouping *grouping)
{
    free(grouping->order);
    free(grouping->starts);
}

struct cells cells_cross(struct cells a, struct cells b, size_t rows)
{
    struct cells crossed = {allocate(rows, sizeof(uint32_t)), 0};
    struct grouping grouping = cells_group(a, rows);
    /* One more than the newest combination of each cell of b: stale unless made within this cell of a. */
    size_t *newest = allocate(b.count, sizeof *newest);
    for (size_t cell = 0; cell < a.count; cell++) {
        size_t made_before = crossed.count;
        for (size_t i = grouping.starts[cell]; i < grouping.starts[cell + 1]; i++) {
            size_t row = grouping.order[i];
            if (newest[b.of[row]] <= made_before)
                newest[b.of[row]] = ++crossed.count;
            crossed.of[row] = (uint32_t)(newest[b.of[row]] - 1);
        }
    }
    free(newest);
    grouping_free(&grouping);
    return crossed;
}

void cells_refine(struct cells *cells, struct cells by, size_t rows)
{
    struct cells crossed = cells_cross(*cells, by, rows);
    free(cells->of);
    *cells = crossed;
}

double cells_entropy_bits(struct cells cells, size_t rows)
{
    size_t *sizes = cells_sizes(cells, rows);
    double bits = 0;
    for (size_t cell = 0; cell < cells.count; cell++) {
        double share = (double)sizes[cell] / (double)rows;
        bits -= share > 0 ? share * log2(share) : 0;
    }
    free(sizes);
    return bits;
}
