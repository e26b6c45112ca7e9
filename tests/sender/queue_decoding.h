/* Predictions in a form that is easy to compare: from a sender's queue, or from the codec with no daemon. */
#pragma once

#include "link/dispatch.h"
#include "model/model.h"

struct prediction {
    int64_t time_s;
    uint64_t digest; /* of the outputs' exact bits and of `known_at` */
};

/* Zero-initialise; free() the items. */
struct predictions {
    struct prediction *items;
    size_t count;
};

void predictions_add(struct predictions *list, const struct model *model, int64_t time_s, int64_t known_at_s,
                     const float *outputs);

bool predictions_equal(const struct predictions *one, const struct predictions *other);

/* Appends those of every queued block. `models` ends with NULL. Stops at a block that cannot be read. */
void predictions_of_queue(struct predictions *list, const struct queue *queue,
                          const struct model *const *models);

/* Appends what `encode --block` and `decode` make of CSV text. */
void predictions_of_text(struct predictions *list, const struct model *model, const char *text, size_t block);
