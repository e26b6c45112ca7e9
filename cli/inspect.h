/* The parts of `slipcast inspect` that describe a model or a stream on standard output, as text or as JSON. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

bool inspect_model(const uint8_t *bytes, size_t size, bool as_json, struct error *err);
bool inspect_stream(const uint8_t *bytes, size_t size, bool as_json, struct error *err);
