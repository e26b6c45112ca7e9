/* Fits how likely each of a tier's symbols is, as a product of three factors: by time of day, by recent
 * activity, and by the trellis's grid. */
#pragma once

#include "design/code_trial.h"

/* From the symbols in the trace. Sets the energies and the activity's steps too. */
void tier_fit_odds(Slipcast__Tier *tier, const struct code *code, const struct code_sample *sample,
                   const struct code_trace *trace);

/* The same odds whatever the circumstances. `shares` need not add up to anything. */
void stage_set_odds(Slipcast__Stage *stage, const double *shares);
