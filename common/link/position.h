/* How far a station's stream has got at the receiver. */
#pragma once

#include "base/buffer.h"

/* All zero for a station that has delivered nothing. */
struct position {
    uint64_t epoch;
    uint64_t sequence; /* of the next block */
    uint32_t chain;    /* of the epoch's blocks before it */
    uint32_t origin;   /* 0 for data with times */
    bool has_time;
    int64_t last_time_s; /* of the last reading that was not dated in the future */
    bool time_is_wild;   /* every reading so far was, so last_time_s is too */
    bool overlapping;    /* a new epoch is still going over readings that an earlier one delivered */
};

/* The chain after one more block. It tells a sender restored from an image, whose sequence numbers now name
 * other blocks, from one that merely missed an acknowledgement. */
uint32_t chain_extend(uint32_t chain, const uint8_t *block, size_t size);

void position_save(const struct position *position, struct buffer *out);
bool position_restore(struct position *position, struct cursor *in);
