/* Lines to readings: the one path that tables, the reader and the sender's feed all take.
 *
 * A line is first tried as a row of the current header. Only if it is none is it tried as a new header or a
 * row of units, and what is left is a title or a bad line. */
#pragma once

#include "table/binding.h"
#include "table/layout.h"
#include "table/skipped.h"
#include "table/timeline.h"
#include "table/values.h"

/* What the column that tells stations apart has held. */
struct station_watch {
    char first[64], other[64];
    int64_t first_time_s;
    bool repeated; /* the first came again at another time, as a row's number would not */
};

struct parser {
    const struct schema *schema;
    const struct table_options *options;
    struct zone *zone;

    struct header header;
    struct time_layout time;
    enum decimal_mark decimal_mark;
    struct timeline timeline;
    struct station_watch station;
    size_t rows_under_header;
    size_t header_changes;
    bool header_is_old; /* it is that of an earlier file */
    int64_t row_count;

    struct binding binding;
    bool bound;
    struct error binding_fault; /* why not */
    struct cells cells;
    struct values values;
    struct skipped skipped;
};

enum parser_result { PARSER_READING, PARSER_NOTHING, PARSER_BAD_LINE, PARSER_FAILED };

/* The schema and the options must outlive the parser. For `learning` see struct values. */
struct parser *parser_create(const struct schema *schema, const struct table_options *options, bool learning,
                             struct error *err);
void parser_free(struct parser *parser);

/* The next line is the one after this layout's header. */
void parser_adopt(struct parser *parser, const struct layout *layout);

/* The next line is the first of a file that has not been looked at. */
void parser_start_file(struct parser *parser);

/* `reading` has room for the schema's columns. Bad lines are counted in parser->skipped under `line_number`.
 */
enum parser_result parser_line(struct parser *parser, struct cell line, size_t line_number, int64_t *time_s,
                               double *reading, struct error *err);

/* At the end of a file: fails if a column never came, or if there was no reading or mostly bad lines. */
bool parser_check_file(const struct parser *parser, size_t readings, size_t bad_lines_before,
                       struct error *err);

/* Everything that a later line depends on. After a failed restore the parser has no header. */
void parser_save(const struct parser *parser, struct buffer *out);
bool parser_restore(struct parser *parser, struct cursor *in);
