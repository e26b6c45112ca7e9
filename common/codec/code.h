/* A model's code: the predictor, codebooks and probabilities that turn messages into symbols. Whatever both
 * ends must agree on is an integer. Defined in full by docs/formats.md. */
#pragma once

#include "base/error.h"

#include "code.pb-c.h"

#include <stddef.h>

enum { CODE_MAX_DIMENSIONS = 64, BLOCK_MAX_READINGS = 65536 };

struct code;

/* Checks everything, since a model file is untrusted. */
struct code *code_from_message(const Slipcast__Code *message, size_t dimensions, struct error *err);

/* The code as the model file holds it; lives as long as the code. */
const Slipcast__Code *code_message(const struct code *code);

void code_free(struct code *code);
