#include "info/normal.h"

#include "base/linear.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

struct normal normal_create(const double *mean, const double *covariance, size_t width, size_t first,
                            size_t dimensions)
{
    size_t d = dimensions;
    struct normal normal = {d, allocate(d, sizeof(double)), allocate(d * d, sizeof(double)), 0};
    for (size_t i = 0; i < d; i++) {
        normal.mean[i] = mean ? mean[first + i] : 0;
        for (size_t j = 0; j < d; j++)
            normal.factor[i * d + j] = covariance[(first + i) * width + first + j];
    }
    /* Rounding can spoil a nearly singular covariance. Any density serves the estimators, if less well. */
    if (!linear_cholesky(normal.factor, d))
        linear_set_identity(normal.factor, d);
    for (size_t i = 0; i < d; i++)
        normal.log_peak -= log(normal.factor[i * d + i] * sqrt(2 * M_PI));
    return normal;
}

void normal_free(struct normal *normal)
{
    free(normal->mean);
    free(normal->factor);
}

double normal_whiten(const struct normal *normal, const double *point, double *white)
{
    double squares = 0;
    for (size_t i = 0; i < normal->dimensions; i++) {
        const double *factors = normal->factor + i * normal->dimensions;
        double rest = point[i] - normal->mean[i];
        for (size_t j = 0; j < i; j++)
            rest -= factors[j] * white[j];
        white[i] = rest / factors[i];
        squares += white[i] * white[i];
    }
    return normal->log_peak - squares / 2;
}
