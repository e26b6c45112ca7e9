/* A partition of rows into numbered cells: classes, bins, or combinations of them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct cells {
    uint32_t *of; /* each row's cell; the owner frees it */
    size_t count; /* all numbers are below this */
};

/* Every row in one cell. */
struct cells cells_whole(size_t rows);

/* The combinations of a cell of `a` with one of `b` that occur. */
struct cells cells_cross(struct cells a, struct cells b, size_t rows);

/* Replaces *cells with its cross with `by`. */
void cells_refine(struct cells *cells, struct cells by, size_t rows);

/* Rows listed cell by cell, in their order: those of cell c are order[starts[c]] up to order[starts[c + 1]].
 */
struct grouping {
    size_t *order, *starts;
};

struct grouping cells_group(struct cells cells, size_t rows);
void grouping_free(struct grouping *grouping);

/* The rows in each cell. The caller frees it. */
size_t *cells_sizes(struct cells cells, size_t rows);

/* The entropy of the cells' frequencies, with no correction. */
double cells_entropy_bits(struct cells cells, size_t rows);
