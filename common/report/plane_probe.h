/* Looks into a model between epochs, for report/plane.h. Any number of threads may share a probe. */
#pragma once

#include "report/plane.h"
#include "train/slip.h"

struct probe {
    const struct dataset *data;
    const struct plane_options *options;
    struct examples examples;
    enum loss loss;
    size_t *sample, sample_count; /* the rows that information is measured on */
    struct cells classes;         /* theirs */
    size_t *training, training_count, *held_out, held_out_count; /* those that errors are measured on */
};

/* Borrows the data and the options. */
struct probe probe_create(const struct dataset *data, const struct plane_options *options);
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
