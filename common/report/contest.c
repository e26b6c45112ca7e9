#include "report/contest.h"

#include "base/memory.h"
#include "base/units.h"
#include "model/truth.h"
#include "report/marks.h"
#include "train/ridge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_SYMBOL = 60, SYMBOLS = 2 * LARGEST_SYMBOL + 1, LARGEST_CONTEXT = 2, CONTEXTS = 5 };
enum { RECEIVER_HIDDEN = 64, RECEIVER_BATCH = 256, RECEIVER_STEPS = 1500, RIDGE_MAX_WIDTH = 512 };

int64_t contest_time_s(const struct contest *contest, size_t row)
{
    return row < contest->first_test ? contest->training->times_s[row]
                                     : contest->test->times_s[row - contest->first_test];
}

const double *contest_values(const struct contest *contest, size_t row)
{
    return row < contest->first_test ? table_row(contest->training, row)
                                     : table_row(contest->test, row - contest->first_test);
}

/* The last few readings, then steps through the last day. */
static void find_lagged_rows(struct contest *contest)
{
    const struct model *model = contest->model;
    int64_t day = model->cadence_s ? MAX(DAY_S / model->cadence_s, 16) : 0;
    const int64_t lags[CONTEST_MAX_LAGS] = {0, 1, 2, MAX(day / 8, 3), day / 4, day / 2, 3 * day / 4, day - 1};
    contest->lag_count = model->cadence_s ? CONTEST_MAX_LAGS : 1;
    contest->lagged = allocate(contest->rows * contest->lag_count, sizeof(size_t));
    for (size_t lag = 0; lag < contest->lag_count; lag++) {
        size_t found = 0;
        for (size_t row = 0; row < contest->rows; row++) {
            int64_t wanted = model_slot(model, contest_time_s(contest, row)) - lags[lag];
            if (row == contest->first_test)
                found = row;
            while (found < row && model_slot(model, contest_time_s(contest, found + 1)) <= wanted)
                found++;
            contest->lagged[row * contest->lag_count + lag] = lag ? found : row;
        }
    }
}

struct contest *contest_create(const struct trainer *trainer, const struct table *training,
                               const struct table *test)
{
    const struct model *model = trainer->data->model;
    struct contest *contest = allocate(1, sizeof *contest);
    *contest = (struct contest){trainer,
                                model,
                                training,
                                test,
                                .rows = training->row_count + test->row_count,
                                .first_test = training->row_count,
                                .clock_size = MAX(model_clock_size(model), 1)};
    contest->clock = allocate(contest->rows * contest->clock_size, sizeof(float));
    for (size_t row = 0; row < contest->rows; row++) {
        model_clock(model, contest_time_s(contest, row), contest->clock + row * contest->clock_size);
    }
    contest->test_truth = allocate(test->row_count * model->output_count, sizeof(float));
    truth_of_rows(model, test->row_count, test->times_s, test->values, contest->test_truth, NULL);
    find_lagged_rows(contest);
    return contest;
}

void contest_free(struct contest *contest)
{
    if (!contest)
        return;
    free(contest->clock);
    free(contest->test_truth);
    free(contest->lagged);
    free(contest);
}

struct symbol_counts {
    double seen[CONTEXTS][SYMBOLS];
    double escape_bits; /* of symbols beyond the largest */
};

/* The mean code length of `coded` under the frequencies of `fitted`. */
static double code_bits(const struct symbol_counts *fitted, const struct symbol_counts *coded, size_t rows)
{
    const double unseen = 0.02;
    double bits = coded->escape_bits;
    for (size_t context = 0; context < CONTEXTS; context++) {
        double total = unseen * SYMBOLS;
        for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
            total += fitted->seen[context][symbol];
        for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
            if (coded->seen[context][symbol] > 0)
                bits -= coded->seen[context][symbol] * log2((fitted->seen[context][symbol] + unseen) / total);
    }
    return bits / (double)rows;
}

struct signal_cost contest_send(const struct contest *contest, const float *signal, struct rounding rounding,
                                float *received)
{
    struct symbol_counts counts[2] = {0};
    bool timed = contest->model->cadence_s > 0;
    double level = 0, symbol = 0, squares = 0;
    for (size_t row = 0; row < contest->rows; row++) {
        bool testing = row >= contest->first_test;
        int context = timed ? (int)CLAMP(symbol, -LARGEST_CONTEXT, LARGEST_CONTEXT) : 0;
        level = timed ? level : 0;
        double miss = rounding.step > 0 ? signal[row] / rounding.step - level : 0;
        symbol = fabs(miss) > rounding.band ? rint(miss) : 0;
        level += symbol;
        received[row] = (float)(level * rounding.step);

        int index = (int)CLAMP(symbol, -LARGEST_SYMBOL, LARGEST_SYMBOL) + LARGEST_SYMBOL;
        counts[testing].seen[context + LARGEST_CONTEXT][index]++;
        if (fabs(symbol) >= LARGEST_SYMBOL)
            counts[testing].escape_bits += 1 + 2 * log2(fabs(symbol) - LARGEST_SYMBOL + 1);
        if (!testing)
            squares += (double)(signal[row] - received[row]) * (signal[row] - received[row]);
    }
    struct signal_cost cost = {.distortion = squares / (double)contest->first_test};
    if (rounding.step > 0) {
        cost.training_bits = code_bits(&counts[0], &counts[0], contest->first_test);
        cost.test_bits = code_bits(&counts[0], &counts[1], contest->test->row_count);
    }
    return cost;
}

size_t reception_width(const struct contest *contest, struct reception reception)
{
    size_t hints = reception.hints ? contest->model->output_count : 0;
    return reception.count * reception.lag_count + hints + contest->clock_size;
}

float *reception_features(const struct contest *contest, struct reception reception, const size_t *rows,
                          size_t count)
{
    float *features = allocate(count * reception_width(contest, reception), sizeof(float)), *next = features;
    size_t stride = contest->lag_count / reception.lag_count;
    for (size_t i = 0; i < count; i++) {
        size_t row = rows ? rows[i] : i;
        const size_t *lagged = contest->lagged + row * contest->lag_count;
        for (size_t signal = 0; signal < reception.count; signal++)
            for (size_t lag = 0; lag < reception.lag_count; lag++)
                *next++ = reception.signals[signal][lagged[lag * stride]];
        for (size_t hint = 0; reception.hints && hint < contest->model->output_count; hint++)
            *next++ = reception.hints[row * contest->model->output_count + hint];
        memcpy(next, contest->clock + row * contest->clock_size, contest->clock_size * sizeof(float));
        next += contest->clock_size;
    }
    return features;
}

static void predict_by_network(const struct contest *contest, const float *features, size_t width,
                               float *outputs)
{
    const struct dataset *data = contest->trainer->data;
    struct network_shape shape = {
        width, contest->model->output_count, {RECEIVER_HIDDEN}, 1, ACTIVATION_SILU, .skip = true};
    struct network *network = network_create(&shape);
    network_randomise(network, &(struct random){1});
    struct examples examples = dataset_examples(data);
    examples.inputs = features;
    /* Rare classes are soon overfitted, so they keep the hold-out to stop by. Numbers learn from every row.
     */
    bool stops_early = contest->model->class_count && data->held_out_count > 0;
    if (!stops_early) {
        examples.training = data->known;
        examples.training_count = data->known_count;
        examples.held_out_count = 0;
    }
    size_t epochs = CLAMP((size_t)RECEIVER_STEPS * RECEIVER_BATCH / data->known_count, 1, 60);
    struct descent_options options = {epochs,
                                      RECEIVER_BATCH,
                                      .learning_rate = 0.01,
                                      .weight_decay = 0.3,
                                      .seed = 1,
                                      .patience = stops_early ? epochs : 0};
    descent_fit(network, &examples, &options);
    descent_predict(network, features + contest->first_test * width, NULL, contest->test->row_count, outputs);
    network_free(network);
}

/* A third of a linear model steadies the network. */
static void mix_in_linear(const struct contest *contest, const float *features, size_t width, float *outputs)
{
    const struct dataset *data = contest->trainer->data;
    size_t count = contest->model->output_count, rows = contest->test->row_count;
    struct network *line = ridge_line(
        &(struct ridge_problem){features, data->targets, width, count, data->known, data->known_count},
        CONTEST_RIDGE);
    float *linear = allocate(rows * count, sizeof(float));
    descent_predict(line, features + contest->first_test * width, NULL, rows, linear);
    for (size_t i = 0; i < rows * count; i++)
        outputs[i] += (linear[i] - outputs[i]) / 3;
    free(linear);
    network_free(line);
}

void contest_scale_hints(const struct model *model, float *outputs)
{
    for (size_t i = 0; i < model->output_count; i++) {
        const struct target *target = &model->targets[model->outputs[i].target];
        outputs[i] = model->class_count ? logf(fmaxf(outputs[i], 0) + 1e-4F)
                                        : (outputs[i] - target->centre) / target->scale;
    }
}

/* Scores a mixture of two sets of scaled outputs for the test rows. */
static void keep_if_better(struct baseline_point *point, const struct contest *contest, const float *fitted,
                           const float *hints, float hint_share)
{
    const struct model *model = contest->model;
    struct marks marks = marks_create(model);
    float outputs[MODEL_MAX_OUTPUTS];
    for (size_t at = 0; at < contest->test->row_count * model->output_count; at += model->output_count) {
        for (size_t i = 0; i < model->output_count; i++)
            outputs[i] = fitted[at + i] + hint_share * (hints[at + i] - fitted[at + i]);
        model_finish_outputs(model, outputs);
        marks_add(&marks, outputs, contest->test_truth + at);
    }
    if (isnan(point->error) || marks_error(&marks) < point->error)
        *point = (struct baseline_point){point->bits, marks_error(&marks), marks_accuracy(&marks)};
    marks_free(&marks);
}

struct baseline_point contest_score(const struct contest *contest, struct reception reception, double bits)
{
    const struct model *model = contest->model;
    size_t width = reception_width(contest, reception), count = model->output_count;
    float *features = reception_features(contest, reception, NULL, contest->rows);
    float *outputs = allocate(contest->test->row_count * count, sizeof(float));
    predict_by_network(contest, features, width, outputs);
    if (!model->class_count && width <= RIDGE_MAX_WIDTH)
        mix_in_linear(contest, features, width, outputs);

    struct baseline_point point = {bits, NAN, NAN};
    for (int halves = 0; halves <= (reception.hints ? 2 : 0); halves++)
        keep_if_better(&point, contest, outputs,
                       halves ? reception.hints + contest->first_test * count : outputs, (float)halves / 2);
    free(outputs);
    free(features);
    return point;
}

void baseline_add(struct baseline *baseline, struct baseline_point point)
{
    struct baseline kept = {0};
    bool placed = false;
    if (!isfinite(point.error))
        return;
    for (size_t i = 0; i < baseline->count; i++) {
        struct baseline_point other = baseline->points[i];
        if (other.bits <= point.bits && other.error <= point.error)
            return;
        if (other.bits >= point.bits && !placed) {
            kept.points[kept.count++] = point;
            placed = true;
        }
        if ((other.bits < point.bits || other.error < point.error) && kept.count < BASELINE_MAX_POINTS)
            kept.points[kept.count++] = other;
    }
    if (!placed && kept.count < BASELINE_MAX_POINTS)
        kept.points[kept.count++] = point;
    *baseline = kept;
}

double baseline_bits_at(const struct baseline *baseline, double error)
{
    for (size_t i = 1; i < baseline->count; i++) {
        struct baseline_point cheap = baseline->points[i - 1], dear = baseline->points[i];
        if (cheap.error >= error && error >= dear.error && cheap.bits > 0)
            return cheap.bits *
                   pow(dear.bits / cheap.bits, (cheap.error - error) / (cheap.error - dear.error));
    }
    return NAN;
}
