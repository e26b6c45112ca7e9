/* A traced information plane as text, as JSON (docs/information.md lists the keys) and as a page. */
#pragma once

#include "report/plane.h"

#include <jansson.h>

void plane_describe(const struct plane *plane, struct buffer *out);

/* A new reference. */
json_t *plane_to_json(const struct plane *plane);

bool plane_save_page(const struct plane *plane, const char *path, struct error *err);

/* What the views share. "cross-entropy (bits)", "RMSE", "hinge loss" ... */
const char *plane_loss_name(const struct plane *plane);

/* Appends a sentence or two on how the bits were measured. */
void plane_describe_method(const struct plane *plane, struct buffer *out);

/* Appends sentences on diverged runs and saturated layers; nothing if there are none. */
void plane_describe_caveats(const struct plane *plane, struct buffer *out);
