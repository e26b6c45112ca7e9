#include "train/channel_fit.h"

#include "base/linear.h"
#include "base/memory.h"
#include "base/units.h"
#include "train/descent.h"
#include "train/ridge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LABELS = 48, MIN_LIKE_COLUMNS = 32, SEASON_NEEDS_DAYS = 500, DAY_CYCLE_NEEDS_DAYS = 4 };
#define TAMED_SKEW 2.5
#define LARGEST_VALUE 1e100

struct fitting {
    const struct model *model;
    const struct table *table;
    struct features *plan;
};

static struct calendar choose_calendar(const struct model *model, const struct table *table)
{
    const int64_t cadence_s = model->cadence_s;
    if (!cadence_s)
        return (struct calendar){0};
    /* Days of readings, not the span: a season that was never seen cannot be fitted. */
    const int64_t span_s = table->times_s[table->row_count - 1] - table->times_s[0];
    const int64_t days = MIN(span_s, (int64_t)table->row_count * cadence_s * 5 / 4) / DAY_S;
    return (struct calendar){
        .day_harmonics = days >= DAY_CYCLE_NEEDS_DAYS ? (size_t)MIN(DAY_S / cadence_s / 2, 3) : 0,
        .year_harmonics = days >= SEASON_NEEDS_DAYS && cadence_s <= 31 * (int64_t)DAY_S ? 1 : 0,
    };
}

static void add_channel(struct features *plan, enum channel_kind kind, size_t column, size_t partner)
{
    plan->channels = reallocate(plan->channels, plan->channel_count + 1, sizeof *plan->channels);
    plan->channels[plan->channel_count++] =
        (struct channel){.kind = kind, .column = (uint32_t)column, .partner = (uint32_t)partner};
}

static bool looks_like_speed(const struct column *column)
{
    static const char *const units[] = {"m/s", "km/h", "kmh", "mph", "kt", "kts", "kn", "knots"};
    bool speed = strcasestr(column->name, "speed") || strcasestr(column->name, "spd");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        speed |= strcasecmp(column->unit, units[i]) == 0;
    return speed && column->kind == COLUMN_NUMBER && column->usual_low >= 0 &&
           !strcasestr(column->name, "gust") && !strcasestr(column->name, "max");
}

/* The speed that stands nearest to an angle, or else the angle itself. */
static size_t find_speed(const struct schema *schema, const size_t *columns, size_t count, size_t angle)
{
    size_t best = angle, nearest = SIZE_MAX;
    for (const size_t *column = columns; column < columns + count; column++) {
        const size_t distance = MAX(*column, angle) - MIN(*column, angle);
        if (distance < nearest && looks_like_speed(&schema->columns[*column])) {
            best = *column;
            nearest = distance;
        }
    }
    return best;
}

/* For the commonest labels. */
static void add_label_channels(const struct fitting *fitting, size_t column)
{
    const size_t labels = fitting->model->schema->columns[column].label_count;
    size_t *counts = allocate(labels, sizeof *counts);
    for (size_t row = 0; row < fitting->table->row_count; row++) {
        const double value = table_row(fitting->table, row)[column];
        if (!isnan(value))
            counts[(size_t)value]++;
    }
    for (size_t label = 0; label < labels; label++) {
        size_t rank = 0;
        for (size_t other = 0; other < labels; other++)
            rank += counts[other] > counts[label] || (counts[other] == counts[label] && other < label);
        if (rank < MAX_LABELS && counts[label] > 1)
            add_channel(fitting->plan, CHANNEL_LABEL, column, label);
    }
    free(counts);
}

static void list_channels(const struct fitting *fitting, const size_t *columns, size_t count)
{
    const struct schema *schema = fitting->model->schema;
    for (const size_t *column = columns; column < columns + count; column++) {
        const enum column_kind kind = schema->columns[*column].kind;
        if (kind == COLUMN_TEXT) {
            add_label_channels(fitting, *column);
        } else if (kind == COLUMN_ANGLE) {
            const size_t speed = find_speed(schema, columns, count, *column);
            add_channel(fitting->plan, CHANNEL_SINE, *column, speed);
            add_channel(fitting->plan, CHANNEL_COSINE, *column, speed);
        } else {
            const bool counts = kind == COLUMN_COUNTER && schema->timed;
            add_channel(fitting->plan, counts ? CHANNEL_INCREASE : CHANNEL_VALUE, *column, 0);
        }
    }
}

static bool is_spike(const struct column *column, double value)
{
    return column->kind == COLUMN_NUMBER && column->usual_low < column->usual_high &&
           (value < column->usual_low || value > column->usual_high);
}

/* The channel in a row, unscaled; NaN where it is missing or wild. */
static double usual_value(const struct fitting *fitting, const struct channel *channel, size_t row)
{
    const struct table *table = fitting->table;
    const double *values = table_row(table, row);
    const size_t measured = channel_is_component(channel) ? channel->partner : channel->column;
    if (is_spike(&table->schema->columns[measured], values[measured]))
        return NAN;
    double value = channel_read(channel, fitting->model->schema, values);
    if (channel->kind == CHANNEL_INCREASE) {
        const bool follows =
            row && table->times_s[row] - table->times_s[row - 1] < 2 * fitting->model->cadence_s;
        value = follows ? counter_increase(table_row(table, row - 1)[channel->column], value) : NAN;
    }
    return fabs(value) < LARGEST_VALUE ? value : NAN;
}

/* Row by row, which is how the table lies in memory. */
static struct spread *measure_channels(const struct fitting *fitting)
{
    const struct features *plan = fitting->plan;
    struct spread *spreads = allocate(plan->channel_count, sizeof *spreads);
    for (size_t row = 0; row < fitting->table->row_count; row++)
        for (size_t c = 0; c < plan->channel_count; c++)
            spread_add(&spreads[c], usual_value(fitting, &plan->channels[c], row));
    return spreads;
}

double common_top(const struct spread *spreads, size_t count)
{
    double top = 0;
    size_t from_zero = 0, to_top = 0;
    for (size_t i = 0; i < count; i++) {
        top = MAX(top, spreads[i].high);
        from_zero += spreads[i].low == 0;
    }
    for (size_t i = 0; i < count; i++)
        to_top += spreads[i].high >= 0.9 * top;
    return count >= MIN_LIKE_COLUMNS && from_zero == count && 2 * to_top > count ? top : 0;
}

static bool is_target(const struct model *model, size_t column)
{
    for (size_t t = 0; t < model->target_count; t++)
        if (model->targets[t].column == column && model->targets[t].kind == TARGET_NUMBER)
            return true;
    return false;
}

static void standardise(const struct fitting *fitting, struct channel *channel, struct spread spread)
{
    channel->low = spread.low;
    channel->high = spread.high;
    channel->gain = 1;
    /* A target stays linear, so that the forecast can follow it anywhere. So do rows without times, whose
     * relations are often exactly linear. */
    channel->tamed = fitting->plan->timed && spread_skew(&spread) > TAMED_SKEW &&
                     (channel->kind == CHANNEL_VALUE || channel->kind == CHANNEL_INCREASE) &&
                     !is_target(fitting->model, channel->column);
    if (channel->tamed) {
        spread = (struct spread){0};
        for (size_t row = 0; row < fitting->table->row_count; row++) {
            const double value = usual_value(fitting, channel, row);
            if (!isnan(value))
                spread_add(&spread, channel_scaled(channel, value));
        }
    }
    channel->centre = spread_mean(&spread);
    /* The floor keeps a column that is rarely anything but zero from becoming a spike. */
    channel->gain = 1 / MAX(spread_deviation(&spread), (spread.high - spread.low) / 12);
}

/* Also removes the channels that never vary. */
static void scale_channels(const struct fitting *fitting)
{
    struct features *plan = fitting->plan;
    struct spread *spreads = measure_channels(fitting);
    const double top = plan->timed ? 0 : common_top(spreads, plan->channel_count);
    size_t kept = 0;
    for (size_t c = 0; c < plan->channel_count; c++) {
        struct channel channel = plan->channels[c];
        if (!(spreads[c].high - spreads[c].low > 1 / LARGEST_VALUE))
            continue;
        if (top > 0) {
            channel.high = top;
            channel.gain = 1 / top;
        } else {
            standardise(fitting, &channel, spreads[c]);
        }
        plan->channels[kept++] = channel;
    }
    plan->channel_count = kept;
    free(spreads);
}

/* Sets a channel's climate, and leaves its anomaly in each row: NaN where it is missing. */
static void fit_climate(const struct fitting *fitting, size_t c, const float *clock, float *anomalies)
{
    struct features *plan = fitting->plan;
    struct channel *channel = &plan->channels[c];
    const size_t terms = calendar_size(plan->calendar), rows = fitting->table->row_count;
    size_t *present = allocate(rows, sizeof *present), count = 0;
    for (size_t row = 0; row < rows; row++) {
        const double value = usual_value(fitting, channel, row);
        anomalies[row] = isnan(value) ? NAN : channel_scaled(channel, value);
        if (!isnan(value))
            present[count++] = row;
    }
    if (terms) {
        struct network *line =
            ridge_line(&(struct ridge_problem){clock, anomalies, terms, 1, present, count}, 2e-3);
        for (size_t i = 0; i < terms; i++)
            plan->climate[i * plan->channel_count + c] = line->output->weights[i];
        channel->centre += line->output->biases[0] / channel->gain;
        for (size_t i = 0; i < count; i++) {
            float expected = 0;
            network_run(line, clock + present[i] * terms, &expected);
            anomalies[present[i]] -= expected;
        }
        network_free(line);
    }
    free(present);
}

/* Each anomaly's regression on the others is a row of the inverse covariance. Counting missing values as zero
 * keeps the covariance positive, and only weakens the links of sensors that are often silent. */
static void fit_neighbours(struct features *plan, const float *anomalies, size_t rows)
{
    const size_t n = plan->channel_count, stride = 1 + rows * n / 1000000;
    double *covariance = allocate(2 * n * n + n, sizeof(double)), *inverse = covariance + n * n;
    double *row_values = inverse + n * n;
    for (size_t row = 0; row < rows; row += stride) {
        for (size_t c = 0; c < n; c++)
            row_values[c] = isnan(anomalies[c * rows + row]) ? 0 : anomalies[c * rows + row];
        linear_add_outer(covariance, (double)stride / (double)rows, row_values, n, row_values, n);
    }
    for (size_t c = 0; c < n; c++)
        covariance[c * n + c] = 1.02 * covariance[c * n + c] + 1e-4;
    if (linear_invert(inverse, covariance, n))
        for (size_t c = 0; c < n; c++)
            for (size_t other = 0; other < n; other++)
                plan->neighbours[c * n + other] =
                    other == c ? 0 : (float)(-inverse[c * n + other] / inverse[c * n + c]);
    free(covariance);
}

/* From the correlation over several rows, since that of the next row is mostly the sensor's noise. */
static float fit_memory(const float *anomalies, size_t rows, size_t lag)
{
    double products = 0, squares = 0;
    for (size_t row = lag; row < rows; row++) {
        const double now = anomalies[row], before = anomalies[row - lag];
        if (!isnan(now + before)) {
            products += now * before;
            squares += (now * now + before * before) / 2;
        }
    }
    return products > 0 ? (float)MIN(pow(products / squares, 1 / (double)lag), 0.9999) : 0;
}

static void fit_anomalies(const struct fitting *fitting)
{
    struct features *plan = fitting->plan;
    const size_t rows = fitting->table->row_count, terms = calendar_size(plan->calendar),
                 n = plan->channel_count;
    const size_t lag = (size_t)CLAMP(6 * (int64_t)HOUR_S / fitting->model->cadence_s, 1, 64);
    float *clock = allocate(rows * terms, sizeof *clock), *anomalies = allocate(n * rows, sizeof *anomalies);
    for (size_t row = 0; row < rows; row++)
        model_clock(fitting->model, fitting->table->times_s[row], clock + row * terms);
    plan->climate = allocate(terms * n, sizeof(float));
    plan->neighbours = allocate(n * n, sizeof(float));
    for (size_t c = 0; c < n; c++) {
        fit_climate(fitting, c, clock, anomalies + c * rows);
        plan->channels[c].memory = fit_memory(anomalies + c * rows, rows, lag);
    }
    fit_neighbours(plan, anomalies, rows);
    free(anomalies);
    free(clock);
}

bool channels_fit(struct model *model, const struct table *table, const size_t *columns, size_t column_count,
                  struct error *err)
{
    struct features *plan = model->features = allocate(1, sizeof *plan);
    const struct fitting fitting = {model, table, plan};
    plan->timed = model->cadence_s > 0;
    plan->calendar = choose_calendar(model, table);
    list_channels(&fitting, columns, column_count);
    scale_channels(&fitting);
    const size_t limit = plan->timed ? FEATURES_MAX_TIMED_CHANNELS : FEATURES_MAX / 2;
    if (!plan->channel_count)
        return FAIL(
            err,
            "no column is left to predict from: inputs must vary; `slipcast inspect` shows how each is read");
    if (plan->channel_count > limit)
        return FAIL(err, "the columns make %zu inputs, and the limit is %zu; choose some with --inputs",
                    plan->channel_count, limit);
    if (plan->timed)
        fit_anomalies(&fitting);
    return true;
}
