/* How a prediction changes with its message, by finite differences through the decoder, whatever its form. */
#pragma once

#include "model/model.h"

/* `slopes` is message_size × outputs: of the outputs, or for classes of their logarithms. `nudges` gives the
 * step in each dimension. */
void sensitivity_slopes(const struct model *model, const float *message, int64_t time_s, const double *nudges,
                        double *slopes);

/* Adds the matrix H for which a small change δ of the message costs a bound_distortion() of δᵀ·H·δ. */
void sensitivity_add_curvature(const struct model *model, const float *outputs, const double *slopes,
                               double *curvature);

/* Moves a message so that its prediction changes, to first order, as `from` does to `to`. */
void sensitivity_follow(const struct model *model, float *message, int64_t time_s, const double *nudges,
                        const float *from, const float *to);
