/* The sender's store: its queue of blocks and, committed with them, the state that produced them.
 *
 * Blocks wait in memory until a commit succeeds, and can be delivered from there, so a full disk stops
 * nothing at first. Every row has a checksum, since SQLite does not notice a flipped bit inside one. */
#pragma once

#include "link/dispatch.h"
#include "store/database.h"
#include "stream/block.h"

enum {
    OUTBOX_KEEP_S = 30 * 86400,    /* acknowledged blocks are kept at least this long, and at most twice */
    OUTBOX_MEMORY_BYTES = 2 << 20, /* for blocks that could not be committed */
};

enum state_part { PART_TOTALS, PART_METER, PART_PLACE, PART_FEED, PART_CODER, STATE_PARTS };

struct outbox;

/* A corrupt store is set aside, and the outbox is then as new. DATABASE_READ changes nothing. */
struct outbox *outbox_open(const char *folder, enum database_mode mode, struct error *err);

/* Commits nothing. */
void outbox_close(struct outbox *outbox);

struct queue *outbox_queue(struct outbox *outbox);

/* As it was on opening; empty for a new store. */
struct cursor outbox_part(const struct outbox *outbox, enum state_part part);

/* Appends the file of the model that the store was last committed with. */
bool outbox_read_model(struct outbox *outbox, struct buffer *file);

/* The next commit stores this file, which must last until then, as the model's. */
void outbox_set_model(struct outbox *outbox, const struct buffer *file);

/* Takes over both buffers. */
void outbox_push(struct outbox *outbox, const struct block_summary *block, struct buffer *bytes,
                 struct buffer *summary);

bool outbox_has_uncommitted(const struct outbox *outbox);

/* Whether no more should be pushed before a commit succeeds. */
bool outbox_is_full(const struct outbox *outbox);

/* Stores the new blocks, the queue's marks and the parts in one transaction, and lets old blocks go. */
bool outbox_commit(struct outbox *outbox, const struct buffer parts[STATE_PARTS], int64_t now_s,
                   struct error *err);

/* Whether corruption has come to light since opening. */
bool outbox_is_corrupt(const struct outbox *outbox);

/* Sets the store aside and begins a new epoch with an empty queue. */
bool outbox_replace(struct outbox *outbox, struct error *err);

/* The readings in blocks from `sequence` on. */
int64_t outbox_readings_from(struct outbox *outbox, uint64_t sequence);

/* For tests. NULL while the disk has had no room for a store. */
struct database *outbox_database(struct outbox *outbox);
