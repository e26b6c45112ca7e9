/* A time zone's offsets from UTC, for turning local times into instants. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct zone;

/* "Europe/Berlin", "UTC" or "+01:00". A named zone is tabulated through the C library by changing TZ for a
 * moment, so no other thread may use the environment during the call. */
struct zone *zone_open(const char *name, struct error *err);
void zone_free(struct zone *zone);

/* The two differ only in the hour that repeats when daylight saving ends. A time in the hour that is skipped
 * is taken to be on the clock that held before. */
struct instants {
    int64_t earlier_s, later_s;
};

struct instants zone_instants(const struct zone *zone, int64_t local_s);

/* Whether the offset changes within a day of this instant. */
bool zone_changes_near(const struct zone *zone, int64_t time_s);
