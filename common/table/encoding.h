/* --encoding: text in a named character set to UTF-8, through iconv. */
#pragma once

#include "base/buffer.h"
#include "table/schema.h"
#include "table/table_options.h"
#include "table/words.h"

/* The option's, or else the one that training was given unless `sample` is UTF-8 already. NULL for none. The
 * schema may be NULL. */
const char *encoding_for(const struct table_options *options, const struct schema *schema,
                         struct cell sample);

struct converter;

struct converter *converter_open(const char *encoding, struct error *err);
void converter_free(struct converter *converter);

/* Appends all but a last, incomplete character, which it leaves in *text. */
bool converter_run(struct converter *converter, struct cell *text, struct buffer *out, struct error *err);
