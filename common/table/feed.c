#include "table/feed.h"

#include "base/memory.h"
#include "table/encoding.h"
#include "table/parser.h"

#include <stdlib.h>

/* JSON Lines leave out a key whose sensor has nothing to say, so only after so many is it taken to be gone.
 */
enum { JSON_ROWS_OF_GRACE = 24 };

struct feed {
    struct parser *parser;
    struct converter *converter; /* or NULL */
    struct buffer converted;
    double *reading;
};

struct feed *feed_create(const struct schema *schema, const struct table_options *options, struct error *err)
{
    options = table_options_or_defaults(options);
    const char *encoding = options->encoding ? options->encoding : schema->encoding;
    struct feed *feed = allocate(1, sizeof *feed);
    feed->reading = allocate(schema->column_count, sizeof *feed->reading);
    feed->parser = parser_create(schema, options, false, err);
    if (!feed->parser || (encoding && !(feed->converter = converter_open(encoding, err)))) {
        feed_free(feed);
        return NULL;
    }
    feed->parser->timeline.zone_required = true;
    return feed;
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    parser_free(feed->parser);
    converter_free(feed->converter);
    buffer_free(&feed->converted);
    free(feed->reading);
    free(feed);
}

static bool convert(struct feed *feed, struct cell *line, struct error *err)
{
    if (!feed->converter || !encoding_for(feed->parser->options, feed->parser->schema, *line))
        return true;
    buffer_truncate(&feed->converted, 0);
    bool ok = converter_run(feed->converter, line, &feed->converted, err);
    *line = (struct cell){buffer_text(&feed->converted), feed->converted.size};
    return ok;
}

static bool keys_have_come(const struct parser *parser, struct error *err)
{
    return !parser->header.is_json || parser->row_count <= JSON_ROWS_OF_GRACE ||
           binding_check_present(&parser->binding, parser->schema, &parser->header, parser->options, err);
}

enum feed_result feed_line(struct feed *feed, const char *line, size_t size, int64_t *time_s,
                           const double **values, struct error *err)
{
    struct cell text = {size > 0 ? line : "", size};
    if (size > TABLE_MAX_LINE_BYTES) {
        error_set(err, STATUS_FAILED, "it is longer than the limit of %d bytes", TABLE_MAX_LINE_BYTES);
        return FEED_BAD_LINE;
    }
    if (!convert(feed, &text, err))
        return FEED_BAD_LINE;
    *values = feed->reading;
    switch (parser_line(feed->parser, text, 0, time_s, feed->reading, err)) {
    case PARSER_READING:
        return keys_have_come(feed->parser, err) ? FEED_READING : FEED_FAILED;
    case PARSER_NOTHING:
        return FEED_NOTHING;
    case PARSER_BAD_LINE:
        return FEED_BAD_LINE;
    case PARSER_FAILED:
        break;
    }
    return FEED_FAILED;
}

void feed_start_file(struct feed *feed)
{
    parser_start_file(feed->parser);
}

void feed_save(const struct feed *feed, struct buffer *out)
{
    parser_save(feed->parser, out);
}

bool feed_restore(struct feed *feed, struct cursor *in)
{
    return parser_restore(feed->parser, in);
}
