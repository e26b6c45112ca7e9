#include "codec/code.h"

#include "base/memory.h"
#include "base/vectorise.h"
#include "codec/code_check.h"

#include <math.h>
#include <stdlib.h>

enum { DAY_S = 86400 };

struct code *code_from_message(const Slipcast__Code *message, size_t dimensions, struct error *err)
{
    if (!code_check(message, dimensions, err))
        return NULL;
    uint8_t *packed = allocate(slipcast__code__get_packed_size(message), 1);
    Slipcast__Code *copy = slipcast__code__unpack(NULL, slipcast__code__pack(message, packed), packed);
    free(packed);
    if (!copy) {
        error_set(err, STATUS_FAILED, "there is no memory for its code");
        return NULL;
    }
    return duplicate(&(struct code){copy, dimensions}, 1, sizeof(struct code));
}

const Slipcast__Code *code_message(const struct code *code)
{
    return code->tables;
}

void code_free(struct code *code)
{
    if (code)
        slipcast__code__free_unpacked(code->tables, NULL);
    free(code);
}

size_t code_phase(const struct code *code, int64_t slot)
{
    const int64_t second = (slot % DAY_S + DAY_S) * (int64_t)(code->tables->cadence_s % DAY_S) % DAY_S;
    return (size_t)second * code->tables->phases / DAY_S;
}

size_t code_tier(const struct code *code, size_t readings)
{
    size_t tier = code->tables->n_tiers - 1;
    while (tier && code->tables->tiers[tier]->least_readings > readings)
        tier--;
    return tier;
}

float code_price(const struct code *code, size_t readings)
{
    const size_t index = code_tier(code, readings);
    Slipcast__Tier *const *tier = code->tables->tiers + index;
    const float least = (float)tier[0]->least_readings;
    const float most =
        index + 1 < code->tables->n_tiers ? (float)tier[1]->least_readings - 1 : BLOCK_MAX_READINGS;
    const float share = most > least ? (1 / least - 1 / (float)readings) / (1 / least - 1 / most) : 0;
    return (1 - share) * tier[0]->guide->short_price + share * tier[0]->guide->long_price;
}

/* out += in · matrix */
VECTORISED static void add_product(float *restrict out, const float *in, const float *matrix, size_t d)
{
    for (size_t i = 0; i < d; i++)
        for (size_t j = 0; j < d; j++)
            out[j] += in[i] * matrix[i * d + j];
}

void code_point(const struct code *code, int64_t slot, const float *message, float *point)
{
    const size_t d = code->dimensions;
    const float *centre = code->tables->centres + code_phase(code, slot) * d;
    const float reach = (float)POINT_LIMIT / POINT_ONE / 2;
    float centred[CODE_MAX_DIMENSIONS] = {0};
    for (size_t i = 0; i < d; i++) {
        centred[i] = message[i] - centre[i];
        point[i] = 0;
    }
    add_product(point, centred, code->tables->to_point, d);
    for (size_t i = 0; i < d; i++)
        point[i] = isnan(point[i]) ? 0 : CLAMP(point[i], -reach, reach);
}

void code_point_message(const struct code *code, int64_t slot, const float *point, float *message)
{
    const size_t d = code->dimensions;
    const float *centre = code->tables->centres + code_phase(code, slot) * d;
    for (size_t i = 0; i < d; i++)
        message[i] = centre[i];
    add_product(message, point, code->tables->to_message, d);
}
