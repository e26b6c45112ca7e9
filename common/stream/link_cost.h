/* What a block costs on a metered link, in IP bytes of both directions. docs/cost.md derives the sizes and
 * checks them against packet captures. They are for IPv4 with TCP timestamps, a numeric address and no loss.
 */
#pragma once

#include "stream/block.h"

enum link_mode {
    LINK_RECONNECT, /* a new connection for each block, as on cellular links, which drop idle ones */
    LINK_OPEN,
};

enum { LINK_MODES = 2 };

enum cost_part {
    COST_PAYLOAD, /* the messages' symbols */
    COST_PADDING, /* a block's count and times, and its rounding up to whole bytes */
    COST_FRAMING, /* length prefixes, protobuf fields and the daily score */
    COST_TLS,     /* record headers and tags */
    COST_TCP_IP,  /* headers of the segments that carry the block */
    COST_ACKNOWLEDGEMENTS,
    COST_HANDSHAKES, /* opening and closing TCP and TLS, and the greeting */
    COST_PARTS,
};

/* Zero-initialise one to add up costs. */
struct link_cost {
    double bytes[COST_PARTS];
    double stream_bytes; /* the share of the total that is TCP stream, TLS included */
};

/* Opening and closing one connection. */
struct link_cost link_cost_of_connection(void);

/* Delivering one block; with LINK_RECONNECT, its connection too. NULL is a call with nothing to say. */
struct link_cost link_cost_of_block(enum link_mode mode, const struct block_summary *block);

/* What a report of stream/score.h adds to the block that it goes with. */
struct link_cost link_cost_of_score(size_t report_bytes);

void link_cost_add(struct link_cost *sum, struct link_cost more);
double link_cost_total(struct link_cost cost);

/* "TCP/IP" for people, "tcp_ip" for JSON. */
const char *cost_part_title(enum cost_part part);
const char *cost_part_key(enum cost_part part);

/* "reconnect" or "open". */
const char *link_mode_name(enum link_mode mode);
bool link_mode_parse(const char *text, enum link_mode *mode, struct error *err);
