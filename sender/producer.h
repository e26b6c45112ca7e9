/* The sender without its network or its clock: takes the input's lines to blocks in the outbox.
 *
 * The place in the input, the header, the features' history, the codec's state and the new blocks are
 * committed together, so a kill at any instant changes no block. A file is committed once a block, since it
 * can be read again; a stream after every read. A failed commit is logged and tried again, while everything
 * goes on in memory. */
#pragma once

#include "sender/inlet.h"
#include "sender/meter.h"
#include "sender/outbox.h"
#include "table/table_options.h"

/* What it points to must outlive the producer. */
struct producer_setup {
    const char *folder; /* exists, and is locked by the caller */
    enum database_mode mode;
    const struct model *model;
    const struct buffer *model_file;
    struct rule rule;
    const struct table_options *reading;
    struct inlet *inlet;
};

struct producer;

struct producer *producer_open(const struct producer_setup *setup, int64_t now_s, struct error *err);

/* Commits nothing, just as a kill would not. */
void producer_close(struct producer *producer);

struct outbox *producer_outbox(struct producer *producer);
struct meter *producer_meter(struct producer *producer);

enum producer_state {
    PRODUCER_BUSY, /* call again at once */
    PRODUCER_CAUGHT_UP,
    PRODUCER_ENDED,
    /* With these `err` says why. */
    PRODUCER_NO_INPUT,
    PRODUCER_NO_ROOM,    /* memory is full of blocks that cannot be committed, so the input has to wait */
    PRODUCER_UNREADABLE, /* rows cannot be read until someone acts. A restart goes back to the first of them
                          */
};

/* Takes a few thousand lines at most, closes a block that is overdue, and commits what needs it. */
enum producer_state producer_run(struct producer *producer, int64_t now_s, struct error *err);

/* Closes the open block, as the input is finished, and commits. */
void producer_flush(struct producer *producer, int64_t now_s);

/* Whether everything is on disk now. Writes nothing if nothing has changed. */
bool producer_commit(struct producer *producer, int64_t now_s);

/* Whether the last commit failed, and if so why. */
const char *producer_trouble(const struct producer *producer);

/* Under a budget, makes sure that these bytes count as spent if the sender dies now. */
bool producer_reserve(struct producer *producer, double bytes, int64_t now_s);

/* Once outbox_is_corrupt(): starts a new store, and reads files again from their start. Drop the connection
 * first. */
bool producer_rebuild(struct producer *producer, int64_t now_s, struct error *err);
