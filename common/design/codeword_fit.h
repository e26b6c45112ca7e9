/* Least squares through the predictor: with the symbols held fixed, the codewords that bring every later
 * state nearest to its point. Averaging what each codeword was asked to do is not enough, and diverges,
 * because its errors pile up in the state. */
#pragma once

#include "design/tier_design.h"

enum { CODEWORD_MAX_TERMS = 5 };

/* Each codeword is a short Fourier series in the time of day: news at dawn changes a forecast in another
 * shape than news at noon. */
struct codewords {
    size_t count, terms, d, phases;
    double harmonics[CODE_MAX_PHASES][CODEWORD_MAX_TERMS];
    double *coefficients; /* count × terms × d, which the caller frees */
};

/* All zero. */
struct codewords codewords_create(const struct code *code, size_t count);

void codewords_write(const struct codewords *codewords, Slipcast__Stage *stage);

/* Improves them on the last search's trace. */
void codewords_fit(struct codewords *codewords, const struct lloyd *lloyd);
