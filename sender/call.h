/* One connection to the receiver: writes what link/dispatch.h says, counts the bytes, and watches for silence
 * and for the cap. Handlers run from the loop. */
#pragma once

#include "link/backoff.h"
#include "sender/errand.h"

#include <uv.h>

struct call_result {
    bool completed; /* otherwise the errand's problem says what happened */
    bool reached;   /* the receiver proved its key */
    enum setback setback;
};

struct call_handlers {
    /* The receiver has acknowledged something new, or everything. */
    void (*delivered)(void *context);
    /* Comes once, after the call is freed and its bytes are booked. */
    void (*ended)(void *context, struct call_result result);
};

struct call;

struct call *call_start(uv_loop_t *loop, const struct sockaddr *receiver, struct errand *errand,
                        const struct call_handlers *handlers, void *context);

/* Writes whatever is due, if it can. */
void call_poke(struct call *call);

/* Whether it is connected with nothing in flight. */
bool call_is_idle(const struct call *call);

/* Closes it without waiting for any answer, and touches the queue no more. */
void call_hang_up(struct call *call);
