/* A k-d tree for neighbours under the maximum norm. Any number of threads may query one. */
#pragma once

#include <stddef.h>

enum { KD_TREE_MAX_RANK = 128 };

struct kd_tree;

/* Copies the points (count × dimensions, finite, at least one of each). */
struct kd_tree *kd_tree_create(const double *points, size_t count, size_t dimensions);
void kd_tree_free(struct kd_tree *tree);

/* The points' numbers, with near ones together: queries in this order stay in the cache. */
const size_t *kd_tree_order(const struct kd_tree *tree);

/* The distance to the rank-th nearest point, from 1, counting any at the place itself. Infinite if there are
 * fewer. */
double kd_tree_distance(const struct kd_tree *tree, const double *place, size_t rank);

/* How many points are strictly nearer than `radius`. */
size_t kd_tree_count_within(const struct kd_tree *tree, const double *place, double radius);
