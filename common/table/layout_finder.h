/* Private to layout.c and layout_time.c: the search for one file's layout. */
#pragma once

#include "table/layout.h"
#include "table/sample.h"

struct finder {
    struct layout *layout;
    const struct source *source;
    const struct table_options *options;
    const struct schema *schema;
    struct sample sample;
    struct cells cells;
};

/* Leaves the line's cells in finder->cells, if it is a row. */
bool finder_split_row(struct finder *finder, struct cell line);

/* Steps *line, from 0, to the sample's next row that holds a value, as far as the header holds. */
bool finder_next_row(struct finder *finder, size_t *line);

/* Sets the layout's time, if the file has one, and the order of its dates. */
bool finder_settle_time(struct finder *finder, struct error *err);
