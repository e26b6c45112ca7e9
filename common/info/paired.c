#include "info/paired.h"

#include "base/linear.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

enum { FEW_VALUES = 32, ROWS_A_CLASS = 20 };

#define JITTER 1e-10
#define HEAVY_TAILS 3.0 /* the deviation, over the one that the quartiles imply for a Gaussian */
#define MANY_TIES 0.01  /* of the rows */
#define RIDGE 1e-6

struct entry {
    double value;
    size_t row;
};

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return a->row < b->row ? -1 : 1;
}

/* Tukey's approximation to the Gaussian quantile. It need only be monotonic. */
static double normal_score(double rank)
{
    return 4.91 * (pow(rank, 0.14) - pow(1 - rank, 0.14));
}

static struct cells distinct_values(const struct entry *sorted, size_t rows)
{
    struct cells cells = cells_whole(rows);
    for (size_t i = 1; i < rows; i++) {
        cells.count += sorted[i].value != sorted[i - 1].value;
        cells.of[sorted[i].row] = (uint32_t)(cells.count - 1);
    }
    return cells;
}

static void write_mid_ranks(const struct entry *sorted, size_t rows, double *out)
{
    for (size_t first = 0, end = 0; first < rows; first = end) {
        while (end < rows && sorted[end].value == sorted[first].value)
            end++;
        for (size_t i = first; i < end; i++)
            out[sorted[i].row] = (double)(first + end) / 2 / (double)rows;
    }
}

/* False if the tails are so heavy that most rows would end up in a speck. */
static bool write_standardised(const struct entry *sorted, size_t rows, double *out)
{
    double median = sorted[rows / 2].value, sum = 0, squares = 0;
    for (size_t i = 0; i < rows; i++) {
        double offset = sorted[i].value - median;
        sum += offset;
        squares += offset * offset;
    }
    double mean = sum / (double)rows, deviation = sqrt(squares / (double)rows - mean * mean);
    double implied = (sorted[rows * 3 / 4].value - sorted[rows / 4].value) / 1.349;
    if (!(isfinite(deviation) && deviation > 0 && deviation <= HEAVY_TAILS * implied))
        return false;
    for (size_t i = 0; i < rows; i++)
        out[sorted[i].row] = (sorted[i].value - median - mean) / deviation;
    return true;
}

static void write_scaled(const struct entry *sorted, size_t rows, size_t distinct,
                         enum paired_scaling scaling, struct random *rng, double *out)
{
    if (scaling == PAIRED_RANKS) {
        write_mid_ranks(sorted, rows, out);
        return;
    }
    if (scaling == PAIRED_JITTERED) {
        if (!write_standardised(sorted, rows, out)) {
            write_mid_ranks(sorted, rows, out);
            for (size_t row = 0; row < rows; row++)
                out[row] = normal_score(out[row]);
        }
        for (size_t row = 0; row < rows; row++)
            out[row] += JITTER * random_uniform(rng);
        return;
    }
    if ((double)(rows - distinct) <= MANY_TIES * (double)rows && write_standardised(sorted, rows, out))
        return;
    /* Each run of ties takes its ranks in an order of its own, or two columns' ties would line up. */
    size_t *order = allocate(rows, sizeof *order);
    for (size_t first = 0, end = 0; first < rows; first = end) {
        for (; end < rows && sorted[end].value == sorted[first].value; end++)
            order[end] = sorted[end].row;
        random_shuffle(rng, order + first, end - first);
    }
    for (size_t i = 0; i < rows; i++)
        out[order[i]] = normal_score(((double)i + 0.5) / (double)rows);
    free(order);
}

/* Whether numbers can be taken as classes and still leave enough rows in each. */
static bool are_few(struct cells values, struct cells classes, size_t rows)
{
    if (values.count == 1)
        return true;
    if (values.count > FEW_VALUES)
        return false;
    struct cells crossed = cells_cross(classes, values, rows);
    free(crossed.of);
    return crossed.count * ROWS_A_CLASS <= rows;
}

struct preparation {
    const struct paired *sample;
    const struct variable *variable;
    enum paired_scaling scaling;
    struct random rng;
    struct paired_side side;
    double *columns; /* the side's numbers, one after the other */
};

static void prepare_side(void *context, size_t index)
{
    struct preparation *job = (struct preparation *)context + index;
    const struct variable *variable = job->variable;
    struct paired_side *side = &job->side;
    size_t rows = job->sample->rows;
    side->classes = cells_whole(rows);
    job->columns = allocate(rows * variable->width, sizeof(double));
    struct entry *sorted = allocate(rows, sizeof *sorted);
    for (size_t column = 0; column < variable->width; column++) {
        for (size_t row = 0; row < rows; row++)
            sorted[row] = (struct entry){
                variable->values[job->sample->original_rows[row] * variable->width + column], row};
        qsort(sorted, rows, sizeof *sorted, compare_entries);
        struct cells values = distinct_values(sorted, rows);
        if ((variable->is_class && variable->is_class[column]) || are_few(values, side->classes, rows))
            cells_refine(&side->classes, values, rows);
        else
            write_scaled(sorted, rows, values.count, job->scaling, &job->rng,
                         job->columns + side->dimensions++ * rows);
        free(values.of);
    }
    free(sorted);
}

struct paired paired_prepare(const struct variable *x, const struct variable *y, size_t rows,
                             enum paired_scaling scaling, uint64_t seed)
{
    struct random rng = {seed};
    struct paired sample = {.rows = rows, .original_rows = allocate(rows, sizeof(size_t))};
    for (size_t row = 0; row < rows; row++)
        sample.original_rows[row] = row;
    random_shuffle(&rng, sample.original_rows, rows);

    struct preparation jobs[2];
    for (size_t i = 0; i < 2; i++)
        jobs[i] = (struct preparation){&sample, i ? y : x, scaling, .rng = {random_next(&rng)}};
    parallel_run(2, prepare_side, jobs);
    jobs[1].side.first = jobs[0].side.dimensions;
    sample.x = jobs[0].side;
    sample.y = jobs[1].side;
    sample.dimensions = sample.x.dimensions + sample.y.dimensions;
    sample.joint =
        (struct paired_side){cells_cross(sample.x.classes, sample.y.classes, rows), 0, sample.dimensions};
    sample.points = allocate(rows * sample.dimensions, sizeof(double));
    for (const struct preparation *job = jobs; job < jobs + 2; job++) {
        for (size_t row = 0; row < rows; row++)
            for (size_t i = 0; i < job->side.dimensions; i++)
                sample.points[row * sample.dimensions + job->side.first + i] = job->columns[i * rows + row];
        free(job->columns);
    }
    return sample;
}

void paired_free(struct paired *sample)
{
    free(sample->points);
    free(sample->x.classes.of);
    free(sample->y.classes.of);
    free(sample->joint.classes.of);
    free(sample->original_rows);
}

struct paired paired_slice(const struct paired *sample, size_t first, size_t rows)
{
    struct paired slice = *sample;
    slice.rows = rows;
    slice.points += first * slice.dimensions;
    slice.x.classes.of += first;
    slice.y.classes.of += first;
    slice.joint.classes.of += first;
    slice.original_rows += first;
    return slice;
}

size_t paired_affordable_rows(const struct paired *sample)
{
    /* A comparison costs about as much as 8 more dimensions would. */
    return MIN(sample->rows, MAX(200000 / (sample->dimensions + 8), (size_t)2000));
}

double *paired_covariance_within(const struct paired *sample)
{
    size_t d = sample->dimensions;
    struct cells classes = sample->joint.classes;
    size_t *sizes = cells_sizes(classes, sample->rows);
    double *means = allocate(classes.count * d, sizeof *means), *offset = allocate(d, sizeof *offset);
    double *covariance = allocate(d * d, sizeof *covariance);
    for (size_t row = 0; row < sample->rows; row++)
        for (size_t i = 0; i < d; i++)
            means[classes.of[row] * d + i] += sample->points[row * d + i] / (double)sizes[classes.of[row]];
    for (size_t row = 0; row < sample->rows; row++) {
        for (size_t i = 0; i < d; i++)
            offset[i] = sample->points[row * d + i] - means[classes.of[row] * d + i];
        linear_add_outer(covariance, 1 / (double)sample->rows, offset, d, offset, d);
    }
    linear_add_diagonal(covariance, d, RIDGE);
    free(sizes);
    free(means);
    free(offset);
    return covariance;
}
