/* Gets the outbox's blocks to the receiver: connects when there is something to say, within the budget, and
 * backs off when that fails. link/dispatch.h has the protocol's rules. */
#pragma once

#include "sender/producer.h"
#include "sender/settings.h"

#include <uv.h>

enum uplink_state {
    UPLINK_WORKING,
    UPLINK_DELIVERED, /* everything is acknowledged, and there is no connection */
    UPLINK_GAVE_UP,   /* only with --once: uplink_problem() says why */
    UPLINK_STOPPED,
};

struct uplink;

/* `changed` is called when uplink_state() may have changed. The rest must outlive the uplink. */
struct uplink *uplink_create(uv_loop_t *loop, const struct settings *settings, struct producer *producer,
                             void (*changed)(void *context), void *context);

/* Only once it is UPLINK_STOPPED. */
void uplink_free(struct uplink *uplink);

/* Call when there may be new blocks, or the budget may have changed its mind. */
void uplink_poke(struct uplink *uplink);

/* No more blocks will come: have the rest acknowledged, and close. */
void uplink_finish(struct uplink *uplink);

/* Drops the connection, because the queue is about to be replaced. */
void uplink_interrupt(struct uplink *uplink);

void uplink_stop(struct uplink *uplink);

enum uplink_state uplink_state(const struct uplink *uplink);

/* What keeps blocks from being delivered, or NULL. */
const char *uplink_problem(const struct uplink *uplink);
