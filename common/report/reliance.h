/* Which sensors the message depends on: each input in turn is given the values of another part of the record,
 * and the prediction is made again. */
#pragma once

#include "report/trial.h"

enum { RELIANCE_MAX_INPUTS = 64 };

struct reliance {
    struct input_reliance {
        size_t column; /* of the model's schema */
        double
            share; /* of the change that all inputs together make to the prediction, as bound_distortion() */
        double error_rise;         /* 0.1 for an error a tenth higher */
    } inputs[RELIANCE_MAX_INPUTS]; /* the most relied on first */
    size_t count;                  /* 0 if the model has more inputs than that */
};

struct reliance reliance_measure(const struct trial *trial);
