/* A trained model: how to read the station's columns, the two networks, and the code between them.
 *
 * Once loaded it never changes, and any number of threads may use it. */
#pragma once

#include "base/buffer.h"
#include "codec/code.h"
#include "model/rating.h"

enum { MODEL_MAX_OUTPUTS = 1024, MODEL_ID_TEXT = 17 };

/* One column of predictions. */
struct output {
    char *name;        /* temp+6h, label=3 */
    size_t target;     /* index into the model's targets */
    int64_t horizon_s; /* 0 without one */
    float
        weight; /* of its squared error, so that targets in different units count alike; 1 with one target */
};

struct model {
    uint64_t id;           /* the first 8 bytes of the file's SHA-256, most significant first */
    struct schema *schema; /* the columns that a reading holds */
    int64_t cadence_s;     /* 0 for data without times */
    size_t class_count; /* 0 for numbers. Otherwise outputs are runs of this many probabilities, each adding
                           to 1 */
    struct output *outputs;
    size_t output_count;
    size_t message_size; /* at most CODE_MAX_DIMENSIONS */
    double noise;        /* σ of the channel that SLIP trained */
    struct code *code;
    struct rating rating;
};

bool model_recognise(const uint8_t *bytes, size_t size);
struct model *model_unpack(const uint8_t *bytes, size_t size, struct error *err);
struct model *model_read(const char *path, struct error *err);

/* Both set model->id. Writing is atomic. */
void model_pack(struct model *model, struct buffer *out);
bool model_write(struct model *model, const char *path, struct error *err);

void model_free(struct model *model);
void model_id_text(uint64_t id, char text[MODEL_ID_TEXT]);

/* The cadence's slot that a time falls in: what features and the codec count steps in, so jitter changes
 * nothing. */
int64_t model_slot(const struct model *model, int64_t time_s);

/* What the encoder remembers of earlier readings. */
struct history;

struct history *history_create(const struct model *model);
void history_free(struct history *history);

/* Takes one reading. A time before the last one starts the history afresh. */
void history_add(struct history *history, int64_t time_s, const double *values);

void history_save(const struct history *history, struct buffer *out);
bool history_restore(struct history *history, struct cursor *in);

/* For the newest reading in the history. Always finite, whatever the readings. */
void model_encode(const struct model *model, const struct history *history, float *message);
void model_predict_uncompressed(const struct model *model, const struct history *history, float *outputs);

/* The prediction, in the targets' units or as probabilities. Allocates nothing. */
void model_decode(const struct model *model, const float *message, int64_t time_s, float *outputs);

/* Adds up errors; zero-initialise. Truth is NaN where unknown, and one-hot for classes. */
struct error_sum {
    double sum, count;
};

void model_add_error(const struct model *model, const float *outputs, const float *truth,
                     struct error_sum *sum);

/* The weighted RMSE, which with one target is in its units, or the cross-entropy in bits. */
double model_error(const struct model *model, struct error_sum sum);
