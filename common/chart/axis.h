/* An axis fitted to its data: where a value falls on it, and round values to label. */
#pragma once

#include "base/units.h"
#include "chart/chart.h"

struct axis {
    enum chart_scale scale;
    double low, high;
};

/* Holds nothing yet. */
struct axis axis_begin(const struct chart_axis *description);

/* Widens the axis to those of the values that it can show. `values` may be NULL. */
void axis_include(struct axis *axis, const double *values, size_t count);

/* Settles on a range that is never empty, with `margin` of it spare at each end. */
void axis_finish(struct axis *axis, const struct chart_axis *description, double margin);

/* 0 at the low end and 1 at the high; NaN for a value that the scale cannot show. */
double axis_position(const struct axis *axis, double value);

enum { MOST_TICKS = 16 };

struct ticks {
    size_t count;
    double position[MOST_TICKS];
    struct short_text label[MOST_TICKS];
};

/* About `wanted` of them. */
struct ticks axis_ticks(const struct axis *axis, int wanted);

/* For a tooltip. */
struct short_text axis_format(const struct axis *axis, double value);
