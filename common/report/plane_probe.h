/* Looks into a model between epochs, for report/plane.h. */
#pragma once

#include "report/plane.h"
#include "train/slip.h"

struct probe {
    const struct dataset *data;
    const struct plane_options *options;
    struct examples examples; /* with this run's own hold-out */
    enum loss loss;
    size_t *sample, sample_count; /* the rows that information is measured on */
    struct cells classes;         /* theirs */
    size_t *training, *held_out;  /* shuffled */
};

/* Borrows the data and the options. Without times the run's seed deals the hold-out afresh, so that a mean
 * over runs does not rest on one lucky split. */
struct probe probe_create(const struct dataset *data, const struct plane_options *options, uint64_t run_seed);
void probe_free(struct probe *probe);

/* Names the layers that probe_measure() reports on, and returns their number. A lone network has no decoder.
 */
size_t probe_list_layers(const struct probe *probe, const struct slip *slip, struct plane_layer *layers);

/* Sets the losses, the accuracies and each layer's bits among `figures`, which has PLANE_FIGURES values. */
void probe_measure(const struct probe *probe, const struct slip *slip, uint64_t seed, double *figures);

/* NULL where struct plane says so. The caller frees the curve, and the surface with probe_surface_free(). */
struct frontier *probe_curve(const struct probe *probe, const struct slip *slip);
struct plane_surface *probe_surface(const struct probe *probe, const struct slip *slip);
void probe_surface_free(struct plane_surface *surface);
