/* A model and the readings to judge it on, with everything that does not depend on how blocks are closed. */
#pragma once

#include "report/marks.h"
#include "table/table.h"

struct trial {
    const struct model *model; /* both borrowed; the table has the model's columns */
    const struct table *table;
    size_t rows;
    double months;    /* that the readings cover; NaN without times */
    float *messages;  /* rows × message_size */
    float *noiseless; /* rows × outputs: what `predict` prints */
    float *truth;     /* rows × outputs */
    struct marks unquantized, uncompressed, persistence;
};

struct trial *trial_create(const struct model *model, const struct table *table);
void trial_free(struct trial *trial);

/* NaN for classes, where persistence is judged by its accuracy alone. */
double trial_persistence_error(const struct trial *trial);

/* The channel that SLIP trained, with its own noise in the quantizer's place. Bits are I(X;M) a reading. */
struct channel_figures {
    double error, accuracy;
    double kernel_bits; /* the lesser of Eq. 13 with h = 0 and with Eq. 12's, on at most 2,000 readings */
    double variational_bits; /* both with readings taken as independent */
};

struct channel_figures trial_channel(const struct trial *trial, uint64_t seed);
