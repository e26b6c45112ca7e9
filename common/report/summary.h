/* The one short table that `train`, `eval` and the demo print: a column for each way of closing blocks. */
#pragma once

#include "report/evaluation.h"
#include "stream/budget.h"

enum { SUMMARY_MAX_COLUMNS = 4 };

/* A figure that is NaN is left out. Bits and stream bytes are a reading's. */
struct summary_column {
    char title[32];
    double independent_bound_bits, bound_bits, payload_bits;
    double stream_bytes; /* predicted; a caller that has counted them sets this and `counted` */
    double billed_bytes_per_month;
    double error, served_error, accuracy;
    bool counted;
};

struct summary {
    const struct model *model;
    struct summary_column columns[SUMMARY_MAX_COLUMNS];
    size_t column_count;
    enum link_mode link;
    const char *bound_estimator;
    double uncompressed_error, persistence_error;
    double uncompressed_accuracy, persistence_accuracy;
};

/* For `train`: the held-out rating, for blocks of 1, 16 and 1,024. `persistence_error` may be NaN. */
struct summary summary_of_rating(const struct model *model, double persistence_error);

/* For the demo: runs the readings (from table_load_as() with the model's schema) through both ends under each
 * rule, such as {.block = 8}. */
struct summary summary_measure(const struct model *model, const struct table *table, const struct rule *rules,
                               size_t rule_count);

struct summary summary_of_evaluations(const struct trial *trial, const struct evaluation *evaluations,
                                      size_t count);

void summary_format(const struct summary *summary, struct buffer *out);
