/* A block is the range-coded times and symbols of consecutive readings. Its length comes from whatever
 * carries it, and may be zero. A key block names the model and carries the codec's state, so decoding can
 * start there; any other block decodes only straight after the one before it. */
#pragma once

#include "base/buffer.h"
#include "codec/code.h"

enum { BLOCK_MAX_BYTES = 1 << 24 }; /* no sender makes a larger one */

struct block_summary {
    bool key;
    size_t readings;
    int64_t first_time_s, last_time_s;
    double payload_bits; /* the messages' symbols */
    double sharp_bits;   /* the part of the payload that sharpening took */
    double header_bits;  /* the count, the times and a key block's model; the rest of the bytes is padding */
};

/* Whether these bytes are a key block, and if so its model. Needs no state. */
bool block_is_key(const uint8_t *bytes, size_t size, uint64_t *model_id);
