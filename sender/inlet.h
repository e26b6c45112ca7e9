/* The sender's --input as lines: files, which can be read again, or a stream (standard input, a
 * named pipe, a serial port), which cannot. Nothing here blocks. */
#pragma once

#include "sender/lines.h"

struct inlet;

/* With `once`, a named pipe ends when its writer leaves. Fails only if a stream cannot be opened. */
struct inlet *inlet_open(const char *name, bool once, struct error *err);
void inlet_close(struct inlet *inlet);

/* The descriptor to watch, or -1 for files, which are polled. */
int inlet_stream_fd(const struct inlet *inlet);

enum inlet_event {
    INLET_LINE,     /* stays the next event until inlet_consume() */
    INLET_DAMAGED,  /* something was dropped: count it */
    INLET_NEW_FILE, /* the next line may be a header */
    INLET_DRY,      /* more is about to be read: make what came from a stream safe first */
    INLET_IDLE,
    INLET_MISSING, /* `err` says why */
    INLET_ENDED,   /* a stream's end */
};

enum inlet_event inlet_next(struct inlet *inlet, struct piece *line, struct error *err);
void inlet_consume(struct inlet *inlet, struct piece line);

/* Whether more is known to be waiting after this line. */
bool inlet_backlog(const struct inlet *inlet, struct piece line);

/* Whether the input stops in the middle of a line. */
bool inlet_unfinished(const struct inlet *inlet);

/* For messages. */
const char *inlet_name(const struct inlet *inlet);

/* The place before the next line. A stream has none. */
void inlet_save(const struct inlet *inlet, struct buffer *out);

/* Goes to a saved place, or with no bytes to the very start. False on damage. A stream stays where it is. */
bool inlet_seek(struct inlet *inlet, struct cursor place);

/* Whether a stream has come to its end. */
bool inlet_ended(const struct inlet *inlet);
