#include "train/uncompressed.h"

#include "base/memory.h"
#include "train/classifier.h"
#include "train/ensemble.h"
#include "train/held_out.h"

#include <stdlib.h>

enum {
    QUICK_ROWS_TO_SEE = 20000,
    TIMED_ROWS_TO_SEE = 400000,
    UNTIMED_ROWS_TO_SEE = 1500000,
    MOST_REHEARSALS = 3
};
#define DECAY_STEP 8.0
#define USUAL_BLEND 0.9

/* Neighbouring readings repeat each other, so a time series holds far less than its rows suggest: it gets
 * fewer passes and more weight decay, the fewer its spells. On stations, wider or deeper members did no
 * better in cross-validation.
 */
static struct recipe usual_recipe(const struct dataset *data, bool quick)
{
    const size_t rows = data->training_count;
    const bool timed = data->model->cadence_s > 0;
    return (struct recipe){
        .members = quick   ? 1
                   : timed ? 4
                           : 2,
        .depth = 1,
        .width = quick   ? 32
                 : timed ? 24
                         : 64,
        .epochs = quick   ? CLAMP(QUICK_ROWS_TO_SEE / rows, 1, 20)
                  : timed ? CLAMP(TIMED_ROWS_TO_SEE / rows, 2, 40)
                          : CLAMP(UNTIMED_ROWS_TO_SEE / rows, 3, 150),
        .batch = CLAMP(rows / 32, 16, 256),
        .learning_rate = 0.008,
        .starting_gain = 0.4,
        .weight_decay = timed ? CLAMP(800 / dataset_spells(data), 0.3, 4) : 0.05,
    };
}

struct rehearsal {
    struct ensemble *ensemble;
    double blend;
    struct network *network;
};

static void rehearsal_free(struct rehearsal *rehearsal)
{
    ensemble_free(rehearsal->ensemble);
    network_free(rehearsal->network);
}

/* A station's hold-out spans few spells of weather, so its verdict on the blend is only half believed. Rows
 * without times may well be linear, and then the members would add nothing but noise. */
static struct rehearsal rehearse(const struct dataset *data, const struct examples *examples,
                                 struct recipe recipe, uint64_t seed, struct stage *stage)
{
    struct rehearsal result = {ensemble_fit(data, examples, recipe, seed, stage), 1, NULL};
    const bool judged = examples->held_out_count > 0, timed = data->model->cadence_s > 0;
    if (judged)
        result.blend = ensemble_best_blend(result.ensemble, examples);
    if (judged && timed && (result.blend > 0 || examples->class_count))
        result.blend = (result.blend + USUAL_BLEND) / 2;
    result.network = ensemble_merge(result.ensemble, result.blend);
    if (judged && !timed && !examples->class_count &&
        !held_out_plainly_better(examples, result.network, result.ensemble->line)) {
        network_free(result.network);
        result.blend = 0;
        result.network = ensemble_merge(result.ensemble, 0);
    }
    return result;
}

/* For data with little noise and much shape. */
static struct recipe bolder(struct recipe recipe, bool timed)
{
    recipe.weight_decay /= DECAY_STEP;
    if (!timed) {
        recipe.members = 1;
        recipe.depth = 2;
        recipe.starting_gain = 1;
    }
    return recipe;
}

static struct recipe warier(struct recipe recipe)
{
    recipe.weight_decay *= DECAY_STEP / 2;
    return recipe;
}

/* Starts from the usual recipe, and leaves it only for one that is plainly better. Bolder comes first, and
 * again if it wins. */
static struct rehearsal find_recipe(const struct dataset *data, bool quick, uint64_t seed,
                                    struct stage *stage)
{
    const struct examples examples = dataset_examples(data);
    const size_t count = quick || !examples.held_out_count ? 1 : MOST_REHEARSALS;
    struct recipe recipe = usual_recipe(data, quick), best_recipe = recipe;
    struct rehearsal best = {0};
    for (size_t i = 0; i < count; i++) {
        struct stage part = stage_part(stage, (double)i / (double)count, (double)(i + 1) / (double)count);
        struct rehearsal tried = rehearse(data, &examples, recipe, seed, &part);
        recipe.ridge_penalty = tried.ensemble->recipe.ridge_penalty;
        const bool wins = !i || held_out_plainly_better(&examples, tried.network, best.network);
        rehearsal_free(wins ? &best : &tried);
        if (wins) {
            best = tried;
            best_recipe = recipe;
        }
        recipe = wins ? bolder(best_recipe, data->model->cadence_s > 0) : warier(best_recipe);
    }
    return best;
}

struct network *uncompressed_pilot(const struct dataset *data, const struct examples *examples, uint64_t seed,
                                   struct stage *stage)
{
    struct recipe recipe = usual_recipe(data, false);
    recipe.members = 2;
    recipe.epochs = MAX(recipe.epochs / 2, 1);
    struct rehearsal pilot = rehearse(data, examples, recipe, seed, stage);
    ensemble_free(pilot.ensemble);
    return pilot.network;
}

static struct network *fit_classifier(struct dataset *data, uint64_t seed, struct stage *stage)
{
    const struct examples examples = dataset_examples(data);
    struct descent_options options = {.seed = seed};
    struct watch watch = {stage, 1, data, &data->model->uncompressed_curve, 1, 0};
    watch_attach(&watch, &options);
    data->model->uncompressed = classifier_fit(&examples, data->feature_count, &options);
    return network_copy(data->model->uncompressed);
}

static struct network *refit(const struct dataset *data, struct recipe recipe, double blend, uint64_t seed,
                             struct stage *stage)
{
    struct examples examples = dataset_examples(data);
    examples.training = data->known;
    examples.training_count = data->known_count;
    examples.held_out_count = 0;
    if (blend == 0)
        recipe.members = 0;
    struct ensemble *ensemble = ensemble_fit(data, &examples, recipe, seed, stage);
    struct network *network = ensemble_merge(ensemble, blend);
    ensemble_free(ensemble);
    return network;
}

struct network *uncompressed_fit(struct dataset *data, bool quick, uint64_t seed, struct stage *stage)
{
    struct model *model = data->model;
    if (!quick && !model->cadence_s && model->class_count == model->output_count)
        return fit_classifier(data, seed, stage);
    const bool refits = model->cadence_s && data->held_out_count;
    struct stage first = stage_part(stage, 0, refits ? 0.7 : 1), second = stage_part(stage, 0.7, 1);
    const struct rehearsal rehearsal = find_recipe(data, quick, seed, &first);
    struct ensemble *ensemble = rehearsal.ensemble;
    model->uncompressed = refits ? refit(data, ensemble->recipe, rehearsal.blend, seed, &second)
                                 : network_copy(rehearsal.network);
    free(model->uncompressed_curve.points);
    model->uncompressed_curve = ensemble->curve;
    ensemble->curve = (struct curve){0};
    ensemble_free(ensemble);
    return rehearsal.network;
}
