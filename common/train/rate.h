/* The bound on I(X;M) of batch after batch, with its gradient, behind one interface for both bounds.
 *
 * A batch is cut into shards. For each: rate_begin(); rate_load() on every shard; rate_refit() when training;
 * rate_sum() on every shard; rate_bits(); rate_add_gradient() on every shard. Shards may run on different
 * threads. Only rate_create() allocates. */
#pragma once

#include "base/parallel.h"
#include "train/slip.h"

struct rate;

/* Borrows the options. */
struct rate *rate_create(const struct slip_options *options, size_t dimensions, size_t side_count,
                         size_t max_rows, size_t max_shards);
void rate_free(struct rate *rate);

/* Whether a shard's messages must be followed by those of each row's previous row (its own, if it has none).
 */
bool rate_needs_previous(const struct rate *rate);

/* Shard i is parallel_span(count, shards, i) of `rows`. */
void rate_begin(struct rate *rate, const size_t *rows, size_t count, size_t shards, double noise);

/* The messages are noiseless, and the shard's alone, as is the gradient below. */
void rate_load(struct rate *rate, size_t shard, const float *messages);

/* The other half of the alternation: now and then chooses h, or the Gaussian prior, for the encoder as it is.
 */
void rate_refit(struct rate *rate);

void rate_sum(struct rate *rate, size_t shard, bool with_gradient);
double rate_bits(const struct rate *rate);

/* Adds weight × the derivative of the bits by each message. Returns the shard's share of their derivative by
 * log σ. */
double rate_add_gradient(const struct rate *rate, size_t shard, float weight, float *gradient);
