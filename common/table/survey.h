/* Settles what each column is, from everything that it holds. */
#pragma once

#include "table/table.h"
#include "table/values.h"

/* Decides from the tallies of `rows` rows which columns are numbers, compass points or text. Returns whether
 * that has changed, so that the rows must be read again. */
bool survey_spelling(struct schema *schema, const struct tally *tallies, size_t rows,
                     const struct table_options *options);

/* For ordered rows: sorts labels, takes out fill values, settles the kinds and writes the summaries. */
void survey_columns(struct table *table, const struct tally *tallies, const struct table_options *options);

/* Fails if --kind, --fill or --unit names no column or has a value that means nothing. Applies the last two.
 */
bool survey_take_options(struct schema *schema, const struct table_options *options, struct error *err);
