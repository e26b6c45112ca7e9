/* Groups class probabilities into clusters with the least divergence for their entropy: the deterministic
 * information bottleneck. Lloyd's method alone cannot trade one class against another, so it starts with many
 * clusters and merges the pairs that lose least for the bits they save. */
#pragma once

#include "design/code_trial.h"

enum { CLUSTERS_MOST = 256 };

/* With few clusters only some rates can be had without waste, so bits may miss their demand by this share. */
#define CLUSTERS_TOLERANCE 0.02

struct class_clusters {
    size_t count;
    double shares[CLUSTERS_MOST];
    double *means;     /* count × outputs */
    uint16_t *members; /* each row's cluster */
    double price;      /* of a bit, in divergence added over the runs of classes */
};

/* `probabilities` is rows × outputs, in `runs` runs that each add up to 1. */
struct class_clusters class_clusters_find(const float *probabilities, size_t rows, size_t outputs,
                                          size_t runs, struct demand demand, uint64_t seed);
void class_clusters_free(struct class_clusters *clusters);
