#include "info/mutual.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "info/estimators.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { QUARTERS = 4, FEW_ROWS = 100, LARGE_QUARTER = 10000 };

#define LONELY_SHARE 0.05
#define DRIFT_BITS 0.05
#define ROWS_AN_AXIS 4.0 /* rows^(1/d): how finely the sample can resolve each dimension */
#define HEADROOM_BITS 4.0

const char *mutual_method_name(enum mutual_method method)
{
    static const char *const names[] = {"bins", "kde", "kde-cv", "variational", "knn"};
    return names[method];
}

static struct pointwise score(const struct paired *sample, const struct mutual_options *options)
{
    struct pointwise terms = {.nats = allocate(sample->rows, sizeof(double))};
    for (size_t row = 0; row < sample->rows; row++)
        terms.nats[row] = NAN;
    if (options->method == MUTUAL_VARIATIONAL)
        estimate_by_critic(sample, options->seed, &terms);
    else if (options->method == MUTUAL_BINS || sample->dimensions == 0)
        estimate_by_bins(sample, &terms);
    else if (options->method == MUTUAL_KNN)
        estimate_by_neighbours(sample, options->neighbours ? options->neighbours : MUTUAL_NEIGHBOURS, &terms);
    else
        estimate_by_kde(sample, options->method == MUTUAL_KDE_CV, &terms);
    return terms;
}

/* NaN if no row was scored. */
static double mean_term(const double *nats, size_t rows)
{
    double sum = 0, count = 0;
    for (size_t row = 0; row < rows; row++) {
        sum += isnan(nats[row]) ? 0 : nats[row];
        count += !isnan(nats[row]);
    }
    return count > 0 ? sum / count : NAN;
}

/* The standard error of the terms' mean, if runs of `run` rows in their first order are independent. */
static double standard_error(const struct paired *sample, const double *nats, double mean, size_t run)
{
    size_t runs = (sample->rows + run - 1) / run;
    double *sums = allocate(runs, sizeof *sums), count = 0, squares = 0;
    for (size_t row = 0; row < sample->rows; row++) {
        if (!isnan(nats[row])) {
            sums[sample->original_rows[row] / run] += nats[row] - mean;
            count++;
        }
    }
    for (size_t i = 0; i < runs; i++)
        squares += sums[i] * sums[i];
    free(sums);
    return sqrt(squares * (double)runs / (double)(runs - 1)) / count;
}

/* An estimate that moves with the number of rows has not settled. Disjoint quarters share the whole sample's
 * luck, so their mean differs from it by bias alone; one quarter will do when it is large. */
static double quarter_nats(const struct paired *sample, const struct mutual_options *options)
{
    if (sample->rows / QUARTERS < MUTUAL_MIN_ROWS)
        return NAN;
    size_t count = sample->rows / QUARTERS >= LARGE_QUARTER ? 1 : QUARTERS;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        struct span span = parallel_span(sample->rows, QUARTERS, i);
        struct paired quarter = paired_slice(sample, span.first, span.count);
        struct pointwise terms = score(&quarter, options);
        sum += mean_term(terms.nats, quarter.rows);
        free(terms.nats);
    }
    return sum / (double)count;
}

static void judge_size(const struct paired *sample, enum mutual_method method, const struct pointwise *terms,
                       struct mutual_estimate *estimate)
{
    char *warning = estimate->warning;
    size_t size = sizeof estimate->warning;
    double rows = (double)sample->rows, drift = fabs(estimate->bits - estimate->quarter_bits);
    if (sample->rows < FEW_ROWS)
        snprintf(warning, size, "%zu rows are too few for a reliable estimate; bring %d or more",
                 sample->rows, FEW_ROWS);
    else if (terms->lonely_share > LONELY_SHARE)
        snprintf(warning, size,
                 "the sample is too small: %.0f%% of the rows have next to no others like them; bring more "
                 "rows, or use fewer columns or classes",
                 100 * terms->lonely_share);
    else if (terms->coarse)
        snprintf(warning, size, "the sample is too small for more than %s, which hides information; use knn",
                 terms->setting);
    else if (method != MUTUAL_VARIATIONAL && pow(ROWS_AN_AXIS, (double)sample->dimensions) > rows)
        snprintf(warning, size,
                 "the sample is too small: %zu rows cannot fill %zu dimensions; use fewer columns, or the "
                 "variational bound",
                 sample->rows, sample->dimensions);
    else if (estimate->bits > log2(rows) - HEADROOM_BITS)
        snprintf(warning, size,
                 "the sample is too small: %zu rows can show little more than this, and the truth may be far "
                 "higher, or infinite if one side fixes the other",
                 sample->rows);
    else if (drift > MAX(DRIFT_BITS, 3 * estimate->standard_error_bits))
        snprintf(
            warning, size,
            "the sample is too small for the estimate to settle: a quarter of the rows gives %.3f bits, so "
            "the bias may well exceed the standard error",
            estimate->quarter_bits);
}

static bool estimate_prepared(const struct paired *sample, const struct mutual_options *options,
                              struct mutual_estimate *estimate, struct error *err)
{
    if (options->method == MUTUAL_VARIATIONAL && sample->joint.classes.count > MUTUAL_MAX_CELLS)
        return FAIL(err, "the variational bound takes up to %d combinations of classes, not %zu; use bins",
                    MUTUAL_MAX_CELLS, sample->joint.classes.count);
    struct pointwise terms = score(sample, options);
    double nats = mean_term(terms.nats, sample->rows);
    if (isnan(nats)) {
        free(terms.nats);
        return FAIL(err, "no two rows have the same classes; leave out columns that only name the rows");
    }
    double error = standard_error(sample, terms.nats, nats, 1);
    if (options->in_time_order)
        error = fmax(error, standard_error(sample, terms.nats, nats, (size_t)sqrt((double)sample->rows)));
    free(terms.nats);
    *estimate = (struct mutual_estimate){
        .bits = nats / M_LN2,
        .standard_error_bits = sqrt(error * error + terms.shared_variance) / M_LN2,
        .quarter_bits = quarter_nats(sample, options) / M_LN2,
    };
    snprintf(estimate->setting, sizeof estimate->setting, "%s", terms.setting);
    judge_size(sample, options->method, &terms, estimate);
    return true;
}

bool mutual_estimate(const struct variable *x, const struct variable *y, size_t rows,
                     const struct mutual_options *options, struct mutual_estimate *estimate,
                     struct error *err)
{
    if (rows < MUTUAL_MIN_ROWS)
        return FAIL(err, "the sample is too small: %zu complete rows, where an estimate needs at least %d",
                    rows, MUTUAL_MIN_ROWS);
    if (rows > MUTUAL_MAX_ROWS)
        return FAIL(err, "%zu rows are more than the limit of %d; take a sample", rows, MUTUAL_MAX_ROWS);
    if (x->width + y->width > MUTUAL_MAX_COLUMNS)
        return FAIL_USAGE(err, "%zu columns are more than the limit of %d; reduce them first",
                          x->width + y->width, MUTUAL_MAX_COLUMNS);
    if (options->neighbours > MUTUAL_MAX_NEIGHBOURS)
        return FAIL_USAGE(err, "at most %d neighbours can be asked for", MUTUAL_MAX_NEIGHBOURS);
    enum paired_scaling scaling = options->method == MUTUAL_BINS  ? PAIRED_RANKS
                                  : options->method == MUTUAL_KNN ? PAIRED_JITTERED
                                                                  : PAIRED_SMOOTH;
    struct paired sample = paired_prepare(x, y, rows, scaling, options->seed);
    bool ok = estimate_prepared(&sample, options, estimate, err);
    paired_free(&sample);
    return ok;
}
