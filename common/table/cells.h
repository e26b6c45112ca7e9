/* One line cut into cells, without their padding and quotes. */
#pragma once

#include "base/buffer.h"
#include "table/words.h"

/* Zero-initialise, and use again for each line. The items borrow from the line or from `unquoted`. */
struct cells {
    struct cell *items;
    size_t count, capacity;
    struct buffer unquoted;
    uint32_t *ends;
    size_t end_capacity;
    bool in_place; /* every item lies in the line, which had no quotes */
};

void cells_free(struct cells *cells);

/* Adds empty cells until there are `count`. */
void cells_pad(struct cells *cells, size_t count);

/* A space stands for any run of blanks. False if a quote is left open. The line is within the limit of
 * TABLE_MAX_LINE_BYTES. */
bool cells_split(struct cells *cells, struct cell line, char separator);

/* The separators to try, the likeliest to be meant first. */
#define SEPARATORS "\t;|, "

struct cell_census {
    size_t values; /* numbers, dates and clock times */
    size_t words;  /* anything else that does not mean missing */
};

struct cell_census cells_census(const struct cells *cells);

/* The line without a byte-order mark, its line end, and all up to its last NUL, which is what a power cut
 * leaves. *damaged says whether there was one. */
struct cell line_cleaned(struct cell line, bool *damaged);

/* Without a # in front. */
struct cell line_uncommented(struct cell line);
