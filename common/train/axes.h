/* The principal axes of the uncompressed model's outputs, less the part that the clock explains. A message
 * made of the first few loses the least, and a distance between messages is a distance between predictions.
 */
#pragma once

#include "train/dataset.h"

struct axes {
    size_t count;      /* at most CODE_MAX_DIMENSIONS */
    double *variances; /* along each, of the weighted outputs, largest first */
    double total;      /* along all, also those beyond `count` */
    /* (clock terms + outputs + 1) × count: the clock, the network's outputs and a constant 1, to a point's
     * place on each axis. */
    double *projection;
};

/* `outputs` is the uncompressed network's for every row of the dataset. */
struct axes axes_find(const struct dataset *data, const float *outputs);
void axes_free(struct axes *axes);

/* The uncompressed network with outputs that are the places on the first `size` axes, times `gain`. */
struct network *axes_make_encoder(const struct axes *axes, const struct model *model, size_t size,
                                  double gain);
