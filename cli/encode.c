/* slipcast encode: readings to a stream file, closing blocks as a sender would. */
#include "commands.h"

#include "base/file.h"
#include "base/log.h"
#include "base/options.h"
#include "stream/replay.h"
#include "stream/stream_file.h"
#include "table/reader.h"

#include <string.h>
#include <unistd.h>

struct settings {
    const char *output;
    struct rule_options rule;
    struct table_options reading;
};

static const struct option_spec specs[] = {
    {"output", OPTION_TEXT, offsetof(struct settings, output), "STREAM", "where to write the stream",
     .letter = 'o', .required = true},
    {"Closing blocks", OPTION_GROUP, offsetof(struct settings, rule), .group = rule_option_specs},
    {"Reading data", OPTION_GROUP, offsetof(struct settings, reading), .group = table_option_specs},
    {0},
};

static const struct usage usage = {
    "slipcast encode",
    "MODEL DATA -o STREAM (--block N | --budget BYTES/month)",
    "Code readings as a stream: the blocks that a sender would make, with no padding between them.",
    "slipcast encode roof.model roof.csv --block 24 -o roof.stream",
    specs,
    .min_operands = 2,
    .max_operands = 2,
};

static struct block_summary close_block(void *writer, struct sending *sending)
{
    return stream_writer_close_block(writer, sending);
}

/* Returns the number of readings, or 0 on failure. */
static size_t encode_rows(const struct model *model, const struct rule *rule, struct reader *reader,
                          struct buffer *stream, struct error *err)
{
    struct sending *sending = sending_create(model);
    struct stream_writer *writer = stream_writer_create(stream);
    struct replay *replay = replay_create(model, rule, sending, close_block, writer);
    size_t readings = 0;
    int64_t time_s;
    const double *values;
    enum reader_result result;
    for (; (result = reader_next(reader, &time_s, &values, err)) == READER_ROW; readings++)
        replay_add(replay, time_s, values);
    replay_finish(replay);
    stream_writer_finish(writer);
    replay_free(replay);
    sending_free(sending);
    return result == READER_END ? readings : 0;
}

static bool encode_file(const struct model *model, const struct rule *rule, const char *path,
                        const struct settings *settings, struct error *err)
{
    struct reader *reader = reader_open(model->schema, path, &settings->reading, err);
    if (!reader)
        return false;
    struct buffer stream = {0}, skipped = {0};
    const size_t readings = encode_rows(model, rule, reader, &stream, err);
    const bool done = readings && file_write(settings->output, stream.bytes, stream.size, err);
    skipped_describe(reader_skipped(reader), &skipped);
    if (done && skipped.size)
        log_warning("%s: %s", path, buffer_text(&skipped));
    if (done)
        log_info("%zu readings in %zu bytes: %.3g bits a reading", readings, stream.size,
                 8 * (double)stream.size / (double)readings);
    buffer_free(&skipped);
    buffer_free(&stream);
    reader_close(reader);
    return done;
}

static bool check_output(const char *output, const struct text_list *inputs, struct error *err)
{
    if (strcmp(output, "-") == 0 && isatty(STDOUT_FILENO))
        return FAIL_USAGE(err, "a stream is binary; redirect it, or name a file with -o");
    return file_check_output(output, inputs->items, inputs->count, err);
}

bool command_encode(int argc, char **argv, struct error *err)
{
    struct settings settings = {0};
    struct options options;
    if (!options_parse(&options, &usage, &settings, argc, argv, err))
        return false;
    struct rule rule;
    const bool ready =
        rule_parse(&rule, &settings.rule, err) && check_output(settings.output, &options.operands, err);
    struct model *model = ready ? model_read(options.operands.items[0], err) : NULL;
    const bool done = model && rule_check(&rule, model, err) &&
                      encode_file(model, &rule, options.operands.items[1], &settings, err);
    model_free(model);
    options_free(&options);
    return done;
}
