/* The unit of history: a checkpoint of the codec, and the blocks of one model that follow it, as they came.
 * Predictions are never stored, since decoding a segment gives them back. */
#pragma once

#include "stream/serving.h"

struct segment {
    uint64_t model_id;
    uint64_t readings;                     /* hidden ones left out */
    int64_t low_s, high_s;                 /* the least and greatest of their times, if there are any */
    int64_t first_served_s, last_served_s; /* of its first block with readings, and of its last */
    int last_widening;
    struct buffer bytes; /* empty until segment_begin() */
};

struct stored_block {
    const uint8_t *bytes;
    size_t size;
    size_t hidden;    /* its first readings, which a reinstalled sender repeated */
    int64_t served_s; /* the earliest reading's time at which clients had it */
    int widening;     /* of the intervals while it was the newest: see forecast_widening() */
};

/* A codec state after its length. NULL is saved as nothing, and restoring that leaves the state alone. */
void checkpoint_save(const struct serving *state, struct buffer *out);
bool checkpoint_restore(struct serving *state, struct cursor *in, struct error *err);

/* Starts afresh. `state` is NULL if the first block will be a key block. */
void segment_begin(struct segment *segment, const struct model *model, const struct serving *state);

/* `readings` and the times leave out the hidden ones. */
void segment_add(struct segment *segment, const struct stored_block *block, size_t readings, int64_t low_s,
                 int64_t high_s);

/* Whether it is time to seal it and begin the next. */
bool segment_full(const struct segment *segment);

void segment_save(const struct segment *segment, struct buffer *out);
void segment_restore(struct segment *segment, struct cursor *in);

/* Points into a segment's bytes. */
struct segment_reader {
    struct cursor in;
    int64_t served_s;
    int widening;
};

/* Sets `state`, a new one of the segment's model, to the checkpoint. */
bool segment_read(struct segment_reader *reader, const struct buffer *bytes, struct serving *state,
                  struct error *err);

/* False at the end. */
bool segment_next(struct segment_reader *reader, struct stored_block *block);
