/* The sender's --input as a source of lines: files, which can be read again, or a stream (standard input, a
 * named pipe, a serial port), which cannot. Nothing here blocks. */
#pragma once

#include "sender/lines.h"

struct input;

/* With `once`, a named pipe ends when its writer leaves. Fails only if a stream cannot be opened. */
struct input *input_open(const char *name, bool once, struct error *err);
void input_close(struct input *input);

/* The descriptor to watch, or -1 for files, which are polled. */
int input_stream_fd(const struct input *input);

enum input_event {
    INPUT_LINE,     /* stays the next event until input_consume() */
    INPUT_DAMAGED,  /* something was dropped: count it */
    INPUT_NEW_FILE, /* the next line may be a header */
    INPUT_DRY,      /* more is about to be read: make what came from a stream safe first */
    INPUT_IDLE,
    INPUT_MISSING, /* `err` says why */
    INPUT_ENDED,   /* a stream's end */
};

enum input_event input_next(struct input *input, struct piece *line, struct error *err);
void input_consume(struct input *input, struct piece line);

/* Whether more is known to be waiting after this line. */
bool input_backlog(const struct input *input, struct piece line);

/* Whether the input stops in the middle of a line. */
bool input_unfinished(const struct input *input);

/* For messages. */
const char *input_name(const struct input *input);

/* The place before the next line. A stream has none. */
void input_save(const struct input *input, struct buffer *out);

/* Goes to a saved place, or with no bytes to the very start. False on damage. A stream stays where it is. */
bool input_seek(struct input *input, struct cursor place);

/* Whether a stream has come to its end. */
bool input_ended(const struct input *input);
