/* The connections that have not yet proved a key. There is room for only so many, and when it runs out, the
 * one to go is the oldest from the address that has most: a flood pushes out itself, and not the stations. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>
#include <sys/socket.h>

enum { LOBBY_BUCKETS = 4096 };

struct lobby_place {
    void *guest; /* NULL while not in the lobby */
    size_t bucket;
    TAILQ_ENTRY(lobby_place) queue;
};

struct lobby {
    TAILQ_HEAD(, lobby_place) queue; /* oldest first */
    size_t count, capacity;
    uint64_t seed;
    uint32_t crowds[LOBBY_BUCKETS]; /* by a hash of the address; an IPv6 /64 counts as one */
};

/* The seed keeps outsiders from choosing addresses that share a station's bucket. */
void lobby_init(struct lobby *lobby, size_t capacity, uint64_t seed);

/* Returns the guest that had to leave to make room, or NULL. */
void *lobby_enter(struct lobby *lobby, struct lobby_place *place, void *guest,
                  const struct sockaddr *address);

/* Harmless for one who has left. */
void lobby_leave(struct lobby *lobby, struct lobby_place *place);
