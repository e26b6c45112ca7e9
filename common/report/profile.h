/* Everything that a report says about one model: its code at three block lengths, its served error against
 * the bill, the rule to deploy it with, and the inputs that it relies on. */
#pragma once

#include "report/evaluation.h"
#include "report/reliance.h"

#define PROFILE_SERVED_EXCESS                                                                                \
    0.05 /* the advised budget is the least within this of sending every reading                             \
          */

enum { COST_CURVE_POINTS = 14 };

/* Cheapest first. */
struct cost_curve {
    struct evaluation points[COST_CURVE_POINTS];
    size_t count;
};

struct profile {
    const struct trial *trial; /* borrowed */
    struct evaluation lengths[RATING_LENGTHS];
    struct cost_curve timetables[LINK_MODES], budgets[LINK_MODES]; /* empty without times */
    struct evaluation chosen;
    bool advised;  /* `chosen` is our rule, not the user's */
    float *served; /* rows × outputs under the chosen rule */
    struct reliance reliance;
};

/* `rule` gives the link and the billing day. Unless it has a block length or a cap, one is advised. */
struct profile *profile_create(const struct trial *trial, const struct rule *rule);
void profile_free(struct profile *profile);

/* The point that sends every reading. The curve is not empty. */
const struct evaluation *cost_curve_dearest(const struct cost_curve *curve);

/* The bytes a month at which a curve reaches this served error; NaN outside its range. */
double cost_curve_bytes_at(const struct cost_curve *curve, double served_error);
