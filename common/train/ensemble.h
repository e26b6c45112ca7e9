/* A linear fit (line.h), and small networks that each learn what it misses. Their mean is merged into one
 * wide network whose skip path is the line: it keeps following the inputs outside the range that it was
 * trained on. */
#pragma once

#include "train/watch.h"

enum { ENSEMBLE_MAX_MEMBERS = 16 };

struct recipe {
    double ridge_penalty; /* 0 to choose it on the hold-out */
    size_t members, depth, width, epochs, batch;
    double learning_rate, weight_decay;
    double starting_gain; /* of the first layer: below 1, units start nearly linear and bend only where they
                             must */
};

struct ensemble {
    struct network *line;
    struct network *members[ENSEMBLE_MAX_MEMBERS];
    struct recipe recipe; /* with the penalty that was chosen, and the epochs that proved best */
    float miss_scale;     /* the members' outputs are in units of this */
    struct curve curve;   /* the first member's */
};

/* Stops early if the examples have held-out rows. */
struct ensemble *ensemble_fit(const struct dataset *data, const struct examples *examples,
                              struct recipe recipe, uint64_t seed, struct stage *stage);
void ensemble_free(struct ensemble *ensemble);

/* The line plus `blend` times the members' mean. A blend of 0 gives a network with no hidden layer. */
struct network *ensemble_merge(const struct ensemble *ensemble, double blend);

/* The blend that does best on the held-out rows. For classes this calibrates the probabilities. */
double ensemble_best_blend(const struct ensemble *ensemble, const struct examples *examples);
