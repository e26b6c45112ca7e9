/* JSON Lines as a table: each key is a column, and {"a": {"b": 1}} has the column a.b. */
#pragma once

#include "table/header.h"

enum { JSON_MAX_KEYS = 4096 };

bool line_is_json(struct cell line);

/* Adds any new keys to the header, and gives one cell for each of its columns. Fails if the line is no JSON
 * object, or takes the header over JSON_MAX_KEYS. */
bool json_line_split(struct header *header, struct cell line, struct cells *cells, struct error *err);
