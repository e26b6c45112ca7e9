/* Training's matrix product. OpenBLAS's own threads slow small products and make results depend on their
 * number, so it runs on one, and callers share out the work above it. */
#pragma once

#include "nn/pass.h"

/* Any number of threads may call the product at once. */
matrix_product *blas_product(void);

/* The kernel that OpenBLAS chose for this CPU. */
const char *blas_kernel_name(void);
