/* A playback as CSV, as `slipcast decode` prints it. Where the station's models have different columns, the
 * table has them all, and each row leaves empty those that its model lacks. The served view ends with the
 * column `replayed`. */
#pragma once

#include "receiver/playback.h"

struct history_csv;

/* Appends the header. The playback must outlive the object. */
struct history_csv *history_csv_begin(const struct playback *playback, enum playback_view view,
                                      struct buffer *out);
void history_csv_row(struct history_csv *csv, const struct playback_row *row, struct buffer *out);
void history_csv_free(struct history_csv *csv);
