/* Supervised learning with information penalties (Kolchinsky and Wolpert): fits an encoder f, a noise level σ
 * and a decoder to minimise error + penalty(I(X;M)), where M = f(X) + N(0, σ²I). I is in bits. */
#pragma once

#include "train/descent.h"

#define SLIP_NO_ROW SIZE_MAX

/* The decoder's inputs are the message, then the side inputs. */
struct slip {
    struct network *encoder, *decoder;
    double noise; /* σ, above 0 */
};

enum slip_bound {
    SLIP_VARIATIONAL, /* info/gaussian.h, given the side inputs and the previous row's noisy message */
    SLIP_KERNEL,      /* Eq. 13 on each batch (info/kernel.h), alternating with Eq. 12 for h */
};

enum slip_penalty {
    SLIP_LINEAR,  /* α·I */
    SLIP_SQUARED, /* α·I², which traces the curve for classes */
    SLIP_WANTED,  /* α·(I - wanted_bits)² */
};

struct slip_options {
    struct descent_options descent; /* patience watches error + penalty */
    enum slip_bound bound;
    enum slip_penalty penalty;
    double alpha, wanted_bits;
    /* α rises from nothing over this share of the epochs, and early stopping waits for it. From random
     * weights, a full penalty can silence the encoder before the decoder has learned what it is worth: 0.15
     * prevents that. */
    double warm_up_share;
    bool zero_bandwidth; /* h = 0 in place of Eq. 12: tight for clusters, but never above log2(batch) */

    /* What the receiver knows for free, such as the clock: rows × (decoder inputs - encoder outputs). */
    const float *side;
    /* For a time series, the row one step before each row, or SLIP_NO_ROW. NULL for independent rows. */
    const size_t *previous;
};

/* Starts from the present weights and noise; otherwise as descent_fit(). The examples' inputs are the
 * encoder's and their targets the decoder's. Errors are measured with the noise on. */
struct epoch slip_fit(struct slip *slip, const struct examples *examples, const struct slip_options *options);
