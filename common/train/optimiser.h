/* Moves a copy of the networks and σ down the objective's gradient, by AdamW or plain steps. */
#pragma once

#include "train/objective.h"

struct optimiser;

/* Borrows the options. */
struct optimiser *optimiser_create(const struct slip *start, const struct descent_options *options);
void optimiser_free(struct optimiser *optimiser);

/* The copy, as it stands. */
const struct slip *optimiser_slip(const struct optimiser *optimiser);

/* After a backward objective_run() on the copy. */
void optimiser_step(struct optimiser *optimiser, const struct objective *objective, double noise_derivative,
                    double learning_rate);

/* Fills in the gradients' figures over the steps since the last call, if the options ask for them. */
void optimiser_describe_gradients(struct optimiser *optimiser, struct epoch *epoch);
