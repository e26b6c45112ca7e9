/* Alternates the bottleneck's equations, q(t|x) ∝ q(t)·exp(β Σ p(y|x) log q(y|t)) and the marginals of that,
 * while β falls. Clusters merge smoothly on the way down, whereas on the way up they would have to split. */
#include "info/frontier.h"

#include "base/memory.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum { SPARE_CLUSTERS = 8, MAX_CLUSTERS = FRONTIER_MAX_CLASSES + SPARE_CLUSTERS, ITERATIONS = 25 };

#define FIRST_EXCESS 100.0 /* β - 1; nothing is worth keeping at β = 1 */
#define LAST_EXCESS 0.03
#define TINY 1e-12

struct clusters {
    size_t count, class_count;
    double log_share[MAX_CLUSTERS];
    double log_class[MAX_CLUSTERS][FRONTIER_MAX_CLASSES];
    double input_bits, target_bits;
};

/* Returns the entropy of the memberships, in bits. */
static double assign(const struct clusters *clusters, const float *probabilities, double beta,
                     double *weights)
{
    double greatest = -INFINITY, sum = 0, weighted = 0;
    for (size_t t = 0; t < clusters->count; t++) {
        weights[t] = clusters->log_share[t];
        for (size_t y = 0; y < clusters->class_count; y++)
            weights[t] += beta * probabilities[y] * clusters->log_class[t][y];
        greatest = MAX(greatest, weights[t]);
    }
    for (size_t t = 0; t < clusters->count; t++) {
        const double exponent = weights[t] - greatest;
        weights[t] = exponent > -30 ? exp(exponent) : 0;
        sum += weights[t];
        weighted += weights[t] * exponent;
    }
    for (size_t t = 0; t < clusters->count; t++)
        weights[t] /= sum;
    return (log(sum) - weighted / sum) / M_LN2;
}

static void iterate(struct clusters *clusters, const float *probabilities, size_t rows, double beta)
{
    const size_t classes = clusters->class_count;
    double joint[MAX_CLUSTERS][FRONTIER_MAX_CLASSES] = {0}, class_share[FRONTIER_MAX_CLASSES] = {0};
    double weights[MAX_CLUSTERS];
    clusters->input_bits = clusters->target_bits = 0;
    for (size_t row = 0; row < rows; row++, probabilities += classes) {
        clusters->input_bits -= assign(clusters, probabilities, beta, weights) / (double)rows;
        for (size_t y = 0; y < classes; y++) {
            const double mass = probabilities[y] / (double)rows;
            class_share[y] += mass;
            for (size_t t = 0; t < clusters->count; t++)
                joint[t][y] += weights[t] * mass;
        }
    }
    for (size_t t = 0; t < clusters->count; t++) {
        double share = TINY;
        for (size_t y = 0; y < classes; y++)
            share += joint[t][y];
        clusters->log_share[t] = log(share);
        clusters->input_bits -= share * log2(share);
        for (size_t y = 0; y < classes; y++) {
            clusters->log_class[t][y] = log(joint[t][y] / share + TINY);
            clusters->target_bits +=
                joint[t][y] * (clusters->log_class[t][y] - log(class_share[y] + TINY)) / M_LN2;
        }
    }
}

/* Each cluster starts at the row that is farthest from those before it. */
static void seed(struct clusters *clusters, const float *probabilities, size_t rows)
{
    const size_t classes = clusters->class_count;
    double *gaps = allocate(rows, sizeof *gaps);
    for (size_t t = 0, farthest = 0; t < clusters->count; t++) {
        const float *centre = probabilities + farthest * classes;
        for (size_t y = 0; y < classes; y++)
            clusters->log_class[t][y] = log(centre[y] + 1e-4);
        for (size_t row = 0; row < rows; row++) {
            double gap = 0;
            for (size_t y = 0; y < classes; y++)
                gap += fabsf(probabilities[row * classes + y] - centre[y]);
            gaps[row] = t == 0 ? gap : MIN(gaps[row], gap);
        }
        for (size_t row = 0; row < rows; row++)
            farthest = gaps[row] > gaps[farthest] ? row : farthest;
    }
    free(gaps);
}

struct frontier frontier_trace(const float *probabilities, size_t rows, size_t class_count)
{
    assert(rows > 0 && class_count <= FRONTIER_MAX_CLASSES);
    struct clusters clusters = {.count = class_count + SPARE_CLUSTERS, .class_count = class_count};
    struct frontier curve = {0};
    seed(&clusters, probabilities, rows);
    for (size_t point = FRONTIER_POINTS - 1; point > 0; point--) {
        const double along = (double)(point - 1) / (FRONTIER_POINTS - 2);
        for (int i = 0; i < ITERATIONS; i++)
            iterate(&clusters, probabilities, rows, 1 + LAST_EXCESS * pow(FIRST_EXCESS / LAST_EXCESS, along));
        curve.input_bits[point] = fmax(clusters.input_bits, 0);
        curve.target_bits[point] = fmax(clusters.target_bits, 0);
    }
    return curve;
}
