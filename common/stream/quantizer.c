#include "stream/quantizer.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

struct quantizer {
    const struct model *model;
    const struct code *code;
    struct search *search;
    struct search_tables *tables[CODE_MAX_TIERS]; /* each made when first needed */
    float *surprises;                             /* codewords × outputs */
    size_t room;
    int64_t *slots;
    float *points;
    int32_t *symbols;
};

struct quantizer *quantizer_create(const struct model *model, const struct code *code)
{
    struct quantizer *quantizer = allocate(1, sizeof *quantizer);
    quantizer->model = model;
    quantizer->code = code;
    quantizer->search = search_create();
    return quantizer;
}

void quantizer_free(struct quantizer *quantizer)
{
    if (!quantizer)
        return;
    for (size_t i = 0; i < CODE_MAX_TIERS; i++)
        search_tables_free(quantizer->tables[i]);
    search_free(quantizer->search);
    free(quantizer->surprises);
    free(quantizer->slots);
    free(quantizer->points);
    free(quantizer->symbols);
    free(quantizer);
}

void class_surprises(const float *probabilities, size_t count, float *surprises)
{
    for (size_t i = 0; i < count; i++)
        surprises[i] = -log2f(fmaxf(probabilities[i], 1e-30F));
}

float class_cross_entropy(const float *probabilities, const float *surprises, size_t count)
{
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += probabilities[i] * surprises[i];
    return sum;
}

static float *codeword_surprises(const struct quantizer *quantizer, const struct search_tables *tables)
{
    const size_t outputs = quantizer->model->output_count;
    float *surprises = allocate(tables->codewords * outputs, sizeof *surprises);
    for (size_t k = 0; k < tables->codewords; k++) {
        float message[CODE_MAX_DIMENSIONS], *row = surprises + k * outputs;
        code_point_message(quantizer->code, 0, tables->phases[0].codewords + k * tables->width, message);
        model_decode(quantizer->model, message, 0, row);
        class_surprises(row, outputs, row);
    }
    return surprises;
}

static int32_t least_divergent(struct quantizer *quantizer, const float *message, float price)
{
    const struct search_tables *tables = quantizer->tables[0];
    const size_t outputs = quantizer->model->output_count;
    if (!quantizer->surprises)
        quantizer->surprises = codeword_surprises(quantizer, tables);
    float probabilities[MODEL_MAX_OUTPUTS], least = INFINITY;
    int32_t best = 0;
    model_decode(quantizer->model, message, 0, probabilities);
    for (size_t k = 0; k < tables->codewords; k++) {
        const float cost = class_cross_entropy(probabilities, quantizer->surprises + k * outputs, outputs) +
                           price * stage_symbol_bits(&tables->stages[0], 0, 0, 0, k);
        if (cost < least) {
            least = cost;
            best = (int32_t)k;
        }
    }
    return best;
}

static void make_room(struct quantizer *quantizer, size_t readings)
{
    if (readings <= quantizer->room)
        return;
    const struct code *code = quantizer->code;
    size_t stride = 0;
    for (size_t tier = 0; tier < code->tables->n_tiers; tier++)
        stride = MAX(stride, state_symbol_count(code, tier));
    quantizer->room = readings;
    quantizer->slots = reallocate(quantizer->slots, readings, sizeof *quantizer->slots);
    quantizer->points = reallocate(quantizer->points, readings * code->dimensions, sizeof *quantizer->points);
    free(quantizer->symbols);
    quantizer->symbols = allocate(readings * stride, sizeof *quantizer->symbols);
}

int32_t *quantizer_choose(struct quantizer *quantizer, const struct state *state, size_t length,
                          size_t readings, const int64_t *times_s, const float *messages)
{
    const struct code *code = quantizer->code;
    const size_t d = code->dimensions, tier = code_tier(code, length);
    const float price = code_price(code, length);
    make_room(quantizer, readings);
    if (!quantizer->tables[tier])
        quantizer->tables[tier] = search_tables_create(code, tier);
    if (code->tables->by_divergence) {
        for (size_t i = 0; i < readings; i++)
            quantizer->symbols[i * state_symbol_count(code, tier)] =
                least_divergent(quantizer, messages + i * d, price);
        return quantizer->symbols;
    }
    for (size_t i = 0; i < readings; i++) {
        quantizer->slots[i] = model_slot(quantizer->model, times_s[i]);
        code_point(code, quantizer->slots[i], messages + i * d, quantizer->points + i * d);
    }
    const struct search_block block = {readings, quantizer->slots, quantizer->points, price};
    search_run(quantizer->search, code, tier, quantizer->tables[tier], state, &block, quantizer->symbols);
    return quantizer->symbols;
}

const float *quantizer_aim(const struct quantizer *quantizer, size_t reading)
{
    return search_aim(quantizer->search, reading);
}
