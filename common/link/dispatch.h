/* The sender's half of exactly-once delivery, without I/O: what to write, and what an answer means.
 *
 * Start each connection with a zeroed struct dispatch. Call dispatch_write() whenever there may be something
 * to send, dispatch_answer() for each answer, and dispatch_lost() if the connection fails. At most one answer
 * is awaited at a time, and nothing is written meanwhile. */
#pragma once

#include "link/frame.h"
#include "link/position.h"

enum {
    DISPATCH_FIRST_BYTES = 1000,   /* written on a guess of the receiver's position: one packet */
    DISPATCH_WINDOW_BYTES = 16000, /* written before waiting for an answer: one TLS record */
    DISPATCH_BLOCKS_PER_ANSWER = 64,
    DISPATCH_BLOCKS_PER_KEY = 128,
};

struct queued_block {
    uint32_t chain; /* of the blocks before it */
    bool key;
    int64_t last_time_s;
    struct buffer bytes, summary;
};

/* The sender's blocks: first <= acknowledged <= sent <= next, and the first is a key block. Dispatch moves
 * `acknowledged` and `sent` and may change `epoch`; losing those changes in a crash does no harm. */
struct queue {
    uint64_t epoch;
    uint64_t first, acknowledged, sent, next;
    uint32_t chain; /* of the blocks before `next` */
    uint32_t origin;
    bool key_wanted; /* nothing more can be delivered before a key block; cleared by whoever adds one */

    /* Valid until the next call. NULL if it cannot be read. */
    const struct queued_block *(*fetch)(void *context, uint64_t sequence);
    void *context;
};

/* Whether the next block added to the queue should be a key block. */
bool queue_needs_key(const struct queue *queue);

struct dispatch {
    bool started;  /* the current run's Start is written */
    bool joining;  /* the next Start is a join */
    bool informed; /* the receiver has answered on this connection */
    bool awaiting;
    bool closing; /* the awaited answer ends the connection, if it accepts */
    int redirections;
    uint64_t last_write; /* the first block of the last write */
};

struct dispatch_wish {
    bool confirm;          /* ask for an answer, even with no block to send */
    bool last;             /* close once everything is delivered */
    size_t max_bytes;      /* what the budget allows; a larger block waits */
    uint64_t unseen_bytes; /* to report with a Start */
};

enum dispatch_written {
    DISPATCH_NOTHING, /* nothing to say, or an answer is awaited */
    DISPATCH_WRITTEN,
    DISPATCH_TOO_LARGE,  /* the next block is over `max_bytes` */
    DISPATCH_UNREADABLE, /* fetch() failed */
};

/* Appends the frames of one write. */
enum dispatch_written dispatch_write(struct dispatch *dispatch, struct queue *queue,
                                     struct dispatch_wish wish, struct buffer *out);

enum dispatch_outcome {
    DISPATCH_ACCEPTED,
    /* Write again after these four. */
    DISPATCH_RESUMED,  /* at the receiver's position */
    DISPATCH_REJOINED, /* under `fresh_epoch`, near the receiver's last reading */
    DISPATCH_GAP,      /* the receiver lacks blocks that are no longer kept */
    DISPATCH_SKIPPED,  /* the receiver cannot decode a block, so all up to the next key block are passed over
                        */
    /* Close after these. */
    DISPATCH_MODEL_MISSING,
    DISPATCH_TOO_NEW,
    DISPATCH_NONSENSE,
};

/* `fresh_epoch` is a random number, never 0, in case one is needed. */
enum dispatch_outcome dispatch_answer(struct dispatch *dispatch, struct queue *queue,
                                      const Slipcast__Answer *answer, uint64_t fresh_epoch);

/* Takes the last write for lost. If that guess is wrong, the next connection costs one more round trip. */
void dispatch_lost(const struct dispatch *dispatch, struct queue *queue);

/* A random epoch, from the system. */
uint64_t dispatch_draw_epoch(void);
