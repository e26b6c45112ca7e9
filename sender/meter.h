/* Books the link's bytes, and keeps the cap safe against a crash.
 *
 * Bytes that were spent but not yet committed would be forgotten by a power cut. So under a budget an
 * attempt's worst case is reserved and committed beforehand, and a reserve found at the start counts as
 * spent. */
#pragma once

#include "link/traffic.h"
#include "sender/totals.h"
#include "stream/budget.h"

struct meter {
    struct budget *budget;
    struct totals *totals;
    bool capped;
    double reserved_bytes;
};

void meter_spend(struct meter *meter, struct traffic traffic, int64_t now_s);

/* Brings the totals' copy of the budget's figures up to date. */
void meter_refresh(struct meter *meter, int64_t now_s);

void meter_save(const struct meter *meter, struct buffer *out);
bool meter_restore(struct meter *meter, struct cursor in, int64_t now_s);

/* Under a budget a second copy is kept in a file of its own, so that a corrupt store does not reopen the cap.
 */
bool meter_write_copy(const struct meter *meter, const char *folder, struct error *err);
void meter_read_copy(struct meter *meter, const char *folder, int64_t now_s);
