/* Kernels are written once, in plain C or on `floats`, and VECTORISED compiles each for several instruction
 * sets that the loader chooses between. The build never contracts a*b+c, so a kernel with a fixed order of
 * additions gives the same bits on every one of them. */
#pragma once

#include <stdint.h>

/* Put it on static functions only, each with a name that no other has: clang 14 mislinks anything else. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

/* For what a kernel calls, so that it is compiled for the kernel's instruction set. */
#define KERNEL_PART static inline __attribute__((always_inline))

enum { LANES = 8 };

/* May alias any float array, at any alignment. */
typedef float floats __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));
typedef int32_t ints __attribute__((vector_size(LANES * sizeof(int32_t)), aligned(4), may_alias));

#define WHOLE_LANES(count) (((count) + LANES - 1) / LANES * LANES)
