/* What a connection has cost, both directions together. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct traffic {
    uint64_t stream_bytes; /* of the TCP stream, TLS included */
    uint64_t billed_bytes; /* of IP packets: adds headers, acknowledgements and retransmissions */
};

enum traffic_stage {
    TRAFFIC_OPEN,
    TRAFFIC_CLOSING, /* just before close(): adds the packets that are still to come */
};

/* The kernel's count of a TCP socket's IP bytes so far, or 0 if it has none. `accepted` says that the peer
 * opened it. */
uint64_t traffic_billed_bytes(int socket_fd, bool accepted, enum traffic_stage stage);

/* Whether the peer's TCP has acknowledged all that was written. */
bool traffic_settled(int socket_fd);
