#include "chart/page.h"

#include "base/file.h"
#include "chart/drawing.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void page_begin(struct page *page, const char *title, const char *subtitle)
{
    *page = (struct page){0};
    struct buffer *html = &page->html;
    buffer_append_text(html, "<!doctype html>\n<html lang='en'><head><meta charset='utf-8'>"
                             "<meta name='viewport' content='width=device-width,initial-scale=1'>"
                             "<link rel='icon' href='data:,'>");
    draw_text(html, "<title>", title, "</title>\n");
    buffer_printf(html, "<style>%s%s</style></head>\n<body><main>", page_style, chart_style);
    draw_text(html, "<h1>", title, "</h1>\n");
    draw_text(html, "<p class='subtitle'>", subtitle, "</p>\n");
}

void page_end(struct page *page)
{
    buffer_append_text(&page->html, "</main><footer>Slipcast " SLIPCAST_VERSION "</footer></body></html>\n");
}

bool page_save(struct page *page, const char *path, struct error *err)
{
    page_end(page);
    const bool ok = file_write(path, page->html.bytes, page->html.size, err);
    buffer_free(&page->html);
    return ok;
}

/* Appends the formatted text of the function that it stands in, between two pieces of markup. */
#define APPEND_FORMATTED(page, before, format, after)                                                        \
    do {                                                                                                     \
        char *text;                                                                                          \
        va_list args;                                                                                        \
        va_start(args, format);                                                                              \
        if (vasprintf(&text, format, args) < 0)                                                              \
            abort();                                                                                         \
        va_end(args);                                                                                        \
        draw_text(&(page)->html, before, text, after);                                                       \
        free(text);                                                                                          \
    } while (0)

void page_heading(struct page *page, const char *format, ...)
{
    APPEND_FORMATTED(page, "<h2>", format, "</h2>\n");
}

void page_text(struct page *page, const char *format, ...)
{
    APPEND_FORMATTED(page, "<p>", format, "</p>\n");
}

void page_notice(struct page *page, const char *format, ...)
{
    APPEND_FORMATTED(page, "<p class='notice'>", format, "</p>\n");
}

void page_code(struct page *page, const char *text)
{
    draw_text(&page->html, "<pre>", text, "</pre>\n");
}

static bool is_set_left(const struct page *page, size_t column)
{
    return column < 64 && (page->left_columns >> column & 1);
}

void page_table_begin(struct page *page, const char *const *headings, size_t count)
{
    page->table_columns = count;
    page->table_cells = 0;
    page->left_columns = 1;
    buffer_append_text(&page->html, "<div class='table'><table><thead><tr>");
    for (size_t i = 0; i < count; i++) {
        const bool marked = headings[i][0] == '<';
        page->left_columns |= i < 64 ? (uint64_t)marked << i : 0;
        draw_text(&page->html, is_set_left(page, i) ? "<th class='left'>" : "<th>", headings[i] + marked,
                  "</th>");
    }
    buffer_append_text(&page->html, "</tr></thead><tbody>");
}

/* Starts a row if one is due, and gives the cell's opening tag. */
static const char *begin_cell(struct page *page)
{
    const size_t column = page->table_cells % page->table_columns;
    if (column == 0)
        buffer_append_text(&page->html, page->table_cells ? "</tr>\n<tr>" : "\n<tr>");
    page->table_cells++;
    return is_set_left(page, column) ? "<td class='left'>" : "<td>";
}

void page_cell(struct page *page, const char *format, ...)
{
    APPEND_FORMATTED(page, begin_cell(page), format, "</td>");
}

void page_cell_html(struct page *page, const char *html)
{
    buffer_printf(&page->html, "%s%s</td>", begin_cell(page), html);
}

void page_table_end(struct page *page)
{
    buffer_printf(&page->html, "%s</tbody></table></div>\n", page->table_cells ? "</tr>" : "");
}

void page_stats_begin(struct page *page)
{
    buffer_append_text(&page->html, "<div class='stats'>");
}

void page_stat(struct page *page, const char *label, const char *format, ...)
{
    APPEND_FORMATTED(page, "<div><b>", format, "</b>");
    draw_text(&page->html, "", label, "</div>");
}

void page_stats_end(struct page *page)
{
    buffer_append_text(&page->html, "</div>\n");
}

void page_grid_begin(struct page *page)
{
    buffer_append_text(&page->html, "<div class='grid'>\n");
}

void page_grid_end(struct page *page)
{
    buffer_append_text(&page->html, "</div>\n");
}

void page_chart(struct page *page, const struct chart *chart)
{
    chart_draw(&page->html, chart);
}

void page_tiles(struct page *page, const struct chart_tiles *tiles)
{
    chart_draw_tiles(&page->html, tiles);
}
