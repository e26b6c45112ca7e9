/* Any bytes as a stream file, as blocks from the link, and as either end's saved state. */
#include "fuzz/fuzz.h"

#include "base/crc32.h"
#include "base/memory.h"
#include "stream/score.h"
#include "stream/stream_file.h"
#include "support/models.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { READINGS = 40, CHECKSUM_BYTES = 4, MAX_BLOCKS = 4, PREDICTED_READINGS = 64 };

/* Sound things for the fuzzer to spoil, since it could not guess a model's name. */
struct subject {
    struct model *model;
    struct table *readings;
    struct buffer file, key_block, sending_state, serving_state;
};

struct visits {
    const struct model *model;
    size_t count;
};

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void add_readings(struct sending *sending, const struct table *table, size_t from, size_t to)
{
    for (size_t row = from; row < to; row++)
        sending_add(sending, table->times_s[row], table_row(table, row));
}

static void prepare(struct subject *subject, enum small_model kind)
{
    subject->model = small_model(kind, 1);
    subject->readings = small_model_readings(subject->model, READINGS, 2);
    struct sending *sending = sending_create(subject->model);
    struct stream_writer *writer = stream_writer_create(&subject->file);
    add_readings(sending, subject->readings, 0, 16);
    stream_writer_close_block(writer, sending);
    stream_writer_finish(writer);
    add_readings(sending, subject->readings, 16, 32);
    sending_request_key(sending);
    sending_close(sending, &subject->key_block);
    add_readings(sending, subject->readings, 32, 35);
    sending_save(sending, &subject->sending_state);
    serving_save(sending_mirror(sending), &subject->serving_state);
    sending_free(sending);
}

static void check_finite(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        require(isfinite(values[i]));
}

static void check_forecast(const struct model *model, const struct serving *serving)
{
    float outputs[MODEL_MAX_OUTPUTS], widths[MODEL_MAX_OUTPUTS];
    if (!serving_started(serving))
        return;
    serving_forecast(serving, serving_time_s(serving) + 3 * model->cadence_s, outputs, widths);
    check_finite(outputs, model->output_count);
    check_finite(widths, model->output_count);
}

static void visit(void *context, const struct serving *state, const struct block_summary *block)
{
    struct visits *visits = context;
    require(block->readings >= 1 && block->readings <= BLOCK_MAX_READINGS);
    float outputs[MODEL_MAX_OUTPUTS];
    if (visits->count++ < PREDICTED_READINGS) {
        serving_predict(state, outputs);
        check_finite(outputs, visits->model->output_count);
    }
}

/* The sound bytes with the input laid over them by exclusive or, and running on where they end. */
static struct buffer spoil(const struct buffer *sound, size_t sound_size, const uint8_t *bytes, size_t size)
{
    struct buffer out = {0};
    uint8_t *mixed = buffer_extend(&out, MAX(sound_size, size));
    for (size_t i = 0; i < out.size; i++)
        mixed[i] = (i < sound_size ? sound->bytes[i] : 0) ^ (i < size ? bytes[i] : 0);
    return out;
}

static void as_file(const struct subject *subject, const uint8_t *bytes, size_t size)
{
    struct error err;
    struct visits visits = {subject->model, 0};
    stream_file_decode(subject->model, bytes, size, visit, &visits, &err);
    struct buffer file = spoil(&subject->file, subject->file.size - CHECKSUM_BYTES, bytes, size);
    uint32_t checksum = crc32_extend(0, file.bytes, file.size);
    buffer_append(&file, &checksum, sizeof checksum);
    stream_file_decode(subject->model, file.bytes, file.size, visit, &visits, &err);
    buffer_free(&file);
}

/* A block that is refused must leave the state as it was. */
static void decode_block(const struct model *model, struct serving *serving, const uint8_t *bytes,
                         size_t size)
{
    struct buffer before = {0}, after = {0};
    struct visits visits = {model, 0};
    struct block_summary summary;
    struct error err;
    serving_save(serving, &before);
    bool ok = serving_decode(serving, bytes, size, visit, &visits, &summary, &err);
    serving_save(serving, &after);
    require(ok ? visits.count == summary.readings && serving_restore(serving, after.bytes, after.size, &err)
               : before.size == after.size && memcmp(before.bytes, after.bytes, after.size) == 0);
    check_forecast(model, serving);
    buffer_free(&before);
    buffer_free(&after);
}

static void as_blocks(const struct subject *subject, const uint8_t *bytes, size_t size)
{
    struct serving *serving = serving_create(subject->model);
    struct cursor in = {bytes, size, false};
    for (int i = 0; i < MAX_BLOCKS && in.left > 0; i++) {
        size_t length = *cursor_take(&in, 1);
        length = MIN(length, in.left);
        struct buffer block = spoil(&subject->key_block, i == 0 ? subject->key_block.size : 0,
                                    cursor_take(&in, length), length);
        decode_block(subject->model, serving, block.bytes, block.size);
        buffer_free(&block);
    }
    struct score_report report;
    struct error err;
    score_unpack(subject->model, in.bytes, in.left, &report, &err);
    serving_free(serving);
}

static void as_states(const struct subject *subject, const uint8_t *bytes, size_t size)
{
    struct error err;
    struct serving *serving = serving_create(subject->model);
    struct buffer state = spoil(&subject->serving_state, subject->serving_state.size, bytes, size);
    if (serving_restore(serving, state.bytes, state.size, &err))
        check_forecast(subject->model, serving);
    serving_free(serving);
    buffer_free(&state);

    struct sending *sending = sending_create(subject->model);
    state = spoil(&subject->sending_state, subject->sending_state.size, bytes, size);
    if (sending_restore(sending, state.bytes, state.size, &err) && !sending_full(sending)) {
        add_readings(sending, subject->readings, 35, 36);
        sending_close(sending, &state);
    }
    sending_free(sending);
    buffer_free(&state);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static void (*const uses[])(const struct subject *, const uint8_t *, size_t) = {as_file, as_blocks,
                                                                                    as_states};
    static struct subject subjects[2];
    if (!subjects[0].model) {
        prepare(&subjects[0], SMALL_FORECAST);
        prepare(&subjects[1], SMALL_CLASSIFIER);
    }
    if (size > 0)
        uses[bytes[0] / 2 % COUNT_OF(uses)](&subjects[bytes[0] % 2], bytes + 1, size - 1);
    return 0;
}

/* Trains the models before libFuzzer starts its clocks. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    return LLVMFuzzerTestOneInput((const uint8_t *)"", 0);
}
