/* --status. A running sender is asked over a local socket, since its store lags on purpose; otherwise the
 * store is read. */
#pragma once

#include "sender/outbox.h"
#include "sender/totals.h"

#include <uv.h>

/* Appends the figures as one JSON object. `problem` may be NULL. */
void status_describe(struct outbox *outbox, const struct totals *totals, bool running, const char *problem,
                     struct buffer *out);

/* Appends what --status prints. */
bool status_report(const char *folder, bool json, int64_t now_s, struct buffer *out, struct error *err);

struct status_server;

/* `describe` is called for each enquiry by root or the daemon's own user. NULL if the socket cannot be made.
 */
struct status_server *status_serve(uv_loop_t *loop, const char *folder,
                                   void (*describe)(void *context, struct buffer *out), void *context);

/* Frees it on the loop's next turn. */
void status_server_close(struct status_server *server);
