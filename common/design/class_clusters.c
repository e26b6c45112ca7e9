#include "design/class_clusters.h"

#include "base/memory.h"
#include "base/random.h"
#include "stream/quantizer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_CLUSTERS = 20, ENDINGS = 300, ROWS_PER_CLUSTER = 32 };

struct clustering {
    const float *probabilities;
    size_t rows, outputs;
    double own_entropy; /* the rows' mean, which no clustering can get under */
    struct demand demand;
    float *losses; /* rows × clusters: cross-entropies */
    struct random rng;
};

static double surprise_share(double share)
{
    return share > 0 ? -share * log2(share) : 0;
}

/* The entropy of two clusters' joint mean, times their joint share. One cluster may be given twice. */
static double joint_entropy(const struct class_clusters *clusters, size_t outputs, size_t a, size_t b)
{
    const double first = clusters->shares[a], second = a == b ? 0 : clusters->shares[b];
    double entropy = 0;
    for (size_t j = 0; j < outputs; j++)
        entropy += surprise_share(
            (first * clusters->means[a * outputs + j] + second * clusters->means[b * outputs + j]) /
            (first + second));
    return (first + second) * entropy;
}

static struct cost cost_of(const struct clustering *task, const struct class_clusters *clusters)
{
    struct cost cost = {0, -task->own_entropy};
    for (size_t k = 0; k < clusters->count; k++) {
        cost.bits += surprise_share(clusters->shares[k]);
        cost.distortion += joint_entropy(clusters, task->outputs, k, k);
    }
    return cost;
}

static void measure_losses(struct clustering *task, const struct class_clusters *clusters)
{
    const size_t outputs = task->outputs;
    for (size_t k = 0; k < clusters->count; k++) {
        float surprises[MODEL_MAX_OUTPUTS];
        for (size_t j = 0; j < outputs; j++)
            surprises[j] = (float)clusters->means[k * outputs + j];
        class_surprises(surprises, outputs, surprises);
        for (size_t row = 0; row < task->rows; row++)
            task->losses[row * clusters->count + k] =
                class_cross_entropy(task->probabilities + row * outputs, surprises, outputs);
    }
}

static struct cost assign(const struct clustering *task, struct class_clusters *clusters, double price)
{
    float charges[CLUSTERS_MOST];
    double shares[CLUSTERS_MOST] = {0};
    for (size_t k = 0; k < clusters->count; k++)
        charges[k] = (float)(-price * log2(clusters->shares[k]));
    struct cost cost = {0, -task->own_entropy};
    for (size_t row = 0; row < task->rows; row++) {
        const float *losses = task->losses + row * clusters->count;
        size_t best = 0;
        for (size_t k = 1; k < clusters->count; k++)
            best = losses[k] + charges[k] < losses[best] + charges[best] ? k : best;
        clusters->members[row] = (uint16_t)best;
        shares[best] += 1 / (double)task->rows;
        cost.distortion += losses[best] / (double)task->rows;
    }
    for (size_t k = 0; k < clusters->count; k++)
        cost.bits += surprise_share(shares[k]);
    return cost;
}

static void drop(struct class_clusters *clusters, size_t outputs, size_t k)
{
    const size_t last = --clusters->count;
    clusters->shares[k] = clusters->shares[last];
    memmove(clusters->means + k * outputs, clusters->means + last * outputs, outputs * sizeof(double));
}

/* Leaves `members` stale if a cluster was empty. */
static void average(const struct clustering *task, struct class_clusters *clusters)
{
    const size_t outputs = task->outputs;
    memset(clusters->shares, 0, sizeof clusters->shares);
    memset(clusters->means, 0, clusters->count * outputs * sizeof(double));
    for (size_t row = 0; row < task->rows; row++) {
        clusters->shares[clusters->members[row]]++;
        for (size_t j = 0; j < outputs; j++)
            clusters->means[clusters->members[row] * outputs + j] += task->probabilities[row * outputs + j];
    }
    for (size_t k = clusters->count; k-- > 0;) {
        for (size_t j = 0; j < outputs; j++)
            clusters->means[k * outputs + j] /= MAX(clusters->shares[k], 1);
        clusters->shares[k] /= (double)task->rows;
        if (clusters->shares[k] == 0)
            drop(clusters, outputs, k);
    }
}

static void refine(struct clustering *task, struct class_clusters *clusters, double price)
{
    measure_losses(task, clusters);
    assign(task, clusters, price);
    average(task, clusters);
}

/* As k-means++: each new cluster starts at a row, drawn by its divergence from the nearest so far. */
static void seed_clusters(struct clustering *task, struct class_clusters *clusters, size_t count)
{
    const size_t outputs = task->outputs;
    float *own = allocate(2 * task->rows, sizeof *own), *nearest = own + task->rows,
          surprises[MODEL_MAX_OUTPUTS];
    for (size_t row = 0; row < task->rows; row++) {
        class_surprises(task->probabilities + row * outputs, outputs, surprises);
        own[row] = class_cross_entropy(task->probabilities + row * outputs, surprises, outputs);
        task->own_entropy += own[row] / (double)task->rows;
        nearest[row] = INFINITY;
    }
    for (size_t pick = 0; clusters->count < count; clusters->count++) {
        class_surprises(task->probabilities + pick * outputs, outputs, surprises);
        double total = 0;
        for (size_t row = 0; row < task->rows; row++) {
            const float divergence = fmaxf(
                class_cross_entropy(task->probabilities + row * outputs, surprises, outputs) - own[row], 0);
            if (divergence < nearest[row]) {
                nearest[row] = divergence;
                clusters->members[row] = (uint16_t)clusters->count;
            }
            total += nearest[row];
        }
        total *= random_uniform(&task->rng);
        for (pick = 0; pick + 1 < task->rows && total > nearest[pick]; pick++)
            total -= nearest[pick];
    }
    free(own);
    average(task, clusters);
}

/* What merging two clusters adds to the cost: the bits are negative. */
static struct cost merge_cost(const struct class_clusters *clusters, size_t outputs, size_t a, size_t b)
{
    const double *shares = clusters->shares;
    return (struct cost){surprise_share(shares[a] + shares[b]) - surprise_share(shares[a]) -
                             surprise_share(shares[b]),
                         joint_entropy(clusters, outputs, a, b) - joint_entropy(clusters, outputs, a, a) -
                             joint_entropy(clusters, outputs, b, b)};
}

static void merge(struct class_clusters *clusters, size_t outputs, size_t a, size_t b)
{
    const double share = clusters->shares[a] + clusters->shares[b];
    for (size_t j = 0; j < outputs; j++)
        clusters->means[a * outputs + j] = (clusters->shares[a] * clusters->means[a * outputs + j] +
                                            clusters->shares[b] * clusters->means[b * outputs + j]) /
                                           share;
    clusters->shares[a] = share;
    drop(clusters, outputs, b);
}

/* Merges down to `fewest` clusters, without going past the demand. `whim` blurs the choice of pairs. */
static void merge_down(struct clustering *task, struct class_clusters *clusters, size_t fewest, double whim)
{
    const size_t outputs = task->outputs, side = clusters->count;
    struct cost now = cost_of(task, clusters), *pairs = allocate(side * side, sizeof *pairs);
    size_t changed[2] = {SIZE_MAX, SIZE_MAX};
    while (clusters->count > fewest) {
        double least = INFINITY;
        size_t first = 0, second = 0;
        for (size_t a = 0; a < clusters->count; a++)
            for (size_t b = a + 1; b < clusters->count; b++) {
                struct cost *pair = &pairs[a * side + b];
                if (changed[0] == SIZE_MAX || a == changed[0] || a == changed[1] || b == changed[0] ||
                    b == changed[1])
                    *pair = merge_cost(clusters, outputs, a, b);
                const double slope = pair->distortion / -pair->bits * (1 + whim * random_uniform(&task->rng));
                const struct cost after = {now.bits + pair->bits, now.distortion + pair->distortion};
                if (slope < least && demand_ratio(task->demand, after) >= 1) {
                    least = slope;
                    first = a;
                    second = b;
                }
            }
        if (isinf(least))
            break;
        const struct cost *pair = &pairs[first * side + second];
        now = (struct cost){now.bits + pair->bits, now.distortion + pair->distortion};
        clusters->price = MAX(clusters->price, pair->distortion / -pair->bits);
        merge(clusters, outputs, changed[0] = first, changed[1] = second);
    }
    free(pairs);
}

/* The last merges are large, and the greedy ones may stop well short of the demand. */
static void choose_ending(struct clustering *task, struct class_clusters *clusters)
{
    const size_t size = clusters->count * task->outputs;
    const struct class_clusters start = *clusters;
    double *start_means = duplicate(start.means, size, sizeof(double));
    struct class_clusters trial = {.means = allocate(size, sizeof(double))};
    const double wanted_bits = task->demand.bits;
    double least = INFINITY;
    task->demand.bits *= 1 - CLUSTERS_TOLERANCE / 2;
    for (int ending = 0; ending < ENDINGS; ending++) {
        double *means = trial.means;
        trial = start;
        trial.means = memcpy(means, start_means, size * sizeof(double));
        merge_down(task, &trial, 1, ending ? 0.15 : 0);
        const struct cost cost = cost_of(task, &trial);
        /* Bits well over the demand will have to go by sending only some of a cluster, which wastes as many
         * again. */
        const double over = cost.bits - wanted_bits, excess = MAX(over - CLUSTERS_TOLERANCE * wanted_bits, 0);
        const double loss = isnan(wanted_bits)
                                ? cost.bits
                                : cost.distortion + MIN(trial.price, 1) * (over + excess) + fabs(over) / 20;
        if (loss < least) {
            least = loss;
            *clusters = trial;
            clusters->means = memcpy(start.means, trial.means, size * sizeof(double));
        }
    }
    task->demand.bits = wanted_bits;
    free(trial.means);
    free(start_means);
}

/* Assigns the rows at the price that meets the demand. */
static void land(struct clustering *task, struct class_clusters *clusters)
{
    /* A bit is worth at most one about the class, so a higher price is only for when there is no other way.
     */
    double low = 1e-5, high = 1;
    measure_losses(task, clusters);
    if (assign(task, clusters, high).bits > task->demand.bits * (1 + CLUSTERS_TOLERANCE))
        high = 100;
    for (int halving = 0; halving < 20; halving++) {
        const double price = sqrt(low * high);
        *(demand_ratio(task->demand, assign(task, clusters, price)) >= 1 ? &low : &high) = price;
    }
    assign(task, clusters, clusters->price = low);
}

struct class_clusters class_clusters_find(const float *probabilities, size_t rows, size_t outputs,
                                          size_t runs, struct demand demand, uint64_t seed)
{
    const size_t count = CLAMP(rows / ROWS_PER_CLUSTER, MIN(2 * outputs, CLUSTERS_MOST), CLUSTERS_MOST);
    demand.distortion *= (double)runs;
    struct clustering task = {probabilities, rows, outputs, 0, demand, allocate(rows * count, sizeof(float)),
                              {seed}};
    struct class_clusters clusters = {.means = allocate(count * outputs, sizeof(double)),
                                      .members = allocate(rows, sizeof(uint16_t))};
    seed_clusters(&task, &clusters, count);
    refine(&task, &clusters, 0);
    for (size_t before = SIZE_MAX; clusters.count > FEW_CLUSTERS && clusters.count < before;) {
        before = clusters.count;
        merge_down(&task, &clusters, MAX(clusters.count * 4 / 5, FEW_CLUSTERS), 0);
        refine(&task, &clusters, MIN(clusters.price, 1) / 2);
    }
    if (clusters.count <= FEW_CLUSTERS)
        choose_ending(&task, &clusters);
    for (int round = 0; round < (clusters.count <= FEW_CLUSTERS ? 24 : 6); round++) {
        land(&task, &clusters);
        average(&task, &clusters);
    }
    land(&task, &clusters);
    free(task.losses);
    return clusters;
}

void class_clusters_free(struct class_clusters *clusters)
{
    free(clusters->means);
    free(clusters->members);
}
