/* Finds the receiver's addresses without blocking, and remembers them, since a look-up costs bytes too. */
#pragma once

#include "link/address.h"

#include <stdint.h>
#include <uv.h>

/* Two questions and their answers; the system's resolver does not say what it really sent. */
enum { RESOLVER_LOOKUP_BYTES = 400, RESOLVER_MAX_ADDRESSES = 8 };

/* `failure` is NULL on success. `billed_bytes` is an estimate. */
typedef void resolver_done(void *context, const char *failure, uint64_t billed_bytes);

/* Zero-initialise, then resolver_start(). */
struct resolver {
    struct address address;
    bool numeric;
    struct sockaddr_storage found[RESOLVER_MAX_ADDRESSES];
    size_t count, current;
    struct lookup *lookup; /* while one runs */
};

void resolver_start(struct resolver *resolver, const struct address *address);

/* The address to try, or NULL if a look-up is needed. */
const struct sockaddr *resolver_current(const struct resolver *resolver);

/* After a failure to connect. Whether another address is left to try; if not, a name is looked up afresh. */
bool resolver_next(struct resolver *resolver);

void resolver_look_up(struct resolver *resolver, uv_loop_t *loop, resolver_done *done, void *context);

/* A look-up cannot be stopped, so it is left to finish unheard. */
void resolver_abandon(struct resolver *resolver);
