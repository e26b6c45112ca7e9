/* What training measured on held-out readings, kept in the model. An error is model_error()'s: RMSE, or
 * cross-entropy in bits. Coded errors take no credit for a block's look-ahead. */
#pragma once

#include "base/error.h"

#include "rating.pb-c.h"

#include <stddef.h>

enum { RATING_LENGTHS = 3, RATING_AGES = 12 };

struct block_rating {
    size_t readings; /* 1, 16, 1024 */
    double payload_bits, error;
    double bound_bits, independent_bound_bits; /* I(X;M) at that error */
};

struct rating {
    struct block_rating blocks[RATING_LENGTHS];
    double uncompressed_error;
    double persistence_error; /* NaN where there is none */
    bool saturated;           /* more bits were asked for than are of any use, and are not spent */
    bool out_of_reach;        /* the extra error asked for is less than the networks allow */
    bool kernel_bound;        /* the bound is the kernel estimate, not the variational one */
    float *half_widths; /* RATING_AGES × outputs: 80% intervals after waits of 0, 1, 2, 4 ... 1024 cadences */
};

/* The figures for blocks of this length, interpolated. */
struct block_rating rating_at(const struct rating *rating, size_t readings);

/* Each output's 80% interval when the newest reading is `age` cadences old. */
void rating_half_widths(const struct rating *rating, size_t outputs, int64_t age, float *half_widths);

/* The message is one allocation that points into the rating; free() it. */
Slipcast__Rating *rating_to_message(const struct rating *rating, size_t outputs);
bool rating_from_message(struct rating *rating, const Slipcast__Rating *message, size_t outputs,
                         struct error *err);
void rating_free(struct rating *rating);
