/* A schema's columns matched to a header's cells, by name. */
#pragma once

#include "table/header.h"
#include "table/names.h"
#include "table/table_options.h"

struct condition {
    size_t cell;
    const char *value;
};

/* Zero-initialise. */
struct binding {
    size_t *cells; /* one for each column; NOWHERE if the header lacks it */
    size_t matched;
    struct condition *conditions; /* of --where */
    size_t condition_count;
    bool selects_nothing; /* --where names a key that has not come yet */
    size_t station_cell;  /* the one that best tells stations apart, or NOWHERE */
    enum station_hint station_hint;
};

void binding_free(struct binding *binding);

/* Sets `cells` and `matched` alone. */
void binding_match(struct binding *binding, const struct schema *schema, const struct header *header,
                   const struct table_options *options);

/* Sets everything. Fails if a column that is not optional has vanished, a unit has changed, or --where names
 * no column. JSON Lines may yet bring any key, so there the first and the last are left to
 * binding_check_present(). */
bool binding_make(struct binding *binding, const struct schema *schema, const struct header *header,
                  const struct table_options *options, struct error *err);

bool binding_check_present(const struct binding *binding, const struct schema *schema,
                           const struct header *header, const struct table_options *options,
                           struct error *err);

/* Whether the row meets every condition. */
bool binding_selects(const struct binding *binding, const struct cells *row);

/* Fails, saying what to do, unless the column's unit is unstated or is `unit`. */
bool column_check_unit(const struct column *column, struct cell unit, struct error *err);
