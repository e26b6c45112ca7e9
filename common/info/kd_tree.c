#include "info/kd_tree.h"

#include "base/memory.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum { LEAF_POINTS = 16 };

/* Nodes are numbered as in a heap, and each gives the first half of its points to its first child. */
struct kd_tree {
    size_t count, dimensions;
    size_t *order;
    double *points; /* in that order */
    double *boxes;  /* for each node, its least coordinates and then its greatest */
};

struct node {
    size_t number, first, count;
};

static struct node root(const struct kd_tree *tree)
{
    return (struct node){1, 0, tree->count};
}

static struct node first_child(struct node node)
{
    return (struct node){2 * node.number, node.first, node.count / 2};
}

static struct node second_child(struct node node)
{
    return (struct node){2 * node.number + 1, node.first + node.count / 2, node.count - node.count / 2};
}

static double *box_of(const struct kd_tree *tree, struct node node)
{
    return tree->boxes + node.number * 2 * tree->dimensions;
}

static void swap_points(struct kd_tree *tree, size_t a, size_t b)
{
    size_t number = tree->order[a];
    tree->order[a] = tree->order[b];
    tree->order[b] = number;
    for (size_t i = 0, d = tree->dimensions; i < d; i++) {
        double value = tree->points[a * d + i];
        tree->points[a * d + i] = tree->points[b * d + i];
        tree->points[b * d + i] = value;
    }
}

/* Hoare's selection: leaves the node's lower half along `axis` first. */
static void split_at_median(struct kd_tree *tree, struct node node, size_t axis)
{
    const double *keys = tree->points + axis;
    ptrdiff_t d = (ptrdiff_t)tree->dimensions, middle = (ptrdiff_t)(node.first + node.count / 2);
    ptrdiff_t low = (ptrdiff_t)node.first, high = (ptrdiff_t)(node.first + node.count) - 1;
    while (low < high) {
        double pivot = keys[middle * d];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (keys[i * d] < pivot)
                i++;
            while (keys[j * d] > pivot)
                j--;
            if (i <= j)
                swap_points(tree, (size_t)i++, (size_t)j--);
        }
        low = j < middle ? i : low;
        high = middle < i ? j : high;
    }
}

/* On a line, this leaves all the points in order. */
static void sort_leaf(struct kd_tree *tree, struct node leaf)
{
    for (size_t next = leaf.first + 1; next < leaf.first + leaf.count; next++)
        for (size_t i = next; i > leaf.first && tree->points[i - 1] > tree->points[i]; i--)
            swap_points(tree, i - 1, i);
}

static void build(struct kd_tree *tree, struct node node)
{
    size_t d = tree->dimensions, widest = 0;
    double *least = box_of(tree, node), *greatest = least + d;
    for (size_t i = 0; i < d; i++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t point = node.first; point < node.first + node.count; point++) {
            low = MIN(low, tree->points[point * d + i]);
            high = MAX(high, tree->points[point * d + i]);
        }
        least[i] = low;
        greatest[i] = high;
        if (high - low > greatest[widest] - least[widest])
            widest = i;
    }
    if (node.count <= LEAF_POINTS) {
        if (d == 1)
            sort_leaf(tree, node);
        return;
    }
    split_at_median(tree, node, widest);
    build(tree, first_child(node));
    build(tree, second_child(node));
}

struct kd_tree *kd_tree_create(const double *points, size_t count, size_t dimensions)
{
    size_t leaves = 1;
    while (leaves * LEAF_POINTS < count)
        leaves *= 2;
    struct kd_tree *tree = allocate(1, sizeof *tree);
    *tree = (struct kd_tree){count, dimensions, allocate(count, sizeof(size_t)),
                             duplicate(points, count * dimensions, sizeof(double)),
                             allocate(2 * leaves * 2 * dimensions, sizeof(double))};
    for (size_t i = 0; i < count; i++)
        tree->order[i] = i;
    build(tree, root(tree));
    return tree;
}

void kd_tree_free(struct kd_tree *tree)
{
    free(tree->order);
    free(tree->points);
    free(tree->boxes);
    free(tree);
}

const size_t *kd_tree_order(const struct kd_tree *tree)
{
    return tree->order;
}

static double distance_to_point(const struct kd_tree *tree, size_t point, const double *place)
{
    double distance = 0;
    for (size_t i = 0; i < tree->dimensions; i++) {
        double gap = fabs(tree->points[point * tree->dimensions + i] - place[i]);
        distance = MAX(distance, gap);
    }
    return distance;
}

/* The least and the greatest distance to anything in a node's box. */
struct reach {
    double nearest, farthest;
};

static struct reach reach_of(const struct kd_tree *tree, struct node node, const double *place)
{
    const double *least = box_of(tree, node), *greatest = least + tree->dimensions;
    struct reach reach = {0, 0};
    for (size_t i = 0; i < tree->dimensions; i++) {
        double below = least[i] - place[i], above = place[i] - greatest[i];
        double nearest = MAX(below, above), farthest = -MIN(below, above);
        reach.nearest = MAX(reach.nearest, nearest);
        reach.farthest = MAX(reach.farthest, farthest);
    }
    return reach;
}

/* `distances` holds the `rank` least so far, rising. */
static void search(const struct kd_tree *tree, struct node node, const double *place, double *distances,
                   size_t rank)
{
    if (node.count <= LEAF_POINTS) {
        for (size_t point = node.first; point < node.first + node.count; point++) {
            double distance = distance_to_point(tree, point, place);
            if (distance >= distances[rank - 1])
                continue;
            size_t i = rank - 1;
            for (; i > 0 && distances[i - 1] > distance; i--)
                distances[i] = distances[i - 1];
            distances[i] = distance;
        }
        return;
    }
    struct node children[2] = {first_child(node), second_child(node)};
    double gaps[2] = {reach_of(tree, children[0], place).nearest, reach_of(tree, children[1], place).nearest};
    size_t nearer = gaps[1] < gaps[0];
    if (gaps[nearer] < distances[rank - 1])
        search(tree, children[nearer], place, distances, rank);
    if (gaps[1 - nearer] < distances[rank - 1])
        search(tree, children[1 - nearer], place, distances, rank);
}

double kd_tree_distance(const struct kd_tree *tree, const double *place, size_t rank)
{
    assert(rank >= 1 && rank <= KD_TREE_MAX_RANK);
    double distances[KD_TREE_MAX_RANK];
    for (size_t i = 0; i < rank; i++)
        distances[i] = INFINITY;
    search(tree, root(tree), place, distances, rank);
    return distances[rank - 1];
}

static size_t count_within(const struct kd_tree *tree, struct node node, const double *place, double radius)
{
    struct reach reach = reach_of(tree, node, place);
    if (reach.nearest >= radius)
        return 0;
    if (reach.farthest < radius)
        return node.count;
    if (node.count > LEAF_POINTS)
        return count_within(tree, first_child(node), place, radius) +
               count_within(tree, second_child(node), place, radius);
    size_t count = 0;
    for (size_t point = node.first; point < node.first + node.count; point++)
        count += distance_to_point(tree, point, place) < radius;
    return count;
}

/* Both ends of the run by bisection, side by side and without branches to mispredict. */
static size_t count_on_line(const struct kd_tree *tree, double place, double radius)
{
    const double *points = tree->points;
    size_t first = 0, end = 0;
    for (size_t left = tree->count; left > 1; left -= left / 2) {
        first += left / 2 * (place - points[first + left / 2 - 1] >= radius);
        end += left / 2 * (points[end + left / 2 - 1] - place < radius);
    }
    first += place - points[first] >= radius;
    end += points[end] - place < radius;
    return end > first ? end - first : 0;
}

size_t kd_tree_count_within(const struct kd_tree *tree, const double *place, double radius)
{
    if (tree->dimensions == 1)
        return count_on_line(tree, *place, radius);
    return count_within(tree, root(tree), place, radius);
}
