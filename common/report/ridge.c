#include "report/ridge.h"

#include "base/linear.h"
#include "base/memory.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

double ridge_fit(const float *features, const float *targets, size_t rows, size_t width, size_t outputs,
                 float *weights)
{
    float *gram = allocate(width * width, sizeof(float)), *moments = allocate(width * outputs, sizeof(float));
    cblas_ssyrk(CblasRowMajor, CblasLower, CblasTrans, (int)width, (int)rows, 1, features, (int)width, 0,
                gram, (int)width);
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)width, (int)outputs, (int)rows, 1, features,
                (int)width, targets, (int)outputs, 0, moments, (int)outputs);

    double *normal = allocate(width * width, sizeof(double)),
           *solution = allocate(width * outputs, sizeof(double));
    for (size_t i = 0; i < width; i++)
        for (size_t j = 0; j <= i; j++)
            normal[i * width + j] = normal[j * width + i] = gram[i * width + j];
    /* The ridge grows with the rows, to stay above the rounding of sums in floats. */
    double ridge = 1 + 1e-4 * (double)rows;
    linear_add_diagonal(normal, width, ridge);
    for (size_t i = 0; i < width * outputs; i++)
        solution[i] = moments[i];
    if (!linear_solve(normal, solution, width, outputs))
        memset(solution, 0, width * outputs * sizeof(double));

    /* |y - Xw|² = |y|² - wᵀXᵀy - ridge·|w|² at the solution. */
    double residual = cblas_dsdot((int)(rows * outputs), targets, 1, targets, 1);
    for (size_t i = 0; i < width * outputs; i++) {
        residual -= solution[i] * (moments[i] + ridge * solution[i]);
        if (weights)
            weights[i] = (float)solution[i];
    }
    free(gram);
    free(moments);
    free(normal);
    free(solution);
    return fmax(residual, 0);
}

void ridge_mix(const float *features, const float *weights, size_t rows, size_t width, size_t outputs,
               float share, float keep, float *predictions)
{
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)rows, (int)outputs, (int)width, share,
                features, (int)width, weights, (int)outputs, keep, predictions, (int)outputs);
}

float *gather_rows(const float *matrix, size_t width, const size_t *rows, size_t count)
{
    float *gathered = allocate(count * width, sizeof(float));
    for (size_t i = 0; i < count; i++)
        memcpy(gathered + i * width, matrix + rows[i] * width, width * sizeof(float));
    return gathered;
}
