/* The receiver's half of exactly-once delivery, without I/O. For each message of a connection:
 *
 *     step = intake_message(&intake, &position, message);
 *     if step.take: on a copy of the position,
 *         intake_begin(), then decode the block, calling intake_reading() for each reading;
 *         intake_taken(), keep the copy, and store it in one transaction with the block;
 *         or, if the block cannot be decoded, drop the copy and call intake_refuse();
 *     if step.answer: send step.reply, but only after all that was taken so far is committed;
 *     if step.close: then close.
 *
 * `position` is the station's newest, committed or not. If a commit fails, go back to the committed position
 * and close the connections concerned without answering; their senders come again. A station has one
 * connection: close the old one when a new one is authenticated. */
#pragma once

#include "link/frame.h"
#include "link/position.h"

/* One a connection. Zero-initialise. */
struct intake {
    bool started;
    bool following; /* false after a refusal, until the next Start */
    bool joining;
    struct position run; /* where the next block claims to stand */
};

struct intake_step {
    bool take;         /* message->block is the station's next block */
    uint64_t epoch;    /* with `take`: its name, which the station never uses again */
    uint64_t sequence; /* with `take` */
    bool needs_key;    /* with `take`: it does not follow the last block, so refuse it unless it is a key */
    bool new_epoch;    /* with `take`: readings may be repeated (intake_reading() tells) or missing */
    uint64_t lost_blocks; /* with `take`: a gap before it, which nobody can fill */

    bool answer;
    Slipcast__Answer reply; /* holds no pointers; for frame_append(out, &reply.base) */
    bool close;
    const char *violation; /* with `close`, for the log, when the peer broke the protocol */
};

struct intake_step intake_message(struct intake *intake, const struct position *position,
                                  const Slipcast__Upstream *message);

/* Call before the block's readings. */
void intake_begin(const struct intake *intake, const struct intake_step *step, struct position *position);

/* Whether a reading is new. Those that are not, which a reinstalled sender repeats, are always the first of
 * their block: decode them, but never count or show them. `now_s` is the receiver's clock. */
bool intake_reading(struct position *position, int64_t time_s, int64_t now_s);

void intake_taken(struct intake *intake, struct position *position, const uint8_t *block, size_t size);

/* Turns the step into a refusal: MODEL_MISSING, with the model, or UNDECODABLE. */
void intake_refuse(struct intake *intake, struct intake_step *step, Slipcast__Answer__Verdict verdict,
                   uint64_t model_id);
