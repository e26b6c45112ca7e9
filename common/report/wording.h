/* How the tables and pages name and round their figures. */
#pragma once

#include "base/units.h"
#include "stream/rule.h"

/* "RMSE of temp (degC)", "weighted RMSE" or "cross-entropy (bits)". It holds users' text; the caller frees
 * it. */
char *error_title(const struct model *model);

/* "RMSE" or "cross-entropy". */
const char *error_name(const struct model *model);

/* "blocks of 16" or "150 kB/month". */
struct short_text rule_title(const struct rule *rule);

/* These give "-" for NaN. A figure has `digits` significant digits, and never an exponent for usual sizes. */
struct short_text format_figure(double value, int digits);
struct short_text format_share(double share); /* "97.3%" */
struct short_text format_size(double bytes);  /* "150 kB" */

/* How much `value` is over `reference`: "+1.2%". */
struct short_text format_excess(double value, double reference);

/* Appends one row of a plain-text table: the label set left in its width, then the cells set right. */
void append_row(struct buffer *out, const char *label, size_t label_width, const struct short_text *cells,
                size_t count, size_t cell_width);

/* Appends the text for a terminal, in lines that fit one. */
void append_paragraph(struct buffer *out, const char *text);
