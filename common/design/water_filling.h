/* The Gaussian channel that reaches a distortion with the least information, reading by reading: of what the
 * receiver does not yet know, every axis above a water level is observed until it is down to that level, and
 * the others not at all. It gives the bound, and a first guess at a code. */
#pragma once

#include "codec/code.h"

struct water_filling {
    double level;
    double bits, distortion, wet_axes; /* means over the day; distortion is between points */
    double *variances;                 /* phases × d, largest first: of what is unknown before a reading */
    double *axes;                      /* phases × d × d, a row each */
};

/* `news` is from code_space_news(). Zero-initialise the result; it may be filled many times before it is
 * freed. */
void water_fill(struct water_filling *filling, const struct code *code, const double *news, double level);
void water_filling_free(struct water_filling *filling);
