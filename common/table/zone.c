#include "table/zone.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/units.h"
#include "table/stamp.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

struct period {
    int64_t start_s, offset_s;
};

struct zone {
    struct period *periods; /* in order; the first reaches back for ever */
    size_t count;
};

static void add_period(struct zone *zone, int64_t start_s, int64_t offset_s)
{
    zone->periods = reallocate(zone->periods, zone->count + 1, sizeof *zone->periods);
    zone->periods[zone->count++] = (struct period){start_s, offset_s};
}

static int64_t offset_at(int64_t time_s)
{
    time_t time = (time_t)time_s;
    struct tm local;
    return localtime_r(&time, &local) ? local.tm_gmtoff : 0;
}

/* Looks at every week from 1902 to 2100, or as far as time_t goes, and bisects those in which the offset
 * changes. */
static void tabulate(struct zone *zone)
{
    const int64_t week_s = (int64_t)7 * DAY_S, first_s = INT32_MIN;
    const int64_t last_s = sizeof(time_t) > 4 ? INT64_C(4102444800) : INT32_MAX;
    add_period(zone, first_s, offset_at(first_s));
    for (int64_t low_s = first_s; low_s + week_s < last_s;) {
        int64_t high_s = low_s + week_s, offset_s = zone->periods[zone->count - 1].offset_s;
        if (offset_at(high_s) != offset_s) {
            while (high_s - low_s > 1) {
                int64_t middle_s = low_s + (high_s - low_s) / 2;
                *(offset_at(middle_s) == offset_s ? &low_s : &high_s) = middle_s;
            }
            add_period(zone, high_s, offset_at(high_s));
        }
        low_s = high_s;
    }
}

/* The C library takes any name that it does not know for UTC, so look for the zone's file first. */
static bool is_installed(const char *name)
{
    if (!is_letter(name[0]) || strchr(name, '.'))
        return false;
    const char *folder = getenv("TZDIR");
    char *path = path_join(folder ? folder : "/usr/share/zoneinfo", name);
    struct stat status;
    bool installed = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    free(path);
    return installed;
}

static void use_zone(const char *name)
{
    if (name)
        setenv("TZ", name, 1);
    else
        unsetenv("TZ");
    tzset();
}

static bool read_fixed_offset(const char *name, int64_t *offset_s)
{
    struct stamp stamp = {.has_clock = true};
    bool fixed = stamp_add_text(&stamp, cell_of(name)) && stamp.has_offset && !stamp.has_date;
    *offset_s = stamp.offset_s;
    return fixed;
}

struct zone *zone_open(const char *name, struct error *err)
{
    struct zone *zone = allocate(1, sizeof *zone);
    int64_t offset_s;
    bool fixed = read_fixed_offset(name, &offset_s);
    /* CET is both an offset and a zone with daylight saving, and those who give it mean the zone. */
    if (is_installed(name) && !(fixed && (offset_s == 0 || strpbrk(name, "+-")))) {
        char *before = duplicate_text(getenv("TZ"));
        use_zone(name);
        tabulate(zone);
        use_zone(before);
        free(before);
    } else if (fixed) {
        add_period(zone, 0, offset_s);
    } else {
        error_set(err, STATUS_USAGE,
                  "unknown time zone '%s'; --timezone takes UTC, an offset such as +01:00, or a name such as "
                  "Europe/Berlin (which needs the tzdata package)",
                  name);
        free(zone);
        return NULL;
    }
    return zone;
}

void zone_free(struct zone *zone)
{
    if (zone)
        free(zone->periods);
    free(zone);
}

struct instants zone_instants(const struct zone *zone, int64_t local_s)
{
    /* The last period that has begun on its own clock. */
    size_t low = 0, high = zone->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(zone->periods[middle].start_s + zone->periods[middle].offset_s <= local_s ? &low : &high) = middle;
    }
    const struct period *period = &zone->periods[low];
    struct instants instants = {local_s - period->offset_s, local_s - period->offset_s};
    if (low > 0 && local_s - period[-1].offset_s < period->start_s)
        instants.earlier_s = local_s - period[-1].offset_s;
    return instants;
}

bool zone_changes_near(const struct zone *zone, int64_t time_s)
{
    for (size_t i = 1; i < zone->count; i++)
        if (llabs(zone->periods[i].start_s - time_s) <= DAY_S)
            return true;
    return false;
}
