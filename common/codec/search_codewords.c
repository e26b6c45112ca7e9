/* The search's step through the codebook, or its escape. */
#include "codec/search_paths.h"

#include "base/memory.h"
#include "codec/trellis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

KERNEL_PART float metric_norm(const struct search_tables *tables, size_t phase, const float *vector)
{
    row weighted;
    product(weighted, vector, tables->phases[phase].metric, tables->d, tables->width);
    return dot(weighted, vector, tables->width);
}

/* Makes search->escape the jump from a path to the aim, and returns what it adds to the score beside its
 * symbol. */
static float try_escape(struct search *search, const struct turn *turn, const float *miss, float miss_norm)
{
    const struct search_tables *tables = search->tables;
    const float size = (float)tables->tier->escape_step / POINT_ONE, most = (float)ESCAPE_LIMIT / 2;
    float bits = 0;
    row left = {0};
    memset(search->escape, 0, sizeof search->escape);
    for (size_t i = 0; i < tables->d; i++) {
        const float steps = fminf(fmaxf(rintf(miss[i] / size), -most), most);
        int length;
        frexpf(steps, &length);
        bits += (float)(2 * length + 1);
        turn->escape_steps[i] = (int32_t)steps;
        search->escape[i] = steps * size;
        left[i] = miss[i] - search->escape[i];
    }
    return metric_norm(tables, turn->phase, left) - miss_norm + search->price * bits;
}

/* The share of a miss that the axes could remove. */
KERNEL_PART float norm_within_axes(const struct search_tables *tables, size_t phase, const float *miss)
{
    row coordinates;
    float norm = 0;
    product(coordinates, miss, tables->phases[phase].axis_probes, tables->d, tables->axis_width);
    for (size_t k = 0; k < tables->axes; k++) {
        const float reach = 2 * (float)trellis_least_magnitude((unsigned)tables->stages[1 + k].symbols) - 2;
        const float size = fabsf(coordinates[k]), beyond = MAX(size - reach, 0);
        norm += tables->phases[phase].axis_norms[k] * (size * size - beyond * beyond);
    }
    return norm;
}

VECTORISED static void score_codewords(struct search *search, const struct turn *turn)
{
    const struct search_tables *tables = search->tables;
    const struct phase_tables *phase = &tables->phases[turn->phase];
    const struct stage_bits *bits = &tables->stages[0];
    const size_t width = tables->width, stride = bits->stride;
    const float price = search->price;
    bool escape_tried = false;
    for (size_t i = 0; i < search->count; i++) {
        struct path *path = &search->paths[i];
        float *miss = search->miss;
        float probed[CODE_MAX_DIMENSIONS + CODE_MAX_CODEWORDS + LANES];
        combine(miss, turn->aim, -1, search->predicted[i], width);
        product(probed, miss, phase->probes, tables->d, tables->probe_width);
        path->level = (uint8_t)state_activity_level(tables->tier, path->activity);

        const float start = path->score + dot(probed, miss, width);
        const float common = start + price * stage_total_bits(bits, turn->phase, path->level, 0);
        float *scores = search->scores + i * stride;
        for (size_t k = 0; k < stride; k += LANES) {
            const floats length = *(const floats *)(bits->by_phase + turn->phase * stride + k) +
                                  *(const floats *)(bits->by_activity + path->level * stride + k) +
                                  *(const floats *)(bits->by_grid + k);
            *(floats *)(scores + k) = common + price * length + *(const floats *)(probed + width + k) +
                                      *(const floats *)(phase->codeword_norms + k);
        }
        /* Only the leading path may escape, so that a reading has one jump to remember. */
        if (escape_tried || path->score > 0)
            continue;
        escape_tried = true;
        const float miss_norm = metric_norm(tables, turn->phase, miss);
        if (miss_norm - norm_within_axes(tables, turn->phase, miss) > tables->tier->guide->escape_above)
            scores[tables->codewords] =
                start + try_escape(search, turn, miss, miss_norm) +
                price * stage_symbol_bits(bits, turn->phase, path->level, 0, tables->codewords);
    }
}

VECTORISED static void choose_codewords(struct search *search, const struct turn *turn, size_t beam)
{
    const struct search_tables *tables = search->tables;
    const size_t width = tables->width;
    const uint32_t stride = (uint32_t)tables->stages[0].stride;
    uint32_t places[CODE_MAX_BEAM];
    struct path parents[CODE_MAX_BEAM];

    float best;
    memcpy(parents, search->paths, search->count * sizeof *parents);
    /* Before the axes a score still holds what they are about to remove, so it is no reason to drop a path.
     */
    struct cutoff unpruned = {CODE_FLOAT_LIMIT, CODE_FLOAT_LIMIT};
    search->count = beam_select(search->scores, search->count * stride, beam,
                                tables->axes ? &unpruned : search->cutoffs, places, &best);
    for (size_t i = 0; i < search->count; i++) {
        const uint32_t parent = places[i] / stride, index = places[i] % stride;
        struct path *path = &search->paths[i];
        *path = parents[parent];
        path->score = search->scores[places[i]] - best;
        path->activity = state_fade_activity(path->activity) + tables->tier->stages[0]->energy[index];

        path->trail = stir(path->trail << TRAIL_SHIFT, (int32_t)index, 0);
        path->row = (uint8_t)i;
        turn->links[i] = (struct link){(int16_t)index, (uint8_t)parent};
        const float *step = index < tables->codewords ? tables->phases[turn->phase].codewords + index * width
                                                      : search->escape;
        combine(search->points[i], search->predicted[parent], 1, step, width);
    }
}

void search_codewords(struct search *search, const struct turn *turn, size_t beam)
{
    score_codewords(search, turn);
    choose_codewords(search, turn, beam);
}
