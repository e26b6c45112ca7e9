/* A forecast as charts and a table, for every kind of target. */
#include "receiver/dashboard/pages.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CHARTS = 8, MOST_CLASS_LINES = 6, MOST_BARS = 12, MOST_TABLE_ROWS = 200 };

static size_t first_output(const struct model *model, size_t target, size_t horizon)
{
    size_t output = 0;
    for (size_t i = 0; i < target; i++)
        output += model->targets[i].width * model->horizon_count;
    return output + horizon * model->targets[target].width;
}

static bool is_class(const struct target *target)
{
    return target->kind == TARGET_CLASS || target->kind == TARGET_EVENT;
}

static bool is_number(const struct target *target)
{
    return target->kind == TARGET_NUMBER || target->kind == TARGET_INCREASE;
}

/* What a line of this target shows: a number, an angle, or the percentage of one class. */
static double plotted_value(const struct model *model, const struct forecast *forecast, size_t index,
                            size_t horizon, size_t part)
{
    const struct target *target = &model->targets[index];
    const float *outputs = forecast->outputs + first_output(model, index, horizon);
    if (target->kind == TARGET_ANGLE)
        return target_angle(target, model->schema, outputs);
    return is_class(target) ? 100.0 * outputs[part] : outputs[0];
}

struct interval {
    float low, high;
};

static struct interval interval_at(const struct model *model, const struct forecast *forecast, size_t target,
                                   size_t horizon)
{
    size_t output = first_output(model, target, horizon);
    struct interval interval;
    forecast_interval(model, output, forecast->outputs[output], forecast->half_widths[output], &interval.low,
                      &interval.high);
    return interval;
}

/* Enough to show a twentieth of the target's spread, whatever the value's own size. */
static int decimals_for(const struct target *target)
{
    return (int)fmin(fmax(ceil(-log10(target->scale / 20.0)), 0), 9);
}

void describe_prediction(struct buffer *text, const struct model *model, const struct forecast *forecast,
                         size_t index, size_t horizon)
{
    const struct target *target = &model->targets[index];
    size_t likeliest = is_class(target)
                           ? target_likeliest(target, forecast->outputs + first_output(model, index, horizon))
                           : 0;
    double value =
        plotted_value(model, forecast, index, horizon, target->kind == TARGET_EVENT ? 1 : likeliest);
    const char *unit = target_unit(target, model->schema);
    if (target->kind == TARGET_EVENT)
        buffer_printf(text, "%.0f%%", value);
    else if (target->kind == TARGET_CLASS)
        buffer_printf(text, "%s (%.0f%%)", target->labels[likeliest], value);
    else if (target->kind == TARGET_ANGLE)
        buffer_printf(text, "%.0f°", value * 360 / model->schema->columns[target->column].full_turn);
    else
        buffer_printf(text, "%.*f%s%s", decimals_for(target), value, *unit ? " " : "", unit);
}

void append_forecast_sparkline(struct buffer *html, const struct model *model,
                               const struct forecast *forecast)
{
    const struct target *target = &model->targets[0];
    if (model->horizon_count < 2 || !(is_number(target) || target->kind == TARGET_EVENT))
        return;
    double *values = allocate(model->horizon_count, sizeof *values);
    for (size_t horizon = 0; horizon < model->horizon_count; horizon++)
        values[horizon] = plotted_value(model, forecast, 0, horizon, 1);
    chart_draw_sparkline(html, values, model->horizon_count);
    free(values);
}

/* The classes with the highest probability at any horizon, highest first. Returns how many. */
static size_t likeliest_parts(const struct model *model, const struct forecast *forecast, size_t index,
                              size_t *parts, size_t most)
{
    const struct target *target = &model->targets[index];
    if (target->kind == TARGET_EVENT) {
        parts[0] = 1;
        return 1;
    }
    float *peaks = allocate(target->width, sizeof *peaks);
    const float *outputs = forecast->outputs + first_output(model, index, 0);
    for (size_t i = 0; i < target->width * model->horizon_count; i++)
        peaks[i % target->width] = fmaxf(peaks[i % target->width], outputs[i]);
    size_t count = MIN(most, target->width);
    for (size_t i = 0; i < count; i++) {
        parts[i] = target_likeliest(target, peaks);
        peaks[parts[i]] = -1;
    }
    free(peaks);
    return count;
}

static void show_class_bars(struct page *page, const struct model *model, const struct forecast *forecast,
                            size_t index)
{
    size_t parts[MOST_BARS], count = likeliest_parts(model, forecast, index, parts, MOST_BARS);
    const char *labels[MOST_BARS];
    double percentages[MOST_BARS];
    for (size_t i = 0; i < count; i++) {
        labels[i] = model->targets[index].labels[parts[i]];
        percentages[i] = round(10 * plotted_value(model, forecast, index, 0, parts[i])) / 10;
    }
    const struct chart_series bars = {CHART_BARS, .count = count, .y = percentages};
    page_chart(page, &(struct chart){model->targets[index].name, .y = {"probability (%)", .from_zero = true},
                                     .series = &bars, .series_count = 1, .categories = labels,
                                     .category_count = count});
}

/* `values` has room for MOST_CLASS_LINES runs over the horizons. Returns the number of series. */
static size_t plot_target(const struct model *model, const struct forecast *forecast, size_t index,
                          const double *times_s, double *values, struct chart_series *series)
{
    const struct target *target = &model->targets[index];
    size_t horizons = model->horizon_count, parts[MOST_CLASS_LINES] = {0}, count = 0;
    if (is_number(target)) {
        double *low = values + horizons, *high = low + horizons;
        for (size_t horizon = 0; horizon < horizons; horizon++) {
            struct interval interval = interval_at(model, forecast, index, horizon);
            low[horizon] = interval.low;
            high[horizon] = interval.high;
        }
        series[count++] =
            (struct chart_series){CHART_BAND, "80% interval", horizons, times_s, .low = low, .high = high};
    }
    size_t lines = is_class(target) ? likeliest_parts(model, forecast, index, parts, MOST_CLASS_LINES) : 1;
    for (size_t line = 0; line < lines; line++, values += horizons) {
        for (size_t horizon = 0; horizon < horizons; horizon++)
            values[horizon] = plotted_value(model, forecast, index, horizon, parts[line]);
        /* A line would sweep across the chart whenever an angle passed north. */
        series[count++] =
            (struct chart_series){target->kind == TARGET_ANGLE ? CHART_POINTS : CHART_LINE,
                                  target->kind == TARGET_CLASS ? target->labels[parts[line]] : "forecast",
                                  horizons,
                                  times_s,
                                  values,
                                  .markers = horizons <= 48};
    }
    return count;
}

static void show_over_horizons(struct page *page, const struct model *model, const struct forecast *forecast,
                               size_t index)
{
    const struct target *target = &model->targets[index];
    size_t horizons = model->horizon_count;
    double *times_s = allocate((MOST_CLASS_LINES + 1) * horizons, sizeof *times_s);
    for (size_t horizon = 0; horizon < horizons; horizon++)
        times_s[horizon] = (double)(forecast->from_s + model->horizons_s[horizon]);
    struct chart_series series[MOST_CLASS_LINES];
    char *title = text_printf("Forecast of %s", target->name);
    struct chart chart = {title,
                          .x = {"valid time (UTC)", CHART_TIME},
                          .y = {target_unit(target, model->schema)},
                          .series = series,
                          .series_count =
                              plot_target(model, forecast, index, times_s, times_s + horizons, series),
                          .wide = model->target_count == 1,
                          .height = 220};
    if (is_class(target))
        chart.y = (struct chart_axis){"probability (%)", .max = 100};
    if (target->kind == TARGET_ANGLE)
        chart.y.max = model->schema->columns[target->column].full_turn;
    page_chart(page, &chart);
    free(title);
    free(times_s);
}

static void show_row(struct page *page, const struct model *model, const struct forecast *forecast,
                     size_t index, size_t horizon)
{
    const struct target *target = &model->targets[index];
    char *name = target_name_at(target, model->forecasts ? model->horizons_s[horizon] : -1);
    struct buffer text = {0};
    describe_prediction(&text, model, forecast, index, horizon);
    page_cell(page, "%s", name);
    page_cell(page, "%s", buffer_text(&text));
    struct interval interval =
        is_number(target) ? interval_at(model, forecast, index, horizon) : (struct interval){NAN, NAN};
    if (isfinite(interval.low))
        page_cell(page, "%.*f to %.*f", decimals_for(target), interval.low, decimals_for(target),
                  interval.high);
    else
        page_cell(page, "–");
    if (model->cadence_s)
        page_cell(page, "%s", format_time(forecast->from_s + model->horizons_s[horizon]).text);
    free(name);
    buffer_free(&text);
}

void show_forecast(struct page *page, const struct model *model, const struct forecast *forecast)
{
    static const char *const headings[] = {"Target", "Prediction", "80% interval", "Valid time"};
    size_t charts = 0, rows = model->target_count * model->horizon_count;
    page_grid_begin(page);
    for (size_t i = 0; i < model->target_count && charts < MOST_CHARTS; i++) {
        if (model->horizon_count > 1)
            show_over_horizons(page, model, forecast, i);
        else if (model->targets[i].kind == TARGET_CLASS)
            show_class_bars(page, model, forecast, i);
        else
            continue;
        charts++;
    }
    page_grid_end(page);
    buffer_printf(&page->html, "<details%s><summary>As a table</summary>",
                  charts < model->target_count ? " open" : "");
    page_table_begin(page, headings, COUNT_OF(headings) - !model->cadence_s);
    for (size_t i = 0, shown = 0; i < model->target_count; i++)
        for (size_t horizon = 0; horizon < model->horizon_count && shown++ < MOST_TABLE_ROWS; horizon++)
            show_row(page, model, forecast, i, horizon);
    page_table_end(page);
    if (rows > MOST_TABLE_ROWS)
        page_text(page, "The forecast's JSON has the other %zu.", rows - MOST_TABLE_ROWS);
    buffer_append_text(&page->html, "</details>");
}
