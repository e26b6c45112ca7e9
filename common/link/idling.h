/* Learns, without keepalives, how long a connection may idle on this link. Zero-initialise.
 *
 * Staying open is cheapest where it works. Where idle connections die, each one costs retransmissions and a
 * delay on top of the reconnection, so it is better to close after each delivery. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct idling {
    int64_t proven_ms; /* the longest pause after which the receiver has answered */
    int64_t fatal_ms;  /* the shortest of the pauses behind `deaths` */
    int deaths;        /* in a row; one alone may be a restart of the receiver */
    int closes;        /* since the last death */
};

/* Whether a write after this pause should ask for an answer. TCP's own acknowledgement proves nothing where a
 * carrier's proxy sends it. */
bool idling_doubts(const struct idling *idling, int64_t pause_ms);

void idling_survived(struct idling *idling, int64_t pause_ms);
void idling_died(struct idling *idling, int64_t pause_ms);

/* Whether to close after this delivery, if the next pause will be about this long. */
bool idling_should_close(const struct idling *idling, int64_t pause_ms);

/* After so many of these it tries staying open again, in case the link has changed. */
void idling_closed(struct idling *idling);
