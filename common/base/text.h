/* Users' text: keeping it text wherever it is shown, and guessing what a misspelling meant. */
#pragma once

#include "base/buffer.h"

/* The caller frees it. */
char *text_printf(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* The candidate that `name` most likely misspells, or NULL if none is close. */
const char *text_nearest(const char *name, const char *const *candidates, size_t count);

/* Valid UTF-8 for JSON and pages: bytes that are not UTF-8 are read as Latin-1, which is what loggers write.
 * The caller frees it. */
char *text_to_utf8(const char *text) __attribute__((returns_nonnull));

/* As valid UTF-8 that is safe in HTML or SVG content and in quoted attributes. */
void text_append_html(struct buffer *out, const char *text);

/* As one CSV cell, quoted if need be. What a spreadsheet would run as a formula gets a leading apostrophe;
 * numbers such as -3.5 stay as they are. */
void text_append_csv(struct buffer *out, const char *text);

/* As valid UTF-8 with control characters as \n or \x1b, for terminals and logs. */
void text_append_printable(struct buffer *out, const char *text);

/* The characters in UTF-8 text, for lining up columns. */
size_t text_width(const char *text);
