/* The bytes are the checkpoint after its length, then for each block: 4·length plus flags, what the flags
 * announce, the change in served_s, and the block. */
#include "receiver/segment.h"

#include "base/memory.h"

/* Every commit of a station rewrites its open segment, and every query decodes from a segment's start, so
 * segments are small; but each costs a checkpoint and a row. */
enum { FULL_BYTES = 640, FULL_READINGS = 2048 };

enum { HAS_HIDDEN = 1, HAS_WIDENING = 2 };

void checkpoint_save(const struct serving *state, struct buffer *out)
{
    struct buffer checkpoint = {0};
    if (state)
        serving_save(state, &checkpoint);
    buffer_put_varint(out, checkpoint.size);
    buffer_append(out, checkpoint.bytes, checkpoint.size);
    buffer_free(&checkpoint);
}

bool checkpoint_restore(struct serving *state, struct cursor *in, struct error *err)
{
    const size_t size = (size_t)cursor_varint(in);
    const uint8_t *checkpoint = cursor_take(in, size);
    if (in->failed)
        return FAIL(err, "a checkpoint is cut short");
    return !size || serving_restore(state, checkpoint, size, err);
}

void segment_begin(struct segment *segment, const struct model *model, const struct serving *state)
{
    buffer_free(&segment->bytes);
    *segment = (struct segment){.model_id = model->id, .first_served_s = INT64_MAX};
    checkpoint_save(state, &segment->bytes);
}

void segment_add(struct segment *segment, const struct stored_block *block, size_t readings, int64_t low_s,
                 int64_t high_s)
{
    const bool rewidened = block->widening != segment->last_widening;
    buffer_put_varint(&segment->bytes, 4 * (uint64_t)block->size + (block->hidden ? HAS_HIDDEN : 0) +
                                           (rewidened ? HAS_WIDENING : 0));
    if (block->hidden)
        buffer_put_varint(&segment->bytes, block->hidden);
    if (rewidened)
        buffer_put_signed(&segment->bytes, block->widening);
    segment->last_widening = block->widening;
    buffer_put_signed(&segment->bytes, block->served_s - segment->last_served_s);
    buffer_append(&segment->bytes, block->bytes, block->size);
    segment->last_served_s = block->served_s;
    if (!readings)
        return;
    if (!segment->readings) {
        segment->first_served_s = block->served_s;
        segment->low_s = low_s;
        segment->high_s = high_s;
    }
    segment->low_s = MIN(segment->low_s, low_s);
    segment->high_s = MAX(segment->high_s, high_s);
    segment->readings += readings;
}

bool segment_full(const struct segment *segment)
{
    return segment->bytes.size >= FULL_BYTES || segment->readings >= FULL_READINGS;
}

void segment_save(const struct segment *segment, struct buffer *out)
{
    buffer_put_varint(out, segment->model_id);
    buffer_put_varint(out, segment->readings);
    buffer_put_signed(out, segment->low_s);
    buffer_put_signed(out, segment->high_s);
    buffer_put_signed(out, segment->first_served_s);
    buffer_put_signed(out, segment->last_served_s);
    buffer_put_signed(out, segment->last_widening);
    buffer_put_varint(out, segment->bytes.size);
    buffer_append(out, segment->bytes.bytes, segment->bytes.size);
}

void segment_restore(struct segment *segment, struct cursor *in)
{
    segment->model_id = cursor_varint(in);
    segment->readings = cursor_varint(in);
    segment->low_s = cursor_signed(in);
    segment->high_s = cursor_signed(in);
    segment->first_served_s = cursor_signed(in);
    segment->last_served_s = cursor_signed(in);
    segment->last_widening = (int)cursor_signed(in);
    const size_t size = (size_t)cursor_varint(in);
    const uint8_t *bytes = cursor_take(in, size);
    buffer_truncate(&segment->bytes, 0);
    if (!in->failed)
        buffer_append(&segment->bytes, bytes, size);
}

bool segment_read(struct segment_reader *reader, const struct buffer *bytes, struct serving *state,
                  struct error *err)
{
    *reader = (struct segment_reader){.in = {.bytes = bytes->bytes, .left = bytes->size}};
    return checkpoint_restore(state, &reader->in, err);
}

bool segment_next(struct segment_reader *reader, struct stored_block *block)
{
    if (!reader->in.left)
        return false;
    const uint64_t head = cursor_varint(&reader->in);
    block->size = (size_t)(head / 4);
    block->hidden = head & HAS_HIDDEN ? (size_t)cursor_varint(&reader->in) : 0;
    if (head & HAS_WIDENING)
        reader->widening = (int)cursor_signed(&reader->in);
    block->widening = reader->widening;
    block->served_s = reader->served_s += cursor_signed(&reader->in);
    block->bytes = cursor_take(&reader->in, block->size);
    return !reader->in.failed;
}
