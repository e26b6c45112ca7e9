#include "train/axes.h"

#include "base/linear.h"
#include "base/memory.h"
#include "model/features.h"
#include "train/blas.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 50000, ROWS_AT_ONCE = 256, POWER_STEPS = 6 };

/* The clock's terms, then the weighted outputs. Adding a constant to a class's logits changes nothing, so
 * they are centred. */
static void load_point(const struct dataset *data, const float *outputs, size_t row, double *point)
{
    const size_t terms = model_clock_size(data->model), width = data->model->output_count;
    const size_t run = data->model->class_count;
    for (size_t i = 0; i < terms; i++)
        *point++ = data->clock[row * terms + i];
    for (size_t o = 0; o < width; o++)
        point[o] = outputs[row * width + o] * sqrt((double)data->output_weights[o]);
    for (size_t first = 0; run && first < width; first += run) {
        double mean = 0;
        for (size_t o = first; o < first + run; o++)
            mean += point[o] / (double)run;
        for (size_t o = first; o < first + run; o++)
            point[o] -= mean;
    }
}

/* The points' covariance (n × n) and mean. */
static void measure(const struct dataset *data, const float *outputs, size_t n, double *covariance,
                    double *mean)
{
    const size_t count = MIN(data->rows, MOST_ROWS);
    double *points = allocate(ROWS_AT_ONCE * n, sizeof *points);
    (void)blas_product();
    for (size_t done = 0; done < count; done += ROWS_AT_ONCE) {
        const size_t rows = MIN(count - done, ROWS_AT_ONCE);
        for (size_t i = 0; i < rows; i++) {
            load_point(data, outputs, (size_t)((uint64_t)(done + i) * data->rows / count), points + i * n);
            linear_add_outer(mean, 1 / (double)count, &(double){1}, 1, points + i * n, n);
        }
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (blasint)n, (blasint)n, (blasint)rows,
                    1 / (double)count, points, (blasint)n, points, (blasint)n, 1, covariance, (blasint)n);
    }
    linear_add_outer(covariance, -1, mean, n, mean, n);
    free(points);
}

/* The outputs' regression on the clock (terms × width), and the covariance that remains (width × width). */
static void remove_clock(const double *covariance, size_t terms, size_t width, double *slopes,
                         double *remaining)
{
    const size_t n = terms + width;
    double clock[MODEL_MAX_CLOCK_TERMS * MODEL_MAX_CLOCK_TERMS];
    for (size_t i = 0; i < terms; i++) {
        memcpy(clock + i * terms, covariance + i * n, terms * sizeof(double));
        memcpy(slopes + i * width, covariance + i * n + terms, width * sizeof(double));
    }
    linear_add_diagonal(clock, terms, 1e-6);
    if (terms && !linear_solve(clock, slopes, terms, width))
        memset(slopes, 0, terms * width * sizeof *slopes);
    for (size_t o = 0; o < width; o++)
        memcpy(remaining + o * width, covariance + (terms + o) * n + terms, width * sizeof(double));
    for (size_t i = 0; i < terms; i++)
        linear_add_outer(remaining, -1, covariance + i * n + terms, width, slopes + i * width, width);
}

static void orthonormalise(double *vectors, size_t count, size_t n)
{
    for (double *vector = vectors; vector < vectors + count * n; vector += n) {
        for (const double *earlier = vectors; earlier < vector; earlier += n)
            linear_add_outer(vector, -linear_dot(vector, earlier, n), &(double){1}, 1, earlier, n);
        const double length = sqrt(linear_dot(vector, vector, n));
        for (size_t i = 0; i < n; i++)
            vector[i] = length > 0 ? vector[i] / length : 0;
    }
}

/* The first `count` eigenvectors, one a row. Where there are more, subspace iteration narrows the search. */
static void find_eigenvectors(double *matrix, size_t n, size_t count, double *values, double *vectors)
{
    if (count == n) {
        linear_eigen(matrix, n, values, vectors);
        return;
    }
    double *basis = allocate(count * (n + 2 * count), sizeof *basis), *small = basis + count * n;
    double *rotation = small + count * count;
    struct random rng = {1};
    for (size_t i = 0; i < count * n; i++)
        basis[i] = random_normal(&rng);
    linear_add_diagonal(matrix, n,
                        1e-7 * linear_trace(matrix, n) / (double)n); /* so that no vector vanishes */
    for (size_t step = 0; step < POWER_STEPS; step++) {
        linear_product(vectors, basis, matrix, count, n, n);
        orthonormalise(vectors, count, n);
        orthonormalise(vectors, count, n); /* again, for what rounding left */
        memcpy(basis, vectors, count * n * sizeof *basis);
    }
    linear_sandwich(small, basis, matrix, count, n);
    linear_eigen(small, count, values, rotation);
    linear_product(vectors, rotation, basis, count, count, n);
    free(basis);
}

struct axes axes_find(const struct dataset *data, const float *outputs)
{
    const size_t terms = model_clock_size(data->model), width = data->model->output_count, n = terms + width;
    const size_t count = MIN(width, CODE_MAX_DIMENSIONS);
    double *covariance = allocate(n * n + n + (n + count) * width, sizeof(double)),
           *mean = covariance + n * n;
    double *slopes = mean + n, *remaining = slopes + terms * width, *vectors = remaining + width * width;
    measure(data, outputs, n, covariance, mean);
    remove_clock(covariance, terms, width, slopes, remaining);
    struct axes axes = {count, allocate(count, sizeof(double)), linear_trace(remaining, width),
                        allocate((n + 1) * count, sizeof(double))};
    find_eigenvectors(remaining, width, count, axes.variances, vectors);
    for (size_t axis = 0; axis < count; axis++) {
        const double *vector = vectors + axis * width;
        double *column = axes.projection + axis, offset = linear_dot(vector, mean + terms, width);
        for (size_t i = 0; i < terms; i++) {
            column[i * count] = -linear_dot(vector, slopes + i * width, width);
            offset += column[i * count] * mean[i];
        }
        for (size_t o = 0; o < width; o++)
            column[(terms + o) * count] = vector[o] * sqrt((double)data->output_weights[o]);
        column[n * count] = -offset;
        axes.variances[axis] = MAX(axes.variances[axis], 0);
    }
    free(covariance);
    return axes;
}

void axes_free(struct axes *axes)
{
    free(axes->variances);
    free(axes->projection);
}

/* The biases, where there are any, are one more row of weights. */
static void project_layer(struct layer *to, const struct layer *from, const double *projection, size_t stride,
                          double gain)
{
    for (size_t row = 0; row < from->inputs + (from->biases != NULL); row++) {
        for (size_t axis = 0; axis < MIN(to->outputs, stride); axis++) {
            double sum = 0;
            for (size_t o = 0; o < from->outputs; o++)
                sum += from->weights[row * from->outputs + o] * projection[o * stride + axis];
            to->weights[row * to->outputs + axis] = (float)(gain * sum);
        }
    }
}

struct network *axes_make_encoder(const struct axes *axes, const struct model *model, size_t size,
                                  double gain)
{
    const struct network *source = model->uncompressed;
    const size_t terms = model_clock_size(model), stride = axes->count;
    const double *of_outputs = axes->projection + terms * stride,
                 *offsets = of_outputs + model->output_count * stride;
    struct network_shape shape = source->shape;
    shape.outputs = size;
    struct network *encoder = network_create(&shape);
    for (size_t i = 0; i < shape.hidden_count; i++)
        memcpy(encoder->layers[i].weights, source->layers[i].weights,
               (source->layers[i].inputs + 1) * source->layers[i].outputs * sizeof(float));
    project_layer(encoder->output, source->output, of_outputs, stride, gain);
    if (shape.skip)
        project_layer(encoder->skip, source->skip, of_outputs, stride, gain);
    /* The first features are the clock's terms, and a network for a time series always has a linear path. */
    const struct layer *direct = shape.skip ? encoder->skip : encoder->output;
    for (size_t axis = 0; axis < MIN(size, stride); axis++) {
        encoder->output->biases[axis] += (float)(gain * offsets[axis]);
        for (size_t i = 0; i < terms; i++)
            direct->weights[i * size + axis] +=
                (float)(gain * axes->projection[i * stride + axis] / model->features->taps[i].gain);
    }
    return encoder;
}
