#include "commands.h"

#include "base/log.h"
#include "model/prediction_csv.h"
#include "table/reader.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { FLUSH_BYTES = 1 << 16 };

struct settings {
    bool messages, uncompressed;
    struct table_options reading;
};

static const struct option_spec specs[] = {
    {"messages", OPTION_FLAG, offsetof(struct settings, messages), NULL,
     .help = "print the encoder's messages instead"},
    {"uncompressed", OPTION_FLAG, offsetof(struct settings, uncompressed), NULL,
     .help = "print the uncompressed model's predictions instead"},
    {"Reading data", OPTION_GROUP, offsetof(struct settings, reading), .group = table_option_specs},
    {0},
};

static const struct usage usage = {
    "slipcast predict",
    "MODEL DATA...",
    "Print a prediction for each reading, as CSV.\n\n"
    "The encoder and the decoder run with no noise or quantizer between them. A row never depends on later "
    "rows.",
    "slipcast predict jfk.model examples/jfk-2013.csv > forecasts.csv",
    specs,
    .min_operands = 2,
    .max_operands = OPERANDS_UNLIMITED,
};

static bool flush(struct buffer *text, struct error *err)
{
    if (fwrite(buffer_text(text), 1, text->size, stdout) != text->size)
        return FAIL(err, "cannot write the predictions: %s", strerror(errno));
    buffer_truncate(text, 0);
    return true;
}

static void append_row(const struct model *model, const struct history *history, int64_t time_s,
                       const struct settings *settings, struct buffer *text)
{
    float message[CODE_MAX_DIMENSIONS], outputs[MODEL_MAX_OUTPUTS];
    model_encode(model, history, message);
    if (settings->messages) {
        message_csv_row(model, time_s, message, text);
        return;
    }
    if (settings->uncompressed)
        model_predict_uncompressed(model, history, outputs);
    else
        model_decode(model, message, time_s, outputs);
    prediction_csv_row(model, time_s, outputs, NULL, text);
}

static bool print_rows(const struct model *model, struct reader *reader, const struct settings *settings,
                       struct error *err)
{
    struct buffer text = {0};
    if (settings->messages)
        message_csv_header(model, &text);
    else
        prediction_csv_header(model, false, &text);
    struct history *history = history_create(model);
    int64_t time_s;
    const double *values;
    enum reader_result result;
    while ((result = reader_next(reader, &time_s, &values, err)) == READER_ROW) {
        history_add(history, time_s, values);
        append_row(model, history, time_s, settings, &text);
        if (text.size >= FLUSH_BYTES && !flush(&text, err))
            break;
    }
    const bool ok = result == READER_END && flush(&text, err);
    history_free(history);
    buffer_free(&text);
    return ok;
}

static bool run(struct text_list operands, const struct settings *settings, struct error *err)
{
    if (settings->messages && settings->uncompressed)
        return FAIL_USAGE(err, "give --messages or --uncompressed, not both");
    struct model *model = model_read(operands.items[0], err);
    struct reader *reader = model ? reader_open_all(model->schema, operands.items + 1, operands.count - 1,
                                                    &settings->reading, err)
                                  : NULL;
    const bool ok = reader && print_rows(model, reader, settings, err);
    struct buffer skipped = {0};
    if (ok)
        skipped_describe(reader_skipped(reader), &skipped);
    if (skipped.size)
        log_warning("%s", buffer_text(&skipped));
    buffer_free(&skipped);
    if (reader)
        reader_close(reader);
    model_free(model);
    return ok;
}

bool command_predict(int argc, char **argv, struct error *err)
{
    struct settings settings = {0};
    struct options options;
    if (!options_parse(&options, &usage, &settings, argc, argv, err))
        return false;
    const bool ok = run(options.operands, &settings, err);
    options_free(&options);
    return ok;
}
