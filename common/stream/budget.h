/* When to close a block, and whether the link may be used now. No I/O: the caller brings the time and the
 * bytes. The sender, `encode` and `eval` all run this (the last two through stream/replay.h), and
 * docs/budget.md gives the reasoning.
 *
 * The sender's sequence:
 *   a reading     sending_add(), then budget_reading(); close the block if it says so, then budget_closed()
 *   the timer     at budget_wake_s(): close the block if budget_overdue(); call if budget_call_due()
 *   to deliver    ask budget_may_connect(); write only what budget_allowance() covers
 *   bytes moved   budget_spend(), and budget_delivered() when everything queued is acknowledged
 *
 * `now_s` is the wall clock, never a reading's time, so a backlog replayed at speed is paced like any other
 * data. The clock may be wild: one that steps back or leaps ahead by years opens no new billing cycle. */
#pragma once

#include "stream/rule.h"
#include "stream/sending.h"

struct budget;

/* The rule is copied; the model must outlive the object. */
struct budget *budget_create(const struct model *model, const struct rule *rule);
void budget_free(struct budget *budget);

/* Call after each sending_add(). True if the block should be closed now, which includes sending_full().
 * `backlog` says that the next reading is already waiting: a budget then spends nothing on this one, which
 * nobody would be served. A block that a budget closes is sharpened. */
bool budget_reading(struct budget *budget, struct sending *sending, int64_t time_s, bool backlog,
                    int64_t now_s);

/* Whether the open block should be closed although no reading has come: for --max-delay or the daily call. */
bool budget_overdue(struct budget *budget, struct sending *sending, int64_t now_s);

/* Whether a day has passed since the receiver last heard from us, so that a call is due even with no block.
 * Only ever with a budget. */
bool budget_call_due(struct budget *budget, int64_t now_s);

/* Seconds, from 1 to an hour, until the answer of either of those or of budget_may_connect() may change. */
int64_t budget_wake_s(struct budget *budget, int64_t now_s);

/* Call after closing a block for whatever reason. */
void budget_closed(struct budget *budget, int64_t now_s);

/* The IP bytes that the cap leaves; INFINITY without a budget. */
double budget_allowance(struct budget *budget, int64_t now_s);

/* False when the cap leaves too little for a connection, and while failed attempts have used more than their
 * share, so that an outage cannot eat the month. Blocks then stay queued. */
bool budget_may_connect(struct budget *budget, int64_t now_s);

/* Books IP bytes of any kind: deliveries, failed attempts, DNS. To be safe against a power cut, book and save
 * an attempt's worst case beforehand, and return what was not used as a negative amount. Counts under --block
 * too. */
void budget_spend(struct budget *budget, double bytes, int64_t now_s);

/* The receiver has acknowledged everything. What was spent since the last such call teaches what a delivery
 * costs on this link. */
void budget_delivered(struct budget *budget, int64_t now_s);

struct budget_status {
    double spent_bytes; /* in this billing cycle */
    double cap_bytes;   /* 0 without a budget */
    double delivery_bytes;
    int64_t cycle_start_s, cycle_end_s;
};

struct budget_status budget_status(struct budget *budget, int64_t now_s);

/* What was spent survives a change of model, cap or billing day. Restoring fails, changing nothing, on
 * damage. */
void budget_save(const struct budget *budget, struct buffer *out);
bool budget_restore(struct budget *budget, const uint8_t *bytes, size_t size, struct error *err);
