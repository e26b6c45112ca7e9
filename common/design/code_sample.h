/* The readings that a code is fitted or judged on: runs of consecutive rows, each coded from a fresh start.
 */
#pragma once

#include "design/code_fit.h"

struct code_sample {
    size_t rows, run_count;
    size_t *run_starts; /* and, last, the end */
    size_t *sources;    /* each row's place among the examples */
    bool *counted;      /* not while a run's start is settling */
    int64_t *times_s, *slots;
    float *messages;
    float *noiseless; /* rows × outputs: the messages decoded */
};

enum row_choice { ROWS_ALL, ROWS_TRAINING, ROWS_HELD_OUT };

/* Needs only the examples' rows, times and messages, and `held_out` unless it takes all rows. If there are
 * more than `most_rows`, takes runs spread evenly over them. */
struct code_sample code_sample_take(const struct model *model, const struct code_examples *examples,
                                    enum row_choice choice, size_t most_rows);
void code_sample_free(struct code_sample *sample);

/* The sample's points under a code, rows × dimensions. The caller frees them. */
float *code_sample_points(const struct code_sample *sample, const struct code *code);

/* Whether a row is one slot after the row before it. */
static inline bool code_sample_follows(const struct code_sample *sample, size_t row)
{
    return row && sample->slots[row] == sample->slots[row - 1] + 1;
}
