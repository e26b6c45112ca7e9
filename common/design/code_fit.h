/* The last stage of training: gives a model with an encoder and a decoder its code and its rating. */
#pragma once

#include "model/model.h"

enum goal_kind {
    GOAL_EXTRA_ERROR, /* the fewest bits within this share (0.01) over the uncompressed model's error */
    GOAL_BITS,        /* this many coded bits a reading */
    GOAL_CHANNEL,     /* the error of the trained noisy channel, whose σ is model->noise */
};

struct goal {
    enum goal_kind kind;
    double value;
};

/* Every reading of the training file, in order. */
struct code_examples {
    size_t rows;
    const int64_t *times_s;
    const float *messages; /* rows × model->message_size, from model_encode() */
    /* rows × model->output_count, in the units of model_decode(). Truth is NaN where unknown, one-hot for
     * classes. */
    const float *truth;
    const float *uncompressed; /* the uncompressed model's predictions */
    const float *rehearsal;    /* on held-out rows, those of an uncompressed model that never saw them */
    const bool *held_out;      /* none set with --holdout 0: then every row is judged */
    double persistence_error;  /* on the judged rows, for the rating; NaN where there is none */
};

/* Sets model->code and model->rating, replacing any earlier ones. Changes nothing else, so one pair of
 * networks can be fitted for several goals. Uses both cores; the same seed gives the same code. */
bool code_fit(struct model *model, const struct code_examples *examples, struct goal goal, uint64_t seed,
              struct error *err);
