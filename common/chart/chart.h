/* Charts as inline SVG, for reports and the dashboard. Describe one and draw it:
 *
 *     const struct chart_series series[] = {
 *         {CHART_LINE, "Slipcast", count, bits, error, .markers = true},
 *         {CHART_RULE_Y, "uncompressed", .at = 2.8},
 *     };
 *     const struct chart chart = {"Error against rate", .x = {"bits a reading", CHART_LOG}, .y = {"RMSE"},
 *                                 .series = series, .series_count = COUNT_OF(series)};
 *     page_chart(&page, &chart);
 *
 * Everything is borrowed, and all text is escaped. A value that is not finite, or not positive on a log axis,
 * is left out and breaks its line. Long lines are thinned to what can be seen. Colours and type come from the
 * style sheet of chart/page.h. No script is needed, tooltips included. */
#pragma once

#include "base/buffer.h"

enum chart_scale {
    CHART_LINEAR,
    CHART_LOG,
    CHART_TIME, /* seconds since 1970, labelled in UTC */
};

struct chart_axis {
    const char *label;
    enum chart_scale scale;
    double min, max; /* equal: fit the data. Otherwise what lies outside is cut off */
    bool from_zero;  /* when fitting, take in 0 */
};

enum chart_mark {
    CHART_LINE,   /* x, y */
    CHART_POINTS, /* x, y */
    CHART_BAND,   /* x, low, high */
    CHART_BARS,   /* y, one for each of the chart's categories; drawn as rows, so that long names fit */
    CHART_RULE_X, /* a reference line at x = `at`, marked with its name */
    CHART_RULE_Y,
    CHART_AREA,  /* x, y: the corners of a shaded polygon */
    CHART_CELLS, /* x, y: the centres of a regular grid's cells, tinted by class or shade */
};

enum chart_colour {
    CHART_AUTOMATIC, /* the next in turn; a band takes that of the series after it; rules are grey */
    CHART_BLUE,
    CHART_ORANGE,
    CHART_GREEN,
    CHART_RED,
    CHART_PURPLE,
    CHART_TEAL,
    CHART_PINK,
    CHART_YELLOW,
    CHART_BROWN,
    CHART_GREY,
};

struct chart_series {
    enum chart_mark mark;
    const char *name; /* NULL keeps it out of the legend */
    size_t count;
    const double *x, *y;
    const double *low, *high; /* a band's edges; for lines, points and bars, optional error bars */
    double at;
    enum chart_colour colour;
    bool dashed;
    bool markers;            /* a line also shows its points */
    const int *classes;      /* optional: colours each point by its position in the chart's class_names */
    const double *shades;    /* optional: colours each point on the chart's colour bar */
    const char *const *tips; /* optional: each point's tooltip, in place of its values */
};

struct chart {
    const char *title;
    const char *caption;
    struct chart_axis x, y;  /* with bars, `y` describes the values and `x` is unused */
    struct chart_axis shade; /* the colour bar, if a series has shades */
    const struct chart_series *series;
    size_t series_count;
    const char *const *categories; /* makes it a bar chart, of CHART_BARS and CHART_RULE_Y */
    size_t category_count;
    bool stacked;
    const char *const *class_names;
    size_t class_count;
    bool wide;  /* takes a whole row of a grid */
    int height; /* in CSS pixels; 0 for the default */
};

/* Appends a <figure> with the title, legend, plot and caption. */
void chart_draw(struct buffer *html, const struct chart *chart);

/* Appends a small line without axes, for a table cell. */
void chart_draw_sparkline(struct buffer *html, const double *values, size_t count);

/* Grey images side by side. */
struct chart_tiles {
    const char *title;
    const char *caption;
    size_t count, width, height;
    const float *pixels; /* image after image, row after row */
    float white, black;  /* the values at the ends of the scale; equal: each image's least and greatest */
    const char *const *labels; /* optional, one an image */
};

void chart_draw_tiles(struct buffer *html, const struct chart_tiles *tiles);
