#include "report/profile.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/units.h"

#include <math.h>
#include <stdlib.h>

#define HEADROOM 1.1 /* for the reserve, so that the dearest budget does send every reading */

enum { UNTIMED_BLOCK = 16 };

/* Two significant digits, as a data plan has. */
static double round_up_cap(double bytes)
{
    double unit = fmax(pow(10, floor(log10(bytes)) - 1), 1000);
    return unit * ceil(bytes / unit);
}

/* Timetables from a block a day to every reading, and budgets over the same range. Most of the points lie
 * between a day and an hour, where the error moves. */
static void plan_curves(struct profile *profile, struct rule rule)
{
    static const double calls_a_day[COST_CURVE_POINTS] = {1,  1.4, 2,  3,  4,   6,   8,
                                                          12, 24,  48, 72, 144, 480, INFINITY};
    double readings_a_day = (double)DAY_S / (double)profile->trial->model->cadence_s;
    struct cost_curve *timetable = &profile->timetables[rule.link], *budget = &profile->budgets[rule.link];
    for (size_t i = 0; i < COST_CURVE_POINTS; i++) {
        double calls = fmin(calls_a_day[i], readings_a_day);
        size_t block = (size_t)CLAMP(round(readings_a_day / calls), 1, BLOCK_MAX_READINGS);
        if (timetable->count > 0 && timetable->points[timetable->count - 1].rule.block == block)
            continue;
        timetable->points[timetable->count++].rule = (struct rule){.block = block, .link = rule.link};
        rule.block = 0;
        rule.cap_bytes = round_up_cap(rule_least_cap_bytes(profile->trial->model, rule.link) +
                                      HEADROOM * 31 * fmax(calls - 1, 0) * rule_delivery_bytes(rule.link));
        if (budget->count == 0 || rule.cap_bytes > budget->points[budget->count - 1].rule.cap_bytes)
            budget->points[budget->count++].rule = rule;
    }
}

struct work {
    const struct trial *trial;
    struct evaluation *evaluations[2 * LINK_MODES * COST_CURVE_POINTS];
    size_t count;
};

static void evaluate_point(void *context, size_t index)
{
    struct work *work = context;
    struct rule rule = work->evaluations[index]->rule;
    *work->evaluations[index] = evaluate(work->trial, &rule, NULL);
}

static void measure_curves(struct profile *profile, struct rule rule)
{
    struct work work = {profile->trial};
    for (rule.link = 0; rule.link < (enum link_mode)LINK_MODES; rule.link++) {
        plan_curves(profile, rule);
        struct cost_curve *curves[] = {&profile->timetables[rule.link], &profile->budgets[rule.link]};
        for (size_t c = 0; c < COUNT_OF(curves); c++)
            for (size_t i = 0; i < curves[c]->count; i++)
                work.evaluations[work.count++] = &curves[c]->points[i];
    }
    parallel_run(work.count, evaluate_point, &work);
}

static struct rule advise(const struct profile *profile, struct rule rule)
{
    const struct cost_curve *budgets = &profile->budgets[rule.link];
    for (size_t i = 0; i < budgets->count; i++)
        if (budgets->points[i].served_error <=
            cost_curve_dearest(budgets)->served_error * (1 + PROFILE_SERVED_EXCESS))
            return budgets->points[i].rule;
    rule.block = profile->trial->model->cadence_s ? 1 : UNTIMED_BLOCK;
    return rule;
}

struct profile *profile_create(const struct trial *trial, const struct rule *rule)
{
    struct profile *profile = allocate(1, sizeof *profile);
    profile->trial = trial;
    struct rule rules[RATING_LENGTHS];
    usual_rules(rule->link, rules);
    evaluate_with_bounds(trial, rules, RATING_LENGTHS, profile->lengths);
    if (trial->model->cadence_s)
        measure_curves(profile, *rule);

    profile->advised = !rule->block && rule->cap_bytes == 0;
    struct rule chosen = profile->advised ? advise(profile, *rule) : *rule;
    profile->served = allocate(trial->rows * trial->model->output_count, sizeof(float));
    profile->chosen = evaluate(trial, &chosen, profile->served);
    evaluation_add_bound(&profile->chosen, trial);
    profile->reliance = reliance_measure(trial);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < RATING_LENGTHS; i++)
        evaluation_free(&profile->lengths[i]);
    for (size_t link = 0; link < LINK_MODES; link++)
        for (size_t i = 0; i < COST_CURVE_POINTS; i++) {
            evaluation_free(&profile->timetables[link].points[i]);
            evaluation_free(&profile->budgets[link].points[i]);
        }
    evaluation_free(&profile->chosen);
    free(profile->served);
    free(profile);
}

const struct evaluation *cost_curve_dearest(const struct cost_curve *curve)
{
    return &curve->points[curve->count - 1];
}

double cost_curve_bytes_at(const struct cost_curve *curve, double served_error)
{
    for (size_t i = 1; i < curve->count; i++) {
        const struct evaluation *cheap = &curve->points[i - 1], *dear = &curve->points[i];
        if (!(cheap->served_error >= served_error && served_error > dear->served_error))
            continue;
        double share = (cheap->served_error - served_error) / (cheap->served_error - dear->served_error);
        return cheap->billed_bytes_per_month *
               pow(dear->billed_bytes_per_month / cheap->billed_bytes_per_month, share);
    }
    return NAN;
}
