/* slipcast decode: a stream file to predictions. */
#include "commands.h"

#include "base/file.h"
#include "base/options.h"
#include "model/prediction_csv.h"
#include "stream/stream_file.h"

#include <stdio.h>

enum { FLUSH_BYTES = 1 << 16 };

static const struct option_spec specs[] = {{0}};

static const struct usage usage = {
    "slipcast decode",
    "MODEL STREAM",
    "Print the predictions in a stream as CSV, as the receiver would serve them.\n\n"
    "A stream that is damaged, cut short or from another model is refused before anything is printed.",
    "slipcast decode roof.model roof.stream > forecasts.csv",
    specs,
    .min_operands = 2,
    .max_operands = 2,
};

struct printer {
    const struct model *model;
    struct buffer text;
};

static void flush(struct printer *printer)
{
    fwrite(buffer_text(&printer->text), 1, printer->text.size, stdout);
    buffer_truncate(&printer->text, 0);
}

static void print_reading(void *context, const struct serving *state, const struct block_summary *block)
{
    struct printer *printer = context;
    float outputs[MODEL_MAX_OUTPUTS];
    serving_predict(state, outputs);
    prediction_csv_row(printer->model, serving_time_s(state), outputs,
                       printer->model->cadence_s ? &block->last_time_s : NULL, &printer->text);
    if (printer->text.size >= FLUSH_BYTES)
        flush(printer);
}

static bool decode_file(const struct model *model, const char *path, struct error *err)
{
    struct buffer stream = {0};
    struct printer printer = {model, {0}};
    prediction_csv_header(model, true, &printer.text);
    const bool done = file_read(path, STREAM_FILE_MAX_BYTES, &stream, err) &&
                      (stream_file_decode(model, stream.bytes, stream.size, print_reading, &printer, err) ||
                       FAIL_WITHIN(err, "%s", path));
    if (done)
        flush(&printer);
    buffer_free(&printer.text);
    buffer_free(&stream);
    return done;
}

bool command_decode(int argc, char **argv, struct error *err)
{
    struct options options;
    if (!options_parse(&options, &usage, NULL, argc, argv, err))
        return false;
    struct model *model = model_read(options.operands.items[0], err);
    const bool done = model && decode_file(model, options.operands.items[1], err);
    model_free(model);
    options_free(&options);
    return done;
}
