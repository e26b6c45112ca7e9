/* The options that every command and the sender take for reading data, one for each decision that is
 * otherwise made from the file. Zero-initialise. Put them in an option table as
 *
 *     {"Reading data", OPTION_GROUP, offsetof(struct settings, reading), .group = table_option_specs}
 */
#pragma once

#include "base/options.h"
#include "table/schema.h"

struct table_options {
    const char *timezone;
    const char *encoding;
    struct text_list where;  /* COLUMN=VALUE */
    struct text_list rename; /* OLD=NEW */

    char separator; /* 0 to find it */
    enum decimal_mark decimal_mark;
    size_t header_line;  /* from 1; 0 to find it */
    const char *columns; /* the names, with commas between, for a file without a header */

    const char *time; /* COLUMN[,COLUMN...] or "none" */
    enum date_order date_order;
    int64_t cadence_s;

    struct text_list missing; /* words */
    struct text_list fill;    /* COLUMN=NUMBER[,NUMBER...] or COLUMN=none */
    struct text_list kind;    /* COLUMN=KIND */
    struct text_list unit;    /* COLUMN=UNIT */
};

extern const struct option_spec table_option_specs[];

/* For the separator of a struct table_options or a header: "comma", "semicolon", "tab", "space" or "bar". */
const char *separator_name(char separator);

/* The options, or for NULL the defaults. */
const struct table_options *table_options_or_defaults(const struct table_options *options);

/* Fails if an option that takes NAME=VALUE has something else. */
bool table_options_check(const struct table_options *options, struct error *err);

/* The halves of NAME=VALUE, which table_options_check() has passed. The caller frees the name. */
char *pair_name(const char *pair);
const char *pair_value(const char *pair);

/* The value of the last pair that names this column, or NULL. */
const char *pairs_find(const struct text_list *pairs, const char *column);
