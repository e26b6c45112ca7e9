/* What training minimises, on one batch at a time: the error of a lone network, or SLIP's error + penalty.
 * The batch is cut into shards that run in parallel. Only objective_create() allocates. */
#pragma once

#include "nn/pass.h"
#include "train/loss.h"
#include "train/slip.h"

struct objective;

enum batch_use {
    BATCH_MEASURE,   /* forward only, with the channel's noise and no other */
    BATCH_CALIBRATE, /* the same, after refitting the bound */
    BATCH_DERIVE,    /* with dropout and input noise, and backward */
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

/* After a backward run: pass_add_gradient() of the encoder (stage 0) or the decoder (stage 1). */
void objective_add_gradient(const struct objective *objective, size_t stage, size_t layer, struct span inputs,
                            float *gradient);

/* The penalty on so many bits, and its derivative by them. */
double objective_penalty(const struct slip_options *options, double bits, double *derivative);

/* The multiplications that one row costs a layer. */
size_t objective_layer_work(const struct network *network, size_t layer);

/* Less work than this, in multiplications, is not worth handing to another core. */
enum { OBJECTIVE_JOB_WORK = 150000 };
