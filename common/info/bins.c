#include "info/estimators.h"

#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS_A_BIN = 10, FEW_BINS = 6 };

/* With more of the rows alone in their cells, a first-order correction is not enough. What it leaves
 * grows with that share, so the share shrinks as the standard error does. */
static double most_lonely_share(size_t rows)
{
    return fmin(0.015, 1.5 / sqrt((double)rows));
}

static struct cells bin_side(const struct paired *sample, const struct paired_side *side, size_t bins)
{
    struct cells cells = cells_whole(sample->rows), column = {allocate(sample->rows, sizeof(uint32_t)), bins};
    cells_refine(&cells, side->classes, sample->rows);
    for (size_t i = 0; i < side->dimensions; i++) {
        for (size_t row = 0; row < sample->rows; row++)
            column.of[row] = (uint32_t)(paired_point(sample, side, row)[i] * (double)bins);
        cells_refine(&cells, column, sample->rows);
    }
    free(column.of);
    return cells;
}

struct binning {
    double nats, lonely_share;
    size_t occupied;
};

static struct binning score_bins(const struct paired *sample, size_t bins, double *nats)
{
    size_t rows = sample->rows;
    struct cells x = bin_side(sample, &sample->x, bins), y = bin_side(sample, &sample->y, bins);
    struct cells joint = cells_cross(x, y, rows);
    size_t *in_x = cells_sizes(x, rows), *in_y = cells_sizes(y, rows), *in_joint = cells_sizes(joint, rows);
    /* Counting underestimates each of the three entropies by (occupied cells - 1) / 2N. */
    double bias = ((double)joint.count - (double)x.count - (double)y.count + 1) / 2 / (double)rows;
    struct binning binning = {.occupied = joint.count};
    for (size_t row = 0; row < rows; row++) {
        double expected = (double)in_x[x.of[row]] * (double)in_y[y.of[row]] / (double)rows;
        nats[row] = log((double)in_joint[joint.of[row]] / expected) - bias;
        binning.nats += nats[row] / (double)rows;
        binning.lonely_share += in_joint[joint.of[row]] == 1 ? 1 / (double)rows : 0;
    }
    free(in_x);
    free(in_y);
    free(in_joint);
    free(x.of);
    free(y.of);
    free(joint.of);
    return binning;
}

void estimate_by_bins(const struct paired *sample, struct pointwise *terms)
{
    size_t best_bins = 2, finest = 2;
    struct binning best = score_bins(sample, best_bins, terms->nats);
    double *nats = allocate(sample->rows, sizeof *nats);
    for (size_t bins = 3; sample->dimensions > 0 && bins * ROWS_A_BIN <= sample->rows;
         bins += MAX(bins / 3, (size_t)1)) {
        struct binning binning = score_bins(sample, bins, nats);
        if (binning.lonely_share > most_lonely_share(sample->rows))
            break;
        finest = bins;
        /* Finer bins must gain more than chance gives them, or picking the largest would add a bias. */
        double chance =
            sqrt(fmax((double)binning.occupied - (double)best.occupied, 0) / 2) / (double)sample->rows;
        if (binning.nats > best.nats + chance) {
            best = binning;
            best_bins = bins;
            memcpy(terms->nats, nats, sample->rows * sizeof *nats);
        }
    }
    free(nats);
    terms->lonely_share = best.lonely_share;
    terms->coarse = sample->dimensions > 0 && best_bins == finest && finest < FEW_BINS;
    if (sample->dimensions > 0)
        snprintf(terms->setting, sizeof terms->setting, "%zu bins a column", best_bins);
    else
        snprintf(terms->setting, sizeof terms->setting, "counts in %zu combinations of classes",
                 best.occupied);
}
