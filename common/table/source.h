/* A data file that can be read any number of times, and by several threads, a line at a time. */
#pragma once

#include "table/schema.h"
#include "table/table_options.h"
#include "table/words.h"

struct source {
    const char *name; /* for messages */
    int fd;
    int64_t size; /* as it was on opening, so that a growing file reads the same each time */
    char line_end;
};

/* Standard input ("-"), pipes and text that needs converting are copied to a temporary file. The schema may
 * be NULL. Errors do not name the file. */
bool source_open(struct source *source, const char *path, const struct table_options *options,
                 const struct schema *schema, struct error *err);
void source_close(struct source *source);

/* Where a line starts, and its number from 1. */
struct place {
    int64_t offset;
    size_t line;
};

struct lines {
    const struct source *source;
    struct place next; /* so the line last given is number next.line - 1 */
    int64_t end_offset;
    bool failed;
    char *bytes;
    size_t capacity, start, filled;
};

/* Gives the lines that start from `from` up to `end_offset`. */
struct lines lines_start(const struct source *source, struct place from, int64_t end_offset);

/* False at the end, or with `failed` and `err` set for a line over the limit or a failed read. The line has
 * no line end, and is valid until the next call. */
bool lines_next(struct lines *lines, struct cell *line, struct error *err);

/* Frees it. False if it has failed. */
bool lines_finish(struct lines *lines);
