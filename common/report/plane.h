/* Trains a model, several times if asked, and follows each of its layers through the information plane
 * (Shwartz-Ziv and Tishby; Kunin, Paul and Bull), beside its learning curves and gradients. */
#pragma once

#include "info/frontier.h"
#include "info/representation.h"
#include "train/train.h"

enum plane_learner { PLANE_NETWORK, PLANE_SLIP, PLANE_PERCEPTRON, PLANE_LOGISTIC, PLANE_SVM };
enum plane_estimator { PLANE_KERNEL, PLANE_BINS };
enum plane_optimiser { PLANE_ADAM, PLANE_SGD };

#define PLANE_LEARNER_CHOICES "network|slip|perceptron|logistic|svm"

enum {
    PLANE_MAX_LAYERS = 2 * NETWORK_MAX_HIDDEN + 3, /* with the message, the output and the prediction */
    PLANE_MAX_WEIGHTS = 2 * NETWORK_MAX_LAYERS,
    PLANE_TARGET_BINS = 8,
    PLANE_SURFACE_SIDE = 40,
};

struct plane_options {
    enum plane_learner learner;
    struct widths hidden; /* of a network, or of SLIP's encoder */
    enum activation activation;
    bool shaped_as_in_train; /* with its activation and skip paths, in place of `activation` */
    size_t latent;           /* SLIP only, as are the next three */
    struct widths decoder;
    double alpha;
    enum penalty_choice penalty;

    size_t epochs, batch;
    double learning_rate, weight_decay;
    enum plane_optimiser optimiser;
    double batch_threshold; /* of the dynamic batch rule; 0 for a fixed batch */
    size_t runs;
    int64_t seed;

    enum plane_estimator estimator;
    double noise_deviation;
    size_t bins;
    size_t snapshots, sample_rows;
};

/* What is recorded at each snapshot. The last four are first of a run, one for each layer. */
enum plane_figure {
    PLANE_EPOCH,
    PLANE_BATCH,
    PLANE_TRAINING_LOSS, /* RMSE, cross-entropy in bits, or the perceptron's or SVM's own loss */
    PLANE_HELD_OUT_LOSS,
    PLANE_TRAINING_ACCURACY, /* NaN for numbers */
    PLANE_HELD_OUT_ACCURACY,
    PLANE_GRADIENT_RATIO,
    PLANE_INPUT_BITS,
    PLANE_TARGET_BITS = PLANE_INPUT_BITS + PLANE_MAX_LAYERS,
    PLANE_GRADIENT_MEAN = PLANE_TARGET_BITS + PLANE_MAX_LAYERS,
    PLANE_GRADIENT_DEVIATION = PLANE_GRADIENT_MEAN + PLANE_MAX_WEIGHTS,
    PLANE_FIGURES = PLANE_GRADIENT_DEVIATION + PLANE_MAX_WEIGHTS,
};

struct plane_layer {
    char name[24]; /* "hidden 2", "message", "output", "margin", "prediction" */
    size_t width;
};

struct plane_run {
    uint64_t seed;
    double last[PLANE_FIGURES]; /* NaN if it diverged */
    size_t batch_divided_after; /* an epoch; 0 if it never was */
};

/* What the first run predicts over a grid, for classes from exactly two inputs. In scaled units. */
struct plane_surface {
    const char *input_names[2]; /* borrowed from the data */
    double x[PLANE_SURFACE_SIDE * PLANE_SURFACE_SIDE], y[PLANE_SURFACE_SIDE * PLANE_SURFACE_SIDE];
    int classes[PLANE_SURFACE_SIDE * PLANE_SURFACE_SIDE];
    size_t point_count; /* some of the training rows */
    double *point_x, *point_y;
    int *point_classes;
};

struct plane {
    struct plane_options options;
    const struct dataset *data; /* borrowed */
    size_t snapshot_count, layer_count, weights_count;
    struct plane_layer layers[PLANE_MAX_LAYERS];
    char weights_names[PLANE_MAX_WEIGHTS][40]; /* "into hidden 2" */
    double *means;                             /* over the runs that did not diverge: see plane_path() */
    struct plane_run *runs;
    size_t diverged_count;

    /* Information is measured on `sample_rows` rows. Y is the first output's class or, for a number, which of
     * PLANE_TARGET_BINS equally common ranges it is in. */
    size_t sample_rows;
    double target_entropy_bits;
    struct frontier *curve;        /* of the first run's final probabilities; NULL if it gives none */
    struct plane_surface *surface; /* or NULL */
};

/* `progress` may be NULL. */
struct plane *plane_trace(const struct dataset *data, const struct plane_options *options,
                          struct progress *progress, struct error *err);
void plane_free(struct plane *plane);

/* A figure's mean at each snapshot. */
static inline const double *plane_path(const struct plane *plane, size_t figure)
{
    return plane->means + figure * plane->snapshot_count;
}

static inline double plane_last(const struct plane *plane, size_t figure)
{
    return plane_path(plane, figure)[plane->snapshot_count - 1];
}
