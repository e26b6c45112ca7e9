/* The bytes spent in a billing cycle, kept by a wall clock that may be wrong.
 *
 * The ledger believes a step of up to two months, as after a power cut. A step back into an earlier cycle
 * takes the spent bytes along. After a larger jump it keeps its own time by the wall clock's small steps,
 * until that comes back or the cycle has run out. */
#pragma once

#include "base/buffer.h"

struct cycle {
    int64_t start_s, end_s; /* midnights, UTC */
};

/* Set `billing_day` and zero the rest. */
struct ledger {
    int billing_day;
    bool started;
    bool rewound;      /* this cycle was entered backwards, so a leap out of it may be a return */
    int64_t wall_s;    /* as last seen */
    int64_t clock_s;   /* the time that is believed */
    int64_t elapsed_s; /* never jumps with a change of belief: for timers */
    struct cycle cycle;
    int64_t joined_s; /* when counting began in this cycle */
    double spent_bytes;
    double earlier_bytes;  /* of the cycle before, in case the clock turns out to have been fast */
    double doubtful_bytes; /* spent since the wall clock went wild, and so in an unknown cycle */
};

struct cycle cycle_at(int64_t time_s, int billing_day);

void ledger_advance(struct ledger *ledger, int64_t wall_s);

/* Negative bytes are a refund. */
void ledger_spend(struct ledger *ledger, double bytes);

/* Restoring keeps the ledger's own billing day. */
void ledger_save(const struct ledger *ledger, struct buffer *out);
bool ledger_restore(struct ledger *ledger, struct cursor *in);
