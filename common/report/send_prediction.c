/* Approach 3. What the clock says is taken off the uncompressed prediction, and the rest is turned to its
 * principal axes, which share one step. */
#include "report/contest.h"

#include "base/linear.h"
#include "base/memory.h"
#include "train/ridge.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_AXES = 24, POWER_STEPS = 60, WANTED_POINTS = 6, MOST_STEPS = 48 };

/* Every row's uncompressed prediction, scaled so that squared distance is weighted error. */
static float *predictions_of(const struct contest *contest)
{
    const struct model *model = contest->model;
    size_t count = model->output_count;
    float *predictions = allocate(contest->rows * count, sizeof(float));
    memcpy(predictions, contest->trainer->uncompressed, contest->first_test * count * sizeof(float));
    struct history *history = history_create(model);
    for (size_t row = 0; row < contest->test->row_count; row++) {
        history_add(history, contest->test->times_s[row], table_row(contest->test, row));
        model_predict_uncompressed(model, history, predictions + (contest->first_test + row) * count);
    }
    history_free(history);
    for (size_t i = 0; i < contest->rows * count; i++) {
        const struct output *output = &model->outputs[i % count];
        predictions[i] = (predictions[i] - model->targets[output->target].centre) * sqrtf(output->weight);
    }
    return predictions;
}

/* Returns what it takes off each row. */
static float *remove_clock(const struct contest *contest, float *predictions)
{
    size_t count = contest->model->output_count;
    struct ridge_problem problem = {contest->clock, predictions, contest->clock_size,
                                    count,          NULL,        contest->first_test};
    struct network *line = ridge_line(&problem, CONTEST_RIDGE);
    float *usual = allocate(contest->rows * count, sizeof(float));
    descent_predict(line, contest->clock, NULL, contest->rows, usual);
    for (size_t i = 0; i < contest->rows * count; i++)
        predictions[i] -= usual[i];
    network_free(line);
    return usual;
}

/* Finds the covariance's largest axis by power iteration, removes it and returns its variance. There may be a
 * thousand outputs, of whose axes only the first few are wanted. */
static double take_axis(double *covariance, size_t size, struct random *rng, double *axis)
{
    double *next = allocate(size, sizeof(double)), variance = 1;
    for (size_t i = 0; i < size; i++)
        axis[i] = random_normal(rng);
    for (size_t step = 0; step < POWER_STEPS && variance > 0; step++) {
        cblas_dsymv(CblasRowMajor, CblasLower, (int)size, 1, covariance, (int)size, axis, 1, 0, next, 1);
        variance = sqrt(linear_dot(next, next, size));
        for (size_t i = 0; i < size; i++)
            axis[i] = variance > 0 ? next[i] / variance : 0;
    }
    linear_add_outer(covariance, -variance, axis, size, axis, size);
    free(next);
    return variance;
}

/* In units of the first one's deviation. */
struct components {
    size_t count;
    double deviations[MOST_AXES];
    float *signals[MOST_AXES], *received[MOST_AXES];
    float *axes[MOST_AXES]; /* what one unit of each adds to the outputs */
};

static struct components components_of(const struct contest *contest, const float *news)
{
    size_t size = contest->model->output_count;
    float *products = allocate(size * size, sizeof(float));
    cblas_ssyrk(CblasRowMajor, CblasLower, CblasTrans, (int)size, (int)contest->first_test,
                1 / (float)contest->first_test, news, (int)size, 0, products, (int)size);
    double *covariance = allocate(size * size, sizeof(double)), *axis = allocate(size, sizeof(double)),
           unit = 0;
    for (size_t i = 0; i < size * size; i++)
        covariance[i] = products[i];

    struct components components = {0};
    struct random rng = {1};
    for (size_t k = 0; k < MIN(size, MOST_AXES); k++) {
        double deviation = sqrt(take_axis(covariance, size, &rng, axis));
        unit = k == 0 ? deviation : unit;
        if (!(deviation > 1e-3 * unit))
            break;
        components.deviations[k] = deviation / unit;
        components.signals[k] = allocate(contest->rows, sizeof(float));
        components.received[k] = allocate(contest->rows, sizeof(float));
        for (size_t row = 0; row < contest->rows; row++)
            for (size_t i = 0; i < size; i++)
                components.signals[k][row] += (float)(news[row * size + i] * axis[i] / unit);
        components.axes[k] = allocate(size, sizeof(float));
        for (size_t i = 0; i < size; i++)
            components.axes[k][i] = (float)(axis[i] * unit);
        components.count++;
    }
    free(products);
    free(covariance);
    free(axis);
    return components;
}

/* Axes far smaller than the step are not sent. Sets the count of those that are. */
static struct signal_cost send_all(const struct contest *contest, const struct components *components,
                                   struct rounding rounding, size_t *sent)
{
    struct signal_cost total = {0};
    *sent = 0;
    for (size_t k = 0; k < components->count; k++) {
        if (k > 0 && components->deviations[k] < 0.3 * rounding.step) {
            total.distortion += components->deviations[k] * components->deviations[k];
            continue;
        }
        struct signal_cost cost =
            contest_send(contest, components->signals[k], rounding, components->received[k]);
        total.training_bits += cost.training_bits;
        total.test_bits += cost.test_bits;
        total.distortion += cost.distortion;
        *sent = k + 1;
    }
    return total;
}

/* The predictions that the first `sent` components give back. */
static float *rebuilt_hints(const struct contest *contest, const struct components *components, size_t sent,
                            const float *usual)
{
    const struct model *model = contest->model;
    float *hints = duplicate(usual, contest->rows * model->output_count, sizeof(float));
    for (size_t row = 0; row < contest->rows; row++) {
        float *hint = hints + row * model->output_count;
        for (size_t i = 0; i < model->output_count; i++) {
            for (size_t k = 0; k < sent; k++)
                hint[i] += components->received[k][row] * components->axes[k][i];
            hint[i] =
                hint[i] / sqrtf(model->outputs[i].weight) + model->targets[model->outputs[i].target].centre;
        }
        contest_scale_hints(model, hint);
    }
    return hints;
}

struct candidates {
    struct rounding roundings[2 * MOST_STEPS];
    struct signal_cost costs[2 * MOST_STEPS];
    size_t count;
};

static void list_candidates(struct candidates *list, const struct contest *contest,
                            const struct components *components, double most_bits)
{
    for (list->count = 0; list->count < COUNT_OF(list->costs); list->count++) {
        size_t i = list->count, step = i / 2, sent;
        if (i > 0 && list->costs[i - 1].training_bits > 1.5 * most_bits)
            break;
        list->roundings[i] = (struct rounding){4 * pow(0.85, (double)step), i % 2 ? 0.75 : 0.5};
        list->costs[i] = send_all(contest, components, list->roundings[i], &sent);
    }
}

/* The least distortion within these bits. */
static size_t best_candidate(const struct candidates *list, double bits)
{
    size_t best = 1;
    for (size_t i = 0; i < list->count; i++)
        if (list->costs[i].training_bits <= bits && list->costs[i].distortion < list->costs[best].distortion)
            best = i;
    return best;
}

/* For a single class, the plain thing is to send the likeliest label. */
static struct baseline_point send_label(const struct contest *contest, const float *predictions)
{
    const struct model *model = contest->model;
    size_t count = model->class_count;
    float *labels = allocate(contest->rows, sizeof(float)),
          *marks = allocate(count * contest->rows, sizeof(float));
    const float **signals = allocate(count, sizeof(float *));
    for (size_t row = 0; row < contest->rows; row++) {
        size_t label = target_likeliest(&model->targets[0], predictions + row * count);
        labels[row] = (float)label;
        marks[label * contest->rows + row] = 3;
    }
    for (size_t label = 0; label < count; label++)
        signals[label] = marks + label * contest->rows;
    double bits = contest_send(contest, labels, (struct rounding){1, 0.5}, labels).test_bits;
    struct baseline_point point = contest_score(contest, (struct reception){signals, count, 1}, bits);
    free(labels);
    free(marks);
    free((void *)signals);
    return point;
}

struct baseline baseline_send_prediction(const struct contest *contest, double least_bits, double most_bits)
{
    struct baseline baseline = {0};
    float *news = predictions_of(contest);
    if (contest->model->class_count == contest->model->output_count)
        baseline_add(&baseline, send_label(contest, news));
    float *usual = remove_clock(contest, news);
    struct components components = components_of(contest, news);
    free(news);

    struct candidates list = {0};
    list_candidates(&list, contest, &components, fmax(most_bits, 2));
    for (size_t point = 0, last = SIZE_MAX; point < WANTED_POINTS; point++) {
        double bits = least_bits * pow(most_bits / least_bits, (double)point / (WANTED_POINTS - 1));
        size_t best = best_candidate(&list, bits);
        if (best == last)
            continue;
        last = best;
        struct reception reception = {(const float **)components.received, 0, contest->lag_count};
        bits = send_all(contest, &components, list.roundings[best], &reception.count).test_bits;
        float *hints = rebuilt_hints(contest, &components, reception.count, usual);
        reception.hints = hints;
        baseline_add(&baseline, contest_score(contest, reception, bits));
        free(hints);
    }
    for (size_t k = 0; k < components.count; k++) {
        free(components.signals[k]);
        free(components.received[k]);
        free(components.axes[k]);
    }
    free(usual);
    return baseline;
}
