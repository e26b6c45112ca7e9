#include "base/buffer.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "floats are stored as they lie in memory");

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->size = size;
        buffer->bytes[size] = 0;
    }
}

uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
    if (!buffer->bytes || size >= buffer->capacity - buffer->size) {
        buffer->capacity = MAX(2 * buffer->capacity, buffer->size + size + 32);
        buffer->bytes = reallocate(buffer->bytes, buffer->capacity, 1);
    }
    buffer->size += size;
    buffer->bytes[buffer->size] = 0;
    return buffer->bytes + buffer->size - size;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_extend(buffer, size), bytes, size);
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char usual[256];
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(usual, sizeof usual, format, args);
    va_end(args);
    if (length < (int)sizeof usual) {
        buffer_append(buffer, usual, (size_t)MAX(length, 0));
        return;
    }
    va_start(args, format);
    vsnprintf((char *)buffer_extend(buffer, (size_t)length), (size_t)length + 1, format, args);
    va_end(args);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->bytes ? (const char *)buffer->bytes : "";
}

void buffer_put_varint(struct buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *buffer_extend(buffer, 1) = (uint8_t)(value | 0x80);
    *buffer_extend(buffer, 1) = (uint8_t)value;
}

void buffer_put_signed(struct buffer *buffer, int64_t value)
{
    buffer_put_varint(buffer, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

void buffer_put_double(struct buffer *buffer, double value)
{
    buffer_append(buffer, &value, sizeof value);
}

void buffer_put_floats(struct buffer *buffer, const float *values, size_t count)
{
    buffer_append(buffer, values, count * sizeof *values);
}

const uint8_t *cursor_take(struct cursor *cursor, size_t size)
{
    if (cursor->failed || size > cursor->left) {
        cursor->failed = true;
        return NULL;
    }
    const uint8_t *taken = cursor->bytes;
    if (size)
        cursor->bytes += size;
    cursor->left -= size;
    return taken;
}

uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t *byte = cursor_take(cursor, 1);
        if (!byte)
            break;
        value |= (uint64_t)(*byte & 0x7f) << shift;
        if (*byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

int64_t cursor_signed(struct cursor *cursor)
{
    const uint64_t folded = cursor_varint(cursor);
    return (int64_t)(folded & 1 ? ~(folded >> 1) : folded >> 1);
}

static void take_into(struct cursor *cursor, void *out, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(out, bytes, size);
    else if (size)
        memset(out, 0, size);
}

double cursor_double(struct cursor *cursor)
{
    double value;
    take_into(cursor, &value, sizeof value);
    return value;
}

void cursor_floats(struct cursor *cursor, float *values, size_t count)
{
    take_into(cursor, values, count * sizeof *values);
}
