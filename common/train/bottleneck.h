/* The SLIP stage: gives a copy of the trainer's model its encoder, decoder, noise and slip_curve. */
#pragma once

#include "train/slip.h"
#include "train/train.h"
#include "train/watch.h"

/* The paper as written: fresh networks learn the truth under the penalty α·I(X;M). */
void bottleneck_from_scratch(struct model *model, const struct trainer *trainer, double alpha, uint64_t seed,
                             struct stage *stage);

/* For a goal of bits or error. The networks start from the uncompressed model and learn its predictions,
 * which overfits less than the truth does. The penalty is light, so that the channel passes all that the code
 * can use: choosing what to leave out is then the code's job, which it does afresh for each block length. */
void bottleneck_distil(struct model *model, const struct trainer *trainer, struct goal goal, uint64_t seed,
                       struct stage *stage);

/* The bound and the weight for the paper's α, with no descent options yet. */
struct slip_options bottleneck_penalty(const struct dataset *data, enum penalty_choice penalty, double alpha);

/* ReLU layers; for a time series SiLU beside a linear path, which follows readings beyond the training range.
 */
struct network_shape bottleneck_shape(const struct dataset *data, const struct widths *widths, size_t inputs,
                                      size_t outputs);

/* What both stages share. A shape takes the user's widths if they are given, and otherwise `usual`. */
struct network_shape bottleneck_encoder_shape(const struct trainer *trainer, struct widths usual,
                                              size_t message_size);
struct network_shape bottleneck_decoder_shape(const struct trainer *trainer, struct widths usual,
                                              size_t message_size);
struct slip_options bottleneck_options(const struct trainer *trainer, double alpha, uint64_t seed);

/* Fails if the options ask for networks that cannot be made for this data. */
bool bottleneck_check(const struct trainer *trainer, struct error *err);
