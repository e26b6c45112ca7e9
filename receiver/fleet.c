#include "receiver/fleet.h"

#include "base/memory.h"
#include "receiver/forecast.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct member {
    char name[STATION_NAME_MAX + 1];
    const struct station *station;
    uint64_t revision; /* of its forecast's last change */
    int64_t due_s;     /* when the clock next changes it; 0 until fleet_advance() has looked */
};

struct fleet {
    pthread_mutex_t lock;
    struct member **members; /* sorted by name */
    struct member **table;   /* the same by a hash of the name, in twice `capacity` places */
    size_t count, capacity;
    _Atomic uint64_t revision;
    _Atomic int64_t stale_after_s;
};

/* Leaves the table empty. The capacity is a power of two. */
static void make_room(struct fleet *fleet, size_t capacity)
{
    fleet->capacity = capacity;
    fleet->members = reallocate(fleet->members, capacity, sizeof(struct member *));
    free(fleet->table);
    fleet->table = allocate(2 * capacity, sizeof(struct member *));
}

struct fleet *fleet_create(void)
{
    struct fleet *fleet = allocate(1, sizeof *fleet);
    pthread_mutex_init(&fleet->lock, NULL);
    make_room(fleet, 2);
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
        station_release(fleet->members[i]->station);
        free(fleet->members[i]);
    }
    free(fleet->members);
    free(fleet->table);
    pthread_mutex_destroy(&fleet->lock);
    free(fleet);
}

/* Where the name is in the table, or else belongs. FNV-1a will do, since the operator chooses the names. */
static struct member **locate(const struct fleet *fleet, const char *name)
{
    uint32_t hash = 2166136261U;
    for (const char *letter = name; *letter; letter++)
        hash = (hash ^ (uint8_t)*letter) * 16777619U;
    for (;; hash++) {
        struct member **place = &fleet->table[hash & (2 * fleet->capacity - 1)];
        if (!*place || !strcmp((*place)->name, name))
            return place;
    }
}

static struct member *admit(struct fleet *fleet, const struct station *station)
{
    if (fleet->count == fleet->capacity) {
        make_room(fleet, 2 * fleet->capacity);
        for (size_t i = 0; i < fleet->count; i++)
            *locate(fleet, fleet->members[i]->name) = fleet->members[i];
    }
    struct member *member = allocate(1, sizeof *member);
    memcpy(member->name, station->name, sizeof member->name);
    size_t low = 0;
    for (size_t high = fleet->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (strcmp(member->name, fleet->members[middle]->name) < 0)
            high = middle;
        else
            low = middle + 1;
    }
    memmove(fleet->members + low + 1, fleet->members + low, (fleet->count++ - low) * sizeof(struct member *));
    return fleet->members[low] = *locate(fleet, member->name) = member;
}

void fleet_publish(struct fleet *fleet, const struct station *station)
{
    pthread_mutex_lock(&fleet->lock);
    struct member *member = *locate(fleet, station->name);
    if (!member)
        member = admit(fleet, station);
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
    const struct member *member = *locate(fleet, name);
    const struct station *station = member ? station_hold(member->station) : NULL;
    pthread_mutex_unlock(&fleet->lock);
    return station;
}

struct roster fleet_roster(struct fleet *fleet, uint64_t since_revision)
{
    pthread_mutex_lock(&fleet->lock);
    struct roster roster = {reallocate(NULL, fleet->count + 1, sizeof *roster.names), 0, fleet->revision};
    for (size_t i = 0; i < fleet->count; i++)
        if (!since_revision || fleet->members[i]->revision > since_revision)
            roster.names[roster.count++] = fleet->members[i]->name;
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
        struct member *member = fleet->members[i];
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
            if (fleet->members[i]->station->newest.model)
                fleet->members[i]->due_s = 1;
    pthread_mutex_unlock(&fleet->lock);
}
