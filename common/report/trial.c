#include "report/trial.h"

#include "base/memory.h"
#include "base/units.h"
#include "info/gaussian.h"
#include "info/kernel.h"
#include "model/truth.h"
#include "stream/replay.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { KERNEL_ROWS = 2000 };

static double months_covered(const struct model *model, const struct table *table)
{
    if (!model->cadence_s)
        return NAN;
    int64_t covered_s = model->cadence_s;
    for (size_t row = 1; row < table->row_count; row++)
        covered_s +=
            MIN(table->times_s[row] - table->times_s[row - 1], MAX(REPLAY_LONGEST_GAP_S, model->cadence_s));
    return (double)covered_s / MONTH_S;
}

struct trial *trial_create(const struct model *model, const struct table *table)
{
    size_t rows = table->row_count, outputs = model->output_count;
    struct trial *trial = allocate(1, sizeof *trial);
    *trial = (struct trial){
        .model = model,
        .table = table,
        .rows = rows,
        .months = months_covered(model, table),
        .messages = allocate(rows * model->message_size, sizeof(float)),
        .noiseless = allocate(rows * outputs, sizeof(float)),
        .truth = allocate(rows * outputs, sizeof(float)),
        .unquantized = marks_create(model),
        .uncompressed = marks_create(model),
        .persistence = marks_create(model),
    };
    /* Persistence borrows each row of `noiseless` until it has been scored. */
    truth_of_rows(model, rows, table->times_s, table->values, trial->truth, trial->noiseless);
    struct history *history = history_create(model);
    for (size_t row = 0; row < rows; row++) {
        float *message = trial->messages + row * model->message_size;
        float *prediction = trial->noiseless + row * outputs, *truth = trial->truth + row * outputs;
        marks_add(&trial->persistence, prediction, truth);
        history_add(history, table->times_s[row], table_row(table, row));
        model_predict_uncompressed(model, history, prediction);
        marks_add(&trial->uncompressed, prediction, truth);
        model_encode(model, history, message);
        model_decode(model, message, table->times_s[row], prediction);
        marks_add(&trial->unquantized, prediction, truth);
    }
    history_free(history);
    return trial;
}

void trial_free(struct trial *trial)
{
    if (!trial)
        return;
    free(trial->messages);
    free(trial->noiseless);
    free(trial->truth);
    marks_free(&trial->unquantized);
    marks_free(&trial->uncompressed);
    marks_free(&trial->persistence);
    free(trial);
}

double trial_persistence_error(const struct trial *trial)
{
    return trial->model->class_count ? NAN : marks_error(&trial->persistence);
}

static double kernel_estimate_bits(const struct trial *trial, double noise_variance)
{
    size_t size = trial->model->message_size, rows = MIN(trial->rows, KERNEL_ROWS);
    float *points = allocate(rows * size, sizeof(float));
    for (size_t i = 0; i < rows; i++)
        memcpy(points + i * size, trial->messages + i * trial->rows / rows * size, size * sizeof(float));
    double bits = kernel_bound_bits(points, rows, size, noise_variance, kernel_bandwidth(points, rows, size));
    /* With h = 0 the estimate is tight for clusters, but means nothing as it nears log2(rows). */
    double plain_bits = kernel_bound_bits(points, rows, size, noise_variance, 0);
    free(points);
    return plain_bits < log2((double)rows) - 3 ? fmin(bits, plain_bits) : bits;
}

struct channel_figures trial_channel(const struct trial *trial, uint64_t seed)
{
    const struct model *model = trial->model;
    struct marks marks = marks_create(model);
    struct random rng = {seed};
    float message[CODE_MAX_DIMENSIONS], *outputs = allocate(model->output_count, sizeof(float));
    for (size_t row = 0; row < trial->rows; row++) {
        for (size_t i = 0; i < model->message_size; i++)
            message[i] =
                trial->messages[row * model->message_size + i] + (float)(model->noise * random_normal(&rng));
        model_decode(model, message, trial->table->times_s[row], outputs);
        marks_add(&marks, outputs, trial->truth + row * model->output_count);
    }
    double variance = model->noise * model->noise;
    struct gaussian_sample sample = {trial->messages, trial->rows, model->message_size};
    struct channel_figures figures = {marks_error(&marks), marks_accuracy(&marks),
                                      kernel_estimate_bits(trial, variance),
                                      gaussian_bound_bits(&sample, variance)};
    free(outputs);
    marks_free(&marks);
    return figures;
}
