/* The parts of `slipcast inspect`. Each describes one kind of file on standard output, as text or as JSON. */
#pragma once

#include "table/table.h"

void inspect_table(const struct table *table, bool as_json);
bool inspect_model(const uint8_t *bytes, size_t size, bool as_json, struct error *err);
bool inspect_stream(const uint8_t *bytes, size_t size, bool as_json, struct error *err);
