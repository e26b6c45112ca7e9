#include "train/ridge.h"

#include "base/linear.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "train/blas.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS_AT_ONCE = 256, MAX_PARTS = 4, FILLING_ROUNDS = 12 };

/* The inputs end with a constant 1, which makes `size` of them. */
struct ridge {
    struct ridge_problem problem;
    size_t size, parts;
    double *gram;       /* size × size, the lower triangle of Σ x·xᵀ; while summing, one for each part */
    double *products;   /* size × outputs, Σ x·yᵀ with unknown targets as 0; likewise */
    size_t *incomplete; /* the rows that have an unknown target */
    size_t incomplete_count;
};

static size_t row_at(const struct ridge_problem *problem, size_t index)
{
    return problem->rows ? problem->rows[index] : index;
}

static void load_inputs(const struct ridge_problem *problem, size_t row, double *x)
{
    for (size_t i = 0; i < problem->input_count; i++)
        x[i] = problem->inputs[row * problem->input_count + i];
    x[problem->input_count] = 1;
}

/* products += xᵀ·y. */
static void add_products(const struct ridge *ridge, const double *x, const double *y, size_t rows,
                         double *products)
{
    const blasint size = (blasint)ridge->size, outputs = (blasint)ridge->problem.output_count;
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, size, outputs, (blasint)rows, 1, x, size, y, outputs,
                1, products, outputs);
}

static void sum_part(void *context, size_t part)
{
    const struct ridge *ridge = context;
    const struct ridge_problem *problem = &ridge->problem;
    const size_t size = ridge->size, outputs = problem->output_count;
    const struct span span = parallel_span(problem->row_count, ridge->parts, part);
    double *x = allocate(ROWS_AT_ONCE * (size + outputs), sizeof *x), *y = x + ROWS_AT_ONCE * size;
    for (size_t done = 0; done < span.count; done += ROWS_AT_ONCE) {
        const size_t count = MIN(span.count - done, ROWS_AT_ONCE);
        for (size_t i = 0; i < count; i++) {
            const size_t row = row_at(problem, span.first + done + i);
            load_inputs(problem, row, x + i * size);
            for (size_t o = 0; o < outputs; o++) {
                const float target = problem->targets[row * outputs + o];
                y[i * outputs + o] = isnan(target) ? 0 : target;
            }
        }
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, (blasint)size, (blasint)count, 1, x, (blasint)size,
                    1, ridge->gram + part * size * size, (blasint)size);
        add_products(ridge, x, y, count, ridge->products + part * size * outputs);
    }
    free(x);
}

static void add_up_parts(double *sums, size_t size, size_t parts)
{
    for (size_t part = 1; part < parts; part++)
        for (size_t i = 0; i < size; i++)
            sums[i] += sums[part * size + i];
}

static void list_incomplete(struct ridge *ridge)
{
    const struct ridge_problem *problem = &ridge->problem;
    ridge->incomplete = allocate(problem->row_count, sizeof(size_t));
    for (size_t i = 0; i < problem->row_count; i++) {
        const float *targets = problem->targets + row_at(problem, i) * problem->output_count;
        bool complete = true;
        for (size_t o = 0; o < problem->output_count; o++)
            complete &= !isnan(targets[o]);
        if (!complete)
            ridge->incomplete[ridge->incomplete_count++] = row_at(problem, i);
    }
}

struct ridge *ridge_create(const struct ridge_problem *problem)
{
    (void)blas_product(); /* keeps OpenBLAS on one thread */
    struct ridge *ridge = allocate(1, sizeof *ridge);
    const size_t size = problem->input_count + 1, outputs = problem->output_count;
    *ridge = (struct ridge){
        .problem = *problem, .size = size, .parts = CLAMP(problem->row_count / 2048, 1, MAX_PARTS)};
    ridge->gram = allocate(ridge->parts * size * size, sizeof(double));
    ridge->products = allocate(ridge->parts * size * outputs, sizeof(double));
    parallel_run(ridge->parts, sum_part, ridge);
    add_up_parts(ridge->gram, size * size, ridge->parts);
    add_up_parts(ridge->products, size * outputs, ridge->parts);
    list_incomplete(ridge);
    return ridge;
}

void ridge_free(struct ridge *ridge)
{
    if (!ridge)
        return;
    free(ridge->gram);
    free(ridge->products);
    free(ridge->incomplete);
    free(ridge);
}

/* The Cholesky factor of the penalised moments. Where rounding defeats a tiny penalty, a larger one is used.
 */
static double *factorise(const struct ridge *ridge, double penalty, const float *shares)
{
    const size_t size = ridge->size;
    double *factor = allocate(size * size, sizeof *factor);
    for (size_t attempt = 0; attempt < 20; attempt++) {
        for (size_t i = 0; i < size; i++) {
            for (size_t j = 0; j <= i; j++)
                factor[i * size + j] = factor[j * size + i] = ridge->gram[i * size + j];
            factor[i * size + i] +=
                i + 1 < size ? penalty * (shares ? shares[i] : 1) * (double)MAX(ridge->problem.row_count, 1)
                             : 1e-9;
        }
        if (linear_cholesky(factor, size))
            break;
        penalty = MAX(10 * penalty, 1e-9);
    }
    return factor;
}

/* Adds x·ŷᵀ for each unknown target, where ŷ is what `weights` predicts for it. */
static void add_filled_products(const struct ridge *ridge, const double *weights, double *products)
{
    const struct ridge_problem *problem = &ridge->problem;
    const size_t size = ridge->size, outputs = problem->output_count;
    double *x = allocate(ROWS_AT_ONCE * (size + outputs), sizeof *x), *y = x + ROWS_AT_ONCE * size;
    for (size_t done = 0; done < ridge->incomplete_count; done += ROWS_AT_ONCE) {
        const size_t count = MIN(ridge->incomplete_count - done, ROWS_AT_ONCE),
                     *rows = ridge->incomplete + done;
        for (size_t i = 0; i < count; i++)
            load_inputs(problem, rows[i], x + i * size);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (blasint)count, (blasint)outputs,
                    (blasint)size, 1, x, (blasint)size, weights, (blasint)outputs, 0, y, (blasint)outputs);
        for (size_t i = 0; i < count; i++)
            for (size_t o = 0; o < outputs; o++)
                if (!isnan(problem->targets[rows[i] * outputs + o]))
                    y[i * outputs + o] = 0;
        add_products(ridge, x, y, count, products);
    }
    free(x);
}

/* Unknown targets are filled with the last round's predictions, so all outputs share one factorisation. Each
 * round shrinks the remaining bias by the share that is unknown. */
struct network *ridge_solve(const struct ridge *ridge, double penalty, const float *shares)
{
    const size_t outputs = ridge->problem.output_count, count = ridge->size * outputs;
    const double incomplete = (double)ridge->incomplete_count / (double)MAX(ridge->problem.row_count, 1);
    const blasint size = (blasint)ridge->size;
    double *factor = factorise(ridge, penalty, shares), *weights = NULL, bias = 1;
    for (size_t round = 0; !weights || (round < FILLING_ROUNDS && bias > 1e-4); round++) {
        double *next = duplicate(ridge->products, count, sizeof *next);
        if (weights)
            add_filled_products(ridge, weights, next);
        cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, size, (blasint)outputs,
                    1, factor, size, next, (blasint)outputs);
        cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, size, (blasint)outputs, 1,
                    factor, size, next, (blasint)outputs);
        free(weights);
        weights = next;
        bias *= incomplete;
    }
    struct network *line =
        network_create(&(struct network_shape){.inputs = ridge->problem.input_count, .outputs = outputs});
    for (size_t i = 0; i < count; i++) /* the biases come straight after the weights */
        line->output->weights[i] = (float)weights[i];
    free(weights);
    free(factor);
    return line;
}

struct network *ridge_line(const struct ridge_problem *problem, double penalty)
{
    struct ridge *ridge = ridge_create(problem);
    struct network *line = ridge_solve(ridge, penalty, NULL);
    ridge_free(ridge);
    return line;
}
