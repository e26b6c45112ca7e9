/* Private to the parser's files. */
#pragma once

#include "table/parser.h"

#define BAD_LINE(err, ...) (error_set(err, STATUS_FAILED, __VA_ARGS__), PARSER_BAD_LINE)
#define CANNOT_READ(err, ...) (error_set(err, STATUS_FAILED, __VA_ARGS__), PARSER_FAILED)

/* For parser->cells, which fit the header. */
enum parser_result parser_read_row(struct parser *parser, int64_t *time_s, double *reading,
                                   struct error *err);

/* Whether the line is a header that should replace the current one. If so the caller owns *header. */
bool parser_find_header(struct parser *parser, struct cell line, struct header *header);

bool cells_are_mostly_values(const struct cells *cells);
