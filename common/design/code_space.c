#include "design/code_space.h"

#include "base/linear.h"
#include "base/memory.h"
#include "codec/state.h"
#include "design/phase_moments.h"
#include "design/sensitivity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    DAY_S = 86400,
    SENSITIVITY_ROWS = 512,
    LEAST_DAYS_FOR_PHASES = 20,
    SQUARE = CODE_MAX_DIMENSIONS * CODE_MAX_DIMENSIONS
};

static size_t phase_count(const struct model *model, const struct code_sample *sample)
{
    if (!model->cadence_s ||
        (double)sample->rows * (double)model->cadence_s < (double)LEAST_DAYS_FOR_PHASES * DAY_S)
        return 1;
    return (size_t)CLAMP(DAY_S / model->cadence_s, 1, CODE_MAX_PHASES);
}

void code_space_spreads(const struct code_sample *sample, size_t d, double *spreads)
{
    for (size_t j = 0; j < d; j++) {
        double mean = 0, square = 0;
        for (size_t i = 0; i < sample->rows; i++)
            mean += sample->messages[i * d + j] / (double)sample->rows;
        for (size_t i = 0; i < sample->rows; i++)
            square += (sample->messages[i * d + j] - mean) * (sample->messages[i * d + j] - mean);
        spreads[j] = MAX(sqrt(square / (double)sample->rows), 1e-4 * (fabs(mean) + 1e-2));
    }
}

/* Shrunk a little towards the overall mean, which is all that an unseen phase has. */
static void fit_centres(struct code *code, const struct code_sample *sample)
{
    const size_t d = code->dimensions, phases = code->tables->phases;
    double *sums = allocate((phases + 1) * d, sizeof *sums), *overall = sums + phases * d;
    double counts[CODE_MAX_PHASES] = {0};
    for (size_t i = 0; i < sample->rows; i++) {
        const size_t phase = code_phase(code, sample->slots[i]);
        counts[phase]++;
        for (size_t j = 0; j < d; j++) {
            sums[phase * d + j] += sample->messages[i * d + j];
            overall[j] += sample->messages[i * d + j] / (double)sample->rows;
        }
    }
    for (size_t phase = 0; phase < phases; phase++)
        for (size_t j = 0; j < d; j++)
            code->tables->centres[phase * d + j] =
                (float)((sums[phase * d + j] + 0.01 * overall[j]) / (counts[phase] + 0.01));
    free(sums);
}

/* Rows of `stretch` are the axes of the decoder's mean curvature, each times its root; `shrink` is the
 * inverse. */
static void fit_stretch(const struct model *model, const struct code_sample *sample, double *stretch,
                        double *shrink)
{
    const size_t d = model->message_size;
    double nudges[CODE_MAX_DIMENSIONS], values[CODE_MAX_DIMENSIONS];
    double *curvature = allocate(d * d, sizeof *curvature),
           *slopes = allocate(d * model->output_count, sizeof *slopes);
    code_space_spreads(sample, d, nudges);
    for (size_t j = 0; j < d; j++)
        nudges[j] /= 4;
    const size_t stride = (sample->rows / SENSITIVITY_ROWS) | 1;
    for (size_t i = 0; i < sample->rows; i += stride) {
        sensitivity_slopes(model, sample->messages + i * d, sample->times_s[i], nudges, slopes);
        sensitivity_add_curvature(model, sample->noiseless + i * model->output_count, slopes, curvature);
    }
    linear_eigen(curvature, d, values, stretch);
    for (size_t i = 0; i < d; i++) {
        const double root = values[0] > 0 ? sqrt(MAX(values[i] / values[0], 1e-7)) : 1;
        for (size_t j = 0; j < d; j++) {
            shrink[j * d + i] = stretch[i * d + j] / root;
            stretch[i * d + j] *= root;
        }
    }
    free(curvature);
    free(slopes);
}

static void centred_covariance(const struct code *code, const struct code_sample *sample, double *covariance)
{
    const size_t d = code->dimensions;
    memset(covariance, 0, d * d * sizeof *covariance);
    for (size_t i = 0; i < sample->rows; i++) {
        const float *centre = code->tables->centres + code_phase(code, sample->slots[i]) * d;
        double centred[CODE_MAX_DIMENSIONS];
        for (size_t j = 0; j < d; j++)
            centred[j] = sample->messages[i * d + j] - centre[j];
        linear_add_outer(covariance, 1 / (double)sample->rows, centred, d, centred, d);
    }
}

/* Stretches, then turns to the principal axes, where an escape's steps are mostly zero. */
static void fit_maps(struct code *code, const struct model *model, const struct code_sample *sample)
{
    const size_t d = code->dimensions;
    double(*m)[SQUARE] = allocate(6, sizeof *m), variances[CODE_MAX_DIMENSIONS];
    double *stretch = m[0], *shrink = m[1], *axes = m[2], *forward = m[3], *back = m[4], *work = m[5];
    fit_stretch(model, sample, stretch, shrink);
    centred_covariance(code, sample, forward);
    linear_sandwich(work, stretch, forward, d, d);
    linear_eigen(work, d, variances, axes);
    const double spread = MAX(sqrt(linear_trace(work, d)), 1e-9);
    linear_product(forward, axes, stretch, d, d, d);
    linear_transpose(work, axes, d, d);
    linear_product(back, shrink, work, d, d, d);
    for (size_t i = 0; i < d; i++)
        for (size_t j = 0; j < d; j++) {
            code->tables->to_point[j * d + i] = (float)(forward[i * d + j] / spread);
            code->tables->to_message[j * d + i] = (float)(back[i * d + j] * spread);
        }
    free(m);
}

void code_space_predictor(const struct code *code, size_t phase, double *predictor)
{
    const size_t cells = code->dimensions * code->dimensions;
    for (size_t i = 0; i < cells; i++)
        predictor[i] = (double)code->tables->predictor[phase * cells + i] / (1 << PREDICTOR_BITS);
}

size_t code_space_steps_per_phase(const struct code *code)
{
    const uint64_t steps = DAY_S / MAX(code->tables->cadence_s, 1) / code->tables->phases;
    return code->tables->cadence_s ? (size_t)CLAMP(steps, 1, 12) : 1;
}

size_t code_space_settling_days(const struct code *code)
{
    return code->tables->cadence_s ? 2 + 96 / (code->tables->phases * code_space_steps_per_phase(code)) : 1;
}

/* The logarithm of the factor by which the predictor grows a state each step, in the long run. */
static double growth(const struct code *code)
{
    enum { STEPS = 2048 };
    const size_t d = code->dimensions;
    double predictor[SQUARE], state[CODE_MAX_DIMENSIONS], next[CODE_MAX_DIMENSIONS], sum = 0;
    for (size_t j = 0; j < d; j++)
        state[j] = 1;
    for (int64_t slot = 0; slot < 2 * (int64_t)STEPS; slot++) {
        code_space_predictor(code, code_phase(code, slot), predictor);
        linear_product(next, predictor, state, d, d, 1);
        const double size = sqrt(linear_dot(next, next, d));
        if (!(size > 0))
            return -INFINITY;
        for (size_t j = 0; j < d; j++)
            state[j] = next[j] / size;
        sum += slot < STEPS ? 0 : log(size) / STEPS;
    }
    return sum;
}

static void solve_predictor(struct code *code, size_t phase, const double *pairs)
{
    const size_t d = code->dimensions;
    double before[SQUARE], cross[SQUARE];
    for (size_t i = 0; i < d; i++)
        for (size_t j = 0; j < d; j++) {
            before[i * d + j] = pairs[i * 2 * d + j];
            cross[i * d + j] = pairs[i * 2 * d + d + j];
        }
    linear_add_diagonal(before, d, 1e-6);
    if (!linear_solve(before, cross, d, d))
        return;
    for (size_t i = 0; i < d; i++)
        for (size_t j = 0; j < d; j++)
            code->tables->predictor[(phase * d + i) * d + j] = (int32_t)lrint(
                CLAMP(cross[j * d + i] * (1 << PREDICTOR_BITS), -PREDICTOR_LIMIT, PREDICTOR_LIMIT));
}

/* Least squares on the unquantized points, damped if it would not die away by itself. */
static void fit_predictor(struct code *code, const struct code_sample *sample)
{
    const size_t d = code->dimensions;
    float *points = code_sample_points(sample, code);
    double *mean = allocate(4 * d * d, sizeof *mean);
    struct phase_moments pairs = phase_moments_create(code->tables->phases, 2 * d);
    for (size_t i = 1; i < sample->rows; i++)
        if (code_sample_follows(sample, i))
            phase_moments_add(&pairs, code_phase(code, sample->slots[i]), points + (i - 1) * d);
    for (size_t phase = 0; phase < pairs.phases; phase++) {
        phase_moments_mean(&pairs, phase, 40 * (double)d, mean);
        solve_predictor(code, phase, mean);
    }
    const double damping = exp(-MAX(growth(code) + 1e-4, 0));
    for (size_t i = 0; i < code->tables->n_predictor; i++)
        code->tables->predictor[i] = (int32_t)(code->tables->predictor[i] * damping);
    phase_moments_free(&pairs);
    free(mean);
    free(points);
}

struct code *code_space_fit(const struct model *model, const struct code_sample *sample)
{
    const size_t d = model->message_size, phases = phase_count(model, sample);
    Slipcast__Code *tables = allocate(1, sizeof *tables);
    slipcast__code__init(tables);
    tables->phases = (uint32_t)phases;
    tables->cadence_s = (uint64_t)model->cadence_s;
    tables->predictor = allocate(tables->n_predictor = phases * d * d, sizeof *tables->predictor);
    tables->to_point = allocate(tables->n_to_point = d * d, sizeof(float));
    tables->to_message = allocate(tables->n_to_message = d * d, sizeof(float));
    tables->centres = allocate(tables->n_centres = phases * d, sizeof(float));
    tables->tiers = allocate(CODE_MAX_TIERS, sizeof(Slipcast__Tier *));
    struct code *code = duplicate(&(struct code){tables, d}, 1, sizeof *code);
    fit_centres(code, sample);
    fit_maps(code, model, sample);
    if (model->cadence_s)
        fit_predictor(code, sample);
    return code;
}

double *code_space_news(const struct code *code, const struct code_sample *sample)
{
    const size_t d = code->dimensions, phases = code->tables->phases;
    float *points = code_sample_points(sample, code);
    struct phase_moments moments = phase_moments_create(phases, d);
    for (size_t i = 0; i < sample->rows; i++) {
        if (!code_sample_follows(sample, i))
            continue;
        struct state state = {0};
        float news[CODE_MAX_DIMENSIONS];
        state_place(code, &state, sample->slots[i - 1], points + (i - 1) * d);
        state_advance(code, &state, sample->slots[i]);
        state_point(code, &state, news);
        for (size_t j = 0; j < d; j++)
            news[j] = points[i * d + j] - news[j];
        phase_moments_add(&moments, code_phase(code, sample->slots[i]), news);
    }
    double *news = allocate(phases * d * d, sizeof *news);
    for (size_t phase = 0; phase < phases; phase++) {
        phase_moments_mean(&moments, phase, 10 * (double)d, news + phase * d * d);
        if (!(linear_trace(news + phase * d * d, d) > 0))
            linear_add_diagonal(news + phase * d * d, d, 1 / (double)d);
    }
    phase_moments_free(&moments);
    free(points);
    return news;
}
