/* The names and units of a file's columns, and how its lines are cut to match them. */
#pragma once

#include "table/cells.h"
#include "table/schema.h"

/* Zero-initialise. */
struct header {
    char separator; /* 0 for JSON Lines, or while there is no header */
    bool is_json;
    bool ragged;        /* rows leave out their last cells when those are empty */
    bool has_units_row; /* so that a second such row is not taken for one */
    struct words names; /* unique: a second "x" is "x.2", and a nameless third column is "column3" */
    char **units;
    size_t *ends; /* where each name ends in the line, if spaces line the columns up; or NULL */
};

void header_free(struct header *header);

/* Replaces the header with the one in this line. False, with none, for an open quote or more than
 * TABLE_MAX_COLUMNS. */
bool header_read(struct header *header, struct cell line, char separator);

/* Adds a column. Returns its position. */
size_t header_add(struct header *header, struct cell name);

size_t header_find(const struct header *header, const char *name);

enum fit { FIT_EXACT, FIT_TOO_FEW, FIT_TOO_MANY };

/* Makes the cells of `line` one a column, if they can be: empty ones at the end are dropped, and between
 * spaces a date is joined to its time and a blank is found by its place. */
enum fit header_fit(const struct header *header, struct cell line, struct cells *cells);

/* Takes the line's units, if it is the first row of units. `cells` is scratch. */
bool header_take_units(struct header *header, struct cell line, struct cells *cells);

void header_save(const struct header *header, struct buffer *out);
bool header_restore(struct header *header, struct cursor *in);

/* Text in saved state. What is taken borrows from the cursor and holds no NUL. */
void buffer_put_text(struct buffer *out, const char *text);
struct cell cursor_text(struct cursor *in);
