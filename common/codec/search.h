/* The sender's choice of a block's symbols: a beam search for the least distortion + price · bits. It works
 * in floats, which is safe because the decoder only follows the symbols. */
#pragma once

#include "codec/search_tables.h"
#include "codec/state.h"

/* Scratch memory, which grows to the longest block so far. */
struct search;

struct search *search_create(void);
void search_free(struct search *search);

struct search_block {
    size_t readings;
    const int64_t *slots;
    const float *points; /* readings × dimensions */
    float price;
};

/* Fills readings × state_symbol_count() symbols that follow on from `state`. `tables` are those of `tier`. */
void search_run(struct search *search, const struct code *code, size_t tier,
                const struct search_tables *tables, const struct state *state,
                const struct search_block *block, int32_t *symbols);

/* Where the last search aimed at one of its readings: the point, pulled towards those that follow. */
const float *search_aim(const struct search *search, size_t reading);
