#include "train/uncompressed.h"

#include "base/memory.h"
#include "train/classifier.h"
#include "train/ensemble.h"

#include <stdlib.h>

static struct recipe choose_recipe(const struct dataset *data, bool quick)
{
    const size_t rows = data->training_count;
    return (struct recipe){
        .members = quick ? 1 : 4,
        .width = 32,
        .epochs = quick ? CLAMP(20000 / rows, 1, 20) : CLAMP(500000 / rows, 2, 60),
        .batch = CLAMP(rows / 32, 16, 256),
        .learning_rate = 0.006,
        .weight_decay = data->model->cadence_s ? 0.5 : 0.05,
    };
}

static struct network *merge_at_best(const struct ensemble *ensemble, const struct examples *examples,
                                     double *blend)
{
    *blend = examples->held_out_count ? ensemble_choose_blend(ensemble, examples) : 1;
    return ensemble_merge(ensemble, *blend);
}

struct network *uncompressed_pilot(const struct dataset *data, uint64_t seed, struct stage *stage)
{
    const struct examples examples = dataset_examples(data);
    struct recipe recipe = choose_recipe(data, false);
    recipe.members = 2;
    recipe.epochs = MAX(recipe.epochs / 2, 1);
    struct ensemble *ensemble = ensemble_fit(data, &examples, recipe, seed, stage);
    double blend = 0;
    struct network *pilot = merge_at_best(ensemble, &examples, &blend);
    ensemble_free(ensemble);
    return pilot;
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
    const struct examples examples = dataset_examples(data);
    struct stage first = stage_part(stage, 0, refits ? 0.5 : 1, stage->text),
                 second = stage_part(stage, 0.5, 1, stage->text);
    struct ensemble *ensemble = ensemble_fit(data, &examples, choose_recipe(data, quick), seed, &first);
    double blend = 0;
    struct network *rehearsal = merge_at_best(ensemble, &examples, &blend);
    model->uncompressed =
        refits ? refit(data, ensemble->recipe, blend, seed, &second) : network_copy(rehearsal);
    model->uncompressed_curve = ensemble->curve;
    ensemble->curve = (struct curve){0};
    ensemble_free(ensemble);
    return rehearsal;
}
