#include "train/ensemble.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "train/loss.h"
#include "train/ridge.h"
#include "train/spread.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define UNJUDGED_PENALTY 1e-4
#define PLAIN_DEVIATIONS 1.5

double held_out_loss(const struct examples *examples, const float *outputs, size_t width)
{
    float deltas[MODEL_MAX_OUTPUTS];
    struct loss_sum sum = {0};
    for (size_t i = 0; i < examples->held_out_count; i++)
        loss_add(LOSS_LIKELIHOOD, examples, examples->held_out[i], outputs + i * width, width, 1, deltas,
                 &sum);
    return sum.sum / sum.count;
}

static float *predict_held_out(const struct network *network, const struct examples *examples)
{
    float *outputs = allocate(examples->held_out_count * network->shape.outputs, sizeof *outputs);
    descent_predict(network, examples->inputs, examples->held_out, examples->held_out_count, outputs);
    return outputs;
}

static double choose_penalty(const struct ridge *ridge, const struct examples *examples)
{
    static const double penalties[] = {1e-7, 1e-5, 1e-4, 1e-3, 4e-3, 0.015, 0.06, 0.25, 1, 10};
    double best = UNJUDGED_PENALTY, least = INFINITY;
    for (size_t i = 0; examples->held_out_count && i < COUNT_OF(penalties); i++) {
        struct network *line = ridge_solve(ridge, penalties[i]);
        float *outputs = predict_held_out(line, examples);
        const double loss = held_out_loss(examples, outputs, line->shape.outputs);
        free(outputs);
        network_free(line);
        if (loss > 1.02 * least)
            break;
        /* Of near equals the stronger is safer: it leans less on small differences between like sensors. */
        if (loss < 1.0005 * least)
            best = penalties[i];
        least = MIN(least, loss);
    }
    return best;
}

static bool has_least_squares(const struct dataset *data)
{
    return !data->model->class_count && data->feature_count <= RIDGE_MAX_INPUTS;
}

/* Scaled numbers have a mean of zero already. */
static struct network *fit_means(const struct dataset *data, const struct examples *examples)
{
    const size_t outputs = data->model->output_count;
    struct network *line =
        network_create(&(struct network_shape){.inputs = data->feature_count, .outputs = outputs});
    for (size_t o = 0; examples->class_count && o < outputs; o++) {
        double hits = 0.5, known = 1;
        for (size_t i = 0; i < examples->training_count; i++) {
            const float target = examples->targets[examples->training[i] * outputs + o];
            hits += isnan(target) ? 0 : target;
            known += !isnan(target);
        }
        line->output->biases[o] = (float)log(hits / known);
    }
    return line;
}

static struct network *fit_line(const struct dataset *data, const struct examples *examples, double *penalty)
{
    if (!has_least_squares(data))
        return fit_means(data, examples);
    struct ridge *ridge = ridge_create(&(struct ridge_problem){examples->inputs, examples->targets,
                                                               data->feature_count, data->model->output_count,
                                                               examples->training, examples->training_count});
    if (*penalty == 0)
        *penalty = choose_penalty(ridge, examples);
    struct network *line = ridge_solve(ridge, *penalty);
    ridge_free(ridge);
    return line;
}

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
    shape.hidden[shape.hidden_count++] = recipe->width;
    shape.activation = ACTIVATION_SILU;
    shape.skip = true;
    struct network *member = ensemble->members[index] = network_create(&shape);
    network_randomise(member, &(struct random){job->seeds[index]});
    memset(member->output->weights, 0, recipe->width * shape.outputs * sizeof(float));
    if (job->examples.class_count)
        memcpy(member->output->biases, ensemble->line->output->biases, shape.outputs * sizeof(float));
    struct descent_options options = {
        .epochs = recipe->epochs,
        .batch = recipe->batch,
        .learning_rate = recipe->learning_rate,
        .weight_decay = recipe->weight_decay,
        .dropout = recipe->dropout,
        .input_dropout = recipe->input_dropout,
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
    ensemble->line = fit_line(data, examples, &ensemble->recipe.ridge_penalty);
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
    ensemble->recipe.epochs = MAX(epochs / MAX(recipe.members, 1), 1);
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

struct network *ensemble_merge(const struct ensemble *ensemble, double blend)
{
    if (blend == 0)
        return network_copy(ensemble->line);
    const size_t members = ensemble->recipe.members, width = ensemble->recipe.width;
    struct network_shape shape = ensemble->members[0]->shape;
    shape.hidden[0] = members * width;
    struct network *merged = network_create(&shape);
    add_scaled(merged->skip->weights, ensemble->line->output->weights, shape.inputs * shape.outputs, 1);
    add_scaled(merged->output->biases, ensemble->line->output->biases, shape.outputs, 1);
    const float share = (float)(blend * ensemble->miss_scale / (double)members);
    for (size_t m = 0; m < members; m++) {
        const struct network *member = ensemble->members[m];
        for (size_t input = 0; input <= shape.inputs; input++) /* the biases are one more row */
            add_scaled(merged->layers[0].weights + (input * members + m) * width,
                       member->layers[0].weights + input * width, width, 1);
        add_scaled(merged->output->weights + m * width * shape.outputs, member->output->weights,
                   width * shape.outputs, share);
        add_scaled(merged->output->biases, member->output->biases, shape.outputs, share);
        add_scaled(merged->skip->weights, member->skip->weights, shape.inputs * shape.outputs, share);
    }
    return merged;
}

/* Whether the gain over the held-out rows is more than chance would give. */
static bool plainly_better(const struct examples *examples, const float *outputs, const float *others,
                           size_t width)
{
    struct spread gains = {0};
    for (size_t i = 0; i < examples->held_out_count; i++) {
        struct examples row = *examples;
        row.held_out += i;
        row.held_out_count = 1;
        spread_add(&gains, held_out_loss(&row, others + i * width, width) -
                               held_out_loss(&row, outputs + i * width, width));
    }
    return spread_mean(&gains) * sqrt((double)gains.count) > PLAIN_DEVIATIONS * spread_deviation(&gains);
}

static void mix(float *out, const float *from, const float *to, size_t count, double share)
{
    for (size_t i = 0; i < count; i++)
        out[i] = from[i] + (float)share * (to[i] - from[i]);
}

double ensemble_choose_blend(const struct ensemble *ensemble, const struct examples *examples)
{
    const size_t width = ensemble->line->shape.outputs, count = examples->held_out_count * width;
    struct network *whole = ensemble_merge(ensemble, 1);
    float *line = predict_held_out(ensemble->line, examples), *full = predict_held_out(whole, examples);
    float *blended = allocate(count, sizeof *blended);
    double best = 0, least = INFINITY;
    for (int tenths = 2; tenths <= 15; tenths++) {
        mix(blended, line, full, count, tenths / 10.0);
        const double loss = held_out_loss(examples, blended, width);
        best = loss < least ? tenths / 10.0 : best;
        least = MIN(least, loss);
    }
    mix(blended, line, full, count, best);
    if (!examples->class_count && !plainly_better(examples, blended, line, width))
        best = 0;
    free(blended);
    free(full);
    free(line);
    network_free(whole);
    return best;
}
