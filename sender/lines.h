/* Cuts bytes into whole lines, which end in LF, CR LF or CR, and sets apart what a power cut leaves behind.
 */
#pragma once

#include "base/buffer.h"

enum { LINES_READ_BYTES = 1 << 16 };

/* Zero-initialise. */
struct lines {
    struct buffer held;
    size_t start;  /* of the first byte not yet consumed */
    bool overlong; /* inside a line that was too long to hold */
};

enum piece_kind {
    PIECE_NONE, /* more bytes are needed */
    PIECE_LINE,
    PIECE_DAMAGED, /* a run of NULs with the torn line before it, or the start of an overlong line */
    PIECE_IGNORED, /* the rest of an overlong line */
};

struct piece {
    enum piece_kind kind;
    const char *text; /* with its line end; valid until bytes are added */
    size_t size;
};

void lines_free(struct lines *lines);

/* Room for LINES_READ_BYTES more. Say with lines_filled() how many came. */
uint8_t *lines_room(struct lines *lines);
void lines_filled(struct lines *lines, size_t size);

struct piece lines_peek(const struct lines *lines);
void lines_consume(struct lines *lines, struct piece piece);

/* The bytes not yet consumed. */
size_t lines_held(const struct lines *lines);
void lines_drop_held(struct lines *lines);

/* Whether a whole line is held after this piece. */
bool lines_more_after(const struct lines *lines, struct piece piece);
