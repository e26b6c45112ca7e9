#include "chart/axis.h"

#include "base/memory.h"

#include <math.h>
#include <stdio.h>

/* Beyond these, differences overflow and dates have no four-digit year. */
#define LARGEST_VALUE 1e150
#define LARGEST_TIME_S 2e11

static bool can_show(enum chart_scale scale, double value)
{
    return fabs(value) <= (scale == CHART_TIME ? LARGEST_TIME_S : LARGEST_VALUE) &&
           (scale != CHART_LOG || value >= 1 / LARGEST_VALUE);
}

static double straighten(const struct axis *axis, double value)
{
    return axis->scale == CHART_LOG ? log10(value) : value;
}

struct axis axis_begin(const struct chart_axis *description)
{
    return (struct axis){description->scale, INFINITY, -INFINITY};
}

void axis_include(struct axis *axis, const double *values, size_t count)
{
    for (size_t i = 0; values && i < count; i++) {
        if (can_show(axis->scale, values[i])) {
            axis->low = fmin(axis->low, values[i]);
            axis->high = fmax(axis->high, values[i]);
        }
    }
}

void axis_finish(struct axis *axis, const struct chart_axis *description, double margin)
{
    const bool fixed = description->min < description->max && can_show(axis->scale, description->min) &&
                       can_show(axis->scale, description->max);
    if (fixed)
        *axis = (struct axis){axis->scale, description->min, description->max};
    else if (description->from_zero)
        axis_include(axis, &(double){0}, 1);
    if (axis->low > axis->high)
        axis->low = axis->high = 1;

    const double low = straighten(axis, axis->low), high = straighten(axis, axis->high);
    double spare = fixed ? 0 : margin * (high - low);
    if (high - low <= fmax(1e-12 * fabs(high), 1 / LARGEST_VALUE))
        spare = axis->scale == CHART_TIME ? HOUR_S : fmax(0.5, 0.1 * fabs(high));
    if (axis->scale == CHART_LOG) {
        axis->low /= pow(10, spare);
        axis->high *= pow(10, spare);
    } else {
        axis->low -= description->from_zero && axis->low == 0 ? 0 : spare;
        axis->high += spare;
    }
}

double axis_position(const struct axis *axis, double value)
{
    if (!can_show(axis->scale, value))
        return NAN;
    const double low = straighten(axis, axis->low);
    return (straighten(axis, value) - low) / (straighten(axis, axis->high) - low);
}

/* With digits down to `step`, and large values in thousands, millions or billions by the size of `largest`.
 */
static struct short_text format_tick(double value, double step, double largest)
{
    static const char *const suffixes[] = {"", "k", "M", "G"};
    struct short_text out = {"0"};
    if (value == 0)
        return out;
    const char *sign = value < 0 ? "\u2212" : "";
    const int last_digit = (int)floor(log10(step) + 1e-9);
    if (largest >= 1e12 || largest < 1e-4) {
        const int digits = (int)floor(log10(largest)) - last_digit + 1;
        snprintf(out.text, sizeof out.text, "%s%.*g", sign, CLAMP(digits, 1, 15), fabs(value));
        return out;
    }
    const bool grouped = step >= 1000 || (largest >= 1e4 && step >= 100);
    const int group = grouped ? (int)(log10(largest) + 1e-9) / 3 : 0;
    snprintf(out.text, sizeof out.text, "%s%.*f%s", sign, CLAMP(3 * group - last_digit, 0, 15),
             fabs(value) / pow(1000, group), suffixes[MIN(group, 3)]);
    return out;
}

static void add_tick(struct ticks *ticks, const struct axis *axis, double value, struct short_text label)
{
    const double position = axis_position(axis, value);
    if (position >= -1e-9 && position <= 1 + 1e-9 && ticks->count < MOST_TICKS) {
        ticks->position[ticks->count] = position;
        ticks->label[ticks->count++] = label;
    }
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double rough)
{
    const double power = pow(10, floor(log10(rough))), lead = rough / power;
    return power * (lead < 1.3 ? 1 : lead < 2.8 ? 2 : lead < 6.5 ? 5 : 10);
}

static void add_linear_ticks(struct ticks *ticks, const struct axis *axis, int wanted)
{
    const double step = round_step((axis->high - axis->low) / wanted);
    for (int i = 0; i <= MOST_TICKS; i++) {
        const double value = (floor(axis->low / step) + i) * step;
        add_tick(ticks, axis, value, format_tick(value, step, fmax(fabs(axis->low), fabs(axis->high))));
    }
}

static void add_log_ticks(struct ticks *ticks, const struct axis *axis, int wanted)
{
    static const double leads[] = {1, 2, 5};
    const double decades = log10(axis->high) - log10(axis->low);
    const size_t lead_count = 3 * decades <= wanted + 3 ? COUNT_OF(leads) : 1;
    const int stride = (int)ceil(decades / (wanted + 1));
    for (int power = (int)floor(log10(axis->low) / stride) * stride; power <= log10(axis->high) + 1e-9;
         power += stride) {
        for (size_t i = 0; i < lead_count; i++) {
            const double value = leads[i] * pow(10, power);
            add_tick(ticks, axis, value, format_tick(value, value, value));
        }
    }
}

static const char month_names[][4] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                      "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};

static void add_month_ticks(struct ticks *ticks, const struct axis *axis, double rough_months)
{
    const int step = rough_months > 7     ? 12 * (int)fmax(1, round_step(rough_months / 12))
                     : rough_months > 3.5 ? 6
                                          : (int)CLAMP(round(rough_months + 0.2), 1, 3);
    const struct date first = date_from_days((int64_t)floor(axis->low / DAY_S));
    for (int64_t i = 0; i <= MOST_TICKS; i++) {
        const int64_t months = (floor_divide(12 * first.year + first.month - 1, step) + i) * step;
        const int64_t year = floor_divide(months, 12);
        const struct date date = {(int)year, (int)(months - 12 * year) + 1, 1};
        struct short_text label;
        if (date.month == 1)
            snprintf(label.text, sizeof label.text, "%d", date.year);
        else
            snprintf(label.text, sizeof label.text, "%s", month_names[date.month - 1]);
        add_tick(ticks, axis, (double)days_from_date(date) * DAY_S, label);
    }
}

static void add_time_ticks(struct ticks *ticks, const struct axis *axis, int wanted)
{
    static const int64_t steps_s[] = {1,     5,         15,        30,        60,        120,   300,
                                      900,   1800,      3600,      7200,      10800,     21600, 12 * 3600,
                                      DAY_S, 2 * 86400, 4 * 86400, 7 * 86400, 14 * 86400};
    const double rough_s = (axis->high - axis->low) / wanted;
    size_t choice = 0;
    while (choice < COUNT_OF(steps_s) && (double)steps_s[choice] < 0.85 * rough_s)
        choice++;
    if (choice == COUNT_OF(steps_s)) {
        add_month_ticks(ticks, axis, rough_s / MONTH_S);
        return;
    }
    const int64_t step_s = steps_s[choice];
    for (int64_t i = 0; i <= MOST_TICKS; i++) {
        const int64_t time_s = (floor_divide((int64_t)axis->low, step_s) + i) * step_s;
        const struct date date = date_from_days(floor_divide(time_s, DAY_S));
        struct short_text label;
        if (time_s % DAY_S == 0)
            snprintf(label.text, sizeof label.text, "%d %s", date.day, month_names[date.month - 1]);
        else
            snprintf(label.text, sizeof label.text, "%.*s", step_s < MINUTE_S ? 8 : 5,
                     format_time(time_s).text + sizeof "2013-10-01");
        add_tick(ticks, axis, (double)time_s, label);
    }
}

struct ticks axis_ticks(const struct axis *axis, int wanted)
{
    struct ticks ticks = {0};
    if (axis->scale == CHART_TIME)
        add_time_ticks(&ticks, axis, wanted);
    else if (axis->scale == CHART_LOG && axis->high > 8 * axis->low)
        add_log_ticks(&ticks, axis, wanted);
    else
        add_linear_ticks(&ticks, axis, wanted);
    return ticks;
}

struct short_text axis_format(const struct axis *axis, double value)
{
    if (axis->scale == CHART_TIME && can_show(CHART_TIME, value))
        return format_time(llround(value));
    if (fabs(value) >= 1000 && fabs(value) < 1e15)
        return format_count(llround(value));
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%.4g", value);
    return out;
}
