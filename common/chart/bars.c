/* Bars as rows, each category's name above its bars. */
#include "chart/drawing.h"

#include <math.h>

enum { NAME_HEIGHT = 19, BAR_HEIGHT = 16, BAR_GAP = 2, ROW_GAP = 7, RULE_NAME_HEIGHT = 15 };

static bool has_bar(const struct chart_series *series, size_t row)
{
    return series->mark == CHART_BARS && row < series->count && isfinite(series->y[row]);
}

static void fit_axis(struct drawing *drawing)
{
    const struct chart *chart = drawing->chart;
    for (size_t row = 0; row < chart->category_count; row++) {
        double ends[2] = {0}; /* of the stacks to the right and to the left */
        for (size_t i = 0; i < chart->series_count; i++) {
            const struct chart_series *series = &chart->series[i];
            if (series->mark == CHART_RULE_Y)
                axis_include(&drawing->y, &series->at, 1);
            if (!has_bar(series, row))
                continue;
            ends[series->y[row] < 0] += series->y[row];
            axis_include(&drawing->y, chart->stacked ? ends : &series->y[row], chart->stacked ? 2 : 1);
            if (series->low && series->high)
                axis_include(&drawing->y, (double[]){series->low[row], series->high[row]}, 2);
        }
    }
    struct chart_axis description = chart->y;
    description.from_zero = true;
    axis_finish(&drawing->y, &description, 0.18); /* room for the figure after the longest bar */
}

/* In percent. On a log axis, bars start at its low end. */
static double place(const struct drawing *drawing, double value)
{
    return 100 * fmin(fmax(axis_position(&drawing->y, value), 0), 1);
}

static void draw_figure(const struct drawing *drawing, double value, double reach, int y)
{
    buffer_printf(drawing->html, "<text class='value' x='%.2f%%' dx='6' y='%d'>%s</text>",
                  place(drawing, reach), y + BAR_HEIGHT - 4, axis_format(&drawing->y, value).text);
}

static void draw_bar(const struct drawing *drawing, size_t index, size_t row, double start, int y)
{
    struct buffer *html = drawing->html;
    const struct chart_series *series = &drawing->chart->series[index];
    const double from = place(drawing, start), to = place(drawing, start + series->y[row]);
    buffer_printf(html, "<rect class='bar c%d' x='%.2f%%' width='%.2f%%' y='%d' height='%d' rx='2'><title>",
                  series_colour(drawing->chart, index), fmin(from, to), fabs(to - from), y, BAR_HEIGHT);
    if (series->tips) {
        draw_text(html, "", series->tips[row], "");
    } else {
        draw_text(html, "", series->name, ": ");
        buffer_append_text(html, axis_format(&drawing->y, series->y[row]).text);
    }
    buffer_append_text(html, "</title></rect>");
    if (drawing->chart->stacked)
        return;
    double reach = fmax(series->y[row], 0);
    if (series->low && series->high && series->low[row] <= series->high[row]) {
        buffer_printf(html, "<line class='whisker' x1='%.2f%%' x2='%.2f%%' y1='%d' y2='%d'/>",
                      place(drawing, series->low[row]), place(drawing, series->high[row]), y + BAR_HEIGHT / 2,
                      y + BAR_HEIGHT / 2);
        reach = fmax(reach, series->high[row]);
    }
    draw_figure(drawing, series->y[row], reach, y);
}

/* Returns where the next row starts. */
static int draw_row(const struct drawing *drawing, size_t row, int y)
{
    const struct chart *chart = drawing->chart;
    buffer_printf(drawing->html, "<text class='category' y='%d'>", y + NAME_HEIGHT - 5);
    draw_text(drawing->html, "", chart->categories[row], "</text>");
    y += NAME_HEIGHT;
    double ends[2] = {0};
    bool stack = false;
    for (size_t i = 0; i < chart->series_count; i++) {
        if (!has_bar(&chart->series[i], row))
            continue;
        const double value = chart->series[i].y[row];
        draw_bar(drawing, i, row, ends[value < 0], y);
        stack = chart->stacked;
        if (stack)
            ends[value < 0] += value;
        else
            y += BAR_HEIGHT + BAR_GAP;
    }
    if (stack)
        draw_figure(drawing, ends[0] + ends[1], ends[0], y);
    return y + (stack ? BAR_HEIGHT + BAR_GAP : 0) + ROW_GAP;
}

void draw_bars(struct drawing *drawing)
{
    const struct chart *chart = drawing->chart;
    fit_axis(drawing);

    /* The rows come first, since they settle the height. */
    struct buffer rows = {0};
    struct drawing inner = *drawing;
    inner.html = &rows;
    int y = 0;
    for (size_t i = 0; i < chart->series_count; i++)
        y += chart->series[i].mark == CHART_RULE_Y ? RULE_NAME_HEIGHT : 0;
    for (size_t row = 0; row < chart->category_count; row++)
        y = draw_row(&inner, row, y);

    buffer_printf(drawing->html, "<div class='plot'><svg height='%d' role='img'", y);
    draw_text(drawing->html, " aria-label='", chart->title, "'");
    buffer_append_text(drawing->html, ">");
    draw_ticks_below(drawing->html, &drawing->y, chart->wide, true);
    buffer_append_text(drawing->html, buffer_text(&rows));
    for (size_t i = 0; i < chart->series_count; i++)
        if (chart->series[i].mark == CHART_RULE_Y)
            draw_rule(drawing, i, axis_position(&drawing->y, chart->series[i].at), true);
    buffer_append_text(drawing->html, "</svg></div>");
    buffer_free(&rows);
}
