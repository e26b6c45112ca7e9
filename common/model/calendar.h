/* The time of day and of year as smooth terms. They use no libm, whose last bit differs between machines. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { CALENDAR_MAX_DAY_HARMONICS = 4, CALENDAR_MAX_YEAR_HARMONICS = 3 };

struct calendar {
    size_t day_harmonics, year_harmonics;
};

/* A point on the unit circle. */
struct phasor {
    float sine, cosine;
};

/* `turns` is the angle in whole circles. */
struct phasor phasor_at(double turns);

/* The sine and cosine of each harmonic of the day, then of the year, then the products of the day's first two
 * harmonics with the year's first: the daily cycle changes with the season. */
size_t calendar_size(struct calendar calendar);
void calendar_terms(struct calendar calendar, int64_t time_s, float *terms);
