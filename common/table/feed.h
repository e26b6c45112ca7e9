/* A live input, a line at a time, against a model's schema. Does no I/O.
 *
 * Readings come out as the lines come in: what to do with a time that repeats, goes back or is far ahead is
 * for the caller, who has a clock. */
#pragma once

#include "base/buffer.h"
#include "table/schema.h"
#include "table/table_options.h"

struct feed;

enum feed_result {
    FEED_READING,
    FEED_NOTHING,  /* a header, a title, an empty line, a row that --where leaves out */
    FEED_BAD_LINE, /* damaged, and `err` says how: count it and go on */
    /* A row that cannot be read until someone acts, and `err` says how: an input has vanished, a unit has
     * changed, the time has no zone or is ambiguous. Every row fails so until a better header comes. */
    FEED_FAILED,
};

/* The schema and the options, which may be NULL, must outlive the feed. Fails on an unknown zone or encoding.
 * Times that state no zone are refused unless the options or the schema give one. */
struct feed *feed_create(const struct schema *schema, const struct table_options *options, struct error *err);
void feed_free(struct feed *feed);

/* Takes one whole line, with or without its line end. A line over TABLE_MAX_LINE_BYTES is bad, so pass no
 * more than one byte over that. With FEED_READING, *values has one double for each of the schema's columns,
 * valid until the next call. Without times, *time_s counts the readings from 1. */
enum feed_result feed_line(struct feed *feed, const char *line, size_t size, int64_t *time_s,
                           const double **values, struct error *err);

/* The next line is the first of a file. If that file has no header, the last one still holds. */
void feed_start_file(struct feed *feed);

/* The header and the position in time: what a new feed needs to go on after the last line taken. */
void feed_save(const struct feed *feed, struct buffer *out);

/* False, with the feed as new, if the bytes are damaged. The schema may differ from the saving feed's. */
bool feed_restore(struct feed *feed, struct cursor *in);
