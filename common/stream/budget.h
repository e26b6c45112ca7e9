/* When to close a block, and whether the link may be used now. No I/O: the caller brings the time and the
 * bytes. The sender, `encode` and `eval` all run this (the last two through stream/replay.h), and
 * docs/budget.md gives the reasoning.
 *
 * The sender's sequence:
 *   a reading     sending_add(), then budget_reading(); close the block if it says so, then budget_closed()
 *   the timer     at budget_wake_s(): close the block if budget_overdue(); call if budget_call_due()
 *   to deliver    connect or write only if budget_allowance() covers it, and drop the link before it runs out
 *   bytes moved   budget_spend(), and budget_delivered() when everything queued is acknowledged
 *
 * `now_s` is the wall clock, never a reading's time, so a backlog replayed at speed is paced like any other
 * data. The clock may be wild: one that steps back or leaps ahead by years opens no new billing cycle. */
#pragma once

#include "stream/link_cost.h"
#include "stream/sending.h"

/* The options as given; zero or NULL for one that was not. */
struct rule_options {
    size_t block;        /* --block N */
    const char *budget;  /* --budget 150kB/month */
    int64_t max_delay_s; /* --max-delay */
    size_t billing_day;  /* --billing-day, 1 to 31; a shorter month uses its last day */
    const char *link;    /* --link reconnect|open */
};

struct rule {
    size_t block;     /* readings; 0 with a budget */
    double cap_bytes; /* a billing cycle; 0 with blocks of a fixed length */
    int64_t max_delay_s;
    int billing_day;
    enum link_mode link; /* what a delivery is assumed to cost until some have been counted */
};

/* Needs exactly one of --block and --budget. Refuses a budget too small for a daily call, naming the least
 * that would do. All its errors are usage errors. */
bool rule_parse(struct rule *rule, const struct rule_options *options, struct error *err);

/* Refuses what the model rules out: a budget for data without times. */
bool rule_check(const struct rule *rule, const struct model *model, struct error *err);

/* The smallest cap that allows a call a day. */
double rule_least_cap_bytes(enum link_mode link);

struct budget;

/* The rule is copied; the model must outlive the object. */
struct budget *budget_create(const struct model *model, const struct rule *rule);
void budget_free(struct budget *budget);

/* Call after each sending_add(). True if the block should be closed now, which includes sending_full().
 * `backlog` says that the next reading is already waiting: a budget then spends nothing on this one, which
 * nobody would be served. */
bool budget_reading(struct budget *budget, const struct sending *sending, int64_t time_s, bool backlog,
                    int64_t now_s);

/* Whether the open block should be closed although no reading has come: for --max-delay or the daily call. */
bool budget_overdue(struct budget *budget, const struct sending *sending, int64_t now_s);

/* Whether a day has passed since the receiver last heard from us, so that a call is due even with no block.
 * Only ever with a budget. */
bool budget_call_due(struct budget *budget, int64_t now_s);

/* Seconds, from 1 to an hour, until the answer of either of those or of budget_allowance() may change. */
int64_t budget_wake_s(struct budget *budget, int64_t now_s);

/* Call after closing a block for whatever reason. */
void budget_closed(struct budget *budget, int64_t now_s);

/* The IP bytes that may be used from now on; INFINITY without a budget. It is 0 when the cap leaves too
 * little for a delivery, and while failed attempts have used more than their share, so that an outage cannot
 * eat the month. Blocks then stay queued. */
double budget_allowance(struct budget *budget, int64_t now_s);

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
