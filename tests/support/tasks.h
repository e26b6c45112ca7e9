/* The first stages of training, for tests that need no networks. */
#pragma once

#include "support/models.h"

/* The words of a command line; NULL for one that is not given. */
struct wish {
    const char *target, *horizon, *inputs, *excluded;
    int64_t window_s;
    bool classify;
};

/* Points into the wish. */
struct train_options options_of_wish(const struct wish *wish);

/* The CSV text as a dataset, or NULL with the error. */
struct dataset *try_dataset(const char *text, struct wish wish, struct error *err);

/* Failure fails the test. */
struct dataset *dataset_of_text(const char *text, struct wish wish);
struct dataset *station_dataset(size_t rows, struct wish wish);
