#include "info/mixture.h"

#include "base/linear.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ITERATIONS = 40, PATIENCE = 2, ROWS_A_PARAMETER = 4 };

#define CONVERGED_NATS 1e-4 /* an iteration's gain, a row */
#define PARAMETER_NATS 1.5  /* Akaike's 1, and some for the search among local optima */
#define NEGLIGIBLE 1e-6

struct fitting {
    const double *points, *prior;
    size_t rows, dimensions;
    double *memberships; /* rows × components */
    double *scratch;     /* one point */
};

static const double *point_at(const struct fitting *fitting, size_t row)
{
    return fitting->points + row * fitting->dimensions;
}

void mixture_free(struct mixture *mixture)
{
    for (size_t k = 0; k < mixture->count; k++) {
        free(mixture->components[k].covariance);
        normal_free(&mixture->components[k].normal);
    }
    mixture->count = 0;
}

static double squared_distance(const struct fitting *fitting, size_t a, size_t b)
{
    double squares = 0;
    for (size_t i = 0; i < fitting->dimensions; i++) {
        double offset = point_at(fitting, a)[i] - point_at(fitting, b)[i];
        squares += offset * offset;
    }
    return squares;
}

/* k-means++: seeds are drawn in proportion to their squared distance from earlier ones, and each row joins
 * its nearest. */
static void seed_memberships(struct fitting *fitting, size_t count, struct random *rng)
{
    double *gaps = allocate(fitting->rows, sizeof *gaps);
    size_t seed = random_below(rng, fitting->rows);
    for (size_t k = 0; k < count; k++) {
        double total = 0;
        for (size_t row = 0; row < fitting->rows; row++) {
            double gap = squared_distance(fitting, row, seed);
            if (k == 0 || gap < gaps[row]) {
                gaps[row] = gap;
                memset(fitting->memberships + row * count, 0, count * sizeof(double));
                fitting->memberships[row * count + k] = 1;
            }
            total += gaps[row];
        }
        double left = random_uniform(rng) * total;
        for (seed = 0; seed + 1 < fitting->rows && left >= gaps[seed]; seed++)
            left -= gaps[seed];
    }
    free(gaps);
}

static struct mixture_component fit_component(const struct fitting *fitting, size_t k, size_t count)
{
    size_t d = fitting->dimensions;
    double *mean = allocate(d, sizeof *mean), *covariance = allocate(d * d, sizeof *covariance);
    double weight = NEGLIGIBLE, *offset = fitting->scratch;
    for (size_t row = 0; row < fitting->rows; row++) {
        double membership = fitting->memberships[row * count + k];
        weight += membership;
        for (size_t i = 0; i < d; i++)
            mean[i] += membership * point_at(fitting, row)[i];
    }
    for (size_t i = 0; i < d; i++)
        mean[i] /= weight;
    for (size_t row = 0; row < fitting->rows; row++) {
        double membership = fitting->memberships[row * count + k];
        if (membership < NEGLIGIBLE)
            continue;
        for (size_t i = 0; i < d; i++)
            offset[i] = point_at(fitting, row)[i] - mean[i];
        linear_add_outer(covariance, membership, offset, d, offset, d);
    }
    /* The prior counts as one more row, from a component that has its part of the whole's extent. */
    for (size_t i = 0; i < d * d; i++)
        covariance[i] = (covariance[i] + fitting->prior[i] / (double)(count * count)) / (weight + 1);
    struct mixture_component component = {weight / (double)fitting->rows, covariance,
                                          normal_create(mean, covariance, d, 0, d)};
    free(mean);
    return component;
}

/* Returns the log likelihood. */
static double assign_memberships(struct fitting *fitting, const struct mixture *mixture)
{
    double log_shares[MIXTURE_MAX_COMPONENTS], likelihood = 0;
    for (size_t k = 0; k < mixture->count; k++)
        log_shares[k] = log(mixture->components[k].share);
    for (size_t row = 0; row < fitting->rows; row++) {
        double *memberships = fitting->memberships + row * mixture->count, greatest = -INFINITY, sum = 0;
        for (size_t k = 0; k < mixture->count; k++) {
            memberships[k] = log_shares[k] + normal_whiten(&mixture->components[k].normal,
                                                           point_at(fitting, row), fitting->scratch);
            greatest = MAX(greatest, memberships[k]);
        }
        for (size_t k = 0; k < mixture->count; k++) {
            memberships[k] = memberships[k] - greatest > log(NEGLIGIBLE) ? exp(memberships[k] - greatest) : 0;
            sum += memberships[k];
        }
        for (size_t k = 0; k < mixture->count; k++)
            memberships[k] /= sum;
        likelihood += greatest + log(sum);
    }
    return likelihood;
}

/* Returns the log likelihood. */
static double fit_with(struct fitting *fitting, size_t count, struct random *rng, struct mixture *mixture)
{
    fitting->memberships = allocate(fitting->rows * count, sizeof(double));
    seed_memberships(fitting, count, rng);
    double likelihood = -INFINITY, gain = INFINITY;
    for (int i = 0; i < MAX_ITERATIONS && gain > CONVERGED_NATS * (double)fitting->rows; i++) {
        mixture_free(mixture);
        for (; mixture->count < count; mixture->count++)
            mixture->components[mixture->count] = fit_component(fitting, mixture->count, count);
        double next = assign_memberships(fitting, mixture);
        gain = next - likelihood;
        likelihood = next;
    }
    free(fitting->memberships);
    return likelihood;
}

struct mixture mixture_fit(const double *points, size_t rows, size_t dimensions, const double *prior,
                           struct random *rng)
{
    struct fitting fitting = {points, prior, rows, dimensions, NULL, allocate(dimensions, sizeof(double))};
    size_t parameters = (dimensions + 1) * (dimensions + 2) / 2, failures = 0;
    size_t most =
        dimensions == 0 ? 1 : MIN(rows / ROWS_A_PARAMETER / parameters, (size_t)MIXTURE_MAX_COMPONENTS);
    struct mixture best = {0};
    double best_score = fit_with(&fitting, 1, rng, &best) - PARAMETER_NATS * (double)parameters;
    for (size_t count = 2; count <= most && failures < PATIENCE; count *= 2) {
        struct mixture trial = {0};
        double score = fit_with(&fitting, count, rng, &trial) - PARAMETER_NATS * (double)(parameters * count);
        if (score > best_score) {
            mixture_free(&best);
            best = trial;
            best_score = score;
            failures = 0;
        } else {
            mixture_free(&trial);
            failures++;
        }
    }
    free(fitting.scratch);
    return best;
}
