#include "link/position.h"

#include "base/crc32.h"

uint32_t chain_extend(uint32_t chain, const uint8_t *block, size_t size)
{
    /* The length goes in too, since a block may be empty. */
    const uint8_t length[] = {(uint8_t)size, (uint8_t)(size >> 8), (uint8_t)(size >> 16),
                              (uint8_t)(size >> 24)};
    return crc32_extend(crc32_extend(chain, length, sizeof length), block, size);
}

void position_save(const struct position *position, struct buffer *out)
{
    buffer_put_varint(out, position->epoch);
    buffer_put_varint(out, position->sequence);
    buffer_put_varint(out, position->chain);
    buffer_put_varint(out, position->origin);
    buffer_put_varint(out, position->has_time);
    buffer_put_signed(out, position->last_time_s);
    buffer_put_varint(out, position->time_is_wild);
    buffer_put_varint(out, position->overlapping);
}

bool position_restore(struct position *position, struct cursor *in)
{
    struct position read = {0};
    read.epoch = cursor_varint(in);
    read.sequence = cursor_varint(in);
    read.chain = (uint32_t)cursor_varint(in);
    read.origin = (uint32_t)cursor_varint(in);
    read.has_time = cursor_varint(in) != 0;
    read.last_time_s = cursor_signed(in);
    read.time_is_wild = cursor_varint(in) != 0;
    read.overlapping = cursor_varint(in) != 0;
    if (!in->failed)
        *position = read;
    return !in->failed;
}
