/* The figures of `eval` and `sweep` as JSON. docs/cost.md lists the keys. Every result is a new reference. */
#pragma once

#include "report/evaluation.h"

#include <jansson.h>

/* null if it is not finite. */
json_t *json_figure(double value);

/* Sets PREFIXrmse, or PREFIXcross_entropy_bits and PREFIXaccuracy. */
void json_set_error(json_t *object, const struct model *model, const char *prefix, double error,
                    double accuracy);

/* The readings, and the errors that a code is compared with. */
json_t *trial_to_json(const struct trial *trial);

json_t *evaluation_to_json(const struct evaluation *evaluation, const struct trial *trial);

/* To standard output. Takes the reference. */
void json_print_figures(json_t *figures);
