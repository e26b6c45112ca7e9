/* What the uplink and its calls share: what is wanted of the link, what has been learnt of it, and its purse.
 */
#pragma once

#include "link/idling.h"
#include "sender/producer.h"
#include "sender/settings.h"

/* Under a budget. */
enum {
    ERRAND_ATTEMPT_BYTES = 2500, /* reserved for a connection, retransmissions included */
    ERRAND_CLOSING_BYTES = 250,  /* a connection is cut with this much left, to pay for what is on its way */
};

struct errand {
    const struct settings *settings;
    struct producer *producer;
    struct queue *queue;
    struct meter *meter;

    bool must_call;        /* though there may be no block to send */
    bool finishing;        /* no more blocks will come */
    uint64_t unseen_bytes; /* spent without the receiver's knowledge */

    struct idling idling;
    int64_t block_gap_ms; /* between the last two blocks */
    uint64_t progress;    /* the blocks before this have counted as delivered */

    bool commit_wanted; /* at the next delivery */
    int64_t settled_bytes;

    struct error problem; /* the last one */
    struct log_limit notices;
};

/* The IP bytes that the cap leaves. */
double errand_allowance(const struct errand *errand);

/* The most block bytes that may be written after spending `overhead_bytes`, leaving room to retransmit them.
 */
size_t errand_room(const struct errand *errand, double overhead_bytes);

/* As producer_reserve(), but no more than the cap leaves. */
bool errand_reserve(struct errand *errand, double bytes);

/* Nothing is in flight any more: gives back the reserve, and commits unless that can wait for the next block.
 */
void errand_settle(struct errand *errand, bool delivered, bool connected);

/* Sets the problem to why the budget lets nothing be sent. */
void errand_explain_hold(struct errand *errand);
