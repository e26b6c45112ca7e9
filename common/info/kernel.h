/* The kernel bound on I(X;M) for M = f(X) + N(0, σ²I), from a sample of f(X) (Kolchinsky and Wolpert, Eq. 13,
 * with the ½ that its last term lacks):
 *
 *     I ≤ -(1/N) Σᵢ log (1/N) Σⱼ exp(-|fᵢ - fⱼ|² / 2(σ² + h)) + (d/2) log((σ² + h) / σ²)
 *
 * It is an estimate: with h = 0 it cannot exceed log N. Points are finite, rows × dimensions. Time grows with
 * the square of the rows, memory linearly. */
#pragma once

#include <stddef.h>

/* `noise_variance` is σ² and `bandwidth` is h, a variance too. */
double kernel_bound_bits(const float *points, size_t rows, size_t dimensions, double noise_variance,
                         double bandwidth);

/* The h that maximises the leave-one-out likelihood of a mixture of N(fᵢ, hI) (Eq. 12). Next to 0 when every
 * point has a twin, and 0 for fewer than two distinct points. */
double kernel_bandwidth(const float *points, size_t rows, size_t dimensions);
