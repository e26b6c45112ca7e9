#include "train/blas.h"

#include <cblas.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
/* Only builds of OpenBLAS that hold several kernels have these. */
void gotoblas_dynamic_init(void) __attribute__((weak));
void gotoblas_dynamic_quit(void) __attribute__((weak));

/* OpenBLAS picks its kernel by the CPU's model number. It takes QEMU's default CPU for an Opteron, whose
 * kernel dies there for want of 3DNow, and CPUs newer than itself for a Prescott, whose kernel is several
 * times slower. It then has to choose again, before any thread has started. */
__attribute__((constructor)) static void correct_kernel(void)
{
    const char *name = openblas_get_corename();
    const bool doubtful = strncmp(name, "Opteron", strlen("Opteron")) == 0 || strcmp(name, "Prescott") == 0;
    if (!doubtful || getenv("OPENBLAS_CORETYPE") || !gotoblas_dynamic_init || !gotoblas_dynamic_quit)
        return;
    __builtin_cpu_init();
    const bool modern = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    setenv("OPENBLAS_CORETYPE", modern ? "Haswell" : "Prescott", 1);
    gotoblas_dynamic_quit();
    gotoblas_dynamic_init();
    unsetenv("OPENBLAS_CORETYPE");
}
#endif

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
