/* How long to wait before trying the receiver again. Zero-initialise, and zero again only after a delivery: a
 * connection that opens and then fails must not start a storm. */
#pragma once

#include "base/random.h"

enum setback {
    SETBACK_UNREACHABLE,   /* from 0.25 s up to 15 minutes */
    SETBACK_MODEL_MISSING, /* from 5 s up to an hour: someone is probably about to copy it */
    SETBACK_REFUSED,       /* from a minute up to 6 hours */
    SETBACKS,
};

struct backoff {
    int failures[SETBACKS];
};

/* Doubles with each failure of its kind. It is drawn from the upper half of that, to spread a fleet out. */
int64_t backoff_next_ms(struct backoff *backoff, enum setback setback, struct random *rng);
