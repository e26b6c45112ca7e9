/* What a careful engineer would build without SLIP: the paper's approaches 1 and 3. Both get scalar
 * quantizers with a dead band, an ideal context entropy coder with no framing, and a receiver that is trained
 * on what it really receives. They are fitted on the trainer's readings and scored on the test readings. */
#pragma once

#include "train/train.h"

enum { BASELINE_MAX_POINTS = 12 };

/* Fewest bits first; no point is beaten on both bits and error by another. */
struct baseline {
    struct baseline_point {
        double bits, error, accuracy;
    } points[BASELINE_MAX_POINTS];
    size_t count;
};

struct contest;

/* Both tables have the columns of the trainer's model, and `training` is what the trainer was prepared on.
 * The trainer and the tables must outlive the contest. */
struct contest *contest_create(const struct trainer *trainer, const struct table *training,
                               const struct table *test);
void contest_free(struct contest *contest);

/* Approach 1: round each input, with steps searched input by input and useless inputs dropped, and predict at
 * the receiver. */
struct baseline baseline_send_readings(const struct contest *contest);

/* Approach 3: predict at the station, and round the prediction's principal components. Aims at rates from
 * `least_bits` to `most_bits` a reading. */
struct baseline baseline_send_prediction(const struct contest *contest, double least_bits, double most_bits);

/* The bits at which a baseline reaches this error; NaN outside its range. */
double baseline_bits_at(const struct baseline *baseline, double error);

/* A reading's bits when every input is sent exactly, as its change, through an ideal entropy coder. */
double lossless_bits(const struct model *model, const struct table *table);
