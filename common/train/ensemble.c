#include "train/ensemble.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "train/held_out.h"
#include "train/line.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What the line misses in each row, scaled to a mean square of 1 so that one recipe suits every task. */
static float *find_misses(const struct dataset *data, struct ensemble *ensemble)
{
    const size_t count = data->rows * data->model->output_count;
    float *misses = allocate(count, sizeof *misses);
    descent_predict(ensemble->line, data->features, NULL, data->rows, misses);
    double squares = 1e-12, known = 1e-6;
    for (size_t i = 0; i < count; i++) {
        misses[i] = data->targets[i] - misses[i];
        squares += isnan(misses[i]) ? 0 : misses[i] * misses[i];
        known += !isnan(misses[i]);
    }
    ensemble->miss_scale = (float)sqrt(squares / known);
    for (size_t i = 0; i < count; i++)
        misses[i] /= ensemble->miss_scale;
    return misses;
}

struct members_job {
    struct ensemble *ensemble;
    const struct dataset *data;
    struct examples examples;
    uint64_t seeds[ENSEMBLE_MAX_MEMBERS];
    size_t best_epochs[ENSEMBLE_MAX_MEMBERS];
    struct stage *stage;
};

static void fit_member(void *context, size_t index)
{
    struct members_job *job = context;
    struct ensemble *ensemble = job->ensemble;
    const struct recipe *recipe = &ensemble->recipe;
    struct network_shape shape = ensemble->line->shape;
    while (shape.hidden_count < recipe->depth)
        shape.hidden[shape.hidden_count++] = recipe->width;
    shape.activation = ACTIVATION_SILU;
    shape.skip = true;
    struct network *member = ensemble->members[index] = network_create(&shape);
    network_randomise(member, &(struct random){job->seeds[index]});
    for (size_t i = 0; i < shape.inputs * recipe->width; i++)
        member->layers[0].weights[i] *= (float)recipe->starting_gain;
    memset(member->output->weights, 0, recipe->width * shape.outputs * sizeof(float));
    if (job->examples.class_count)
        memcpy(member->output->biases, ensemble->line->output->biases, shape.outputs * sizeof(float));
    struct descent_options options = {
        .epochs = recipe->epochs,
        .batch = recipe->batch,
        .learning_rate = recipe->learning_rate,
        .weight_decay = recipe->weight_decay,

        .spare_skip = !job->data->model->cadence_s && line_is_least_squares(job->data),
        .patience = recipe->epochs,
        .seed = job->seeds[index],
    };
    struct watch watch = {job->stage,
                          1 / (double)recipe->members,
                          job->data,
                          index ? NULL : &ensemble->curve,
                          (double)ensemble->miss_scale * ensemble->miss_scale,
                          0};
    watch_attach(&watch, &options);
    job->best_epochs[index] = descent_fit(member, &job->examples, &options).number;
    for (size_t o = 0; job->examples.class_count && o < shape.outputs; o++)
        member->output->biases[o] -= ensemble->line->output->biases[o];
}

struct ensemble *ensemble_fit(const struct dataset *data, const struct examples *examples,
                              struct recipe recipe, uint64_t seed, struct stage *stage)
{
    struct ensemble *ensemble = allocate(1, sizeof *ensemble);
    *ensemble = (struct ensemble){.recipe = recipe, .miss_scale = 1};
    ensemble->line = line_fit(data, examples, &ensemble->recipe.ridge_penalty);
    struct members_job job = {.ensemble = ensemble, .data = data, .examples = *examples, .stage = stage};
    float *misses = examples->class_count ? NULL : find_misses(data, ensemble);
    if (misses)
        job.examples.targets = misses;
    struct random rng = {seed};
    for (size_t i = 0; i < recipe.members; i++)
        job.seeds[i] = random_next(&rng);
    parallel_run(recipe.members, fit_member, &job);
    size_t epochs = 0;
    for (size_t i = 0; i < recipe.members; i++)
        epochs += job.best_epochs[i];
    ensemble->recipe.epochs = MAX(epochs / MAX(recipe.members, 1), (recipe.epochs + 1) / 2);
    free(misses);
    return ensemble;
}

void ensemble_free(struct ensemble *ensemble)
{
    if (!ensemble)
        return;
    network_free(ensemble->line);
    for (size_t i = 0; i < ensemble->recipe.members; i++)
        network_free(ensemble->members[i]);
    free(ensemble->curve.points);
    free(ensemble);
}

static void add_scaled(float *sum, const float *values, size_t count, float scale)
{
    for (size_t i = 0; i < count; i++)
        sum[i] += scale * values[i];
}

static void place_layer(struct layer *whole, const struct layer *part, size_t first_input,
                        size_t first_output)
{
    for (size_t input = 0; input < part->inputs; input++)
        add_scaled(whole->weights + (first_input + input) * whole->outputs + first_output,
                   part->weights + input * part->outputs, part->outputs, 1);
    add_scaled(whole->biases + first_output, part->biases, part->outputs, 1);
}

struct network *ensemble_merge(const struct ensemble *ensemble, double blend)
{
    if (blend == 0)
        return network_copy(ensemble->line);
    const size_t members = ensemble->recipe.members, width = ensemble->recipe.width;
    struct network_shape shape = ensemble->members[0]->shape;
    for (size_t i = 0; i < shape.hidden_count; i++)
        shape.hidden[i] = members * width;
    struct network *merged = network_create(&shape);
    add_scaled(merged->skip->weights, ensemble->line->output->weights, shape.inputs * shape.outputs, 1);
    add_scaled(merged->output->biases, ensemble->line->output->biases, shape.outputs, 1);
    const float share = (float)(blend * ensemble->miss_scale / (double)members);
    for (size_t m = 0; m < members; m++) {
        const struct network *member = ensemble->members[m];
        for (size_t i = 0; i < shape.hidden_count; i++)
            place_layer(&merged->layers[i], &member->layers[i], i ? m * width : 0, m * width);
        add_scaled(merged->output->weights + m * width * shape.outputs, member->output->weights,
                   width * shape.outputs, share);
        add_scaled(merged->output->biases, member->output->biases, shape.outputs, share);
        add_scaled(merged->skip->weights, member->skip->weights, shape.inputs * shape.outputs, share);
    }
    return merged;
}

static void mix(float *out, const float *from, const float *to, size_t count, double share)
{
    for (size_t i = 0; i < count; i++)
        out[i] = from[i] + (float)share * (to[i] - from[i]);
}

double ensemble_best_blend(const struct ensemble *ensemble, const struct examples *examples)
{
    const size_t width = ensemble->line->shape.outputs, count = examples->held_out_count * width;
    struct network *whole = ensemble_merge(ensemble, 1);
    float *line = held_out_predict(ensemble->line, examples), *full = held_out_predict(whole, examples);
    float *blended = allocate(count, sizeof *blended);
    double best = 0, least = INFINITY;
    for (int tenths = 0; tenths <= 15; tenths++) {
        mix(blended, line, full, count, tenths / 10.0);
        const double loss = held_out_loss(examples, blended, width);
        best = loss < least ? tenths / 10.0 : best;
        least = MIN(least, loss);
    }
    free(blended);
    free(full);
    free(line);
    network_free(whole);
    return best;
}
