/* What surrounds a plot: title, legend, axis names, colour bar and caption. */
#include "chart/chart.h"

#include "base/memory.h"
#include "base/text.h"
#include "chart/drawing.h"

#include <math.h>
#include <stdio.h>

void draw_text(struct buffer *html, const char *before, const char *text, const char *after)
{
    if (!text)
        return;
    buffer_append_text(html, before);
    text_append_html(html, text);
    buffer_append_text(html, after);
}

static bool is_rule(const struct chart_series *series)
{
    return series->mark == CHART_RULE_X || series->mark == CHART_RULE_Y;
}

int class_colour(int class_index)
{
    return class_index < 0 ? CHART_GREY : CHART_BLUE + class_index % CHART_GREY;
}

int series_colour(const struct chart *chart, size_t index)
{
    const struct chart_series *series = &chart->series[index];
    if (series->colour != CHART_AUTOMATIC)
        return (int)series->colour;
    if (is_rule(series) || series->classes || series->shades)
        return CHART_GREY;
    if (series->mark == CHART_BAND && index + 1 < chart->series_count && !is_rule(series + 1))
        return series_colour(chart, index + 1);
    int turn = 0;
    for (const struct chart_series *other = chart->series; other < series; other++)
        turn += other->colour == CHART_AUTOMATIC && !is_rule(other) && other->mark != CHART_BAND;
    return class_colour(turn);
}

struct short_text shade_colour(double position)
{
    /* Rises steadily in lightness, and shows on both a light and a dark page. */
    static const double stops[][3] = {
        {91, 58, 176}, {50, 112, 200}, {28, 163, 160}, {112, 196, 84}, {245, 200, 40}};
    struct short_text out = {"#8a919e"};
    if (isnan(position))
        return out;
    const double along = CLAMP(position, 0, 0.9999) * (COUNT_OF(stops) - 1);
    const size_t stop = (size_t)along;
    for (size_t i = 0; i < 3; i++) {
        const double level = stops[stop][i] + (along - (double)stop) * (stops[stop + 1][i] - stops[stop][i]);
        snprintf(out.text + 1 + 2 * i, 3, "%02x", (uint8_t)lround(level));
    }
    return out;
}

void draw_ticks_below(struct buffer *html, const struct axis *axis, bool wide, bool grid)
{
    const struct ticks ticks = axis_ticks(axis, wide ? 9 : 5);
    for (size_t i = 0; i < ticks.count; i++) {
        const double x = 100 * ticks.position[i];
        if (grid)
            buffer_printf(html, "<line class='gridline' x1='%.2f%%' x2='%.2f%%' y2='100%%'/>", x, x);
        buffer_printf(html,
                      "<text class='tick%s' x='%.2f%%' y='100%%' dy='17' text-anchor='middle'>%s</text>",
                      ticks.count > 7 && i % 2 ? " spare" : "", x, ticks.label[i].text);
    }
}

void draw_rule(const struct drawing *drawing, size_t index, double position, bool upright)
{
    if (!(position >= 0 && position <= 1))
        return;
    struct buffer *html = drawing->html;
    const struct chart *chart = drawing->chart;
    const double at = 100 * (upright ? position : 1 - position);
    /* Names take turns at different places, so that those of close lines do not collide. */
    int turn = 0;
    for (size_t i = 0; i < index; i++)
        turn += chart->series[i].mark == chart->series[index].mark;

    buffer_printf(html, "<g class='rule c%d'>", series_colour(chart, index));
    if (upright)
        buffer_printf(html, "<line x1='%.2f%%' x2='%.2f%%' y2='100%%'/><text x='%.2f%%' y='%d' dx='%s'>", at,
                      at, at, 12 + 15 * turn, at > 60 ? "-5' text-anchor='end" : "5");
    else
        buffer_printf(html, "<line x2='100%%' y1='%.2f%%' y2='%.2f%%'/><text y='%.2f%%' dy='%d' x='%s'>", at,
                      at, at, at < 6 ? 14 : -5, turn % 2 ? "1%" : "99%' text-anchor='end");
    draw_text(html, "", chart->series[index].name, "");
    buffer_append_text(html, "</text></g>");
}

static void draw_key(struct buffer *html, const char *shape, int colour, const char *name)
{
    buffer_printf(html, "<span><i class='%s c%d'></i>", shape, colour);
    draw_text(html, "", name, "</span>");
}

static void draw_legend(struct buffer *html, const struct chart *chart)
{
    buffer_append_text(html, "<div class='legend'>");
    for (size_t i = 0; i < chart->series_count; i++) {
        const struct chart_series *series = &chart->series[i];
        const char *shape = series->mark == CHART_LINE     ? (series->dashed ? "dashes" : "stroke")
                            : series->mark == CHART_POINTS ? "dot"
                            : series->mark == CHART_BARS   ? "block"
                                                           : "block faint";
        if (series->name && !is_rule(series))
            draw_key(html, shape, series_colour(chart, i), series->name);
    }
    for (size_t i = 0; i < chart->class_count; i++)
        draw_key(html, "dot", class_colour((int)i), chart->class_names[i]);
    buffer_append_text(html, "</div>");
}

static void draw_colour_bar(const struct drawing *drawing)
{
    enum { STEPS = 40 };
    struct buffer *html = drawing->html;
    buffer_append_text(html, "<div class='colour-bar'>");
    draw_text(html, "<span>", drawing->chart->shade.label, "</span>");
    buffer_append_text(html, "<svg height='8' shape-rendering='crispEdges'>");
    for (int i = 0; i < STEPS; i++)
        buffer_printf(html, "<rect x='%g%%' width='%g%%' height='8' fill='%s'/>", 100.0 * i / STEPS,
                      100.0 / STEPS, shade_colour((i + 0.5) / STEPS).text);
    draw_ticks_below(html, &drawing->shade, false, false);
    buffer_append_text(html, "</svg></div>");
}

void chart_draw(struct buffer *html, const struct chart *chart)
{
    struct drawing drawing = {html, chart, axis_begin(&chart->x), axis_begin(&chart->y),
                              axis_begin(&chart->shade)};
    for (size_t i = 0; i < chart->series_count; i++)
        axis_include(&drawing.shade, chart->series[i].shades, chart->series[i].count);
    const bool shaded = drawing.shade.low <= drawing.shade.high;
    axis_finish(&drawing.shade, &chart->shade, 0);

    buffer_printf(html, "<figure%s>", chart->wide ? " class='wide'" : "");
    draw_text(html, "<figcaption>", chart->title, "</figcaption>");
    draw_legend(html, chart);
    if (chart->categories)
        draw_bars(&drawing);
    else
        draw_plot(&drawing);
    draw_text(html, "<div class='axis-name below'>", chart->categories ? chart->y.label : chart->x.label,
              "</div>");
    if (shaded)
        draw_colour_bar(&drawing);
    draw_text(html, "<p>", chart->caption, "</p>");
    buffer_append_text(html, "</figure>\n");
}
