/* Fits a network by minibatch gradient descent (AdamW), on all cores and OpenBLAS. The same seed gives the
 * same weights with any number of threads. Several fits may run at once, as jobs of parallel_run(). */
#pragma once

#include "nn/network.h"

/* Borrowed, row-major. Inputs are finite and scaled to about 1. */
struct examples {
    const float *inputs;         /* rows × the network's inputs */
    const float *targets;        /* rows × its outputs; NaN where unknown */
    const float *input_scales;   /* a factor for each input, applied as rows are read; NULL for all 1 */
    const float *output_weights; /* of each output's squared error; NULL for all 1 */
    size_t class_count;          /* 0 for numbers. Otherwise targets are runs of this many probabilities, and
                                    the outputs their logits */
    const size_t *training, *held_out; /* row numbers; there is at least one training row */
    size_t training_count, held_out_count;
};

enum loss {
    LOSS_LIKELIHOOD, /* the mean weighted square over known targets; for classes, cross-entropy in bits a run
                      */
    LOSS_HINGE,      /* classes only: the linear SVM's max(0, 1 + best wrong score - right score) */
    LOSS_PERCEPTRON, /* the same with no margin */
};

/* Where a fit stands after an epoch. Figures that were not measured are NaN. */
struct epoch {
    size_t number; /* 0 before the first */
    size_t batch;
    const struct network *network; /* SLIP's encoder. For activations, see descent_activations() */
    const struct network *decoder; /* SLIP only, as are the bits and the noise */
    double training_error;         /* the mean over the epoch's batches, dropout and noise included */
    double held_out_error;
    double training_bits, held_out_bits; /* the bound on I(X;M) */
    double noise;                        /* σ */
    /* With watch_gradients or batch_threshold: for each layer (the encoder's, then the decoder's), the norms
     * of its weights' gradient's mean and standard deviation over the epoch's batches, over the weights'. */
    size_t layer_count;
    double gradient_mean[2 * NETWORK_MAX_LAYERS], gradient_deviation[2 * NETWORK_MAX_LAYERS];
    double gradient_ratio; /* deviation over mean, all layers together */
};

/* Zero is a sound default for all but `epochs`. */
struct descent_options {
    size_t epochs;
    size_t batch;         /* 0 for 128 */
    double learning_rate; /* its peak; 0 for 0.002. It warms up, then falls to nothing along a cosine */
    bool constant_rate;   /* no warm-up or decay */
    bool plain_steps;     /* stochastic gradient descent in place of Adam */
    double weight_decay;  /* decoupled: each step takes learning rate × this off the weights */
    bool spare_skip;      /* no weight decay on the skip path */
    enum loss loss;
    uint64_t seed;

    double dropout, input_dropout; /* the share of hidden units and of inputs dropped; SLIP's encoder only */
    double
        adversarial_radius; /* each row is moved this far, the way that its error rises fastest; not SLIP */

    /* With held-out rows: stop after this many epochs without a better held-out objective, and return the
     * best weights, which may be the starting ones. 0 runs exactly `epochs` and returns the last. */
    size_t patience;

    /* The dynamic batch rule: divide the batch by 4, once, when gradient_ratio first exceeds this. */
    double batch_threshold;
    bool watch_gradients;

    /* Called on the caller's thread: before the first epoch and after each, and often with the share of the
     * work done. */
    void (*observe)(void *context, const struct epoch *epoch);
    void (*progress)(void *context, double share);
    void *context;
};

/* A threshold for the dynamic batch rule. Pure noise gives a ratio of about √(batches in an epoch) or more.
 */
#define DESCENT_BATCH_THRESHOLD 5.0

/* Starts from the network's present weights: see network_randomise(). Returns the epoch whose weights are
 * kept (number 0 for the starting ones). A fit that diverges stops and keeps its last finite weights. */
struct epoch descent_fit(struct network *network, const struct examples *examples,
                         const struct descent_options *options);

/* The outputs (count × outputs; logits for classes) for the given rows of `inputs`, or for the first `count`
 * if `rows` is NULL. Much faster than network_run() on each, and equal to it within rounding. */
void descent_predict(const struct network *network, const float *inputs, const size_t *rows, size_t count,
                     float *outputs);

/* The same for hidden layer `layer` (count × its width); layer hidden_count is the outputs. */
void descent_activations(const struct network *network, size_t layer, const float *inputs, const size_t *rows,
                         size_t count, float *activations);
