/* The model as a file: proto/model.proto. Nothing in a file is trusted. */
#include "model/model.h"

#include "base/file.h"
#include "base/memory.h"
#include "model/features.h"
#include "table/schema_proto.h"

#include <math.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#define SIGNATURE "slipcast-model"
#define FILE_START "\x0a\x0e" SIGNATURE "\x10" /* field 1, and the tag of field 2 */

enum {
    VERSION = 1,
    START_BYTES = sizeof FILE_START - 1,
    HASH_BYTES = 8,
    CHECKSUM_TAG = 0x79,
    SEAL_BYTES = 1 + HASH_BYTES,
    CURVE_FIGURES = sizeof(struct curve_point) / sizeof(float),
};

static void make_seal(const uint8_t *bytes, size_t size, uint8_t seal[SEAL_BYTES])
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256(bytes, size, digest);
    seal[0] = CHECKSUM_TAG;
    memcpy(seal + 1, digest, HASH_BYTES);
}

static uint64_t id_of(const uint8_t *bytes, size_t size)
{
    uint8_t seal[SEAL_BYTES];
    make_seal(bytes, size, seal);
    uint64_t id = 0;
    for (size_t i = 1; i < SEAL_BYTES; i++)
        id = id << 8 | seal[i];
    return id;
}

void model_seal(struct buffer *file, size_t start)
{
    uint8_t seal[SEAL_BYTES];
    make_seal(file->bytes + start, file->size - start, seal);
    buffer_append(file, seal, sizeof seal);
}

static Slipcast__Target *target_to_message(const struct target *target)
{
    Slipcast__Target *message = allocate(1, sizeof *message);
    slipcast__target__init(message);
    message->name = target->name;
    message->column = (uint32_t)target->column;
    message->kind = target->kind;
    message->comparison = target->comparison;
    message->threshold = target->threshold;
    message->n_classes = target->classes ? target->width : 0;
    message->classes = target->classes;
    message->centre = target->centre;
    message->scale = target->scale;
    message->weight = target->weight;
    message->has_never_negative = message->never_negative = target->never_negative;
    message->has_in_days = message->in_days = target->in_days;
    return message;
}

static void fill_message(Slipcast__Model *message, const struct model *model)
{
    message->signature = SIGNATURE;
    message->version = VERSION;
    message->schema = schema_to_message(model->schema);
    message->phase_s = model->phase_s;
    message->n_targets = model->target_count;
    message->targets = (Slipcast__Target **)allocate(model->target_count, sizeof(Slipcast__Target *));
    for (size_t i = 0; i < model->target_count; i++)
        message->targets[i] = target_to_message(&model->targets[i]);
    message->n_horizons_s = model->horizon_count;
    message->horizons_s = model->horizons_s;
    message->forecasts = model->forecasts;
    message->window_s = model->window_s;
    message->features = features_to_message(model->features);
    message->uncompressed = network_to_message(model->uncompressed);
    message->encoder = network_to_message(model->encoder);
    message->decoder = network_to_message(model->decoder);
    message->noise = model->noise;
    message->code = (Slipcast__Code *)code_message(model->code);
    message->rating = rating_to_message(&model->rating, model->output_count);
    message->training_rows = model->training_rows;
    message->n_uncompressed_curve = CURVE_FIGURES * model->uncompressed_curve.count;
    message->uncompressed_curve = (float *)model->uncompressed_curve.points;
    message->n_slip_curve = CURVE_FIGURES * model->slip_curve.count;
    message->slip_curve = (float *)model->slip_curve.points;
}

static void release_message(Slipcast__Model *message)
{
    schema_message_free(message->schema);
    for (size_t i = 0; i < message->n_targets; i++)
        free(message->targets[i]);
    free((void *)message->targets);
    features_message_free(message->features);
    free(message->uncompressed);
    free(message->encoder);
    free(message->decoder);
    free(message->rating);
}

void model_pack(struct model *model, struct buffer *out)
{
    Slipcast__Model message = SLIPCAST__MODEL__INIT;
    fill_message(&message, model);
    const size_t start = out->size;
    slipcast__model__pack(&message, buffer_extend(out, slipcast__model__get_packed_size(&message)));
    release_message(&message);
    model_seal(out, start);
    model->id = id_of(out->bytes + start, out->size - start);
}

bool model_write(struct model *model, const char *path, struct error *err)
{
    struct buffer file = {0};
    model_pack(model, &file);
    const bool written = file_write(path, file.bytes, file.size, err);
    buffer_free(&file);
    return written;
}

static bool classes_are_sound(const Slipcast__Target *target, const struct column *column)
{
    if (target->kind != TARGET_CLASS)
        return target->n_classes == 0;
    bool sound = target->n_classes >= 2 && target->n_classes <= MODEL_MAX_OUTPUTS;
    for (size_t i = 0; sound && i < target->n_classes; i++) {
        const double value = target->classes[i];
        sound = isfinite(value) && (!i || value > target->classes[i - 1]) &&
                (column->kind != COLUMN_TEXT || (value >= 0 && value < (double)column->label_count));
    }
    return sound;
}

static bool target_is_sound(const Slipcast__Target *target, const struct schema *schema)
{
    if (target->column >= schema->column_count || target->kind > TARGET_EVENT || target->comparison > EQUAL)
        return false;
    const struct column *column = &schema->columns[target->column];
    return classes_are_sound(target, column) && (target->kind != TARGET_ANGLE || column->full_turn > 0) &&
           isfinite(target->threshold) && fabsf(target->centre) <= TARGET_MAX_SIZE && target->scale > 0 &&
           target->scale <= TARGET_MAX_SIZE && target->weight > 0 && isfinite(target->weight);
}

static struct target target_from_message(const Slipcast__Target *message, const struct schema *schema)
{
    struct target target = {
        .name = duplicate_text(message->name),
        .column = message->column,
        .kind = (enum target_kind)message->kind,
        .comparison = (enum comparison)message->comparison,
        .threshold = message->threshold,
        .width = message->kind == TARGET_ANGLE || message->kind == TARGET_EVENT ? 2 : 1,
        .in_days = message->in_days,
        .never_negative = message->never_negative,
        .centre = message->centre,
        .scale = message->scale,
        .weight = message->weight,
    };
    if (target.kind == TARGET_CLASS) {
        target.width = message->n_classes;
        target.classes = duplicate(message->classes, target.width, sizeof(double));
    }
    if (target.kind == TARGET_CLASS || target.kind == TARGET_EVENT)
        target_set_labels(&target, &schema->columns[target.column]);
    return target;
}

static bool is_whole_steps(int64_t duration_s, int64_t cadence_s)
{
    if (!cadence_s)
        return duration_s == 0;
    return duration_s >= 0 && duration_s % cadence_s == 0 && duration_s / cadence_s <= TARGET_MAX_STEPS;
}

static bool times_are_sound(const Slipcast__Model *message, const struct schema *schema)
{
    const int64_t cadence_s = schema->cadence_s;
    bool sound = (schema->timed ? cadence_s > 0 : cadence_s == 0) && cadence_s <= INT32_MAX &&
                 message->phase_s >= 0 && message->phase_s < MAX(cadence_s, 1) &&
                 is_whole_steps(message->window_s, cadence_s) && message->n_horizons_s > 0 &&
                 (message->forecasts ? schema->timed : message->n_horizons_s == 1 && !message->horizons_s[0]);
    for (size_t i = 0; sound && i < message->n_horizons_s; i++)
        sound = is_whole_steps(message->horizons_s[i], cadence_s) &&
                (!i || message->horizons_s[i] > message->horizons_s[i - 1]);
    return sound;
}

static bool read_task(struct model *model, const Slipcast__Model *message, struct error *err)
{
    if (!times_are_sound(message, model->schema))
        return FAIL(err, "its horizons do not fit its cadence");
    model->cadence_s = model->schema->cadence_s;
    model->phase_s = message->phase_s;
    model->forecasts = message->forecasts;
    model->window_s = message->window_s;
    model->horizon_count = message->n_horizons_s;
    model->horizons_s = duplicate(message->horizons_s, model->horizon_count, sizeof(int64_t));
    if (!message->n_targets || message->n_targets > MODEL_MAX_OUTPUTS)
        return FAIL(err, "it has %zu targets", message->n_targets);
    model->targets = allocate(message->n_targets, sizeof *model->targets);
    for (size_t i = 0; i < message->n_targets; i++) {
        if (!target_is_sound(message->targets[i], model->schema))
            return FAIL(err, "its target %zu is out of range", i + 1);
        model->targets[model->target_count++] = target_from_message(message->targets[i], model->schema);
    }
    return model_list_outputs(model, err);
}

static bool read_network(struct network **network, const Slipcast__Network *message, size_t inputs,
                         size_t outputs, struct error *err)
{
    *network = network_from_message(message, err);
    if (*network && ((*network)->shape.inputs != inputs || (outputs && (*network)->shape.outputs != outputs)))
        return FAIL(err, "its networks do not fit together");
    return *network != NULL;
}

static bool read_networks(struct model *model, const Slipcast__Model *message, struct error *err)
{
    model->features = features_from_message(message->features, model->schema, err);
    if (!model->features || !read_network(&model->encoder, message->encoder, model->features->count, 0, err))
        return false;
    model->message_size = model->encoder->shape.outputs;
    model->noise = message->noise;
    if (model->message_size > CODE_MAX_DIMENSIONS || !(model->noise > 0 && isfinite(model->noise)))
        return FAIL(err, "its message size or noise is out of range");
    return read_network(&model->uncompressed, message->uncompressed, model->features->count,
                        model->output_count, err) &&
           read_network(&model->decoder, message->decoder, model->message_size + model_clock_size(model),
                        model->output_count, err);
}

static struct curve curve_from(const float *figures, size_t count)
{
    return (struct curve){duplicate(figures, count, sizeof(float)), count / CURVE_FIGURES};
}

static bool read_message(struct model *model, const Slipcast__Model *message, struct error *err)
{
    model->schema = schema_from_message(message->schema, err);
    if (!model->schema || !read_task(model, message, err) || !read_networks(model, message, err))
        return false;
    model_mark_optional_columns(model);
    model->training_rows = (size_t)MIN(message->training_rows, SIZE_MAX / 2);
    model->uncompressed_curve = curve_from(message->uncompressed_curve, message->n_uncompressed_curve);
    model->slip_curve = curve_from(message->slip_curve, message->n_slip_curve);
    model->code = code_from_message(message->code, model->message_size, err);
    return model->code && rating_from_message(&model->rating, message->rating, model->output_count, err);
}

bool model_recognise(const uint8_t *bytes, size_t size)
{
    return size >= START_BYTES && memcmp(bytes, FILE_START, START_BYTES) == 0;
}

static bool check_file(const uint8_t *bytes, size_t size, struct error *err)
{
    if (!model_recognise(bytes, size))
        return FAIL(err, "not a Slipcast model; `slipcast train` makes one");
    if (size > MODEL_MAX_BYTES)
        return FAIL(err, "the model is larger than the limit of %d MiB", MODEL_MAX_BYTES >> 20);
    if (size > START_BYTES && bytes[START_BYTES] > VERSION)
        return FAIL(err, "the model is of a later format than this program reads (%d); update Slipcast",
                    VERSION);
    uint8_t seal[SEAL_BYTES];
    make_seal(bytes, size - SEAL_BYTES, seal);
    if (memcmp(seal, bytes + size - SEAL_BYTES, SEAL_BYTES) != 0 || bytes[START_BYTES] != VERSION)
        return FAIL(err, "the model is damaged or cut short; copy it again");
    return true;
}

struct model *model_unpack(const uint8_t *bytes, size_t size, struct error *err)
{
    if (!check_file(bytes, size, err))
        return NULL;
    Slipcast__Model *message = slipcast__model__unpack(NULL, size, bytes);
    struct model *model = allocate(1, sizeof *model);
    const bool sound =
        message ? read_message(model, message, err) : FAIL(err, "it does not follow model.proto");
    slipcast__model__free_unpacked(message, NULL);
    if (!sound) {
        err->status = STATUS_FAILED;
        error_prefix(err, "the model is invalid");
        model_free(model);
        return NULL;
    }
    model->id = id_of(bytes, size);
    return model;
}

struct model *model_read(const char *path, struct error *err)
{
    struct buffer file = {0};
    struct model *model = NULL;
    if (file_read(path, MODEL_MAX_BYTES, &file, err)) {
        model = model_unpack(file.bytes, file.size, err);
        if (!model)
            error_prefix(err, "%s", path);
    }
    buffer_free(&file);
    return model;
}
