/* Any bytes as a model file, and sound models with bytes changed and the checksum mended. Whatever is
 * accepted must code readings and predict finite numbers. */
#include "fuzz/fuzz.h"

#include "base/memory.h"
#include "stream/sending.h"
#include "support/models.h"

#include <math.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

enum { HASH_BYTES = 8, EDIT_BYTES = 3, READINGS = 3 };

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void check_prediction(void *context, const struct serving *state, const struct block_summary *block)
{
    (void)block;
    const struct model *model = context;
    float outputs[MODEL_MAX_OUTPUTS];
    serving_predict(state, outputs);
    for (size_t i = 0; i < model->output_count; i++)
        require(isfinite(outputs[i]));
}

static void use(struct model *model)
{
    struct sending *sending = sending_create(model);
    struct serving *serving = serving_create(model);
    double *values = allocate(model->schema->column_count, sizeof *values);
    for (int64_t reading = 1; reading <= READINGS; reading++) {
        sending_add(sending, reading * MAX(model->cadence_s, 1), values);
        for (size_t i = 0; i < model->schema->column_count; i++)
            values[i] = i % 3 == (size_t)reading ? NAN : 0;
    }
    struct buffer block = {0};
    struct block_summary summary;
    struct error err;
    sending_close(sending, &block);
    require(serving_decode(serving, block.bytes, block.size, check_prediction, model, &summary, &err));
    float outputs[MODEL_MAX_OUTPUTS], widths[MODEL_MAX_OUTPUTS];
    serving_forecast(serving, serving_time_s(serving) + model->cadence_s, outputs, widths);
    buffer_free(&block);
    free(values);
    serving_free(serving);
    sending_free(sending);
}

static void try_file(const uint8_t *bytes, size_t size)
{
    struct error err;
    struct model *model = model_unpack(bytes, size, &err);
    if (model)
        use(model);
    model_free(model);
}

/* An edit is a place in two bytes and a value for it. */
static void try_edited(const struct buffer *sound, const uint8_t *edits, size_t size)
{
    uint8_t *file = duplicate(sound->bytes, sound->size, 1), digest[SHA256_DIGEST_LENGTH];
    size_t sealed = sound->size - 1 - HASH_BYTES;
    for (size_t at = 0; at + EDIT_BYTES <= size; at += EDIT_BYTES)
        file[(size_t)(edits[at] << 8 | edits[at + 1]) % sealed] = edits[at + 2];
    memcpy(file + sealed + 1, SHA256(file, sealed, digest), HASH_BYTES);
    try_file(file, sound->size);
    free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const enum small_model kinds[] = {SMALL_FORECAST, SMALL_CLASSIFIER};
    static struct buffer files[COUNT_OF(kinds)];
    for (size_t i = 0; i < COUNT_OF(kinds) && files[i].size == 0; i++) {
        struct model *model = small_model(kinds[i], 1);
        model_pack(model, &files[i]);
        model_free(model);
        require(files[i].size <= UINT16_MAX);
    }
    try_file(bytes, size);
    if (size > 0)
        try_edited(&files[bytes[0] % COUNT_OF(kinds)], bytes + 1, size - 1);
    return 0;
}

/* Trains the models before libFuzzer starts its clocks. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    return LLVMFuzzerTestOneInput((const uint8_t *)"", 0);
}
