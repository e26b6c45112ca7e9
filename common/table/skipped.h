/* A count of the lines that gave no reading, for telling the user. Zero-initialise. */
#pragma once

#include "base/buffer.h"

struct skipped {
    size_t bad_lines;
    char first_bad[256]; /* "line 7: 3 cells where the header has 9" */
    size_t repeats;      /* rows whose time another row has */
    size_t conflicts;    /* those of them that held other values */
    size_t filtered;     /* by --where */
    size_t unreadable;   /* cells, not lines, that were taken as missing though they held something */
    char first_unreadable[256];
    bool reordered;
    char absent[256]; /* "b.csv has no column 'rain'", when other files have it */
};

/* Appends one line without its newline, or nothing if nothing was skipped. */
void skipped_describe(const struct skipped *skipped, struct buffer *out);

/* Adds what a later part of the same data skipped. */
void skipped_add(struct skipped *skipped, const struct skipped *later);

/* Appends "; " unless the buffer is as long as it was at `start`. */
void buffer_separate(struct buffer *out, size_t start);
