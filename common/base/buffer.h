/* A growing run of bytes, and a cursor that reads one back. Zero-initialise a buffer; buffer_free() releases
 * it. Numbers are stored the same way on every machine. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

struct buffer {
    uint8_t *bytes; /* followed by a NUL that `size` does not count */
    size_t size, capacity;
};

void buffer_free(struct buffer *buffer);

/* Keeps the first `size` bytes. */
void buffer_truncate(struct buffer *buffer, size_t size);

/* Adds `size` bytes for the caller to fill, and returns them. */
uint8_t *buffer_extend(struct buffer *buffer, size_t size);

void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* The content as a C string, valid until the next change. */
const char *buffer_text(const struct buffer *buffer);

void buffer_put_varint(struct buffer *buffer, uint64_t value);
void buffer_put_signed(struct buffer *buffer, int64_t value);
void buffer_put_double(struct buffer *buffer, double value);
void buffer_put_floats(struct buffer *buffer, const float *values, size_t count);

/* Reading past the end gives zeros and sets `failed`, so check once, after the last read. */
struct cursor {
    const uint8_t *bytes;
    size_t left;
    bool failed;
};

/* NULL if fewer than `size` bytes are left. */
const uint8_t *cursor_take(struct cursor *cursor, size_t size);

uint64_t cursor_varint(struct cursor *cursor);
int64_t cursor_signed(struct cursor *cursor);
double cursor_double(struct cursor *cursor);
void cursor_floats(struct cursor *cursor, float *values, size_t count);
