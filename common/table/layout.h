/* How one file is written: what has to be known before its rows can be read. */
#pragma once

#include "table/source.h"
#include "table/time_layout.h"

/* Zero-initialise. */
struct layout {
    struct header header;
    struct time_layout time;
    enum decimal_mark decimal_mark; /* these two stay unknown unless the file or an option settles them */
    enum date_order date_order;
    bool states_zone;   /* its times need no --timezone */
    size_t header_line; /* from 1; 0 if there is none */
    struct place body;  /* the line after it */
    char *station;      /* as named above the header, or NULL */
};

/* Looks at the start of the file, and further if its dates need it. The schema may be NULL. Free the layout
 * also on failure. */
bool layout_find(struct layout *layout, const struct source *source, const struct table_options *options,
                 const struct schema *schema, struct error *err);
void layout_free(struct layout *layout);

/* What holds for a header until its numbers say otherwise. */
enum decimal_mark assumed_decimal_mark(const struct header *header, const struct table_options *options,
                                       const struct schema *schema);

/* Whether the options and the schema, which may be NULL, leave any time to look for. */
bool time_is_wanted(const struct table_options *options, const struct schema *schema);
