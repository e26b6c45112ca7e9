/* The committed snapshot of every station: where ingest meets HTTP and MQTT. Any thread may call anything.
 * The lock is held only to swap or copy pointers, so no reader can hold up ingest. */
#pragma once

#include "receiver/station.h"

struct fleet;

struct fleet *fleet_create(void);
void fleet_free(struct fleet *fleet);

/* Adds the station or replaces its snapshot, taking a reference of its own. */
void fleet_publish(struct fleet *fleet, const struct station *station);

/* NULL if there is none. Give it back with station_release(). */
const struct station *fleet_find(struct fleet *fleet, const char *name);

/* The names live as long as the fleet, and stations never leave it. free() the array. */
struct roster {
    const char **names; /* sorted */
    size_t count;
    uint64_t revision; /* the fleet's, when the list was made */
};

/* The stations whose forecast has changed since that revision; 0 gives all, also those without one. Whoever
 * follows the fleet this way may fall behind at no cost, and then sees only the newest. */
struct roster fleet_roster(struct fleet *fleet, uint64_t since_revision);

/* Rises with each change of a forecast, also across restarts. */
uint64_t fleet_revision(struct fleet *fleet);

/* Counts forecasts that the clock has rolled forward or turned stale as changed. Call it every second. */
void fleet_advance(struct fleet *fleet, int64_t now_s);

/* The operator's choice, for forecast_make(). */
int64_t fleet_stale_after_s(struct fleet *fleet);
void fleet_set_stale_after(struct fleet *fleet, int64_t stale_after_s);
