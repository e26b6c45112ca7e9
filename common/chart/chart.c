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
    const size_t last_stop = COUNT_OF(stops) - 1;
    const double along = CLAMP(position, 0, 0.9999) * (double)last_stop;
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

/* How much data would lie under the name of a level line at `position`, set in this corner. */
static double clutter(const struct drawing *drawing, double position, bool right, bool below)
{
    const double name_width = 0.3, name_height = 0.075;
    const double centre = position + (below ? -name_height : name_height) / 2;
    double count = fabs(centre - 0.5) > 0.49 ? INFINITY : 0;
    for (size_t k = 0; k < drawing->chart->series_count; k++) {
        const struct chart_series *series = &drawing->chart->series[k];
        if (series->mark == CHART_RULE_Y)
            count += 10 * (fabs(axis_position(&drawing->y, series->at) - centre) < name_height / 2 - 1e-6);
        for (size_t i = 0; series->x && series->y && i < series->count; i++)
            count += fabs(axis_position(&drawing->x, series->x[i]) - right) < name_width &&
                     fabs(axis_position(&drawing->y, series->y[i]) - centre) < name_height * 0.7;
    }
    return count;
}

static void begin_level_rule(const struct drawing *drawing, double position, int turn)
{
    bool right = turn % 2, below = false;
    double least = INFINITY;
    for (int corner = 0; corner < 4; corner++) {
        const double count = clutter(drawing, position, (turn + corner) % 2, corner >= 2);
        if (count < least) {
            least = count;
            right = (turn + corner) % 2;
            below = corner >= 2;
        }
    }
    const double y = 100 * (1 - position);
    buffer_printf(
        drawing->html,
        "<line x2='100%%' y1='%.2f%%' y2='%.2f%%'/><text x='%d%%' y='%.2f%%' dy='%d' text-anchor='%s'>", y, y,
        right ? 99 : 1, y, below ? 13 : -5, right ? "end" : "start");
}

static void begin_upright_rule(const struct drawing *drawing, double position, int turn)
{
    const double x = 100 * position;
    buffer_printf(
        drawing->html,
        "<line x1='%.2f%%' x2='%.2f%%' y2='100%%'/><text x='%.2f%%' y='%d' dx='%d' text-anchor='%s'>", x, x,
        x, 12 + 15 * turn, x > 60 ? -5 : 5, x > 60 ? "end" : "start");
}

void draw_rule(const struct drawing *drawing, size_t index, double position, bool upright)
{
    if (!(position >= 0 && position <= 1))
        return;
    const struct chart *chart = drawing->chart;
    /* Names take turns at different places, so that those of close lines do not collide. */
    int turn = 0;
    for (size_t i = 0; i < index; i++)
        turn += chart->series[i].mark == chart->series[index].mark;
    buffer_printf(drawing->html, "<g class='rule c%d'>", series_colour(chart, index));
    (upright ? begin_upright_rule : begin_level_rule)(drawing, position, turn);
    draw_text(drawing->html, "", chart->series[index].name, "");
    buffer_append_text(drawing->html, "</text></g>");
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
