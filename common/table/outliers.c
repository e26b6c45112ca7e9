#include "table/outliers.h"

#include "base/memory.h"
#include "table/fills.h"

#include <math.h>

static double extreme(const struct profile *profile, bool highest)
{
    return highest ? profile_max(profile) : profile_min(profile);
}

static bool has_values(const struct profile *profile, size_t count)
{
    return profile->high.count >= count && profile->low.count >= count;
}

static void add_fill(struct column *column, struct profile *profile, bool highest)
{
    column->fills[column->fill_count++] = extreme(profile, highest);
    profile_drop_extreme(profile, highest);
}

/* Without the values at one end that are written like large fills, which would hide a gap beside them. */
static void drop_suspects(struct profile *profile, bool highest)
{
    while (has_values(profile, 2) && looks_like_fill(extreme(profile, highest)) &&
           (highest ? profile_max(profile) >= 900 : profile_min(profile) < 0))
        profile_drop_extreme(profile, highest);
}

/* A logger's own code, such as -200: a round number that recurs, far below a column that is well filled. */
static bool is_house_code(struct profile rest)
{
    double value = profile_min(&rest);
    if (value > -100 || fmod(value, 100) != 0 || profile_drop_extreme(&rest, false) < 3 ||
        !has_values(&rest, 8))
        return false;
    double low = profile_min(&rest);
    return low - value > 2 * (profile_max(&rest) - low) || (low >= 0 && -rest.low.values[7] - low < -value);
}

static bool extreme_is_fill(const struct column *column, struct profile rest, bool highest, bool timed)
{
    double value = extreme(&rest, highest);
    if (column->kind == COLUMN_ANGLE)
        return fabs(value) > 1.5 * column->full_turn ||
               (value < 0 && looks_like_fill(value) && rest.low.count > 1 && rest.low.values[1] <= 0);
    if (!looks_like_fill(value))
        return !highest && is_house_code(rest);
    struct fill_context others = {.timed = timed,
                                  .percent = column_is_percentage(column),
                                  .occurrences = profile_drop_extreme(&rest, highest),
                                  .readings = rest.present,
                                  .whole_numbers = !rest.fractions};
    /* A sensor that was never there. */
    if (!has_values(&rest, 1))
        return others.occurrences > 1 && (fabs(value) >= 900 || (timed && !others.percent));
    drop_suspects(&rest, !highest);
    if (fabs(value) >= 900)
        drop_suspects(&rest, highest);
    others.low = profile_min(&rest);
    others.high = profile_max(&rest);
    return is_fill(value, &others);
}

void find_fills(struct column *column, struct profile profile, bool timed)
{
    for (bool found = true; found;) {
        found = false;
        for (int highest = 0; highest <= 1; highest++)
            if (column->fill_count < EXTREMES_KEPT - 2 && has_values(&profile, 1) &&
                extreme_is_fill(column, profile, highest, timed)) {
                add_fill(column, &profile, highest);
                found = true;
            }
    }
}

/* Drops the few values at one end that lie beyond a gap several times as wide as all the rest. Rain has a
 * long tail, but no such gap. */
static size_t drop_spikes(struct profile *profile, bool highest, double far_end)
{
    size_t most = MAX(profile->present / 200, 1), dropped = 0, count = 0;
    struct profile rest = *profile;
    while (has_values(&rest, 3)) {
        double spike = extreme(&rest, highest);
        count += profile_drop_extreme(&rest, highest);
        if (count > most)
            break;
        double next = extreme(&rest, highest),
               widths = (highest ? rest.low : rest.high).count >= 8 ? 4 : 1000;
        if (fabs(spike - next) > widths * fabs(next - far_end) && next != far_end) {
            *profile = rest;
            dropped = count;
        }
    }
    return dropped;
}

size_t find_usual_range(struct column *column, struct profile profile)
{
    size_t spikes = 0;
    if (column->kind == COLUMN_NUMBER && profile.present >= 20) {
        /* A spike at the far end must not widen the rest, so that end is first taken a little way in. */
        double low = profile.low.count >= 8 && profile.low.occurrences[0] == 1 ? -profile.low.values[1]
                                                                               : profile_min(&profile);
        spikes += drop_spikes(&profile, true, low);
        spikes += drop_spikes(&profile, false, profile_max(&profile));
    }
    column->usual_low = has_values(&profile, 1) ? profile_min(&profile) : 0;
    column->usual_high = has_values(&profile, 1) ? profile_max(&profile) : 0;
    return spikes;
}
