#include "codec/search_tables.h"

#include "base/memory.h"
#include "base/vectorise.h"
#include "codec/state.h"
#include "codec/trellis.h"

#include <math.h>
#include <stdlib.h>

/* The same on every machine, unlike libm's, so that all senders choose the same symbols. Good to 1e-6. */
static float bits_of(double weight)
{
    int exponent;
    const double mantissa = frexp(weight, &exponent) * M_SQRT2;
    const double z = (mantissa - 1) / (mantissa + 1), square = z * z;
    return (float)(exponent - 0.5 +
                   2 / M_LN2 * z * (1 + square * (1.0 / 3 + square * (1.0 / 5 + square / 7))));
}

static float *factor_bits(const uint32_t *factors, size_t rows, const struct stage_bits *bits, double one)
{
    float *table = allocate(rows * bits->stride, sizeof *table);
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < bits->symbols; i++)
            table[row * bits->stride + i] = -bits_of(factors[row * bits->symbols + i] / one);
    return table;
}

static struct stage_bits stage_bits_of(const Slipcast__Stage *stage, size_t phases)
{
    const size_t symbols = stage->n_energy;
    struct stage_bits bits = {
        .symbols = symbols, .grids = stage->n_by_grid / symbols, .stride = WHOLE_LANES(symbols)};
    bits.by_phase = factor_bits(stage->by_phase, phases, &bits, 1);
    bits.by_activity = factor_bits(stage->by_activity, ACTIVITY_LEVELS, &bits, FACTOR_ONE);
    bits.by_grid = factor_bits(stage->by_grid, bits.grids, &bits, FACTOR_ONE);
    float *next = bits.totals = allocate(phases * ACTIVITY_LEVELS * bits.grids, sizeof(float));
    for (size_t row = 0; row < phases * ACTIVITY_LEVELS; row++)
        for (size_t grid = 0; grid < bits.grids; grid++) {
            uint32_t weights[CODE_MAX_CODEWORDS + 1];
            uint64_t total = 0;
            state_weights(stage, row / ACTIVITY_LEVELS, row % ACTIVITY_LEVELS, grid, weights);
            for (size_t i = 0; i < symbols; i++)
                total += weights[i];
            *next++ = bits_of((double)total);
        }
    return bits;
}

/* Counts the plain bits and the sign with their token. */
static void add_plain_bits(struct stage_bits *bits)
{
    for (size_t grid = 0; grid < bits->grids; grid++)
        for (unsigned token = 1; token < bits->symbols; token++)
            bits->by_grid[grid * bits->stride + token] += (float)(1 + trellis_plain_bits(token));
}

static float *transposed(const float *matrix, size_t d, size_t width)
{
    float *out = allocate(d * width, sizeof *out);
    for (size_t i = 0; i < d; i++)
        for (size_t j = 0; j < d; j++)
            out[j * width + i] = matrix[i * d + j];
    return out;
}

/* Sets `vector` from its integers, and a column of a probe matrix to W·vector. Returns vectorᵀ·W·vector. */
static float weigh(const int32_t *integers, const float *metric, size_t d, float *vector, float *column,
                   size_t stride)
{
    float norm = 0;
    for (size_t i = 0; i < d; i++)
        vector[i] = (float)integers[i] / POINT_ONE;
    for (size_t i = 0; i < d; i++) {
        float sum = 0;
        for (size_t j = 0; j < d; j++)
            sum += metric[i * d + j] * vector[j];
        column[i * stride] = sum;
        norm += sum * vector[i];
    }
    return norm;
}

static void scale_column(float *column, size_t rows, size_t stride, float by)
{
    for (size_t i = 0; i < rows; i++)
        column[i * stride] *= by;
}

static void add_vectors(const struct search_tables *tables, size_t phase, struct phase_tables *out)
{
    const size_t d = tables->d, width = tables->width, padded = tables->probe_width - width;
    const float *metric = tables->tier->guide->metric + phase * d * d;
    out->codewords = allocate(tables->codewords * width, sizeof(float));
    out->codeword_norms = allocate(padded, sizeof(float));
    for (size_t k = tables->codewords; k < padded; k++)
        out->codeword_norms[k] = INFINITY;
    for (size_t k = 0; k < tables->codewords; k++) {
        const int32_t *integers = tables->tier->stages[0]->vectors + (phase * tables->codewords + k) * d;
        float *column = out->probes + width + k;
        out->codeword_norms[k] =
            weigh(integers, metric, d, out->codewords + k * width, column, tables->probe_width);
        scale_column(column, d, tables->probe_width, -2);
    }
    out->axes = allocate(tables->axes * width, sizeof(float));
    out->axis_norms = allocate(tables->axes, sizeof(float));
    out->axis_probes = allocate(d * tables->axis_width, sizeof(float));
    for (size_t k = 0; k < tables->axes; k++) {
        const int32_t *integers = tables->tier->stages[1 + k]->vectors + phase * d;
        float *column = out->axis_probes + k;
        const float norm = weigh(integers, metric, d, out->axes + k * width, column, tables->axis_width);
        out->axis_norms[k] = norm;
        scale_column(column, d, tables->axis_width, norm > 0 ? 1 / norm : 0);
    }
}

static struct phase_tables phase_tables_of(const struct code *code, const struct search_tables *tables,
                                           size_t phase)
{
    const size_t d = tables->d, offset = phase * d * d;
    const Slipcast__Guide *guide = tables->tier->guide;
    float predictor[CODE_MAX_DIMENSIONS * CODE_MAX_DIMENSIONS];
    for (size_t i = 0; i < d; i++)
        for (size_t j = 0; j < d; j++)
            predictor[i * d + j] = (float)code->tables->predictor[offset + i * d + j] / (1 << PREDICTOR_BITS);
    struct phase_tables out = {
        .predictor = transposed(predictor, d, tables->width),
        .pull = transposed(guide->pull + offset, d, tables->width),
        .metric = transposed(guide->metric + offset, d, tables->width),
        .probes = transposed(guide->slack + offset, d, tables->probe_width),
    };
    add_vectors(tables, phase, &out);
    return out;
}

struct search_tables *search_tables_create(const struct code *code, size_t tier)
{
    struct search_tables *tables = allocate(1, sizeof *tables);
    tables->tier = code->tables->tiers[tier];
    tables->phase_count = code->tables->phases;
    tables->d = code->dimensions;
    tables->width = WHOLE_LANES(tables->d);
    tables->codewords = tables->tier->stages[0]->n_energy - 1;
    tables->axes = tables->tier->n_stages - 1;
    tables->probe_width = tables->width + WHOLE_LANES(tables->codewords + 1);
    tables->axis_width = WHOLE_LANES(tables->axes);
    for (size_t phase = 0; phase < tables->phase_count; phase++)
        tables->phases[phase] = phase_tables_of(code, tables, phase);
    for (size_t i = 0; i <= tables->axes; i++) {
        tables->stages[i] = stage_bits_of(tables->tier->stages[i], tables->phase_count);
        if (i)
            add_plain_bits(&tables->stages[i]);
    }
    return tables;
}

void search_tables_free(struct search_tables *tables)
{
    if (!tables)
        return;
    for (size_t i = 0; i < tables->phase_count; i++) {
        struct phase_tables *phase = &tables->phases[i];
        float *owned[] = {phase->predictor, phase->pull,           phase->metric,
                          phase->probes,    phase->axis_probes,    phase->codewords,
                          phase->axes,      phase->codeword_norms, phase->axis_norms};
        for (size_t j = 0; j < COUNT_OF(owned); j++)
            free(owned[j]);
    }
    for (size_t i = 0; i <= tables->axes; i++) {
        free(tables->stages[i].by_phase);
        free(tables->stages[i].by_activity);
        free(tables->stages[i].by_grid);
        free(tables->stages[i].totals);
    }
    free(tables);
}
