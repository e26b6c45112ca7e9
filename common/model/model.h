/* A trained model: how to read the station's columns, the two networks, and the code between them.
 *
 * Once loaded it never changes, and any number of threads may use it. */
#pragma once

#include "base/buffer.h"
#include "codec/code.h"
#include "model/rating.h"
#include "model/target.h"
#include "nn/network.h"

enum { MODEL_ID_TEXT = 17, MODEL_MAX_BYTES = 1 << 28 };

/* One epoch of training. Errors are in model_error()'s units; held-out ones are NaN without a hold-out. */
struct curve_point {
    float training_error, held_out_error;
    float training_bits, held_out_bits; /* the bound on I(X;M); NaN for the uncompressed model */
};

struct curve {
    struct curve_point *points;
    size_t count;
};

struct model {
    uint64_t id;           /* the first 8 bytes of the file's SHA-256, most significant first */
    struct schema *schema; /* the columns that a reading holds; targets that are no inputs are `optional` */
    int64_t cadence_s;     /* 0 for data without times */
    int64_t phase_s;       /* readings usually come this long after a multiple of the cadence */

    struct target *targets;
    size_t target_count;
    int64_t *horizons_s; /* rising; a single 0 unless `forecasts` */
    size_t horizon_count;
    bool forecasts;   /* false without times and for --horizon none */
    int64_t window_s; /* events and counters cover this long up to each horizon; 0 for one reading */
    size_t
        class_count; /* 0 for numbers. Otherwise outputs are runs of this many probabilities that add to 1 */
    struct output *outputs;
    size_t output_count;

    struct features *features;
    struct network *uncompressed; /* features to outputs */
    struct network *encoder;      /* features to the message */
    struct network *decoder;      /* the message, then the clock's terms, to outputs */
    size_t message_size;          /* at most CODE_MAX_DIMENSIONS */
    double noise;                 /* σ of the channel that SLIP trained */
    struct code *code;
    struct rating rating;

    size_t training_rows;
    struct curve uncompressed_curve, slip_curve;
};

bool model_recognise(const uint8_t *bytes, size_t size);
struct model *model_unpack(const uint8_t *bytes, size_t size, struct error *err);
struct model *model_read(const char *path, struct error *err);

/* Both set model->id. Writing is atomic. */
void model_pack(struct model *model, struct buffer *out);
bool model_write(struct model *model, const char *path, struct error *err);

/* Appends the checksum that ends a model file, which begins at `start`. */
void model_seal(struct buffer *file, size_t start);

/* A copy with no code or rating. Parts that the model lacks stay NULL. */
struct model *model_copy(const struct model *model);

/* Fills in the outputs and class_count from the targets and horizons. */
bool model_list_outputs(struct model *model, struct error *err);

void model_free(struct model *model);
void model_id_text(uint64_t id, char text[MODEL_ID_TEXT]);

/* The cadence's slot that a time falls in: what features and the codec count steps in, so jitter changes
 * nothing. */
int64_t model_slot(const struct model *model, int64_t time_s);

/* Whether the encoder reads this column of the schema, and whether a target is made from it. */
bool model_reads_column(const struct model *model, size_t column);
bool model_targets_column(const struct model *model, size_t column);

/* Lets files lack the targets that are no inputs. */
void model_mark_optional_columns(struct model *model);

/* What the encoder remembers of earlier readings. */
struct history;

struct history *history_create(const struct model *model);
void history_free(struct history *history);

/* Takes one reading. A time before the last one starts the history afresh. */
void history_add(struct history *history, int64_t time_s, const double *values);

/* The networks' inputs for the newest reading: model->features->count values. */
const float *history_features(const struct history *history);

void history_save(const struct history *history, struct buffer *out);
bool history_restore(struct history *history, struct cursor *in);

/* For the newest reading in the history. Always finite, whatever the readings. */
void model_encode(const struct model *model, const struct history *history, float *message);
void model_predict_uncompressed(const struct model *model, const struct history *history, float *outputs);

/* The prediction, in the targets' units or as probabilities. Allocates nothing. */
void model_decode(const struct model *model, const float *message, int64_t time_s, float *outputs);

/* The decoder's inputs after the message: the time of day and of year, which both ends know for free. */
enum { MODEL_MAX_CLOCK_TERMS = 32 };
size_t model_clock_size(const struct model *model);
void model_clock(const struct model *model, int64_t time_s, float *terms);

/* Turns a network's outputs into the targets' units or probabilities. */
void model_finish_outputs(const struct model *model, float *outputs);

/* Adds up errors; zero-initialise. Truth is NaN where unknown, and one-hot for classes. */
struct error_sum {
    double sum, count;
};

void model_add_error(const struct model *model, const float *outputs, const float *truth,
                     struct error_sum *sum);

/* The weighted RMSE, which with one target is in its units, or the cross-entropy in bits. */
double model_error(const struct model *model, struct error_sum sum);
