/* JSON into a buffer. Most of it is built with jansson; forecasts, which are asked for tens of thousands of
 * times a second, are written directly with the `json_put` functions. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* Writes the value on one line and releases it. */
void json_append(struct buffer *out, json_t *value);

/* Any bytes, as text_to_utf8() reads them. */
json_t *json_user_text(const char *text);

/* Null unless finite. */
json_t *json_finite(double value);

json_t *json_time(int64_t time_s);

void json_put_text(struct buffer *out, const char *text);
void json_put_integer(struct buffer *out, int64_t value);
void json_put_time(struct buffer *out, int64_t time_s);

/* For string literals. */
#define JSON_PUT(out, literal) buffer_append(out, "" literal, sizeof(literal) - 1)
