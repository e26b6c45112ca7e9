#include "receiver/lobby.h"

#include "base/random.h"

#include <netinet/in.h>
#include <string.h>

void lobby_init(struct lobby *lobby, size_t capacity, uint64_t seed)
{
    *lobby = (struct lobby){.capacity = capacity, .seed = seed};
    TAILQ_INIT(&lobby->queue);
}

static size_t bucket_of(const struct lobby *lobby, const struct sockaddr *address)
{
    uint64_t source = 0;
    if (address->sa_family == AF_INET) {
        memcpy(&source, &((const struct sockaddr_in *)address)->sin_addr, 4);
    } else if (address->sa_family == AF_INET6) {
        const struct in6_addr *ip = &((const struct sockaddr_in6 *)address)->sin6_addr;
        if (IN6_IS_ADDR_V4MAPPED(ip))
            memcpy(&source, ip->s6_addr + 12, 4);
        else
            memcpy(&source, ip->s6_addr, 8);
    }
    struct random hash = {lobby->seed ^ source};
    return random_below(&hash, LOBBY_BUCKETS);
}

void *lobby_enter(struct lobby *lobby, struct lobby_place *place, void *guest, const struct sockaddr *address)
{
    *place = (struct lobby_place){.guest = guest, .bucket = bucket_of(lobby, address)};
    TAILQ_INSERT_TAIL(&lobby->queue, place, queue);
    lobby->crowds[place->bucket]++;
    if (++lobby->count <= lobby->capacity)
        return NULL;
    struct lobby_place *leaving = TAILQ_FIRST(&lobby->queue);
    for (struct lobby_place *other = leaving; other; other = TAILQ_NEXT(other, queue))
        if (lobby->crowds[other->bucket] > lobby->crowds[leaving->bucket])
            leaving = other;
    guest = leaving->guest;
    lobby_leave(lobby, leaving);
    return guest;
}

void lobby_leave(struct lobby *lobby, struct lobby_place *place)
{
    if (!place->guest)
        return;
    TAILQ_REMOVE(&lobby->queue, place, queue);
    lobby->crowds[place->bucket]--;
    lobby->count--;
    place->guest = NULL;
}
