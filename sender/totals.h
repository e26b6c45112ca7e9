/* What a sender has done since its state folder was made. */
#pragma once

#include "base/buffer.h"

struct totals {
    int64_t readings, last_reading_s;
    int64_t open_readings; /* in the block that is not closed yet */
    int64_t bad_lines, repeated_rows, wild_rows;
    double payload_bits;

    int64_t stream_bytes, billed_bytes;
    int64_t last_delivery_s; /* 0 for never */

    /* A copy of the budget's figures, so that --status needs no model. */
    int64_t cycle_bytes, cap_bytes, cycle_end_s;
};

void totals_save(const struct totals *totals, struct buffer *out);
bool totals_restore(struct totals *totals, struct cursor in);
