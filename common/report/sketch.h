/* A page of text, tables and charts from its description in JSON, so that scripts can draw as the reports do.
 * docs/information.md gives the format. */
#pragma once

#include "chart/page.h"

#include <jansson.h>

/* Begins the page and adds every part. On failure, which names the part, free page->html. */
bool sketch_draw(struct page *page, json_t *description, struct error *err);
