/* Runs a code over a sample, as a sender would, and measures it. */
#pragma once

#include "design/code_sample.h"

struct cost {
    double bits, distortion; /* a reading: range-coded symbols, and bound_distortion() */
};

/* What happened at each row, for improving the code. Vectors are rows × dimensions. */
struct code_trace {
    size_t stride; /* of symbols */
    int32_t *symbols;
    uint32_t *trellises; /* before the row */
    float *predicted, *aims, *reached;
};

struct code_trace code_trace_create(size_t rows, size_t dimensions);
void code_trace_free(struct code_trace *trace);

/* In blocks of `length`. `trace` may be NULL. */
struct cost code_trial(const struct model *model, const struct code *code, const struct code_sample *sample,
                       size_t length, struct code_trace *trace);

/* What a code is fitted to: so many bits, or else no more than this distortion. */
struct demand {
    double bits, distortion; /* one is NaN */
};

/* Above 1 if the price of a bit should rise, below if it should fall. */
double demand_ratio(struct demand demand, struct cost cost);
