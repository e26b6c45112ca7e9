/* What training minimises, on one batch at a time: the error of a lone network, or SLIP's error + penalty.
 * The batch is cut into shards that run in parallel. Only objective_create() allocates. */
#pragma once

#include "train/loss.h"
#include "train/slip.h"

struct objective;

enum batch_use {
    BATCH_MEASURE,   /* forward only, with the channel's noise and no other */
    BATCH_CALIBRATE, /* the same, after refitting the bound */
    BATCH_DERIVE,    /* with dropout and adversarial rows, and backward */
    BATCH_TRAIN,     /* the same, after refitting the bound */
};

struct batch_result {
    struct loss_sum error;
    double bits;
    double noise_derivative; /* of the objective by log σ */
};

/* A slip without a decoder is a lone network. Borrows the examples and the options. */
struct objective *objective_create(const struct slip *slip, const struct examples *examples,
                                   const struct slip_options *options, size_t max_rows);
void objective_free(struct objective *objective);

/* `slip` has the shapes given at creation. The seed decides all the batch's noise. */
struct batch_result objective_run(struct objective *objective, const struct slip *slip, const size_t *rows,
                                  size_t count, enum batch_use use, uint64_t seed);

/* After a backward run: the gradient for `count` of the parameters of the encoder (stage 0) or the decoder
 * (stage 1), from `first` on. */
void objective_gradient(const struct objective *objective, size_t stage, size_t first, size_t count,
                        float *gradient);

/* The penalty on so many bits, and its derivative by them. */
double objective_penalty(const struct slip_options *options, double bits, double *derivative);
