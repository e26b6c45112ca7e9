/* The entropy-constrained codebook. */
#include "design/tier_design.h"

#include "base/linear.h"
#include "base/memory.h"
#include "base/random.h"
#include "design/codeword_fit.h"
#include "design/tier_odds.h"
#include "design/tier_tables.h"

#include <math.h>
#include <stdlib.h>

/* With the escape it fills whole vectors of the search. */
static size_t codebook_size(const struct tier_brief *brief)
{
    const double bits = brief->guess->bits, rows = (double)brief->sample->rows;
    const double wanted = (brief->length > 1 && brief->model->cadence_s ? 10 : 16) * pow(2, MIN(bits, 3));
    return (size_t)CLAMP(MIN(wanted, rows * MIN(bits, 1) / 100), 7, 127) | 7;
}

static void write_codebook(const struct codewords *codewords, struct lloyd *lloyd)
{
    codewords_write(codewords, lloyd->tier->stages[0]);
    tier_set_escape(lloyd->tier, codewords->d, lloyd->price);
}

/* Zero, and opposite pairs drawn from the moves of the Gaussian channel, lengthened so that each is worth its
 * bits. */
static void draw_codewords(struct codewords *codewords, struct lloyd *lloyd, struct random *rng)
{
    const struct water_filling *guess = lloyd->brief->guess;
    const size_t d = codewords->d, count = codewords->count, stride = codewords->terms * d;
    double *shares = allocate(count + 1, sizeof *shares);
    const double moving = CLAMP(guess->bits / 5, 0.02, 0.9);
    for (size_t k = 1; k + 1 < count; k += 2) {
        const size_t phase = random_below(rng, codewords->phases);
        double *codeword = codewords->coefficients + k * stride;
        for (size_t i = phase * d; i < (phase + 1) * d; i++) {
            const double variance =
                MAX(guess->variances[i] - guess->level, 0.03 * MAX(guess->variances[i], 0));
            linear_add_outer(codeword, random_normal(rng) * sqrt(variance / moving) * 0.9, (double[]){1}, 1,
                             guess->axes + i * d, d);
        }
        for (size_t j = 0; j < d; j++)
            codeword[stride + j] = -codeword[j];
        shares[k] = shares[k + 1] = moving / (double)count;
    }
    shares[0] = 1 - moving;
    shares[count] = 1e-3;
    stage_set_odds(lloyd->tier->stages[0], shares);
    free(shares);
}

/* Puts a codeword that is hardly used beside a busy one, with which it then shares its odds. */
static void revive_codewords(struct codewords *codewords, struct lloyd *lloyd, struct random *rng)
{
    const size_t d = codewords->d, stride = codewords->terms * d, rows = lloyd->brief->sample->rows;
    const struct code_trace *trace = &lloyd->trace;
    double *uses = allocate(codewords->count + 1, sizeof *uses);
    for (size_t row = 0; row < rows; row++)
        uses[trace->symbols[row * trace->stride]]++;
    for (size_t k = 1; k < codewords->count; k++) {
        size_t busy = 1;
        for (size_t other = 2; other < codewords->count; other++)
            busy = uses[other] > uses[busy] ? other : busy;
        if (uses[k] >= MIN(8, uses[busy] / 8))
            continue;
        uses[k] = uses[busy] /= 2;
        const size_t pick = random_below(rng, rows);
        for (size_t j = 0; j < stride; j++) {
            const double apart = j < d ? 0.3 * (trace->aims[pick * d + j] - trace->reached[pick * d + j]) : 0;
            codewords->coefficients[k * stride + j] = codewords->coefficients[busy * stride + j] + apart;
        }
        for (size_t row = 0; row < rows; row += 2)
            if ((size_t)trace->symbols[row * trace->stride] == busy)
                trace->symbols[row * trace->stride] = (int32_t)k;
    }
    free(uses);
}

Slipcast__Tier *tier_design_codebook(const struct tier_brief *brief)
{
    const int rounds = brief->length > 7 ? 36 : 20;
    const bool looks_ahead = brief->length > 1 && brief->model->cadence_s;
    const uint32_t beam = !looks_ahead ? 1 : brief->length < 8 ? 8 : 48;
    struct codewords codewords = codewords_create(brief->space, codebook_size(brief));
    struct lloyd lloyd = lloyd_start(brief, codewords.count);
    struct random rng = {brief->seed};
    draw_codewords(&codewords, &lloyd, &rng);
    write_codebook(&codewords, &lloyd);
    for (int round = 0; round < rounds; round++) {
        lloyd.tier->guide->beam = round + 4 < rounds ? MIN(beam, 8) : beam;
        lloyd_search(&lloyd, round + 1 < rounds ? 0.7 : 0);
        codewords_fit(&codewords, &lloyd);
        if (round + 6 < rounds)
            revive_codewords(&codewords, &lloyd, &rng);
        write_codebook(&codewords, &lloyd);
        tier_fit_odds(lloyd.tier, brief->space, brief->sample, &lloyd.trace);
    }
    free(codewords.coefficients);
    return lloyd_finish(&lloyd);
}
