#include "table/profile.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/vectorise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_SHARED_CELLS = 1 << 18 };

static void note_extreme(struct extremes *extremes, double value, size_t occurrences)
{
    size_t at = 0;
    while (at < extremes->count && extremes->values[at] > value)
        at++;
    if (at < extremes->count && extremes->values[at] == value) {
        extremes->occurrences[at] += occurrences;
        return;
    }
    if (at == EXTREMES_KEPT)
        return;
    extremes->count += extremes->count < EXTREMES_KEPT;
    for (size_t i = extremes->count - 1; i > at; i--) {
        extremes->values[i] = extremes->values[i - 1];
        extremes->occurrences[i] = extremes->occurrences[i - 1];
    }
    extremes->values[at] = value;
    extremes->occurrences[at] = occurrences;
}

/* Running figures, an array each so that a row's columns are handled side by side. */
enum figure {
    PRESENT,
    FRACTIONS,
    RISES,
    FALLS,
    STEPS_OF_ONE,
    RESETS,
    WRAPS,
    HALF_TURNS,
    PREVIOUS,
    LOW_BAR,
    HIGH_BAR, /* a value between them is no extreme */
    LOWEST,
    AT_LOWEST, /* zeros are so common that the lowest value is counted here */
    FIGURES,
};

/* Returns whether any value may be among its column's extremes. */
VECTORISED static bool add_row(double *restrict figures, const double *restrict row, size_t width)
{
    const double whole = 0x1.8p52; /* adding it and taking it away rounds */
    int64_t extreme = 0;
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (size_t i = 0; i < width; i++) {
        double value = row[i], previous = figures[PREVIOUS * width + i], step = value - previous;
        bool present = value == value, lowest = value == figures[LOWEST * width + i];
        figures[PRESENT * width + i] += present ? 1.0 : 0.0;
        figures[FRACTIONS * width + i] += fabs(value + whole - whole - value) > 0 ? 1.0 : 0.0;
        figures[RISES * width + i] += step > 0 ? 1.0 : 0.0;
        figures[FALLS * width + i] += step < 0 ? 1.0 : 0.0;
        figures[STEPS_OF_ONE * width + i] += fabs(step) == 1 ? 1.0 : 0.0;
        figures[RESETS * width + i] += ((step < 0) & (2 * value <= previous)) ? 1.0 : 0.0;
        figures[WRAPS * width + i] += fabs(step) > 300 ? 1.0 : 0.0;
        figures[HALF_TURNS * width + i] += fabs(fabs(step) - 180) < 30 ? 1.0 : 0.0;
        figures[PREVIOUS * width + i] = present ? value : previous;
        figures[AT_LOWEST * width + i] += lowest ? 1.0 : 0.0;
        extreme |=
            ((value <= figures[LOW_BAR * width + i]) | (value >= figures[HIGH_BAR * width + i])) & !lowest;
    }
    return extreme != 0;
}

struct pass {
    const struct table *table;
    size_t parts;
    struct profile *profiles; /* parts × columns */
};

static double bar(const struct extremes *extremes)
{
    return extremes->count == EXTREMES_KEPT ? extremes->values[EXTREMES_KEPT - 1] : -INFINITY;
}

static void note_value(struct profile *profile, double value, size_t occurrences)
{
    if (value >= bar(&profile->high))
        note_extreme(&profile->high, value, occurrences);
    if (-value >= bar(&profile->low))
        note_extreme(&profile->low, -value, occurrences);
}

static void settle_lowest(struct profile *profile, double *figures, size_t width)
{
    if (figures[AT_LOWEST * width] > 0)
        note_value(profile, figures[LOWEST * width], (size_t)figures[AT_LOWEST * width]);
    figures[AT_LOWEST * width] = 0;
}

static void note_extremes(struct profile *profiles, double *figures, const double *row, size_t width)
{
    for (size_t i = 0; i < width; i++) {
        double value = row[i], *column = figures + i;
        if (!(((value <= column[LOW_BAR * width]) | (value >= column[HIGH_BAR * width])) &
              (value != column[LOWEST * width])))
            continue;
        if (value < column[LOWEST * width]) {
            settle_lowest(&profiles[i], column, width);
            column[LOWEST * width] = value;
        }
        note_value(&profiles[i], value, 1);
        column[LOW_BAR * width] = -bar(&profiles[i].low);
        column[HIGH_BAR * width] = bar(&profiles[i].high);
    }
}

static void profile_part(void *context, size_t index)
{
    const struct pass *pass = context;
    size_t width = pass->table->schema->column_count;
    struct span rows = parallel_span(pass->table->row_count, pass->parts, index);
    struct profile *profiles = pass->profiles + index * width;
    double *figures = allocate(FIGURES * width, sizeof *figures);
    for (size_t i = 0; i < width; i++) {
        figures[PREVIOUS * width + i] = NAN;
        figures[LOW_BAR * width + i] = figures[LOWEST * width + i] = INFINITY;
    }
    for (size_t row = rows.first; row < rows.first + rows.count; row++)
        if (add_row(figures, table_row(pass->table, row), width))
            note_extremes(profiles, figures, table_row(pass->table, row), width);
    for (size_t i = 0; i < width; i++) {
        struct profile *profile = &profiles[i];
        const double *column = figures + i;
        settle_lowest(profile, figures + i, width);
        profile->present = (size_t)column[PRESENT * width];
        profile->fractions = column[FRACTIONS * width] > 0;
        profile->rises = (size_t)column[RISES * width];
        profile->falls = (size_t)column[FALLS * width];
        profile->steps_of_one = (size_t)column[STEPS_OF_ONE * width];
        profile->resets = (size_t)column[RESETS * width];
        profile->wraps = (size_t)column[WRAPS * width];
        profile->half_turns = (size_t)column[HALF_TURNS * width];
    }
    free(figures);
}

static void add_profile(struct profile *profile, const struct profile *later)
{
    profile->present += later->present;
    profile->fractions |= later->fractions;
    profile->rises += later->rises;
    profile->falls += later->falls;
    profile->steps_of_one += later->steps_of_one;
    profile->resets += later->resets;
    profile->wraps += later->wraps;
    profile->half_turns += later->half_turns;
    for (size_t i = 0; i < later->high.count; i++)
        note_extreme(&profile->high, later->high.values[i], later->high.occurrences[i]);
    for (size_t i = 0; i < later->low.count; i++)
        note_extreme(&profile->low, later->low.values[i], later->low.occurrences[i]);
}

struct profile *profile_columns(const struct table *table)
{
    size_t width = table->schema->column_count;
    struct pass pass = {table, table->row_count * width < FEWEST_SHARED_CELLS ? 1 : 2, NULL};
    pass.profiles = allocate(pass.parts * width, sizeof *pass.profiles);
    parallel_run(pass.parts, profile_part, &pass);
    for (size_t i = width; i < pass.parts * width; i++)
        add_profile(&pass.profiles[i % width], &pass.profiles[i]);
    return pass.profiles;
}

double profile_min(const struct profile *profile)
{
    return profile->low.count > 0 ? -profile->low.values[0] : NAN;
}

double profile_max(const struct profile *profile)
{
    return profile->high.count > 0 ? profile->high.values[0] : NAN;
}

size_t profile_drop_extreme(struct profile *profile, bool highest)
{
    struct extremes *near = highest ? &profile->high : &profile->low,
                    *far = highest ? &profile->low : &profile->high;
    size_t occurrences = near->occurrences[0];
    if (far->count > 0 && far->values[far->count - 1] == -near->values[0])
        far->count--;
    near->count--;
    memmove(near->values, near->values + 1, near->count * sizeof *near->values);
    memmove(near->occurrences, near->occurrences + 1, near->count * sizeof *near->occurrences);
    return occurrences;
}
