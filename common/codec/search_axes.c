/* The search's steps along the trellis-coded axes. */
#include "codec/search_paths.h"

#include "base/memory.h"
#include "codec/trellis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
                          uint8_t *grids)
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
        grids[i] = (uint8_t)trellis_grid(path->trellis);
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

    project_on_axes(search, turn);
    for (size_t i = 0; i < search->count; i++)
        copy(search->predicted[i], search->points[i], width);
    for (size_t axis = 0; axis < tables->axes; axis++)
        choose_levels(search, turn, axis, axis + 1 < tables->axes ? turn->beam : last_beam,
                      search->grids[axis]);
    for (size_t i = 0; i < search->count; i++) {
        copy(search->points[i], search->predicted[search->paths[i].row], width);
        for (size_t axis = tables->axes, at = i; axis-- > 0;) {
            const struct link link = turn->links[(1 + axis) * turn->beam + at];
            const float half_steps = (float)trellis_half_steps(search->grids[axis][at], link.symbol);
            combine(search->points[i], search->points[i], half_steps,
                    tables->phases[turn->phase].axes + axis * width, width);
            at = link.parent;
        }
    }
}

void search_axes(struct search *search, const struct turn *turn, size_t beam)
{
    walk_axes(search, turn, beam);
}
