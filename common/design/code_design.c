#include "design/code_design.h"

#include "base/memory.h"

#include "design/bound.h"
#include "design/class_clusters.h"
#include "design/code_space.h"
#include "design/tier_design.h"
#include "design/tier_tables.h"

#include <math.h>

#include <stdlib.h>

static const struct {
    size_t shortest, typical, longest;
} lengths[] = {{1, 1, 1}, {2, 4, 7}, {8, 1024, 1024}};

/* The search's floats tell steps apart down to about this water level. */
#define LOWEST_LEVEL 1e-6

static double distortion_per_point(const struct model *model, const struct code *space,
                                   const struct code_sample *sample)
{
    const size_t d = space->dimensions;
    const float nudge = 0.05F;
    double sum = 0, count = 0;
    for (size_t row = 0; row < sample->rows; row += sample->rows / 1024 + 1) {
        float point[CODE_MAX_DIMENSIONS], message[CODE_MAX_DIMENSIONS], outputs[MODEL_MAX_OUTPUTS];
        code_point(space, sample->slots[row], sample->messages + row * d, point);
        point[0] += nudge;
        code_point_message(space, sample->slots[row], point, message);
        model_decode(model, message, sample->times_s[row], outputs);
        sum += bound_distortion(model, sample->noiseless + row * model->output_count, outputs);
        count++;
    }
    return MAX(sum / count / (nudge * nudge), 1e-30);
}

/* Finds the Gaussian channel that meets the demand, if any within reach does. */
static void guess_channel(struct water_filling *guess, const struct code *space, const double *news,
                          struct demand demand, double per_point)
{
    double low = LOWEST_LEVEL, high = 2;
    for (int halving = 0; halving < 8; halving++) {
        water_fill(guess, space, news, sqrt(low * high));
        const struct cost cost = {guess->bits, guess->distortion * per_point};
        *(demand_ratio(demand, cost) >= 1 ? &low : &high) = guess->level;
    }
}

static void scale_axes(Slipcast__Tier *tier, int32_t *const *vectors, double by)
{
    for (size_t i = 1; i < tier->n_stages; i++)
        for (size_t j = 0; vectors[i] && j < tier->stages[i]->n_vectors; j++)
            tier->stages[i]->vectors[j] =
                (int32_t)lrint(CLAMP(vectors[i][j] * by, -POINT_LIMIT, POINT_LIMIT));
}

/* Too much distortion is a broken promise, too little only a waste; and more of it must save bits. */
static bool is_nearer(struct demand demand, struct cost cost, struct cost best)
{
    const double miss = log(demand_ratio(demand, cost)), best_miss = log(demand_ratio(demand, best));
    if (!isnan(demand.bits))
        return fabs(miss) < fabs(best_miss);
    return best_miss < 0 ? miss > best_miss : miss >= 0 && cost.bits < 0.999 * best.bits;
}

static bool is_met(struct demand demand, struct cost cost)
{
    const double miss = log(demand_ratio(demand, cost));
    return fabs(miss) < 0.004 && (miss >= 0 || !isnan(demand.bits));
}

/* Moves the price, and with `steps_too` the trellis's steps along with it, until the judged readings meet the
 * demand. */
static struct cost settle_price(const struct tier_brief *brief, const struct code_sample *judged,
                                Slipcast__Tier *tier, size_t length, bool steps_too)
{
    enum { MOST_TRIES = 9 };
    int32_t *vectors[1 + CODE_MAX_DIMENSIONS] = {0};
    for (size_t i = 1; i < tier->n_stages; i++)
        vectors[i] = duplicate(tier->stages[i]->vectors, tier->stages[i]->n_vectors, sizeof(int32_t));
    const double start = tier->guide->long_price;
    double low = -INFINITY, high = INFINITY, shift = 0, best_shift = 0, stride = 0;
    struct cost best = {0};
    for (int tries = 0; tries < MOST_TRIES && !(tries && is_met(brief->demand, best)); tries++) {
        tier_set_price(tier, start * exp(shift));
        scale_axes(tier, vectors, steps_too ? exp(shift / 2) : 1);
        const struct cost cost = tier_trial(brief, tier, judged, length, NULL);
        const double ratio = demand_ratio(brief->demand, cost);
        if (!tries || is_nearer(brief->demand, cost, best)) {
            best_shift = shift;
            best = cost;
        }
        *(ratio >= 1 ? &low : &high) = shift;
        stride = tries ? 2 * stride : CLAMP(3 * fabs(log(ratio)), 0.02, 0.5);
        shift = isinf(low) ? shift - stride : isinf(high) ? shift + stride : (low + high) / 2;
        shift = CLAMP(shift, -4, 4);
    }
    tier_set_price(tier, start * exp(best_shift));
    scale_axes(tier, vectors, steps_too ? exp(best_shift / 2) : 1);
    for (size_t i = 1; i < tier->n_stages; i++)
        free(vectors[i]);
    return best;
}

/* Lower is better: what the demand leaves free, once the demand is met. */
static double merit_loss(struct demand demand, struct cost cost)
{
    const double miss = log(demand_ratio(demand, cost));
    if (isnan(demand.bits))
        return log(cost.bits + 1e-3) + (miss < -0.01 ? 100 - 100 * miss : 0);
    return log(cost.distortion + 1e-300) + miss + (fabs(miss) > 0.03 ? 30 * fabs(miss) : 0);
}

struct candidate {
    Slipcast__Tier *tier;
    struct cost cost;
};

static struct candidate judge(const struct tier_brief *brief, const struct code_sample *judged,
                              Slipcast__Tier *tier)
{
    return (struct candidate){tier, settle_price(brief, judged, tier, brief->length, true)};
}

static struct candidate better(struct demand demand, struct candidate a, struct candidate b)
{
    const bool first = merit_loss(demand, a.cost) <= merit_loss(demand, b.cost);
    slipcast__tier__free_unpacked(first ? b.tier : a.tier, NULL);
    return first ? a : b;
}

/* Near the rates where one design overtakes the other, both are tried. */
static struct candidate design_tier(const struct tier_brief *brief, const struct code_sample *judged)
{
    const double bits = brief->guess->bits;
    if (bits >= (brief->length > 7 ? 2.5 : 4))
        return judge(brief, judged, tier_design_trellis(brief));
    const struct candidate codebook = judge(brief, judged, tier_design_codebook(brief));
    if (bits < (brief->model->cadence_s ? 1 : 0.5))
        return codebook;
    return better(brief->demand, codebook, judge(brief, judged, tier_design_trellis(brief)));
}

static void add_tier(struct code *code, const struct tier_brief *brief, const struct code_sample *judged,
                     size_t index, Slipcast__Tier *tier)
{
    const float typical_price = tier->guide->long_price;
    float prices[2] = {typical_price, typical_price};
    const size_t ends[2] = {lengths[index].shortest, lengths[index].longest};
    for (size_t end = 0; end < 2; end++) {
        if (ends[end] == brief->length)
            continue;
        tier_set_price(tier, typical_price);
        settle_price(brief, judged, tier, ends[end], false);
        prices[end] = tier->guide->long_price;
    }
    tier->guide->short_price = prices[0];
    tier->guide->long_price = prices[1];
    tier->least_readings = (uint32_t)lengths[index].shortest;
    code->tables->tiers[code->tables->n_tiers++] = tier;
}

static struct cost add_tier_by_divergence(struct code *code, const struct code_brief *brief)
{
    enum { ENOUGH_ROWS = 1000 };
    /* A classifier is surer of the rows that it was trained on than it will be of new ones. */
    const struct code_sample *sample = brief->judged->rows >= ENOUGH_ROWS ? brief->judged : brief->training;
    const struct tier_brief tier_brief = {brief->model, code, sample, NULL, brief->demand, 1024, brief->seed};
    code->tables->by_divergence = true;
    struct candidate found = {tier_design_classes(&tier_brief), {0, 0}};
    found.cost = tier_trial(&tier_brief, found.tier, brief->judged, tier_brief.length, NULL);
    if (isnan(brief->demand.bits) || fabs(demand_ratio(brief->demand, found.cost) - 1) > CLUSTERS_TOLERANCE)
        found = judge(&tier_brief, brief->judged, found.tier);
    code->tables->tiers[code->tables->n_tiers++] = found.tier;
    return found.cost;
}

/* Returns the cost in long blocks. */
static struct cost add_tiers_by_distance(struct code *code, const struct code_brief *brief)
{
    double *news = code_space_news(code, brief->training);
    const double per_point = distortion_per_point(brief->model, code, brief->training);
    const double finest = 2 * LOWEST_LEVEL * per_point * (double)code->dimensions;
    const struct demand useful = {NAN, MAX(brief->least_distortion, finest)};
    struct demand asked = brief->demand;
    if (asked.distortion < finest)
        asked.distortion = finest;
    struct water_filling guess = {0};
    guess_channel(&guess, code, news, asked, per_point);
    const bool lavish = !isnan(asked.bits) && guess.distortion * per_point < 0.7 * useful.distortion;
    if (lavish)
        guess_channel(&guess, code, news, useful, per_point);
    struct candidate found = {0};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        struct tier_brief tier_brief = {
            brief->model,       code,       brief->training, &guess, lavish ? useful : asked,
            lengths[i].typical, brief->seed};
        found = design_tier(&tier_brief, brief->judged);
        if (lavish && found.cost.bits > asked.bits) {
            tier_brief.demand = asked;
            found = judge(&tier_brief, brief->judged, found.tier);
        }
        add_tier(code, &tier_brief, brief->judged, i, found.tier);
    }
    water_filling_free(&guess);
    free(news);
    return found.cost;
}

struct code *code_design(const struct code_brief *brief)
{
    const struct model *model = brief->model;
    struct code *code = code_space_fit(model, brief->training);
    if (!model->class_count || model->cadence_s) {
        add_tiers_by_distance(code, brief);
        return code;
    }
    const struct cost clustered = add_tier_by_divergence(code, brief);
    if (demand_ratio(brief->demand, clustered) > 0.95 || !brief->binding ||
        clustered.distortion <= brief->least_distortion)
        return code;
    /* The demand is finer than clusters can be. Distance has no such limit, but takes several times the bits.
     */
    struct code *fine = code_space_fit(model, brief->training);
    const bool finer = add_tiers_by_distance(fine, brief).distortion < clustered.distortion;
    code_free(finer ? code : fine);
    return finer ? fine : code;
}
