/* Grey images, each as one path for every level of grey. */
#include "chart/drawing.h"

#include <math.h>

enum { DARKEST = 15 };

static int grey_level(float value, float white, float black)
{
    return (int)lroundf(DARKEST * fminf(fmaxf((value - white) / (black - white), 0), 1));
}

static void draw_image(struct buffer *html, const struct chart_tiles *tiles, const float *pixels)
{
    float white = tiles->white, black = tiles->black;
    if (white == black) {
        white = black = NAN;
        for (size_t i = 0; i < tiles->width * tiles->height; i++) {
            white = fminf(white, pixels[i]);
            black = fmaxf(black, pixels[i]);
        }
    }
    struct buffer paths[DARKEST + 1] = {0};
    for (size_t y = 0; y < tiles->height; y++) {
        const float *row = pixels + y * tiles->width;
        for (size_t start = 0, end = 0; start < tiles->width; start = end) {
            const int level = grey_level(row[start], white, black);
            while (end < tiles->width && grey_level(row[end], white, black) == level)
                end++;
            buffer_printf(&paths[level], "M%zu %zu.5H%zu", start, y, end);
        }
    }
    buffer_printf(html, "<svg viewBox='0 0 %zu %zu' shape-rendering='crispEdges'>", tiles->width,
                  tiles->height);
    for (int level = 0; level <= DARKEST; level++) {
        if (level > 0 && paths[level].size > 0)
            buffer_printf(html, "<path stroke='#%03x' d='%s'/>", 0x111U * (DARKEST - level),
                          buffer_text(&paths[level]));
        buffer_free(&paths[level]);
    }
    buffer_append_text(html, "</svg>");
}

void chart_draw_tiles(struct buffer *html, const struct chart_tiles *tiles)
{
    buffer_append_text(html, "<figure class='wide'>");
    draw_text(html, "<figcaption>", tiles->title, "</figcaption>");
    buffer_append_text(html, "<div class='tiles'>");
    for (size_t i = 0; i < tiles->count; i++) {
        buffer_append_text(html, "<div>");
        draw_image(html, tiles, tiles->pixels + i * tiles->width * tiles->height);
        draw_text(html, "", tiles->labels ? tiles->labels[i] : NULL, "");
        buffer_append_text(html, "</div>");
    }
    buffer_append_text(html, "</div>");
    draw_text(html, "<p>", tiles->caption, "</p>");
    buffer_append_text(html, "</figure>\n");
}
