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
#include "codec/search_paths.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    WINDOW_STEPS = 4096, /* the best path is settled after this many symbols, which bounds the memory */
    WIDEST_BITS = 12,    /* a path that is this many bits behind the best is given up */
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
        search_codewords(search, &turn, stages > 1 ? beam : last_beam);
        if (stages > 1)
            search_axes(search, &turn, last_beam);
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
