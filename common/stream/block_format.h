/* The block's layout, written once for both directions, and the state that it is read against. Private to
 * stream/. */
#pragma once

#include "codec/state.h"
#include "stream/serving.h"

#define TIME_LIMIT_S (INT64_C(1) << 40)

/* Chances that learn, so that a steady block length and cadence cost next to nothing. A key block resets
 * them. */
struct habits {
    uint32_t readings; /* in the block before */
    uint16_t resized, off_beat, whole_beats, sharpened;
    uint16_t longer[LENGTH_CHANCES];
};

struct serving {
    const struct model *model;
    bool started;
    int64_t time_s;
    struct habits habits;
    struct state state;
};

struct block_content {
    bool key;
    size_t readings;
    const int64_t *times_s;
    int32_t *symbols;         /* readings × state_symbol_count() */
    const float *sharp_point; /* where to move the state after the last reading, or NULL */
    unsigned sharp_shift;     /* in steps of 2^shift */
};

struct block_summary block_write(struct serving *serving, struct range_coder *coder,
                                 const struct block_content *content);

/* On failure the state is left half-changed. */
bool block_read(struct serving *serving, struct range_coder *coder, serving_visitor *visit, void *context,
                struct block_summary *summary, struct error *err);

bool block_read_key(struct range_coder *coder, uint64_t *model_id);

/* Writes or reads the time and the codec's state, as a key block holds them. */
void block_transfer_state(struct serving *serving, struct range_coder *coder);

/* sending_close() into a coder that goes on. */
struct sending;
struct block_summary sending_write(struct sending *sending, struct range_coder *coder);
