/* Runs a trial's readings through the real sending and serving ends under one rule, and measures the bits,
 * the bill and both errors. */
#pragma once

#include "design/bound.h"
#include "report/trial.h"
#include "stream/rule.h"

/* Errors are model_error()'s. A figure that does not apply is NaN. */
struct evaluation {
    struct rule rule;
    size_t readings, blocks;
    double payload_bits;   /* a reading */
    struct link_cost cost; /* of all the readings */
    double billed_bytes_per_month;

    /* Of each reading's prediction. A block's search sees later readings, so in a time series this is the
     * larger of the plain error and the unquantized one with the distortion added. */
    double error, accuracy;
    double distortion; /* the mean bound_distortion() */

    /* Of what a client asking at each reading's time is told, from the first block on. Needs times. */
    double served_error, served_accuracy;
    struct marks decoded, served;

    struct bound bound; /* after evaluation_add_bound() */
};

/* `served_outputs` is NULL, or rows × outputs to fill, with NaN before the first block. */
struct evaluation evaluate(const struct trial *trial, const struct rule *rule, float *served_outputs);

/* I(X;M) at the evaluation's error. */
void evaluation_add_bound(struct evaluation *evaluation, const struct trial *trial);

/* Both steps for each rule, on all cores. */
void evaluate_with_bounds(const struct trial *trial, const struct rule *rules, size_t count,
                          struct evaluation *evaluations);

void evaluation_free(struct evaluation *evaluation);

/* Blocks of 1, 16 and 1,024. */
void usual_rules(enum link_mode link, struct rule rules[RATING_LENGTHS]);
