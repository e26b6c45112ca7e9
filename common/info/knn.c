#include "info/estimators.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "info/kd_tree.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { X, Y, JOINT, SPACES };
enum { PARTS = 32, TREE_DIMENSIONS = 5 /* in more, a search visits a good share of all rows */ };

/* A class is one more coordinate, with steps that no scaled number reaches. */
#define CLASS_STEP 1e6

struct space {
    const struct paired_side *side;
    size_t width;
    double *points;
    size_t *class_sizes;
    struct kd_tree *tree; /* NULL for a side without numbers */
};

struct neighbourhoods {
    const struct paired *sample;
    struct space spaces[SPACES];
    size_t neighbours, scored;
    double *digamma; /* of 1 up to the number of rows */
    double *nats;
    double shared[PARTS]; /* each part's sum of covariances with neighbours' terms */
};

static void build_space(void *context, size_t index)
{
    struct neighbourhoods *all = context;
    struct space *space = &all->spaces[SPACES - 1 - index];
    const struct paired_side *side = space->side;
    size_t rows = all->sample->rows;
    space->class_sizes = cells_sizes(side->classes, rows);
    if (side->dimensions == 0)
        return;
    space->width = side->dimensions + (side->classes.count > 1);
    space->points = allocate(rows * space->width, sizeof(double));
    for (size_t row = 0; row < rows; row++) {
        double *point = space->points + row * space->width;
        point[space->width - 1] = CLASS_STEP * side->classes.of[row];
        memcpy(point, paired_point(all->sample, side, row), side->dimensions * sizeof(double));
    }
    space->tree = kd_tree_create(space->points, rows, space->width);
}

static size_t class_size(const struct space *space, size_t row)
{
    return space->class_sizes[space->side->classes.of[row]];
}

/* The row itself included. */
static size_t count_near(const struct space *space, size_t row, double radius)
{
    if (!space->tree)
        return class_size(space, row);
    return MAX(kd_tree_count_within(space->tree, space->points + row * space->width, radius), (size_t)1);
}

static void score_part(void *context, size_t part)
{
    struct neighbourhoods *all = context;
    const struct space *joint = &all->spaces[JOINT];
    const double *digamma = all->digamma;
    double shared = 0;
    struct span span = parallel_span(all->sample->rows, PARTS, part);
    for (size_t i = span.first; i < span.first + span.count; i++) {
        size_t row = kd_tree_order(joint->tree)[i];
        size_t k = MIN(all->neighbours, class_size(joint, row) - 1);
        if (row >= all->scored || k == 0)
            continue;
        double radius = kd_tree_distance(joint->tree, joint->points + row * joint->width, k + 1);
        size_t near_x = count_near(&all->spaces[X], row, radius),
               near_y = count_near(&all->spaces[Y], row, radius);
        all->nats[row] = digamma[all->sample->rows] + digamma[k] - digamma[near_x] - digamma[near_y];
        /* The luck in a radius has variance ψ'(k) - ψ'(n), with ψ'(n) ≈ 1/(n - ½). Neighbours share it, which
         * in simulations makes it count twice. */
        shared += 1 / ((double)k - 0.5) - 1 / ((double)MAX(MIN(near_x, near_y), k) - 0.5);
    }
    all->shared[part] = shared;
}

/* ψ(1) = -γ and ψ(n + 1) = ψ(n) + 1/n. */
static double *tabulate_digamma(size_t greatest)
{
    double *digamma = allocate(greatest + 1, sizeof *digamma);
    digamma[1] = -0.57721566490153286;
    for (size_t n = 1; n < greatest; n++)
        digamma[n + 1] = digamma[n] + 1 / (double)n;
    return digamma;
}

void estimate_by_neighbours(const struct paired *sample, size_t neighbours, struct pointwise *terms)
{
    struct neighbourhoods all = {
        .sample = sample,
        .spaces =
            {[X] = {.side = &sample->x}, [Y] = {.side = &sample->y}, [JOINT] = {.side = &sample->joint}},
        .neighbours = neighbours,
        .scored = sample->dimensions <= TREE_DIMENSIONS ? sample->rows : paired_affordable_rows(sample),
        .digamma = tabulate_digamma(sample->rows),
        .nats = terms->nats,
    };
    parallel_run(SPACES, build_space, &all);
    parallel_run(PARTS, score_part, &all);
    for (size_t part = 0; part < PARTS; part++)
        terms->shared_variance += all.shared[part] / (double)all.scored / (double)sample->rows;
    for (size_t row = 0; row < sample->rows; row++)
        terms->lonely_share +=
            class_size(&all.spaces[JOINT], row) <= neighbours ? 1 / (double)sample->rows : 0;
    snprintf(terms->setting, sizeof terms->setting, "k = %zu", neighbours);
    for (struct space *space = all.spaces; space < all.spaces + SPACES; space++) {
        if (space->tree)
            kd_tree_free(space->tree);
        free(space->points);
        free(space->class_sizes);
    }
    free(all.digamma);
}
