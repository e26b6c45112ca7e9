/* Picks which candidates of a beam search live on, without sorting: it moves a cut-off until about the right
 * number of scores lie under it, which takes a few vector passes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct cutoff {
    float margin; /* over the best score; the last one found is the next first guess */
    float widest; /* nothing further from the best is worth keeping */
};

/* `count` is a multiple of LANES; unused scores are infinite. Writes the places of at least one and at most
 * `width` of the lowest scores, in order of place, and returns their number. */
size_t beam_select(const float *scores, size_t count, size_t width, struct cutoff *cutoff, uint32_t *places,
                   float *best);
