/* Marks between two axes: lines, points, bands, areas and cells. */
#include "base/memory.h"
#include "base/text.h"
#include "chart/drawing.h"

#include <math.h>
#include <stdlib.h>

enum { DEFAULT_HEIGHT = 240, LINE_COLUMNS = 500, MOST_LINE_TIPS = 96, MOST_POINT_TIPS = 500 };

/* In fractions of the plot, from its top left. */
struct point {
    double x, y;
};

static struct point locate(const struct drawing *drawing, double x, double y)
{
    return (struct point){axis_position(&drawing->x, x), 1 - axis_position(&drawing->y, y)};
}

static bool exists(struct point point)
{
    return !isnan(point.x) && !isnan(point.y);
}

static bool is_inside(struct point point)
{
    return fabs(point.x - 0.5) <= 0.5001 && fabs(point.y - 0.5) <= 0.5001;
}

static void draw_step(struct buffer *html, char command, struct point point)
{
    buffer_printf(html, "%c%.1f %.1f", command, PATH_SIZE * CLAMP(point.x, -1000, 1000),
                  PATH_SIZE * CLAMP(point.y, -1000, 1000));
}

/* Draws points[0..count) as one run. Of the neighbours that share a column, only the first, the extremes and
 * the last can be seen. */
static void draw_run(struct buffer *html, char first_command, const struct point *points, size_t count)
{
    for (size_t start = 0, end = 0; start < count; start = end) {
        size_t top = start, bottom = start;
        for (; end < count && floor(points[end].x * LINE_COLUMNS) == floor(points[start].x * LINE_COLUMNS);
             end++) {
            top = points[end].y < points[top].y ? end : top;
            bottom = points[end].y > points[bottom].y ? end : bottom;
        }
        const size_t kept[] = {start, MIN(top, bottom), MAX(top, bottom), end - 1};
        for (size_t i = 0; i < COUNT_OF(kept); i++)
            if (i == 0 || kept[i] != kept[i - 1])
                draw_step(html, kept[i] == 0 ? first_command : 'L', points[kept[i]]);
    }
}

void draw_line_data(const struct drawing *drawing, const struct chart_series *series)
{
    struct point *run = allocate(series->count + 1, sizeof *run);
    for (size_t i = 0; i < series->count; i++) {
        size_t length = 0;
        while (i < series->count && exists(run[length] = locate(drawing, series->x[i], series->y[i])))
            i++, length++;
        draw_run(drawing->html, 'M', run, length);
        if (length == 1)
            buffer_append_text(drawing->html, "h.1"); /* a dot, with the round caps */
    }
    free(run);
}

static void draw_band_data(const struct drawing *drawing, const struct chart_series *series)
{
    const size_t count = series->count;
    struct point *upper = allocate(count + 1, sizeof *upper), *lower = allocate(count + 1, sizeof *lower);
    for (size_t i = 0; i < count; i++) {
        size_t length = 0;
        while (i < count && exists(upper[length] = locate(drawing, series->x[i], series->high[i])) &&
               exists(lower[count - length] = locate(drawing, series->x[i], series->low[i])))
            i++, length++;
        draw_run(drawing->html, 'M', upper, length);
        draw_run(drawing->html, 'L', lower + count + 1 - length, length);
    }
    free(upper);
    free(lower);
}

/* The least distance between neighbours on a grid, as a fraction of the axis. */
static double grid_step(const struct axis *axis, const double *values, size_t count)
{
    double step = 1;
    for (size_t i = 1; i < count; i++) {
        const double distance = fabs(axis_position(axis, values[i]) - axis_position(axis, values[0]));
        step = distance > 1e-6 ? fmin(step, distance) : step;
    }
    return step;
}

/* The attribute that gives one point its own colour, if it has one. */
static void draw_own_colour(const struct drawing *drawing, const struct chart_series *series, size_t i)
{
    if (series->classes)
        buffer_printf(drawing->html, " class='c%d'", class_colour(series->classes[i]));
    else if (series->shades)
        buffer_printf(drawing->html, " color='%s'",
                      shade_colour(axis_position(&drawing->shade, series->shades[i])).text);
}

static void draw_cells(const struct drawing *drawing, const struct chart_series *series)
{
    const double width = grid_step(&drawing->x, series->x, series->count);
    const double height = grid_step(&drawing->y, series->y, series->count);
    for (size_t i = 0; i < series->count; i++) {
        const struct point centre = locate(drawing, series->x[i], series->y[i]);
        if (!is_inside(centre))
            continue;
        buffer_printf(drawing->html, "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f'",
                      PATH_SIZE * (centre.x - width / 2), PATH_SIZE * (centre.y - height / 2),
                      PATH_SIZE * width + 1, PATH_SIZE * height + 1);
        draw_own_colour(drawing, series, i);
        buffer_append_text(drawing->html, "/>");
    }
}

static void draw_shape(const struct drawing *drawing, size_t index)
{
    const struct chart_series *series = &drawing->chart->series[index];
    const int colour = series_colour(drawing->chart, index);
    if (series->mark == CHART_CELLS) {
        buffer_printf(drawing->html, "<g class='cells c%d'>", colour);
        draw_cells(drawing, series);
        buffer_append_text(drawing->html, "</g>");
    } else if (series->mark == CHART_LINE || series->mark == CHART_AREA || series->mark == CHART_BAND) {
        buffer_printf(drawing->html, "<path class='%s%s%s c%d' d='",
                      series->mark == CHART_LINE ? "line" : "band", series->dashed ? " dashed" : "",
                      series->shades || series->classes || series->count > LINE_COLUMNS ? " thin" : "",
                      colour);
        (series->mark == CHART_BAND ? draw_band_data : draw_line_data)(drawing, series);
        buffer_append_text(drawing->html, "'/>");
    }
}

static void draw_tip(const struct drawing *drawing, const struct chart_series *series, size_t i)
{
    struct buffer *html = drawing->html;
    const struct chart *chart = drawing->chart;
    if (series->tips) {
        draw_text(html, "<title>", series->tips[i], "</title>");
        return;
    }
    buffer_append_text(html, "<title>");
    draw_text(html, "", series->name, "\n");
    if (series->classes && (size_t)series->classes[i] < chart->class_count)
        draw_text(html, "", chart->class_names[series->classes[i]], "\n");
    draw_text(html, "", chart->x.label, ": ");
    buffer_printf(html, "%s\n", axis_format(&drawing->x, series->x[i]).text);
    draw_text(html, "", chart->y.label, ": ");
    buffer_append_text(html, axis_format(&drawing->y, series->y[i]).text);
    if (series->shades) {
        buffer_append_text(html, "\n");
        draw_text(html, "", chart->shade.label, ": ");
        buffer_append_text(html, axis_format(&drawing->shade, series->shades[i]).text);
    }
    buffer_append_text(html, "</title>");
}

static void draw_error_bar(const struct drawing *drawing, const struct chart_series *series, size_t i)
{
    const struct point low = locate(drawing, series->x[i], series->low[i]);
    const struct point high = locate(drawing, series->x[i], series->high[i]);
    if (exists(low) && exists(high))
        buffer_printf(drawing->html, "<line x1='%.2f%%' x2='%.2f%%' y1='%.2f%%' y2='%.2f%%'/>", 100 * low.x,
                      100 * low.x, 100 * CLAMP(low.y, 0, 1), 100 * CLAMP(high.y, 0, 1));
}

/* A plain line gets some points too, unseen until the pointer finds them. */
static void draw_points(const struct drawing *drawing, size_t index)
{
    struct buffer *html = drawing->html;
    const struct chart_series *series = &drawing->chart->series[index];
    const bool shown = series->mark == CHART_POINTS || series->markers || series->shades || series->classes;
    const bool crowded = shown && series->count > MOST_POINT_TIPS;
    const bool error_bars = series->low && series->high;
    const size_t stride = shown || error_bars ? 1 : series->count / MOST_LINE_TIPS + 1;
    buffer_printf(html, "<g class='%s c%d'>",
                  !shown    ? "unseen"
                  : crowded ? "crowd"
                            : "points",
                  series_colour(drawing->chart, index));
    for (size_t i = 0; i < series->count; i += stride) {
        const struct point point = locate(drawing, series->x[i], series->y[i]);
        if (!is_inside(point))
            continue;
        if (error_bars)
            draw_error_bar(drawing, series, i);
        buffer_printf(html, "<circle cx='%.2f%%' cy='%.2f%%' r='%d'", 100 * point.x, 100 * point.y,
                      crowded ? 2 : 4);
        draw_own_colour(drawing, series, i);
        buffer_append_text(html, ">");
        if (!crowded || series->tips)
            draw_tip(drawing, series, i);
        buffer_append_text(html, "</circle>");
    }
    buffer_append_text(html, "</g>");
}

/* Says whether there is anything to show. */
static bool fit_axes(struct drawing *drawing)
{
    const struct chart *chart = drawing->chart;
    bool has_points = false;
    for (const struct chart_series *s = chart->series; s != chart->series + chart->series_count; s++) {
        axis_include(&drawing->x, s->x, s->count);
        axis_include(&drawing->y, s->y, s->count);
        axis_include(&drawing->y, s->low, s->count);
        axis_include(&drawing->y, s->high, s->count);
        if (s->mark == CHART_RULE_X || s->mark == CHART_RULE_Y)
            axis_include(s->mark == CHART_RULE_X ? &drawing->x : &drawing->y, &s->at, 1);
        has_points |= s->mark == CHART_POINTS || s->markers || s->shades;
    }
    const bool any = drawing->x.low <= drawing->x.high && drawing->y.low <= drawing->y.high;
    axis_finish(&drawing->x, &chart->x, has_points ? 0.04 : 0);
    axis_finish(&drawing->y, &chart->y, 0.07);
    return any;
}

/* Opens the plot and draws its axes. */
static void draw_frame(const struct drawing *drawing)
{
    struct buffer *html = drawing->html;
    const struct chart *chart = drawing->chart;
    const int height = chart->height > 0 ? chart->height : DEFAULT_HEIGHT;
    const struct ticks ticks = axis_ticks(&drawing->y, CLAMP(height / 48, 3, 8));
    size_t margin = 2;
    for (size_t i = 0; i < ticks.count; i++)
        margin = CLAMP(text_width(ticks.label[i].text), margin, (size_t)WIDEST_MARGIN);

    draw_text(html, "<div class='axis-name'>", chart->y.label, "</div>");
    buffer_printf(html, "<div class='plot m%zu'><svg height='%d' role='img'", margin, height);
    draw_text(html, " aria-label='", chart->title, "'");
    buffer_append_text(html, ">");
    for (size_t i = 0; i < ticks.count; i++) {
        const double y = 100 * (1 - ticks.position[i]);
        buffer_printf(html,
                      "<line class='gridline' x2='100%%' y1='%.2f%%' y2='%.2f%%'/>"
                      "<text class='tick' x='-7' y='%.2f%%' dy='4' text-anchor='end'>%s</text>",
                      y, y, y, ticks.label[i].text);
    }
    draw_ticks_below(html, &drawing->x, chart->wide, true);
    buffer_append_text(html, "<line class='baseline' x2='100%' y1='100%' y2='100%'/>");
}

void draw_plot(struct drawing *drawing)
{
    struct buffer *html = drawing->html;
    const struct chart *chart = drawing->chart;
    if (chart->series_count == 0 || !fit_axes(drawing)) {
        buffer_append_text(html, "<div class='no-data'>No data</div>");
        return;
    }
    draw_frame(drawing);
    buffer_printf(html, "<svg viewBox='0 0 %d %d' preserveAspectRatio='none'>", PATH_SIZE, PATH_SIZE);
    for (size_t i = 0; i < chart->series_count; i++)
        draw_shape(drawing, i);
    buffer_append_text(html, "</svg>");
    for (size_t i = 0; i < chart->series_count; i++) {
        const struct chart_series *series = &chart->series[i];
        if (series->mark == CHART_RULE_X)
            draw_rule(drawing, i, axis_position(&drawing->x, series->at), true);
        else if (series->mark == CHART_RULE_Y)
            draw_rule(drawing, i, axis_position(&drawing->y, series->at), false);
        else if (series->mark == CHART_LINE || series->mark == CHART_POINTS)
            draw_points(drawing, i);
    }
    buffer_append_text(html, "</svg></div>");
}

void chart_draw_sparkline(struct buffer *html, const double *values, size_t count)
{
    const struct chart_axis fitted = {0};
    struct drawing drawing = {html, .x = {CHART_LINEAR, 0, MAX((double)count - 1, 1)},
                              .y = axis_begin(&fitted)};
    axis_include(&drawing.y, values, count);
    axis_finish(&drawing.y, &fitted, 0.1);
    double *x = allocate(count + 1, sizeof *x);
    for (size_t i = 0; i < count; i++)
        x[i] = (double)i;
    buffer_printf(html,
                  "<svg class='sparkline' viewBox='0 0 %d %d' preserveAspectRatio='none' aria-hidden='true'>"
                  "<path class='line thin c%d' d='",
                  PATH_SIZE, PATH_SIZE, CHART_BLUE);
    draw_line_data(&drawing, &(struct chart_series){.count = count, .x = x, .y = values});
    buffer_append_text(html, "'/></svg>");
    free(x);
}
