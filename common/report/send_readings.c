/* Approach 1. For each of several prices of a bit, the inputs' steps are chosen one input at a time to
 * minimise log(a linear model's error) + price · bits. */
#include "report/contest.h"

#include "base/memory.h"
#include "train/ridge.h"

#include <math.h>
#include <stdlib.h>

enum {
    SEARCH_ROWS = 3000,
    SEARCH_MAX_SIGNALS = 32, /* more than this share one step */
    ALL_LAGS_MAX_SIGNALS = 10,
    STEPS = 12,
    FIRST_STEP = 3,
    SEARCH_REACH = 2,
    TEXT_MAX_SIGNALS = 8,
};

/* In standard deviations, from 0.03 to 3; one past the last drops the input. */
static double step_size(int step)
{
    return step < STEPS ? 0.03 * pow(100, step / (STEPS - 1.0)) : 0;
}

struct input {
    size_t column, part;
    double mean, scale;
    float *signal, *received;
    int step;
    double band;
    struct signal_cost cost;
};

struct search {
    const struct contest *contest;
    struct input *inputs;
    size_t count;
    const float **sent; /* scratch */
    size_t rows[SEARCH_ROWS], row_count;
    float *targets; /* of those rows, weighted */
};

static size_t signals_of(const struct column *column)
{
    if (column->kind == COLUMN_TEXT && column->label_count > 2)
        return MIN(column->label_count, TEXT_MAX_SIGNALS);
    return column->kind == COLUMN_ANGLE ? 2 : 1;
}

static double signal_value(const struct column *column, size_t part, double before, double value)
{
    if (isnan(value))
        return NAN;
    switch (column->kind) {
    case COLUMN_ANGLE:
        return sin(2 * M_PI * (value / column->full_turn + 0.25 * (double)part));
    case COLUMN_COUNTER:
        return counter_increase(before, value);
    case COLUMN_TEXT:
        return (size_t)value % TEXT_MAX_SIGNALS == part;
    default:
        return column->usual_low < column->usual_high ? CLAMP(value, column->usual_low, column->usual_high)
                                                      : value;
    }
}

/* Standardised on the training rows. A gap in a time series repeats the last value. */
static struct input make_input(const struct contest *contest, size_t column, size_t part)
{
    double *raw = allocate(contest->rows, sizeof(double)), before = NAN, count = 0, mean = 0, squares = 0;
    for (size_t row = 0; row < contest->rows; row++) {
        double value = contest_values(contest, row)[column];
        raw[row] = signal_value(&contest->model->schema->columns[column], part, before, value);
        before = value;
        if (row < contest->first_test && !isnan(raw[row])) {
            double miss = raw[row] - mean;
            mean += miss / ++count;
            squares += miss * (raw[row] - mean);
        }
    }
    double scale = squares > 0 ? sqrt(squares / count) : INFINITY;
    float *signal = allocate(contest->rows, sizeof(float));
    for (size_t row = 0; row < contest->rows; row++) {
        if (!isnan(raw[row]))
            signal[row] = (float)CLAMP((raw[row] - mean) / scale, -20, 20);
        else if (row > 0 && contest->model->cadence_s)
            signal[row] = signal[row - 1];
    }
    free(raw);
    return (struct input){
        column, part, mean, squares > 0 ? scale : 0, signal, allocate(contest->rows, sizeof(float))};
}

static void choose(struct search *search, struct input *input, int step, double band)
{
    input->step = step;
    input->band = band;
    input->cost = contest_send(search->contest, input->signal, (struct rounding){step_size(step), band},
                               input->received);
}

/* Rows with every target known, if there are enough of them; elsewhere the mean stands in. */
static void sample_rows(struct search *search)
{
    const struct dataset *data = search->contest->trainer->data;
    size_t outputs = search->contest->model->output_count;
    size_t *rows = duplicate(data->known, data->known_count, sizeof(size_t));
    random_shuffle(&(struct random){1}, rows, data->known_count);
    search->targets = allocate(SEARCH_ROWS * outputs, sizeof(float));
    for (size_t allow_gaps = 0; allow_gaps < 2 && 4 * search->row_count < MIN(data->known_count, SEARCH_ROWS);
         allow_gaps++) {
        search->row_count = 0;
        for (size_t i = 0; i < data->known_count && search->row_count < SEARCH_ROWS; i++) {
            size_t gaps = 0;
            for (size_t o = 0; o < outputs; o++) {
                float target = data->targets[rows[i] * outputs + o];
                gaps += isnan(target) != 0;
                search->targets[search->row_count * outputs + o] =
                    isnan(target) ? 0 : target * sqrtf(data->output_weights[o]);
            }
            search->rows[search->row_count] = rows[i];
            search->row_count += allow_gaps || gaps == 0;
        }
    }
    free(rows);
}

static void search_begin(struct search *search, const struct contest *contest)
{
    const struct model *model = contest->model;
    *search = (struct search){contest};
    for (size_t column = 0; column < model->schema->column_count; column++) {
        size_t parts = model_reads_column(model, column) ? signals_of(&model->schema->columns[column]) : 0;
        for (size_t part = 0; part < parts; part++) {
            search->inputs = reallocate(search->inputs, search->count + 1, sizeof(struct input));
            struct input *input = &search->inputs[search->count++];
            *input = make_input(contest, column, part);
            choose(search, input, FIRST_STEP, 0.5);
        }
    }
    search->sent = allocate(search->count, sizeof(float *));

    sample_rows(search);
}

static void search_end(struct search *search)
{
    for (size_t i = 0; i < search->count; i++) {
        free(search->inputs[i].signal);
        free(search->inputs[i].received);
    }
    free(search->inputs);
    free((void *)search->sent);
    free(search->targets);
}

static struct reception reception_of(struct search *search, struct signal_cost *total)
{
    struct reception reception = {search->sent, 0, search->contest->lag_count};
    *total = (struct signal_cost){0};
    for (const struct input *input = search->inputs; input < search->inputs + search->count; input++) {
        if (input->step == STEPS)
            continue;
        search->sent[reception.count++] = input->received;
        total->training_bits += input->cost.training_bits;
        total->test_bits += input->cost.test_bits;
    }
    if (search->count > SEARCH_MAX_SIGNALS)
        reception.lag_count = MIN(reception.lag_count, 2);
    return reception;
}

static double linear_residual(const struct search *search, const float *features, size_t width)
{
    size_t outputs = search->contest->model->output_count, rows = search->row_count;
    struct network *line = ridge_line(
        &(struct ridge_problem){features, search->targets, width, outputs, NULL, rows}, CONTEST_RIDGE);
    float *fitted = allocate(rows * outputs, sizeof(float));
    descent_predict(line, features, NULL, rows, fitted);
    double residual = 0;
    for (size_t i = 0; i < rows * outputs; i++)
        residual += (fitted[i] - search->targets[i]) * (fitted[i] - search->targets[i]);
    free(fitted);
    network_free(line);
    return residual;
}

static double objective(struct search *search, double price)
{
    struct signal_cost total;
    struct reception reception = reception_of(search, &total);
    if (reception.count == 0)
        return INFINITY;
    if (search->count > ALL_LAGS_MAX_SIGNALS)
        reception.lag_count = MIN(reception.lag_count, CONTEST_MAX_LAGS / 2);
    size_t width = reception_width(search->contest, reception);
    float *features = reception_features(search->contest, reception, search->rows, search->row_count);
    double residual = linear_residual(search, features, width);
    free(features);
    /* Generalised cross-validation, or every useless input would seem to help a little. */
    double freedom = fmax(1 - (double)width / (double)search->row_count, 0.05);
    return log(residual / (freedom * freedom) + 1e-9) + price * total.training_bits;
}

static void improve_input(struct search *search, struct input *input, double price)
{
    static const double bands[] = {0.5, 0.75};
    int best_step = STEPS, first = MAX(input->step - SEARCH_REACH, 0),
        last = MIN(input->step + SEARCH_REACH, STEPS - 1);
    choose(search, input, STEPS, bands[0]);
    double best = objective(search, price), best_band = bands[0];
    for (int step = first; step <= last; step++) {
        for (size_t band = 0; band < COUNT_OF(bands); band++) {
            choose(search, input, step, bands[band]);
            double value = objective(search, price);
            if (value < best) {
                best = value;
                best_step = step;
                best_band = bands[band];
            }
        }
    }
    choose(search, input, best_step, best_band);
}

static double received_value(const struct input *input, size_t row)
{
    return input->mean + input->scale * input->received[row];
}

/* Undoes signal_value(), from the inputs of one column. `before` is the result for the row before. */
static double rebuilt_value(const struct column *column, const struct input *parts, size_t row, double before)
{
    double value = received_value(parts, row);
    if (column->kind == COLUMN_ANGLE)
        return column->full_turn * (0.5 + atan2(-value, -received_value(parts + 1, row)) / (2 * M_PI));
    if (column->kind == COLUMN_COUNTER)
        return before + fmax(value, 0);
    if (column->kind != COLUMN_TEXT)
        return value;
    size_t likeliest = signals_of(column) == 1 && value < 0.5;
    for (size_t part = 1; part < signals_of(column); part++)
        likeliest =
            received_value(parts + part, row) > received_value(parts + likeliest, row) ? part : likeliest;
    return (double)likeliest;
}

/* What the uncompressed model itself makes of the received readings, scaled as a network gives it. With these
 * the receiver has all of that model's features, and comes near it as the steps get fine. */
static float *uncompressed_hints(const struct search *search)
{
    const struct contest *contest = search->contest;
    const struct model *model = contest->model;
    float *hints = allocate(contest->rows * model->output_count, sizeof(float));
    double *values = allocate(model->schema->column_count, sizeof(double));
    struct history *history = history_create(model);
    for (size_t row = 0; row < contest->rows; row++) {
        for (const struct input *input = search->inputs; input < search->inputs + search->count; input++)
            if (input->part == 0)
                values[input->column] =
                    rebuilt_value(&model->schema->columns[input->column], input, row, values[input->column]);
        history_add(history, contest_time_s(contest, row), values);
        float *hint = hints + row * model->output_count;
        model_predict_uncompressed(model, history, hint);
        contest_scale_hints(model, hint);
    }
    history_free(history);
    free(values);
    return hints;
}

struct baseline baseline_send_readings(const struct contest *contest)
{
    static const double prices[] = {0.001, 0.004, 0.012, 0.035, 0.1, 0.3};
    struct baseline baseline = {0};
    struct search *search = allocate(1, sizeof *search);
    search_begin(search, contest);
    for (size_t point = 0; point < COUNT_OF(prices); point++) {
        bool searched = search->count <= SEARCH_MAX_SIGNALS;
        for (int pass = 0; searched && pass < 2; pass++)
            for (size_t i = 0; i < search->count; i++)
                improve_input(search, &search->inputs[i], prices[point]);
        for (size_t i = 0; !searched && i < search->count; i++)
            choose(search, &search->inputs[i], (int)(STEPS - COUNT_OF(prices) + point), 0.75);
        struct signal_cost total;
        struct reception reception = reception_of(search, &total);
        float *hints = searched ? uncompressed_hints(search) : NULL;
        reception.hints = hints;
        baseline_add(&baseline, contest_score(contest, reception, total.test_bits));
        free(hints);
    }
    search_end(search);
    free(search);
    return baseline;
}
