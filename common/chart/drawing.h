/* Private to chart/: what the parts of a figure share.
 *
 * A plot has no fixed width. Marks and labels are placed in percentages, and paths are stretched from a
 * square of PATH_SIZE with strokes that do not scale, so type and lines keep their size on any screen. There
 * are no style attributes and no ids, so a figure can go anywhere in a page under any content security
 * policy. */
#pragma once

#include "chart/axis.h"

enum { PATH_SIZE = 1000, WIDEST_MARGIN = 10 };

struct drawing {
    struct buffer *html;
    const struct chart *chart;
    struct axis x, y, shade;
};

/* `before` and `after` are markup and `text` is not. NULL text appends nothing at all. */
void draw_text(struct buffer *html, const char *before, const char *text, const char *after);

/* The number in the series' CSS class, c1 to c10. */
int series_colour(const struct chart *chart, size_t index);
int class_colour(int class_index);

/* "#rrggbb" for a position on the colour bar. */
struct short_text shade_colour(double position);

/* Labels below the plot, and grid lines through it if `grid`. */
void draw_ticks_below(struct buffer *html, const struct axis *axis, bool wide, bool grid);

/* A reference line at `position` along the horizontal or the vertical axis. */
void draw_rule(const struct drawing *drawing, size_t index, double position, bool upright);

void draw_plot(struct drawing *drawing);
void draw_bars(struct drawing *drawing);

/* The path data of a line, thinned to what can be seen. */
void draw_line_data(const struct drawing *drawing, const struct chart_series *series);

extern const char page_style[];
extern const char chart_style[];
