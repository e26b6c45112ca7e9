/* A codeword stays in the state for many readings, so its worth cannot be judged at the reading that sends
 * it. Paths are therefore ranked by their cost so far plus an estimate of the cost to come, which is exact if
 * bits are quadratic in the codeword (linear-quadratic tracking). With x the points, s the state and A the
 * predictor:
 *
 *     cost from reading t on  = (s - mₜ)ᵀ·W·(s - mₜ)           W is the metric, mₜ the aim
 *     of which after t        = eᵀ·G·e,  e = mₜ₊₁ - A·s         W - G is the slack
 *     mₜ = xₜ + pull·(mₜ₊₁ - A·xₜ)                              and mₜ = xₜ at the block's end
 *
 * So going from t to t + 1 by the codeword c adds eᵀ·slack·e - 2·eᵀ·W·c + cᵀ·W·c + price · bits to a path's
 * score. The trellis axes are orthogonal under W, so each is quantized by itself. */
#include "codec/search.h"

#include "base/memory.h"
#include "base/vectorise.h"
#include "codec/beam.h"
#include "codec/trellis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    WINDOW_STEPS = 4096, /* the best path is settled after this many symbols, which bounds the memory */
    MERGE_PLACES = 1024,
    WIDEST_BITS = 12, /* a path that is this many bits behind the best is given up */
    TRAIL_SHIFT = 2,  /* a trail forgets a reading after 64 / this many more */
};

struct path {
    float score;
    uint32_t activity, trellis;

    uint8_t level;
    uint8_t row;    /* of `points`; during the axes, the row from before them */
    uint64_t trail; /* a hash of the latest readings' symbols */
};

struct link {
    int16_t symbol;
    uint8_t parent;
};

typedef float row[CODE_MAX_DIMENSIONS];

struct search {
    const struct code *code;
    const struct search_tables *tables;
    float price;
    struct cutoff cutoffs[1 + CODE_MAX_DIMENSIONS];

    size_t count; /* of paths */
    struct path paths[CODE_MAX_BEAM];
    row points[CODE_MAX_BEAM], predicted[CODE_MAX_BEAM], coordinates[CODE_MAX_BEAM];
    row escape;
    uint8_t merge_owner[MERGE_PLACES];

    struct link *links; /* a row of `beam` for each symbol of the window */
    float *scores, *aims;
    size_t link_room, score_room, aim_room;
};

struct search *search_create(void)
{
    return allocate(1, sizeof(struct search));
}

void search_free(struct search *search)
{
    if (!search)
        return;
    free(search->links);
    free(search->scores);
    free(search->aims);
    free(search);
}

static void *with_room(void *block, size_t *room, size_t count, size_t size)
{
    if (count <= *room)
        return block;
    *room = count;
    return reallocate(block, count, size);
}

/* out = in · matrix, for d rows of `width`. */
KERNEL_PART void product(float *restrict out, const float *in, const float *matrix, size_t d, size_t width)
{
    size_t j = 0;
    for (; j + 2 * (size_t)LANES <= width; j += 2 * (size_t)LANES) {
        floats low = {0}, high = {0};
        for (size_t i = 0; i < d; i++) {
            low += in[i] * *(const floats *)(matrix + i * width + j);
            high += in[i] * *(const floats *)(matrix + i * width + j + LANES);
        }
        *(floats *)(out + j) = low;
        *(floats *)(out + j + LANES) = high;
    }
    if (j < width) {
        floats sum = {0};
        for (size_t i = 0; i < d; i++)
            sum += in[i] * *(const floats *)(matrix + i * width + j);
        *(floats *)(out + j) = sum;
    }
}

/* out = a + scale · b */
KERNEL_PART void combine(float *out, const float *a, float scale, const float *b, size_t width)
{
    for (size_t j = 0; j < width; j += LANES)
        *(floats *)(out + j) = *(const floats *)(a + j) + scale * *(const floats *)(b + j);
}

KERNEL_PART void copy(float *out, const float *in, size_t width)
{
    combine(out, in, 0, in, width);
}

KERNEL_PART float dot(const float *a, const float *b, size_t width)
{
    floats sum = {0};
    for (size_t j = 0; j < width; j += LANES)
        sum += *(const floats *)(a + j) * *(const floats *)(b + j);
    return ((sum[0] + sum[4]) + (sum[1] + sum[5])) + ((sum[2] + sum[6]) + (sum[3] + sum[7]));
}

KERNEL_PART float metric_norm(const struct search_tables *tables, size_t phase, const float *vector)
{
    row weighted;
    product(weighted, vector, tables->phases[phase].metric, tables->d, tables->width);
    return dot(weighted, vector, tables->width);
}

const float *search_aim(const struct search *search, size_t reading)
{
    return search->aims + reading * search->tables->width;
}

VECTORISED static void take_aim(struct search *search, const struct search_block *block)
{
    const size_t d = search->tables->d, width = search->tables->width;
    memset(search->aims, 0, block->readings * width * sizeof(float));
    for (size_t t = block->readings; t-- > 0;) {
        float *aim = search->aims + t * width;
        memcpy(aim, block->points + t * d, d * sizeof *aim);
        if (t + 1 == block->readings || block->slots[t + 1] != block->slots[t] + 1)
            continue;
        const struct phase_tables *next =
            &search->tables->phases[code_phase(search->code, block->slots[t + 1])];
        row news, pulled;
        product(news, aim, next->predictor, d, width);
        combine(news, aim + width, -1, news, width);
        product(pulled, news, next->pull, d, width);
        combine(aim, aim, 1, pulled, width);
    }
}

VECTORISED static void predict_paths(struct search *search, int64_t from, int64_t to)
{
    const size_t d = search->tables->d, width = search->tables->width;
    for (size_t i = 0; i < search->count; i++)
        copy(search->predicted[i], search->points[i], width);
    for (int64_t slot = code_first_step(from, to); slot <= to; slot++) {
        const float *predictor = search->tables->phases[code_phase(search->code, slot)].predictor;
        for (size_t i = 0; i < search->count; i++) {
            row next;
            product(next, search->predicted[i], predictor, d, width);
            copy(search->predicted[i], next, width);
        }
    }
}

/* One reading of the window. */
struct turn {
    size_t phase, beam;
    const float *aim;
    struct link *links;
    int32_t *escape_steps;
};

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
        row miss;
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

static uint64_t stir(uint64_t trail, int32_t symbol, size_t stage)
{
    const uint64_t mixed = ((uint64_t)(uint32_t)symbol << 8 | (stage + 1)) * 0x9e3779b97f4a7c15U;
    return trail ^ (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9U;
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

/* Finds each path's coordinates, and takes their share out of its score: each axis puts back what it leaves.
 */
VECTORISED static void project_on_axes(struct search *search, const struct turn *turn)
{
    const struct search_tables *tables = search->tables;
    const struct phase_tables *phase = &tables->phases[turn->phase];
    for (size_t i = 0; i < search->count; i++) {
        row miss;
        combine(miss, turn->aim, -1, search->points[i], tables->width);
        product(search->coordinates[i], miss, phase->axis_probes, tables->d, tables->axis_width);
        for (size_t k = 0; k < tables->axes; k++)
            search->paths[i].score -=
                phase->axis_norms[k] * search->coordinates[i][k] * search->coordinates[i][k];
    }
}

/* Each path has two ways on: the levels on both sides of its coordinate, as indices for a positive one. */
static void score_levels(struct search *search, const struct turn *turn, size_t axis, int32_t *indices)
{
    const struct stage_bits *bits = &search->tables->stages[1 + axis];
    const float norm = search->tables->phases[turn->phase].axis_norms[axis];
    const bool fine = search->tables->tier->stages[1 + axis]->fine;
    const float highest = (float)trellis_least_magnitude((unsigned)bits->symbols) - 2;
    for (size_t i = 0; i < search->count; i++) {
        const struct path *path = &search->paths[i];
        const unsigned grid = trellis_grid(path->trellis);
        const float size = fabsf(search->coordinates[path->row][axis]), place = (size + (float)grid) / 2;
        const int32_t below = (int32_t)(place < highest ? place : highest);
        for (int32_t side = 0; side < 2; side++) {
            const int32_t index = fine && grid && below + side == 0 ? -1 : below + side;
            const float miss = size - (float)trellis_half_steps(grid, index);
            const float length =
                stage_symbol_bits(bits, turn->phase, path->level, grid, trellis_token((unsigned)abs(index)));
            indices[2 * i + (size_t)side] = index;
            search->scores[2 * i + (size_t)side] = path->score + norm * miss * miss + search->price * length;
        }
    }
    for (size_t i = 2 * search->count; i < WHOLE_LANES(2 * search->count); i++)
        search->scores[i] = INFINITY;
}

static void choose_levels(struct search *search, const struct turn *turn, size_t axis, size_t beam,
                          int16_t *grids)
{
    int32_t indices[2 * CODE_MAX_BEAM];
    uint32_t places[CODE_MAX_BEAM];
    struct path parents[CODE_MAX_BEAM];
    struct link *links = turn->links + (1 + axis) * turn->beam;
    float best;
    score_levels(search, turn, axis, indices);
    memcpy(parents, search->paths, search->count * sizeof *parents);
    search->count = beam_select(search->scores, WHOLE_LANES(2 * search->count), beam,
                                &search->cutoffs[1 + axis], places, &best);
    for (size_t i = 0; i < search->count; i++) {
        struct path *path = &search->paths[i];
        *path = parents[places[i] / 2];
        const int32_t outward = indices[places[i]];
        const int32_t index = search->coordinates[path->row][axis] < 0 ? -outward : outward;
        grids[i] = (int16_t)trellis_grid(path->trellis);
        path->score = search->scores[places[i]] - best;
        path->activity += search->tables->tier->stages[1 + axis]->energy[trellis_token((unsigned)abs(index))];
        path->trellis = trellis_next(path->trellis, index, search->tables->tier->stages[1 + axis]->fine);
        path->trail = stir(path->trail, index, 1 + axis);
        links[i] = (struct link){(int16_t)index, (uint8_t)(places[i] / 2)};
    }
}

VECTORISED static void walk_axes(struct search *search, const struct turn *turn, size_t last_beam)
{
    const struct search_tables *tables = search->tables;
    const size_t width = tables->width;
    int16_t grids[CODE_MAX_DIMENSIONS][CODE_MAX_BEAM];
    project_on_axes(search, turn);
    for (size_t i = 0; i < search->count; i++)
        copy(search->predicted[i], search->points[i], width);
    for (size_t axis = 0; axis < tables->axes; axis++)
        choose_levels(search, turn, axis, axis + 1 < tables->axes ? turn->beam : last_beam, grids[axis]);
    for (size_t i = 0; i < search->count; i++) {
        copy(search->points[i], search->predicted[search->paths[i].row], width);
        for (size_t axis = tables->axes, at = i; axis-- > 0;) {
            const struct link link = turn->links[(1 + axis) * turn->beam + at];
            const float half_steps = (float)trellis_half_steps((unsigned)grids[axis][at], link.symbol);
            combine(search->points[i], search->points[i], half_steps,
                    tables->phases[turn->phase].axes + axis * width, width);
            at = link.parent;
        }
    }
}

/* Paths that have long sent the same symbols are in nearly the same state, and only the best of them can win.
 * Dropping the others makes room for paths that differ. `links` are those of the reading's last symbol. */
static void merge_twins(struct search *search, struct link *links)
{
    size_t kept = 0;
    for (size_t i = 0; i < search->count; i++) {
        const struct path path = search->paths[i];
        uint8_t *owner = &search->merge_owner[(path.trail * 0x9e3779b97f4a7c15U >> 32) % MERGE_PLACES];
        const bool twin = *owner < kept && search->paths[*owner].trail == path.trail &&
                          search->paths[*owner].trellis == path.trellis;
        if (twin && path.score >= search->paths[*owner].score)
            continue;
        const size_t to = twin ? *owner : kept++;
        *owner = (uint8_t)to;
        if (to == i)
            continue;
        search->paths[to] = path;
        links[to] = links[i];
        memcpy(search->points[to], search->points[i], search->tables->width * sizeof(float));
    }
    search->count = kept;
}

static void start_from(struct search *search, const struct state *state)
{
    search->count = 1;
    search->paths[0] = (struct path){.activity = state->activity, .trellis = state->trellis};
    memset(search->points[0], 0, search->tables->width * sizeof(float));
    state_point(search->code, state, search->points[0]);
}

/* Searches readings [first, end) and writes the best path's symbols. */
static void search_window(struct search *search, const struct search_block *block, size_t first, size_t end,
                          int64_t slot, int32_t *symbols)
{
    const size_t stages = 1 + search->tables->axes, stride = stages + search->tables->d;
    const size_t beam = search->tables->tier->guide->beam;
    for (size_t t = first; t < end; slot = block->slots[t++]) {
        const struct turn turn = {code_phase(search->code, block->slots[t]), beam, search_aim(search, t),
                                  search->links + (t - first) * stages * beam, symbols + t * stride + stages};
        const size_t last_beam = t + 1 < end ? beam : 1;
        predict_paths(search, slot, block->slots[t]);
        score_codewords(search, &turn);
        choose_codewords(search, &turn, stages > 1 ? beam : last_beam);
        if (stages > 1)
            walk_axes(search, &turn, last_beam);
        merge_twins(search, turn.links + (stages - 1) * beam);
    }
    for (size_t t = end, at = 0; t-- > first;)
        for (size_t stage = stages; stage-- > 0;) {
            const struct link link = search->links[((t - first) * stages + stage) * beam + at];
            symbols[t * stride + stage] = link.symbol;
            at = link.parent;
        }
}

void search_run(struct search *search, const struct code *code, size_t tier,
                const struct search_tables *tables, const struct state *state,
                const struct search_block *block, int32_t *symbols)
{
    const size_t stages = 1 + tables->axes, beam = tables->tier->guide->beam;
    const size_t window = MIN(block->readings, WINDOW_STEPS / stages);
    search->code = code;
    search->tables = tables;
    search->price = block->price;
    search->links =
        with_room(search->links, &search->link_room, window * stages * beam, sizeof *search->links);
    search->scores =
        with_room(search->scores, &search->score_room, beam * tables->stages[0].stride, sizeof(float));
    search->aims = with_room(search->aims, &search->aim_room, block->readings * tables->width, sizeof(float));
    for (size_t i = 0; i < stages; i++)
        search->cutoffs[i] = (struct cutoff){WIDEST_BITS * block->price, WIDEST_BITS * block->price};
    take_aim(search, block);
    struct state settled = *state;
    for (size_t first = 0; first < block->readings; first += window) {
        const size_t end = MIN(first + window, block->readings);
        start_from(search, &settled);
        search_window(search, block, first, end, settled.slot, symbols);
        for (size_t t = first; end < block->readings && t < end; t++)
            state_step(code, &settled, tier, block->slots[t], NULL, symbols + t * (stages + tables->d));
    }
}
