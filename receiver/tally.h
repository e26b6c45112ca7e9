/* What a station did on one day, or in its whole life. Readings, bits and errors fall on the day of the
 * reading, and bytes on the day that they crossed the link, so a backlog puts them on different days. */
#pragma once

#include "link/traffic.h"
#include "stream/score.h"

/* Zero-initialise. */
struct tally {
    int64_t day; /* since 1970, UTC */
    uint64_t readings;
    double payload_bits, bound_bits; /* sums over the readings; the bound is I(X;M) as training rated it */
    struct traffic traffic;
    uint64_t skipped_lines;
    uint64_t scored; /* the predictions behind the errors, which mean nothing while it is 0 */
    double served_error, model_error, persistence_error; /* as in struct score_report */
};

/* Adds the counts, and takes the mean of the errors weighted by `scored`. */
void tally_add(struct tally *sum, const struct tally *part);

bool tally_is_empty(const struct tally *tally);
void tally_save(const struct tally *tally, struct buffer *out);
void tally_restore(struct tally *tally, struct cursor *in);
