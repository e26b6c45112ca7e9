/* The kernel bound on I(X;M) for M = f(X) + N(0, σ²I), from a sample of f(X) (Kolchinsky and Wolpert, Eq. 13,
 * with the ½ that its last term lacks):
 *
 *     I ≤ -(1/N) Σᵢ log (1/N) Σⱼ exp(-|fᵢ - fⱼ|² / 2(σ² + h)) + (d/2) log((σ² + h) / σ²)
 *
 * It is an estimate: with h = 0 it cannot exceed log N. Points are finite, rows × dimensions. Time grows with
 * the square of the rows, memory linearly. */
#pragma once

#include "base/parallel.h"

#include <stdbool.h>

/* `noise_variance` is σ² and `bandwidth` is h, a variance too. */
double kernel_bound_bits(const float *points, size_t rows, size_t dimensions, double noise_variance,
                         double bandwidth);

/* The h that maximises the leave-one-out likelihood of a mixture of N(fᵢ, hI) (Eq. 12). Next to 0 when every
 * point has a twin, and 0 for fewer than two distinct points. */
double kernel_bandwidth(const float *points, size_t rows, size_t dimensions);

/* The same with its gradient, for batch after batch with no allocation. The work is cut into parts: load all
 * the points, sum each part, then read the results. Within each stage, calls may run on different threads. */
struct kernel;

struct kernel *kernel_create(size_t max_rows, size_t dimensions, size_t max_parts);
void kernel_free(struct kernel *kernel);

void kernel_begin(struct kernel *kernel, size_t rows, size_t parts);

/* `points` holds only the span's rows. */
void kernel_load(struct kernel *kernel, struct span rows, const float *points);

/* Eq. 12 for the loaded points. */
double kernel_best_bandwidth(struct kernel *kernel);

void kernel_set_variances(struct kernel *kernel, double noise_variance, double bandwidth);
void kernel_sum_part(struct kernel *kernel, size_t part, bool with_gradient);
double kernel_bits(const struct kernel *kernel);

/* Adds weight × the derivative of the bits by each point to `gradient`, which holds only the span's rows.
 * Returns these rows' share of the derivative by log σ, with h held. */
double kernel_add_gradient(const struct kernel *kernel, struct span rows, float weight, float *gradient);
