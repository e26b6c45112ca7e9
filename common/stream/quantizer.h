/* Turns a block's messages into symbols, for the sender and for fitting a code.
 *
 * Most codes search by distance (codec/search.h). For classes without times that would be a poor guide, since
 * logits far apart can mean the same, so each message takes the codeword whose class probabilities lose
 * least. */
#pragma once

#include "codec/search.h"
#include "model/model.h"

struct quantizer;

/* The code is the model's, or one being fitted for it. Both must outlive the quantizer. */
struct quantizer *quantizer_create(const struct model *model, const struct code *code);
void quantizer_free(struct quantizer *quantizer);

/* Uses the tier and the price for blocks of `length`. Returns readings × state_symbol_count() symbols, valid
 * until the next call. */
int32_t *quantizer_choose(struct quantizer *quantizer, const struct state *state, size_t length,
                          size_t readings, const int64_t *times_s, const float *messages);

/* See search_aim(). Not for a code that goes by divergence. */
const float *quantizer_aim(const struct quantizer *quantizer, size_t reading);

/* -log2 of each probability, kept finite. */
void class_surprises(const float *probabilities, size_t count, float *surprises);

/* The cross-entropy, in bits and added over the runs, of a row of surprises. */
float class_cross_entropy(const float *probabilities, const float *surprises, size_t count);
