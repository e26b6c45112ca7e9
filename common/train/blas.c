#include "train/blas.h"

#include <cblas.h>
#include <pthread.h>

static void multiply(float *out, size_t out_stride, struct matrix a, struct matrix b, size_t rows,
                     size_t inner, size_t columns, bool add)
{
    cblas_sgemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
                b.transposed ? CblasTrans : CblasNoTrans, (blasint)rows, (blasint)columns, (blasint)inner, 1,
                a.values, (blasint)a.stride, b.values, (blasint)b.stride, add ? 1 : 0, out,
                (blasint)out_stride);
}

static void use_one_thread(void)
{
    openblas_set_num_threads(1);
}

matrix_product *blas_product(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, use_one_thread);
    return multiply;
}

const char *blas_kernel_name(void)
{
    return openblas_get_corename();
}
