/* The start of a file, and the search in it for the header. */
#pragma once

#include "table/header.h"
#include "table/source.h"

struct sample {
    struct sample_line {
        struct cell text; /* cleaned */
        int64_t offset;
    } * lines; /* line n is lines[n - 1] */
    size_t count;
    int64_t end_offset;
};

/* Free it also on failure. */
bool sample_read(struct sample *sample, const struct source *source, struct error *err);
void sample_free(struct sample *sample);

/* Finds the separator and the line that names the columns, under any titles and metadata. *line is from 1, or
 * 0 if the names came from --columns. The schema, which may be NULL, helps to choose. */
bool sample_find_header(const struct sample *sample, const struct table_options *options,
                        const struct schema *schema, struct header *header, size_t *line, struct error *err);

/* Makes a header of names that have commas between them, if `line` is a row with as many cells. */
bool header_from_names(struct header *header, const char *names, struct cell line, char separator);
