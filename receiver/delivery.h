/* One block's effect on its station: the codec, the position, the history, the counts, and any gap before it.
 */
#pragma once

#include "link/intake.h"
#include "receiver/batch.h"
#include "receiver/catalogue.h"

struct delivery {
    struct station *station;
    struct intake *intake;
    struct intake_step *step; /* whose `take` is set */
    const Slipcast__Upstream *message;
    int64_t now_s;
    struct batch *batch; /* gets what the station seals or closes */
};

/* On failure the block is not taken, the step has become the refusal to send, and the error is for the log.
 */
bool delivery_take(const struct delivery *delivery, struct catalogue *catalogue, struct error *err);
