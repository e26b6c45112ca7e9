/* A sweep's results as a table, for the terminal and the page alike, and as JSON. */
#pragma once

#include "base/units.h"
#include "report/sweep.h"

#include <jansson.h>

enum { SWEEP_MAX_COLUMNS = 10 };

/* One row for each value of the plan. Comparisons are in the longest blocks. */
struct sweep_row {
    const char *headings[SWEEP_MAX_COLUMNS];
    struct short_text cells[SWEEP_MAX_COLUMNS];
    size_t count;
};

struct sweep_row sweep_row(const struct sweep *sweep, size_t value);

/* What the columns mean, and the references that they are compared with: lines, each with its newline. */
void sweep_explain(const struct sweep *sweep, struct buffer *out);

void sweep_format(const struct sweep *sweep, struct buffer *out);

/* A new reference. */
json_t *sweep_to_json(const struct sweep *sweep);
