#include "design/tier_odds.h"

#include "base/memory.h"
#include "codec/state.h"
#include "codec/trellis.h"
#include "design/phase_moments.h"

#include <math.h>
#include <stdlib.h>

enum { BY_PHASE, BY_ACTIVITY, BY_GRID, FACTORS, SCALING_ROUNDS = 2 };

/* Iterative scaling for one stage. A cell is one combination of the three circumstances. */
struct scaling {
    size_t symbols, rows[FACTORS];
    double *shares;
    double *factors[FACTORS], *seen[FACTORS]; /* rows × symbols */
    double *cell_counts;
};

static struct scaling scaling_create(const Slipcast__Stage *stage)
{
    const size_t symbols = stage->n_energy;
    struct scaling scaling = {symbols,
                              {stage->n_by_phase / symbols, ACTIVITY_LEVELS, stage->n_by_grid / symbols},
                              .shares = allocate(symbols, sizeof(double))};
    scaling.cell_counts = allocate(scaling.rows[0] * scaling.rows[1] * scaling.rows[2], sizeof(double));
    for (size_t f = 0; f < FACTORS; f++) {
        scaling.seen[f] = allocate(scaling.rows[f] * symbols, sizeof(double));
        scaling.factors[f] = allocate(scaling.rows[f] * symbols, sizeof(double));
        for (size_t i = 0; i < scaling.rows[f] * symbols; i++)
            scaling.factors[f][i] = 1;
    }
    for (size_t k = 0; k < symbols; k++)
        scaling.shares[k] = 0.3;
    return scaling;
}

static void scaling_free(struct scaling *scaling)
{
    for (size_t f = 0; f < FACTORS; f++) {
        free(scaling->seen[f]);
        free(scaling->factors[f]);
    }
    free(scaling->shares);
    free(scaling->cell_counts);
}

static void scaling_count(struct scaling *scaling, const size_t at[FACTORS], size_t symbol)
{
    scaling->shares[symbol]++;
    scaling->cell_counts[(at[0] * scaling->rows[1] + at[1]) * scaling->rows[2] + at[2]]++;
    for (size_t f = 0; f < FACTORS; f++)
        scaling->seen[f][at[f] * scaling->symbols + symbol]++;
}

/* How often each symbol would be seen in each row of one factor, were that factor 1. */
static double *expect(const struct scaling *scaling, size_t factor)
{
    const size_t symbols = scaling->symbols, *rows = scaling->rows;
    double *expected = allocate((rows[factor] + 1) * symbols, sizeof *expected),
           *weights = expected + rows[factor] * symbols;
    for (size_t cell = 0; cell < rows[0] * rows[1] * rows[2]; cell++) {
        if (scaling->cell_counts[cell] == 0)
            continue;
        const size_t at[FACTORS] = {cell / rows[2] / rows[1], cell / rows[2] % rows[1], cell % rows[2]};
        double total = 0;
        for (size_t k = 0; k < symbols; k++) {
            weights[k] = scaling->shares[k] * scaling->factors[0][at[0] * symbols + k] *
                         scaling->factors[1][at[1] * symbols + k] * scaling->factors[2][at[2] * symbols + k];
            total += weights[k];
        }
        for (size_t k = 0; k < symbols; k++)
            expected[at[factor] * symbols + k] += scaling->cell_counts[cell] / total * weights[k];
    }
    for (size_t i = 0; i < rows[factor] * symbols; i++)
        expected[i] /= scaling->factors[factor][i];
    return expected;
}

static void rescale(struct scaling *scaling, size_t factor)
{
    /* Sightings' worth of belief that a factor is 1. */
    const double doubt = 4;
    const size_t symbols = scaling->symbols, rows = scaling->rows[factor];
    double *expected = expect(scaling, factor);
    for (size_t row = 0; row < rows; row++) {
        double nearness[CODE_MAX_PHASES] = {1};
        const size_t first = factor == BY_PHASE ? 0 : row, count = factor == BY_PHASE ? rows : 1;
        for (size_t other = 0; factor == BY_PHASE && other < rows; other++)
            nearness[other] = phase_nearness(rows, row, other);
        for (size_t k = 0; k < symbols; k++) {
            double seen = doubt, due = doubt;
            for (size_t i = 0; i < count; i++) {
                seen += nearness[i] * scaling->seen[factor][(first + i) * symbols + k];
                due += nearness[i] * expected[(first + i) * symbols + k];
            }
            scaling->factors[factor][row * symbols + k] = seen / due;
        }
    }
    free(expected);
}

static uint32_t as_factor(double value)
{
    return (uint32_t)lrint(CLAMP(value, 1, FACTOR_LIMIT));
}

static void set_phase_row(uint32_t *row, const double *shares, const double *factors, size_t symbols)
{
    double most = 1e-300;
    for (size_t k = 0; k < symbols; k++)
        most = MAX(most, shares[k] * (factors ? factors[k] : 1));
    for (size_t k = 0; k < symbols; k++)
        row[k] = as_factor(shares[k] * (factors ? factors[k] : 1) / most * FACTOR_LIMIT);
}

void stage_set_odds(Slipcast__Stage *stage, const double *shares)
{
    for (size_t at = 0; at < stage->n_by_phase; at += stage->n_energy)
        set_phase_row(stage->by_phase + at, shares, NULL, stage->n_energy);
}

static void scaling_solve(struct scaling *scaling, Slipcast__Stage *stage, bool timed)
{
    for (int round = 0; round < SCALING_ROUNDS; round++)
        for (size_t f = 0; f < FACTORS; f++)
            if (scaling->rows[f] > 1 && (timed || f != BY_ACTIVITY))
                rescale(scaling, f);
    for (size_t at = 0; at < stage->n_by_phase; at += scaling->symbols)
        set_phase_row(stage->by_phase + at, scaling->shares, scaling->factors[BY_PHASE] + at,
                      scaling->symbols);
    for (size_t i = 0; i < stage->n_by_activity; i++)
        stage->by_activity[i] = as_factor(scaling->factors[BY_ACTIVITY][i] * FACTOR_ONE);
    for (size_t i = 0; i < stage->n_by_grid; i++)
        stage->by_grid[i] = as_factor(scaling->factors[BY_GRID][i] * FACTOR_ONE);
}

/* A symbol's energy is the length of its move, in the same unit in every tier. */
static uint32_t energy_of(const Slipcast__Stage *stage, size_t d, size_t index, size_t count, double times)
{
    const size_t phases = stage->n_vectors / (count * d);
    double square = 0;
    for (size_t phase = 0; phase < phases; phase++)
        for (size_t j = 0; j < d; j++)
            square += pow(stage->vectors[(phase * count + index) * d + j], 2) / (double)phases;
    return (uint32_t)MIN(times * sqrt(square) / 16, ENERGY_LIMIT);
}

static void set_energies(Slipcast__Tier *tier, size_t d)
{
    Slipcast__Stage *codebook = tier->stages[0];
    const size_t codewords = codebook->n_energy - 1;
    codebook->energy[codewords] = 0;
    for (size_t k = 0; k < codewords; k++) {
        codebook->energy[k] = energy_of(codebook, d, k, codewords, 1);
        codebook->energy[codewords] = MAX(codebook->energy[codewords], codebook->energy[k]);
    }
    for (size_t i = 1; i < tier->n_stages; i++)
        for (unsigned token = 0; token < tier->stages[i]->n_energy; token++)
            tier->stages[i]->energy[token] =
                energy_of(tier->stages[i], d, 0, 1, 2.0 * trellis_least_magnitude(token));
}

static size_t symbol_of(const Slipcast__Tier *tier, size_t stage, int32_t index)
{
    return MIN(stage ? trellis_token((unsigned)abs(index)) : (size_t)index,
               tier->stages[stage]->n_energy - 1);
}

static int by_value(const void *a, const void *b)
{
    const uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

/* The activity before each row under the present energies; also sets the steps between its levels. */
static uint32_t *fit_activity(Slipcast__Tier *tier, const struct code_sample *sample,
                              const struct code_trace *trace)
{
    enum { PROBES = 1024 };
    uint32_t *activities = allocate(sample->rows, sizeof *activities), probes[PROBES];
    for (size_t row = 1; row < sample->rows; row++) {
        activities[row] = state_fade_activity(activities[row - 1]);
        for (size_t i = 0; i < tier->n_stages; i++)
            activities[row] +=
                tier->stages[i]->energy[symbol_of(tier, i, trace->symbols[(row - 1) * trace->stride + i])];
    }
    for (size_t i = 0; i < PROBES; i++)
        probes[i] = activities[(uint64_t)i * sample->rows / PROBES];
    qsort(probes, PROBES, sizeof *probes, by_value);
    static const double shares[ACTIVITY_LEVELS - 1] = {0.25, 0.6, 0.88};
    for (size_t i = 0; i < ACTIVITY_LEVELS - 1; i++)
        tier->activity_steps[i] = probes[(size_t)(shares[i] * PROBES)];
    return activities;
}

void tier_fit_odds(Slipcast__Tier *tier, const struct code *code, const struct code_sample *sample,
                   const struct code_trace *trace)
{
    set_energies(tier, code->dimensions);
    uint32_t *activities = fit_activity(tier, sample, trace);
    struct scaling scalings[1 + CODE_MAX_DIMENSIONS];
    for (size_t i = 0; i < tier->n_stages; i++)
        scalings[i] = scaling_create(tier->stages[i]);
    for (size_t row = 0; row < sample->rows; row++) {
        size_t at[FACTORS] = {code_phase(code, sample->slots[row]),
                              state_activity_level(tier, activities[row])};
        unsigned trellis = trace->trellises[row];
        for (size_t i = 0; i < tier->n_stages && sample->counted[row]; i++) {
            const int32_t index = trace->symbols[row * trace->stride + i];
            at[BY_GRID] = i ? trellis_grid(trellis) : 0;
            scaling_count(&scalings[i], at, symbol_of(tier, i, index));
            if (i)
                trellis = trellis_next(trellis, index, tier->stages[i]->fine);
        }
    }
    for (size_t i = 0; i < tier->n_stages; i++) {
        scaling_solve(&scalings[i], tier->stages[i], code->tables->cadence_s > 0);
        scaling_free(&scalings[i]);
    }
    free(activities);
}
