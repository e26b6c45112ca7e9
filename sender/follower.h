/* Follows a growing file, or a series of them, through rotation, truncation and the sender's own restarts.
 *
 * Its cursor is an offset with the file's first bytes and those just before the offset. A file is recognised
 * by these, not by its name or inode, so the cursor finds it again after it was renamed, copied or rewritten.
 */
#pragma once

#include "sender/lines.h"

struct follower;

/* `input` is a path or a pattern; nothing need exist yet. */
struct follower *follower_create(const char *input);
void follower_free(struct follower *follower);

enum follower_event {
    FOLLOWER_BYTES,
    FOLLOWER_NEW_FILE,      /* the next bytes are the first of a file */
    FOLLOWER_NEW_FILE_TORN, /* the same, and the one before ended in half a line */
    FOLLOWER_IDLE,
    FOLLOWER_MISSING, /* there is no file, or it cannot be read: `err` says which */
};

/* Call when `lines` holds no whole piece. A half-written line is always read afresh, as it may have changed.
 */
enum follower_event follower_read(struct follower *follower, struct lines *lines, struct error *err);

/* Moves the cursor over a piece. */
void follower_consume(struct follower *follower, struct piece piece);

/* Whether the last read stopped short of the end of the file. */
bool follower_behind(const struct follower *follower);

const char *follower_path(const struct follower *follower);

void follower_save(const struct follower *follower, struct buffer *out);

/* On a new follower. False, leaving it new, on damage. */
bool follower_restore(struct follower *follower, struct cursor *in);
