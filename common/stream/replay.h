/* Runs recorded readings through a sender's rule as if they were live, on a link that costs what
 * stream/link_cost.h says. `encode` and `eval` use it, so they close the same blocks. */
#pragma once

#include "base/units.h"
#include "stream/budget.h"

/* Timers are run through a gap in the readings for this long. The rest of it is taken for a wild time, or a
 * station that was switched off. */
enum { REPLAY_LONGEST_GAP_S = 62 * DAY_S };

/* Closes the open block, by sending_close() or stream_writer_close_block(). */
typedef struct block_summary replay_closer(void *context, struct sending *sending);

struct replay;

/* The model and the sending end must outlive the object. */
struct replay *replay_create(const struct model *model, const struct rule *rule, struct sending *sending,
                             replay_closer *close, void *context);
void replay_free(struct replay *replay);

/* Does sending_add(), and closes blocks before or after it as the rule says. */
void replay_add(struct replay *replay, int64_t time_s, const double *values);

/* Closes the last block, if it holds a reading. */
void replay_finish(struct replay *replay);

/* Of everything so far. */
struct link_cost replay_cost(const struct replay *replay);
