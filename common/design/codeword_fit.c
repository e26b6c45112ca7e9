#include "design/codeword_fit.h"

#include "base/linear.h"
#include "base/memory.h"
#include "base/vectorise.h"
#include "design/code_space.h"
#include "design/tier_tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct codewords codewords_create(const struct code *code, size_t count)
{

    const size_t phases = code->tables->phases;
    struct codewords codewords = {.count = count,
                                  .terms = MIN(CODEWORD_MAX_TERMS, (phases - 1) | 1),
                                  .d = code->dimensions,
                                  .phases = phases};
    for (size_t phase = 0; phase < phases; phase++)
        for (size_t term = 0; term < codewords.terms; term++) {
            const size_t order = (term + 1) / 2;
            const double angle = 2 * M_PI * (double)(order * phase) / (double)phases;
            codewords.harmonics[phase][term] = term % 2 ? sin(angle) : cos(angle);
        }
    codewords.coefficients = allocate(count * codewords.terms * codewords.d, sizeof(double));
    return codewords;
}

static void evaluate(const struct codewords *codewords, const double *coefficients, size_t phase, size_t k,
                     double *vector)
{
    linear_product(vector, codewords->harmonics[phase], coefficients + k * codewords->terms * codewords->d, 1,
                   codewords->terms, codewords->d);
}

void codewords_write(const struct codewords *codewords, Slipcast__Stage *stage)
{
    for (size_t phase = 0; phase < codewords->phases; phase++)
        for (size_t k = 0; k < codewords->count; k++) {
            double vector[CODE_MAX_DIMENSIONS];
            evaluate(codewords, codewords->coefficients, phase, k, vector);
            stage_set_vector(stage, phase * codewords->count + k, vector, codewords->d);
        }
}

/* The linear map from a change of the coefficients to the change of every state. */
struct filter {
    const struct codewords *codewords;
    size_t rows, d, width;
    uint32_t *cells;        /* each row's phase × (count + 1) + symbol */
    uint8_t *phases;        /* and its phase, or BREAK where the state does not follow from the one before */
    float *forward, *back;  /* phases × d × width: the predictors, to multiply a row vector by */
    float *table, *signal;  /* cells × width, rows × width */
    double *grams, *metric; /* count × terms × terms; d × d, the mean over the day */
};

enum { BREAK = UINT8_MAX };

static void load_matrices(struct filter *filter, const struct lloyd *lloyd)
{
    const size_t d = filter->d, width = filter->width, phases = filter->codewords->phases;
    double matrix[CODE_MAX_DIMENSIONS * CODE_MAX_DIMENSIONS];
    for (size_t phase = 0; phase < phases; phase++) {
        code_space_predictor(lloyd->brief->space, phase, matrix);
        for (size_t i = 0; i < d; i++)
            for (size_t j = 0; j < d; j++)
                filter->forward[(phase * d + j) * width + i] = filter->back[(phase * d + i) * width + j] =
                    (float)matrix[i * d + j];
        tier_metric(lloyd->tier, d, phase, matrix);
        linear_add_outer(filter->metric, 1 / (double)phases, (double[]){1}, 1, matrix, d * d);
    }
}

/* Readings' worth of belief that a term is zero. */
static double ridge_of(size_t term)
{
    const size_t order = (term + 1) / 2;
    return term ? 2 * (double)order : 1e-3;
}

/* Leaves in `signal` what each state missed. */
static struct filter filter_create(const struct codewords *codewords, const struct lloyd *lloyd)
{
    const struct code_sample *sample = lloyd->brief->sample;
    const size_t d = codewords->d, width = WHOLE_LANES(d), terms = codewords->terms, count = codewords->count;
    struct filter filter = {
        codewords,
        sample->rows,
        d,
        width,
        .cells = allocate(sample->rows, sizeof(uint32_t)),
        .phases = allocate(sample->rows, 1),
        .forward = allocate(codewords->phases * d * width, sizeof(float)),
        .back = allocate(codewords->phases * d * width, sizeof(float)),
        .table = allocate(codewords->phases * (count + 1) * width, sizeof(float)),
        .signal = allocate(sample->rows * width, sizeof(float)),
        .grams = allocate(count * terms * terms, sizeof(double)),
        .metric = allocate(d * d, sizeof(double)),
    };
    load_matrices(&filter, lloyd);
    for (size_t row = 0, run = 0; row < sample->rows; row++) {
        const size_t phase = code_phase(lloyd->brief->space, sample->slots[row]);
        const size_t k = (size_t)lloyd->trace.symbols[row * lloyd->trace.stride];
        const bool starts = row == sample->run_starts[run];
        run += starts;
        filter.cells[row] = (uint32_t)(phase * (count + 1) + k);
        filter.phases[row] =
            starts || k == count || !code_sample_follows(sample, row) ? BREAK : (uint8_t)phase;
        if (k < count)
            linear_add_outer(filter.grams + k * terms * terms, 1, codewords->harmonics[phase], terms,
                             codewords->harmonics[phase], terms);
        for (size_t j = 0; j < d; j++)
            filter.signal[row * width + j] = lloyd->points[row * d + j] - lloyd->trace.reached[row * d + j];
    }
    for (size_t i = 0; i < count * terms; i++)
        filter.grams[i * terms + i % terms] += ridge_of(i % terms);
    return filter;
}

static void filter_free(struct filter *filter)
{
    void *owned[] = {filter->cells, filter->phases, filter->forward, filter->back,
                     filter->table, filter->signal, filter->grams,   filter->metric};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
}

/* out += in · matrix */
KERNEL_PART void add_product(float *restrict out, const float *in, const float *matrix, size_t d,
                             size_t width)
{
    for (size_t j = 0; j < width; j += LANES) {
        floats sum = *(const floats *)(out + j);
        for (size_t i = 0; i < d; i++)
            sum += in[i] * *(const floats *)(matrix + i * width + j);
        *(floats *)(out + j) = sum;
    }
}

VECTORISED static void run_forward(const struct filter *filter)
{
    const size_t d = filter->d, width = filter->width;
    for (size_t row = 0; row < filter->rows; row++) {
        float *state = filter->signal + row * width;
        /* The offset keeps a state that dies away from the slow subnormal numbers. */
        for (size_t j = 0; j < width; j++)
            state[j] = filter->table[filter->cells[row] * width + j] + 1e-20F;
        if (filter->phases[row] != BREAK)
            add_product(state, state - width, filter->forward + filter->phases[row] * d * width, d, width);
    }
}

VECTORISED static void run_back(const struct filter *filter)
{
    const size_t d = filter->d, width = filter->width;
    for (size_t row = filter->rows; row-- > 0;) {
        float *blame = filter->signal + row * width;
        for (size_t j = 0; j < width; j++)
            filter->table[filter->cells[row] * width + j] += blame[j];
        if (filter->phases[row] != BREAK)
            add_product(blame - width, blame, filter->back + filter->phases[row] * d * width, d, width);
    }
}

static size_t table_size(const struct filter *filter)
{
    return filter->codewords->phases * (filter->codewords->count + 1) * filter->width * sizeof(float);
}

/* Sets `signal` to the states' change. */
static void apply(const struct filter *filter, const double *change)
{
    const struct codewords *codewords = filter->codewords;
    memset(filter->table, 0, table_size(filter));
    for (size_t phase = 0; phase < codewords->phases; phase++)
        for (size_t k = 0; k < codewords->count; k++) {
            double vector[CODE_MAX_DIMENSIONS];
            evaluate(codewords, change, phase, k, vector);
            for (size_t j = 0; j < filter->d; j++)
                filter->table[(phase * (codewords->count + 1) + k) * filter->width + j] = (float)vector[j];
        }
    run_forward(filter);
}

/* The transpose: takes `signal` back to the coefficients, and adds `sign` times the ridge's pull on `at`. */
static void gather(const struct filter *filter, double sign, const double *at, double *out)
{
    const struct codewords *codewords = filter->codewords;
    const size_t d = filter->d, terms = codewords->terms;
    memset(filter->table, 0, table_size(filter));
    run_back(filter);
    linear_product(out, at, filter->metric, codewords->count * terms, d, d);
    for (size_t i = 0; i < codewords->count * terms * d; i++)
        out[i] *= sign * ridge_of(i / d % terms);
    for (size_t phase = 0; phase < codewords->phases; phase++)
        for (size_t k = 0; k < codewords->count; k++) {
            double vector[CODE_MAX_DIMENSIONS];
            for (size_t j = 0; j < d; j++)
                vector[j] = filter->table[(phase * (codewords->count + 1) + k) * filter->width + j];
            linear_add_outer(out + k * terms * d, 1, codewords->harmonics[phase], terms, vector, d);
        }
}

/* As if each use of a codeword were far from all the others. */
static void precondition(const struct filter *filter, const double *inverse_metric, const double *in,
                         double *out)
{
    const size_t d = filter->d, terms = filter->codewords->terms;
    linear_product(out, in, inverse_metric, filter->codewords->count * terms, d, d);
    for (size_t k = 0; k < filter->codewords->count; k++)
        linear_solve(filter->grams + k * terms * terms, out + k * terms * d, terms, d);
}

/* Conjugate gradients. A few steps do, since the symbols change with the next search anyway. */
void codewords_fit(struct codewords *codewords, const struct lloyd *lloyd)
{
    const size_t d = codewords->d, size = codewords->count * codewords->terms * d;
    const int steps = lloyd->brief->model->cadence_s ? 5 : 1;
    /* The next search moves the cells after the codewords, so going too far saves rounds. */
    const double over = 1.4;
    struct filter filter = filter_create(codewords, lloyd);
    double *residual = allocate(3 * size + d * d, sizeof *residual);
    double *direction = residual + size, *work = direction + size, *inverse_metric = work + size, before = 0;
    linear_invert(inverse_metric, filter.metric, d);
    gather(&filter, -1, codewords->coefficients, residual);
    for (int step = 0; step < steps; step++) {
        precondition(&filter, inverse_metric, residual, work);
        const double now = linear_dot(residual, work, size);
        for (size_t i = 0; i < size; i++)
            direction[i] = work[i] + (step ? now / before : 0) * direction[i];
        apply(&filter, direction);
        gather(&filter, 1, direction, work);
        const double curvature = linear_dot(direction, work, size);
        if (!(now > 0 && curvature > 0))
            break;
        for (size_t i = 0; i < size; i++) {
            codewords->coefficients[i] += over * now / curvature * direction[i];
            residual[i] -= now / curvature * work[i];
        }
        before = now;
    }
    free(residual);
    filter_free(&filter);
}
