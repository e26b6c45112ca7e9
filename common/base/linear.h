/* Linear algebra on small matrices of doubles, row-major. Plain C with a fixed order of additions, so that
 * results are the same on every machine. Outputs must not overlap inputs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* out (rows × columns) = a (rows × inner) · b (inner × columns). */
void linear_product(double *out, const double *a, const double *b, size_t rows, size_t inner, size_t columns);

/* out (columns × rows) = aᵀ. */
void linear_transpose(double *out, const double *a, size_t rows, size_t columns);

/* out (rows × rows) = a (rows × n) · middle (n × n) · aᵀ. */
void linear_sandwich(double *out, const double *a, const double *middle, size_t rows, size_t n);

/* sum (rows × columns) += weight · u · vᵀ. */
void linear_add_outer(double *sum, double weight, const double *u, size_t rows, const double *v,
                      size_t columns);

void linear_set_identity(double *a, size_t n);
void linear_add_diagonal(double *a, size_t n, double value);
double linear_trace(const double *a, size_t n);
double linear_dot(const double *u, const double *v, size_t n);

/* Replaces the symmetric a with the lower triangle L of a = L·Lᵀ. False unless a is positive definite. */
bool linear_cholesky(double *a, size_t n);

/* Replaces b (n × columns) with the x of a·x = b, for symmetric a. False, with b unchanged, unless a is
 * positive definite. */
bool linear_solve(const double *a, double *b, size_t n, size_t columns);

/* The inverse and the natural logarithm of the determinant of a positive definite matrix; false or NaN for
 * any other. */
bool linear_invert(double *out, const double *a, size_t n);
double linear_log_determinant(const double *a, size_t n);

/* The eigenvalues of the symmetric a, largest first, and its unit eigenvectors, one a row. Jacobi's method:
 * meant for n up to a few hundred. */
void linear_eigen(const double *a, size_t n, double *values, double *vectors);
