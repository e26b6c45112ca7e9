#include "receiver/fleet.h"

#include "base/memory.h"
#include "receiver/forecast.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct member {
    char *name;
    const struct station *station;
    uint64_t revision; /* of its forecast's last change */
    int64_t due_s;     /* when the clock next changes it; 0 until fleet_advance() has looked */
};

struct fleet {
    pthread_mutex_t lock;
    struct member *members; /* sorted by name */
    size_t count, capacity;
    _Atomic uint64_t revision;
    _Atomic int64_t stale_after_s;
};

struct fleet *fleet_create(void)
{
    struct fleet *fleet = allocate(1, sizeof *fleet);
    pthread_mutex_init(&fleet->lock, NULL);
    /* No run makes a million changes a second, so each starts above where the last one ended. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    fleet->revision = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000 + 1;
    return fleet;
}

void fleet_free(struct fleet *fleet)
{
    if (!fleet)
        return;
    for (size_t i = 0; i < fleet->count; i++) {
        free(fleet->members[i].name);
        station_release(fleet->members[i].station);
    }
    free(fleet->members);
    pthread_mutex_destroy(&fleet->lock);
    free(fleet);
}

/* Gives where the name is, or else where it belongs. */
static bool locate(const struct fleet *fleet, const char *name, size_t *place)
{
    size_t low = 0, high = fleet->count;
    while (low < high) {
        *place = low + (high - low) / 2;
        const int order = strcmp(name, fleet->members[*place].name);
        if (!order)
            return true;
        if (order < 0)
            high = *place;
        else
            low = *place + 1;
    }
    *place = low;
    return false;
}

static void insert(struct fleet *fleet, size_t place, const char *name)
{
    if (fleet->count == fleet->capacity) {
        fleet->capacity = MAX(16, 2 * fleet->capacity);
        fleet->members = reallocate(fleet->members, fleet->capacity, sizeof *fleet->members);
    }
    memmove(fleet->members + place + 1, fleet->members + place,
            (fleet->count++ - place) * sizeof *fleet->members);
    fleet->members[place] = (struct member){.name = duplicate_text(name)};
}

void fleet_publish(struct fleet *fleet, const struct station *station)
{
    pthread_mutex_lock(&fleet->lock);
    size_t place;
    if (!locate(fleet, station->name, &place))
        insert(fleet, place, station->name);
    struct member *member = &fleet->members[place];
    const struct station *old = member->station;
    member->station = station_hold(station);
    if (station->newest.model && (!old || old->total.readings != station->total.readings)) {
        member->revision = ++fleet->revision;
        member->due_s = 0;
    }
    pthread_mutex_unlock(&fleet->lock);
    station_release(old);
}

const struct station *fleet_find(struct fleet *fleet, const char *name)
{
    pthread_mutex_lock(&fleet->lock);
    size_t place;
    const struct station *station =
        locate(fleet, name, &place) ? station_hold(fleet->members[place].station) : NULL;
    pthread_mutex_unlock(&fleet->lock);
    return station;
}

struct roster fleet_roster(struct fleet *fleet, uint64_t since_revision)
{
    pthread_mutex_lock(&fleet->lock);
    struct roster roster = {reallocate(NULL, fleet->count + 1, sizeof *roster.names), 0, fleet->revision};
    for (size_t i = 0; i < fleet->count; i++)
        if (!since_revision || fleet->members[i].revision > since_revision)
            roster.names[roster.count++] = fleet->members[i].name;
    pthread_mutex_unlock(&fleet->lock);
    return roster;
}

uint64_t fleet_revision(struct fleet *fleet)
{
    return fleet->revision;
}

void fleet_advance(struct fleet *fleet, int64_t now_s)
{
    pthread_mutex_lock(&fleet->lock);
    for (size_t i = 0; i < fleet->count; i++) {
        struct member *member = &fleet->members[i];
        /* A change in the second or two before the first look must not be missed. */
        if (!member->due_s)
            member->due_s = forecast_next_change_s(
                member->station, MAX(member->station->received_s, now_s - 2), fleet->stale_after_s);
        if (member->due_s <= now_s) {
            member->revision = ++fleet->revision;
            member->due_s = forecast_next_change_s(member->station, now_s, fleet->stale_after_s);
        }
    }
    pthread_mutex_unlock(&fleet->lock);
}

int64_t fleet_stale_after_s(struct fleet *fleet)
{
    return fleet->stale_after_s;
}

void fleet_set_stale_after(struct fleet *fleet, int64_t stale_after_s)
{
    pthread_mutex_lock(&fleet->lock);
    if (atomic_exchange(&fleet->stale_after_s, stale_after_s) != stale_after_s)
        for (size_t i = 0; i < fleet->count; i++)
            if (fleet->members[i].station->newest.model)
                fleet->members[i].due_s = 1;
    pthread_mutex_unlock(&fleet->lock);
}
