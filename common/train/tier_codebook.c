/* The entropy-constrained codebook. Each codeword varies smoothly with the time of day, since news at dawn changes
 * a forecast in another shape than news at noon. */
#include "train/tier_design.h"

#include "base/linear.h"
#include "base/memory.h"
#include "base/random.h"
#include "train/code_space.h"
#include "train/tier_odds.h"
#include "train/tier_tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TERMS = 7 };

struct codebook {
    struct lloyd lloyd;
    size_t d, phases, size, terms;
    double harmonics[CODE_MAX_PHASES][MOST_TERMS];
    double *coefficients; /* size × terms × d */
    double *uses;
    struct random rng;
};

static size_t codebook_size(const struct tier_brief *brief)
{
    const double bits = brief->guess->bits, rows = (double)brief->sample->rows;
    const double wanted = knob("SIZE", 1) * 16 * pow(2, MIN(bits, 3));
    return (size_t)CLAMP(MIN(wanted, rows * MIN(bits, 1) / 100), 7, 127) | 7;
}

static void set_harmonics(struct codebook *book)
{
    book->terms = MIN((size_t)knob("TERMS", 5), (book->phases - 1) | 1);
    for (size_t phase = 0; phase < book->phases; phase++)
        for (size_t term = 0; term < book->terms; term++) {
            const size_t order = (term + 1) / 2;
            const double angle = 2 * M_PI * (double)(order * phase) / (double)book->phases;
            book->harmonics[phase][term] = term % 2 ? sin(angle) : cos(angle);
        }
}

static void write_codewords(struct codebook *book)
{
    const size_t d = book->d;
    Slipcast__Tier *tier = book->lloyd.tier;
    for (size_t phase = 0; phase < book->phases; phase++)
        for (size_t k = 0; k < book->size; k++) {
            double codeword[CODE_MAX_DIMENSIONS];
            linear_product(codeword, book->harmonics[phase], book->coefficients + k * book->terms * d, 1, book->terms, d);
            stage_set_vector(tier->stages[0], phase * book->size + k, codeword, d);
        }
    /* An escape costs some tens of bits, and should leave the state about as near as codewords do. */
    tier->guide->escape_above = (float)(book->lloyd.price * (12 + (double)d));
    tier->escape_step = (uint32_t)CLAMP(knob("ESC", 1) * sqrt(book->lloyd.price) * POINT_ONE, 1, POINT_LIMIT);
}

/* Zero, and opposite pairs drawn from the moves of the Gaussian channel, lengthened so that each is worth its bits. */
static void draw_codewords(struct codebook *book)
{
    const struct water_filling *guess = book->lloyd.brief->guess;
    const size_t d = book->d;
    double *shares = allocate(book->size + 1, sizeof *shares);
    const double moving = CLAMP(guess->bits / 5, 0.02, 0.9);
    for (size_t k = 1; k + 1 < book->size; k += 2) {
        const size_t phase = random_below(&book->rng, book->phases);
        double *codeword = book->coefficients + k * book->terms * d;
        for (size_t i = phase * d; i < (phase + 1) * d; i++) {
            const double variance = MAX(guess->variances[i] - guess->level, 0.03 * MAX(guess->variances[i], 0));
            linear_add_outer(codeword, random_normal(&book->rng) * sqrt(variance / moving) * knob("INIT", 0.8), (double[]){1}, 1, guess->axes + i * d, d);
        }
        for (size_t j = 0; j < d; j++)
            codeword[book->terms * d + j] = -codeword[j];
        shares[k] = shares[k + 1] = moving / (double)book->size;
    }
    shares[0] = 1 - moving;
    shares[book->size] = 1e-3;
    stage_set_odds(book->lloyd.tier->stages[0], shares);
    free(shares);
}

static float *adjoint_targets(struct codebook *book)
{
    const struct tier_brief *brief = book->lloyd.brief;
    const struct code_sample *sample = brief->sample;
    const struct code_trace *trace = &book->lloyd.trace;
    const size_t d = book->d;
    float *points = code_sample_points(sample, brief->space);
    double *inverse = allocate(2 * book->phases * d * d, sizeof *inverse), *predictors = inverse + book->phases * d * d;
    double metric[CODE_MAX_DIMENSIONS * CODE_MAX_DIMENSIONS], pull[CODE_MAX_DIMENSIONS] = {0}, next[CODE_MAX_DIMENSIONS];
    for (size_t phase = 0; phase < book->phases; phase++) {
        tier_metric(book->lloyd.tier, d, phase, metric);
        linear_invert(inverse + phase * d * d, metric, d);
        code_space_predictor(brief->space, phase, predictors + phase * d * d);
    }
    const double gain = knob("ADJ", 0);
    for (size_t row = sample->rows; row-- > 0;) {
        const size_t phase = code_phase(brief->space, sample->slots[row]);
        for (size_t j = 0; j < d; j++)
            pull[j] += points[row * d + j] - trace->reached[row * d + j];
        linear_product(next, pull, inverse + phase * d * d, 1, d, d);
        for (size_t j = 0; j < d; j++)
            points[row * d + j] = trace->reached[row * d + j] + (float)(gain * next[j]);
        linear_product(next, pull, predictors + phase * d * d, 1, d, d);
        for (size_t j = 0; j < d; j++)
            pull[j] = code_sample_follows(sample, row) ? next[j] : 0;
    }
    free(inverse);
    return points;
}

/* Moves each codeword to the mean of what it was asked to do, by ridge regression on the harmonics. */
static void centre_codewords(struct codebook *book)
{
    const struct code_sample *sample = book->lloyd.brief->sample;
    const struct code_trace *trace = &book->lloyd.trace;
    const size_t d = book->d, terms = book->terms;
    double *grams = allocate(book->size * terms * terms, sizeof *grams), *sums = allocate(book->size * terms * d, sizeof *sums);
    float *adjoint = knob("ADJ", 0) && book->lloyd.brief->length > 4 ? adjoint_targets(book) : NULL;
    const float *aims = adjoint ? adjoint : trace->aims;
    const double over = knob("OVER", 1);
    memset(book->uses, 0, book->size * sizeof *book->uses);
    for (size_t row = 0; row < sample->rows; row++) {
        const size_t k = (size_t)trace->symbols[row * trace->stride];
        if (k == book->size || !sample->counted[row])
            continue;
        const double *harmonics = book->harmonics[code_phase(book->lloyd.brief->space, sample->slots[row])];
        double wanted[CODE_MAX_DIMENSIONS];
        for (size_t j = 0; j < d; j++)
            wanted[j] = trace->reached[row * d + j] - trace->predicted[row * d + j] + over * (aims[row * d + j] - trace->reached[row * d + j]);
        linear_add_outer(grams + k * terms * terms, 1, harmonics, terms, harmonics, terms);
        linear_add_outer(sums + k * terms * d, 1, harmonics, terms, wanted, d);
        book->uses[k]++;
    }
    for (size_t k = 0; k < book->size; k++) {
        for (size_t term = 1; term < terms; term++)
            grams[(k * terms + term) * terms + term] += knob("HRIDGE", 1) * (double)((term + 1) / 2);
        if (book->uses[k] > 0 && linear_solve(grams + k * terms * terms, sums + k * terms * d, terms, d))
            memcpy(book->coefficients + k * terms * d, sums + k * terms * d, terms * d * sizeof *sums);
    }
    free(adjoint);
    free(grams);
    free(sums);
}

/* Gives a codeword that is hardly used a share of a busy one's readings, by relabelling the trace before it is
 * averaged: those on one side of a random plane through the busy codeword. */
static void revive_codewords(struct codebook *book)
{
    const struct code_sample *sample = book->lloyd.brief->sample;
    struct code_trace *trace = &book->lloyd.trace;
    const size_t d = book->d;
    double *uses = book->uses;
    memset(uses, 0, book->size * sizeof *uses);
    for (size_t row = 0; row < sample->rows; row++)
        if ((size_t)trace->symbols[row * trace->stride] < book->size)
            uses[trace->symbols[row * trace->stride]]++;
    for (size_t k = 1; k < book->size; k++) {
        size_t busy = 1;
        for (size_t other = 2; other < book->size; other++)
            busy = uses[other] > uses[busy] ? other : busy;
        if (uses[k] >= MIN(8, uses[busy] / 8))
            continue;
        const size_t pick = random_below(&book->rng, sample->rows);
        uses[k] = uses[busy] /= 2;
        for (size_t row = 0; row < sample->rows; row++) {
            if ((size_t)trace->symbols[row * trace->stride] != busy)
                continue;
            double side = 0;
            for (size_t j = 0; j < d; j++)
                side += (trace->aims[row * d + j] - trace->reached[row * d + j]) * (trace->aims[pick * d + j] - trace->reached[pick * d + j]);
            if (side > 0)
                trace->symbols[row * trace->stride] = (int32_t)k;
        }
    }
}

Slipcast__Tier *tier_design_codebook(const struct tier_brief *brief)
{
    const int rounds = (int)knob("ROUNDS", 24);
    const bool looks_ahead = brief->length > 1 && brief->model->cadence_s;
    struct codebook book = {.d = brief->space->dimensions, .phases = brief->space->tables->phases, .size = codebook_size(brief), .rng = {brief->seed}};
    book.lloyd = lloyd_start(brief, book.size);
    set_harmonics(&book);
    book.coefficients = allocate(book.size * book.terms * book.d, sizeof(double));
    book.uses = allocate(book.size, sizeof(double));
    draw_codewords(&book);
    write_codewords(&book);
    const uint32_t beam = !looks_ahead ? 1 : brief->length < 8 ? 8 : (uint32_t)knob("BEAM", 32);
    for (int round = 0; round < rounds; round++) {
        book.lloyd.tier->guide->beam = round + 4 < rounds ? MIN(beam, (uint32_t)knob("BEAM0", 8)) : beam;
        lloyd_search(&book.lloyd, round + 1 < rounds ? 0.7 : 0);
        if (round + 6 < rounds)
            revive_codewords(&book);
        centre_codewords(&book);
        write_codewords(&book);
        tier_fit_odds(book.lloyd.tier, brief->space, brief->sample, &book.lloyd.trace);
    }
    free(book.coefficients);
    free(book.uses);
    return lloyd_finish(&book.lloyd);
}
