#include "base/linear.h"

#include "base/memory.h"
#include "base/vectorise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

VECTORISED static void add_scaled(double *restrict to, double weight, const double *restrict from, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] += weight * from[i];
}

void linear_product(double *out, const double *a, const double *b, size_t rows, size_t inner, size_t columns)
{
    memset(out, 0, rows * columns * sizeof *out);
    for (size_t i = 0; i < rows; i++)
        for (size_t k = 0; k < inner; k++)
            add_scaled(out + i * columns, a[i * inner + k], b + k * columns, columns);
}

void linear_transpose(double *out, const double *a, size_t rows, size_t columns)
{
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            out[j * rows + i] = a[i * columns + j];
}

void linear_sandwich(double *out, const double *a, const double *middle, size_t rows, size_t n)
{
    double *left = allocate(rows * n, sizeof *left);
    linear_product(left, a, middle, rows, n, n);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < rows; j++)
            out[i * rows + j] = linear_dot(left + i * n, a + j * n, n);
    free(left);
}

void linear_add_outer(double *sum, double weight, const double *u, size_t rows, const double *v,
                      size_t columns)
{
    for (size_t i = 0; i < rows; i++)
        add_scaled(sum + i * columns, weight * u[i], v, columns);
}

void linear_set_identity(double *a, size_t n)
{
    memset(a, 0, n * n * sizeof *a);
    linear_add_diagonal(a, n, 1);
}

void linear_add_diagonal(double *a, size_t n, double value)
{
    for (size_t i = 0; i < n; i++)
        a[i * n + i] += value;
}

double linear_trace(const double *a, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += a[i * n + i];
    return sum;
}

double linear_dot(const double *u, const double *v, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += u[i] * v[i];
    return sum;
}

bool linear_cholesky(double *a, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        double *row = a + i * n;
        for (size_t j = 0; j < i; j++)
            row[j] = (row[j] - linear_dot(row, a + j * n, j)) / a[j * n + j];
        const double pivot = row[i] - linear_dot(row, row, i);
        if (!(pivot > 0) || !isfinite(pivot))
            return false;
        row[i] = sqrt(pivot);
        memset(row + i + 1, 0, (n - i - 1) * sizeof *row);
    }
    return true;
}

static void divide(double *row, size_t n, double by)
{
    for (size_t i = 0; i < n; i++)
        row[i] /= by;
}

bool linear_solve(const double *a, double *b, size_t n, size_t columns)
{
    double *lower = duplicate(a, n * n, sizeof *a);
    const bool definite = linear_cholesky(lower, n);
    for (size_t i = 0; definite && i < n; i++) {
        for (size_t k = 0; k < i; k++)
            add_scaled(b + i * columns, -lower[i * n + k], b + k * columns, columns);
        divide(b + i * columns, columns, lower[i * n + i]);
    }
    for (size_t i = n; definite && i-- > 0;) {
        for (size_t k = i + 1; k < n; k++)
            add_scaled(b + i * columns, -lower[k * n + i], b + k * columns, columns);
        divide(b + i * columns, columns, lower[i * n + i]);
    }
    free(lower);
    return definite;
}

bool linear_invert(double *out, const double *a, size_t n)
{
    linear_set_identity(out, n);
    return linear_solve(a, out, n, n);
}

double linear_log_determinant(const double *a, size_t n)
{
    double *lower = duplicate(a, n * n, sizeof *a);
    double sum = linear_cholesky(lower, n) ? 0 : NAN;
    for (size_t i = 0; i < n; i++)
        sum += 2 * log(lower[i * n + i]);
    free(lower);
    return sum;
}

static void rotate(double *u, double *v, size_t n, size_t stride, double cosine, double sine)
{
    for (size_t i = 0; i < n * stride; i += stride) {
        const double was = u[i];
        u[i] = cosine * was - sine * v[i];
        v[i] = sine * was + cosine * v[i];
    }
}

/* Rotates away each off-diagonal element in turn; false once none is left that matters. */
static bool jacobi_sweep(double *a, double *vectors, size_t n, double negligible)
{
    bool rotated = false;
    for (size_t p = 0; p < n; p++)
        for (size_t q = p + 1; q < n; q++) {
            if (!(fabs(a[p * n + q]) > negligible))
                continue;
            const double cotangent = (a[q * n + q] - a[p * n + p]) / (2 * a[p * n + q]);
            const double tangent =
                copysign(1, cotangent) / (fabs(cotangent) + sqrt(cotangent * cotangent + 1));
            const double cosine = 1 / sqrt(tangent * tangent + 1), sine = tangent * cosine;
            rotate(a + p, a + q, n, n, cosine, sine);
            rotate(a + p * n, a + q * n, n, 1, cosine, sine);
            rotate(vectors + p * n, vectors + q * n, n, 1, cosine, sine);
            rotated = true;
        }
    return rotated;
}

static void swap(double *u, double *v, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        const double was = u[i];
        u[i] = v[i];
        v[i] = was;
    }
}

void linear_eigen(const double *a, size_t n, double *values, double *vectors)
{
    enum { MOST_SWEEPS = 60 };
    double *work = duplicate(a, n * n, sizeof *a);
    const double negligible = 1e-15 * sqrt(linear_dot(a, a, n * n));
    linear_set_identity(vectors, n);
    for (int sweep = 0; sweep < MOST_SWEEPS && jacobi_sweep(work, vectors, n, negligible);)
        sweep++;
    for (size_t i = 0; i < n; i++)
        values[i] = work[i * n + i];
    free(work);
    for (size_t i = 0; i < n; i++) {
        size_t largest = i;
        for (size_t j = i + 1; j < n; j++)
            largest = values[j] > values[largest] ? j : largest;
        swap(values + i, values + largest, 1);
        swap(vectors + i * n, vectors + largest * n, n);
    }
}
