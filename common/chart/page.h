/* Builds one self-contained HTML page that follows the reader's dark mode and fits a phone. All text is
 * escaped. Call page_begin(), add parts from top to bottom, and end with page_save() or page_end().
 * For markup of your own, append to `html`, with text_append_html() for text. */
#pragma once

#include "chart/chart.h"

struct page {
    struct buffer html;
    size_t table_columns, table_cells;
    uint64_t left_columns;
};

/* The title is also the first heading. `subtitle` may be NULL. */
void page_begin(struct page *page, const char *title, const char *subtitle);

/* Completes `html`, which the caller then owns. */
void page_end(struct page *page);

/* Completes the page, writes it atomically and frees it. */
bool page_save(struct page *page, const char *path, struct error *err);

void page_heading(struct page *page, const char *format, ...) PRINTF_LIKE(2);
void page_text(struct page *page, const char *format, ...) PRINTF_LIKE(2);

/* A paragraph that stands out, for a warning or a verdict. */
void page_notice(struct page *page, const char *format, ...) PRINTF_LIKE(2);

/* Preformatted. */
void page_code(struct page *page, const char *text);

/* Cells fill rows from left to right. The first column is set left and the others, for numbers, right;
 * a heading that starts with '<' sets its column left too. */
void page_table_begin(struct page *page, const char *const *headings, size_t count);
void page_cell(struct page *page, const char *format, ...) PRINTF_LIKE(2);

/* A cell of trusted markup, such as a link or a sparkline. */
void page_cell_html(struct page *page, const char *html);
void page_table_end(struct page *page);

/* A row of headline figures, each a large value over its label. */
void page_stats_begin(struct page *page);
void page_stat(struct page *page, const char *label, const char *format, ...) PRINTF_LIKE(3);
void page_stats_end(struct page *page);

/* Figures between these two share rows where the screen is wide enough. */
void page_grid_begin(struct page *page);
void page_grid_end(struct page *page);

void page_chart(struct page *page, const struct chart *chart);
void page_tiles(struct page *page, const struct chart_tiles *tiles);
