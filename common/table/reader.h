/* Streams a data file against a model's schema. It gives the rows that table_load_as() would.
 *
 * An ordered file takes constant memory; any other is sorted in memory. To know which it is the file is read
 * twice, so standard input is first copied to a temporary file. */
#pragma once

#include "table/schema.h"
#include "table/skipped.h"
#include "table/table_options.h"

struct reader;

enum reader_result { READER_ROW, READER_END, READER_FAILED };

/* "-" is standard input. The schema and the options, which may be NULL, must outlive the reader. Fails if the
 * file has no reading. */
struct reader *reader_open(const struct schema *schema, const char *path, const struct table_options *options,
                           struct error *err);
/* The same for any number of files. Several are merged in memory. */
struct reader *reader_open_all(const struct schema *schema, const char *const *paths, size_t path_count,
                               const struct table_options *options, struct error *err);
void reader_close(struct reader *reader);

/* *values has one double for each of the schema's columns, and is valid until the next call. */
enum reader_result reader_next(struct reader *reader, int64_t *time_s, const double **values,
                               struct error *err);

/* Complete after READER_END. */
const struct skipped *reader_skipped(const struct reader *reader);
