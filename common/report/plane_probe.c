#include "report/plane_probe.h"

#include "base/memory.h"
#include "model/features.h"
#include "train/loss.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SCORED_ROWS = 10000, MOST_CURVE_ROWS = 1000, MOST_SURFACE_POINTS = 400 };

static size_t likeliest(const float *values, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        best = values[i] > values[best] ? i : best;
    return best;
}

static const float *targets_of(const struct probe *probe, size_t row)
{
    return probe->data->targets + row * probe->data->model->output_count;
}

static size_t *shuffled_copy(const size_t *rows, size_t count, struct random *rng)
{
    size_t *copy = duplicate(rows, count, sizeof *copy);
    random_shuffle(rng, copy, count);
    return copy;
}

static int compare_floats(const void *left, const void *right)
{
    const float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

static struct cells classify_sample(const struct probe *probe)
{
    const size_t class_count = probe->data->model->class_count, rows = probe->sample_count;
    struct cells classes = {allocate(rows, sizeof(uint32_t)), class_count ? class_count : PLANE_TARGET_BINS};
    float *sorted = allocate(rows, sizeof *sorted);
    for (size_t i = 0; i < rows; i++)
        sorted[i] = *targets_of(probe, probe->sample[i]);
    qsort(sorted, rows, sizeof *sorted, compare_floats);
    for (size_t i = 0; i < rows; i++) {
        const float *own = targets_of(probe, probe->sample[i]);
        classes.of[i] = (uint32_t)likeliest(own, class_count);
        for (size_t edge = 1; edge < PLANE_TARGET_BINS && !class_count; edge++)
            classes.of[i] += *own > sorted[rows * edge / PLANE_TARGET_BINS];
    }
    free(sorted);
    return classes;
}

static void deal_rows(struct probe *probe, uint64_t seed)
{
    const struct dataset *data = probe->data;
    struct random rng = {seed};
    if (data->model->cadence_s) {
        probe->training = shuffled_copy(data->training, data->training_count, &rng);
        probe->held_out = shuffled_copy(data->held_out, data->held_out_count, &rng);
    } else {
        probe->training = shuffled_copy(data->known, data->known_count, &rng);
        probe->held_out =
            duplicate(probe->training + data->training_count, data->held_out_count, sizeof(size_t));
    }
    probe->examples = dataset_examples(data);
    probe->examples.training = probe->training;
    probe->examples.held_out = probe->held_out;
}

struct probe probe_create(const struct dataset *data, const struct plane_options *options, uint64_t run_seed)
{
    struct probe probe = {
        .data = data,
        .options = options,
        .loss = options->learner == PLANE_SVM          ? LOSS_HINGE
                : options->learner == PLANE_PERCEPTRON ? LOSS_PERCEPTRON
                                                       : LOSS_LIKELIHOOD,
    };
    deal_rows(&probe, run_seed);
    probe.sample = shuffled_copy(data->known, data->known_count, &(struct random){~(uint64_t)options->seed});
    for (size_t i = 0; i < data->known_count && probe.sample_count < options->sample_rows; i++)
        if (!isnan(*targets_of(&probe, probe.sample[i])))
            probe.sample[probe.sample_count++] = probe.sample[i];
    probe.classes = classify_sample(&probe);
    return probe;
}

void probe_free(struct probe *probe)
{
    free(probe->sample);
    free(probe->classes.of);
    free(probe->training);
    free(probe->held_out);
}

/* The caller frees the result, as with the next two. */
static float *activations(const struct network *network, size_t layer, const float *inputs,
                          const size_t *rows, size_t count)
{
    const struct network_shape *shape = &network->shape;
    float *values = allocate(count * (layer < shape->hidden_count ? shape->hidden[layer] : shape->outputs),
                             sizeof *values);
    descent_activations(network, layer, inputs, rows, count, values);
    return values;
}

/* Each message with its clock. The channel adds its noise if there is an `rng`. */
static float *decoder_inputs(const struct probe *probe, const struct slip *slip, const float *messages,
                             const size_t *rows, size_t count, struct random *rng)
{
    const size_t latent = slip->encoder->shape.outputs, width = slip->decoder->shape.inputs;
    float *inputs = allocate(count * width, sizeof *inputs);
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < latent; k++)
            inputs[i * width + k] =
                messages[i * latent + k] + (rng ? (float)(slip->noise * random_normal(rng)) : 0);
        for (size_t k = latent; k < width && rows; k++)
            inputs[i * width + k] = probe->data->clock[rows[i] * (width - latent) + k - latent];
    }
    return inputs;
}

static float *predict(const struct probe *probe, const struct slip *slip, const float *features,
                      const size_t *rows, size_t count, struct random *rng)
{
    float *outputs = activations(slip->encoder, slip->encoder->shape.hidden_count, features, rows, count);
    if (!slip->decoder)
        return outputs;
    float *inputs = decoder_inputs(probe, slip, outputs, rows, count, rng);
    free(outputs);
    outputs = activations(slip->decoder, slip->decoder->shape.hidden_count, inputs, NULL, count);
    free(inputs);
    return outputs;
}

static void score_rows(const struct probe *probe, const struct slip *slip, const size_t *rows, size_t count,
                       struct random *rng, double *loss, double *accuracy)
{
    count = MIN(count, MOST_SCORED_ROWS);
    if (count == 0)
        return;
    const size_t width = probe->data->model->output_count, classes = probe->data->model->class_count;
    float *outputs = predict(probe, slip, probe->data->features, rows, count, rng);
    float *deltas = allocate(width, sizeof *deltas);
    struct loss_sum sum = {0};
    double right = 0;
    for (size_t i = 0; i < count; i++) {
        const float *own = outputs + i * width, *truth = targets_of(probe, rows[i]);
        loss_add(probe->loss, &probe->examples, rows[i], own, width, 0, deltas, &sum);
        for (size_t run = 0; classes && run < width; run += classes)
            right += !isnan(truth[run]) && likeliest(own + run, classes) == likeliest(truth + run, classes);
    }
    *loss = classes ? sum.sum / sum.count : dataset_error_of_loss(probe->data, sum.sum / sum.count);
    *accuracy = classes ? right / sum.count : NAN;
    free(outputs);
    free(deltas);
}

/* A pass over the layers, from the input on. Without `figures` it only names them. */
struct walk {
    const struct probe *probe;
    size_t rows, count;
    struct plane_layer *layers;
    double *figures;
    struct plane_point ceiling; /* no layer can know more than the message that it is made from */
};

/* How a layer is blurred. */
struct blur {
    double noise_deviation; /* 0 for bins */
    size_t bins;
    float low, high;
};

static struct blur usual_blur(const struct plane_options *options, float low, float high)
{
    return (struct blur){options->estimator == PLANE_KERNEL ? options->noise_deviation : 0, options->bins,
                         low, high};
}

static bool are_finite(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(values[i]) < 1e15F))
            return false;
    return true;
}

static struct plane_point visit(struct walk *walk, const char *name, const float *values, size_t width,
                                struct blur blur)
{
    const size_t layer = walk->count++;
    walk->layers[layer].width = width;
    snprintf(walk->layers[layer].name, sizeof walk->layers[layer].name, "%s", name);
    if (!walk->figures || !are_finite(values, walk->rows * width))
        return walk->ceiling;
    const struct cells classes = walk->probe->classes;
    const struct plane_point point =
        blur.noise_deviation > 0
            ? representation_with_noise(values, walk->rows, width, classes, blur.noise_deviation)
            : representation_in_bins(values, walk->rows, width, classes, blur.bins, blur.low, blur.high);
    walk->figures[PLANE_INPUT_BITS + layer] = fmin(point.input_bits, walk->ceiling.input_bits);
    walk->figures[PLANE_TARGET_BITS + layer] = fmin(point.target_bits, walk->ceiling.target_bits);
    return point;
}

/* Returns the network's outputs. */
static float *visit_hidden(struct walk *walk, const char *title, const struct network *network,
                           const float *inputs, const size_t *rows)
{
    const struct network_shape *shape = &network->shape;
    const bool bounded = shape->activation == ACTIVATION_TANH || shape->activation == ACTIVATION_SIGMOID;
    const struct blur blur =
        usual_blur(walk->probe->options, shape->activation == ACTIVATION_TANH ? -1 : 0, bounded ? 1 : 0);
    for (size_t layer = 0; layer < shape->hidden_count; layer++) {
        char name[sizeof walk->layers->name];
        snprintf(name, sizeof name, "%s %d", title, (int)layer + 1);
        float *values = activations(network, layer, inputs, rows, walk->rows);
        visit(walk, name, values, shape->hidden[layer], blur);
        free(values);
    }
    return activations(network, shape->hidden_count, inputs, rows, walk->rows);
}

/* Of the first target and horizon, as Y is. Overwrites the outputs. */
static void visit_classes(struct walk *walk, float *outputs)
{
    const struct model *model = walk->probe->data->model;
    const bool margins = walk->probe->loss != LOSS_LIKELIHOOD;
    /* Only differences between scores count, and probabilities add up to 1: two classes need one number. */
    const size_t classes = model->class_count, width = classes == 2 ? 1 : classes;
    float *values = allocate(walk->rows * width, sizeof *values),
          *choices = allocate(walk->rows, sizeof *choices);
    for (size_t i = 0; i < walk->rows; i++) {
        float *own = outputs + i * model->output_count;
        const float origin = margins ? own[0] : 0;
        choices[i] = (float)likeliest(own, classes);
        if (!margins)
            network_softmax(own, classes, classes);
        for (size_t k = 0; k < width; k++)
            values[i * width + k] = own[classes - width + k] - origin;
    }
    visit(walk, margins ? "margin" : "output", values, width,
          usual_blur(walk->probe->options, 0, margins ? 0 : 1));
    visit(walk, "prediction", choices, 1, (struct blur){0, classes, 0, (float)classes});
    free(values);
    free(choices);
}

static void walk_layers(struct walk *walk, const struct slip *slip)
{
    const struct probe *probe = walk->probe;
    walk->ceiling = (struct plane_point){INFINITY, INFINITY};
    float *outputs = visit_hidden(walk, slip->decoder ? "encoder" : "hidden", slip->encoder,
                                  probe->data->features, probe->sample);
    if (slip->decoder) {
        walk->ceiling = visit(walk, "message", outputs, slip->encoder->shape.outputs,
                              (struct blur){.noise_deviation = slip->noise});
        if (slip->decoder->shape.inputs > slip->encoder->shape.outputs) /* the decoder also reads the clock */
            walk->ceiling = (struct plane_point){INFINITY, INFINITY};
        float *inputs = decoder_inputs(probe, slip, outputs, probe->sample, walk->rows, NULL);
        free(outputs);
        outputs = visit_hidden(walk, "decoder", slip->decoder, inputs, NULL);
        free(inputs);
    }
    if (probe->data->model->class_count)
        visit_classes(walk, outputs);
    else
        visit(walk, "output", outputs, probe->data->model->output_count, usual_blur(probe->options, 0, 0));
    free(outputs);
}

size_t probe_list_layers(const struct probe *probe, const struct slip *slip, struct plane_layer *layers)
{
    struct walk walk = {.probe = probe, .rows = 1, .layers = layers};
    walk_layers(&walk, slip);
    return walk.count;
}

void probe_measure(const struct probe *probe, const struct slip *slip, uint64_t seed, double *figures)
{
    struct plane_layer layers[PLANE_MAX_LAYERS];
    struct random rng = {seed};
    score_rows(probe, slip, probe->training, probe->data->training_count, &rng, &figures[PLANE_TRAINING_LOSS],
               &figures[PLANE_TRAINING_ACCURACY]);
    score_rows(probe, slip, probe->held_out, probe->data->held_out_count, &rng, &figures[PLANE_HELD_OUT_LOSS],
               &figures[PLANE_HELD_OUT_ACCURACY]);
    walk_layers(
        &(struct walk){.probe = probe, .rows = probe->sample_count, .layers = layers, .figures = figures},
        slip);
}

struct frontier *probe_curve(const struct probe *probe, const struct slip *slip)
{
    const struct model *model = probe->data->model;
    const size_t classes = model->class_count, rows = MIN(probe->sample_count, MOST_CURVE_ROWS);
    if (classes == 0 || classes > FRONTIER_MAX_CLASSES || probe->loss != LOSS_LIKELIHOOD || slip->decoder)
        return NULL;
    float *outputs = predict(probe, slip, probe->data->features, probe->sample, rows, NULL);
    for (size_t i = 0; i < rows; i++)
        memmove(outputs + i * classes, outputs + i * model->output_count, classes * sizeof *outputs);
    network_softmax(outputs, rows * classes, classes);
    const struct frontier curve = frontier_trace(outputs, rows, classes);
    free(outputs);
    return duplicate(&curve, 1, sizeof curve);
}

/* Spreads the grid's coordinate along one input over the range of the points. */
static void span_axis(const double *points, size_t count, size_t stride, double *grid)
{
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        low = fmin(low, points[i]);
        high = fmax(high, points[i]);
    }
    for (size_t i = 0; i < (size_t)PLANE_SURFACE_SIDE * PLANE_SURFACE_SIDE; i++)
        grid[i] = low + (high - low) * (double)(i / stride % PLANE_SURFACE_SIDE) / (PLANE_SURFACE_SIDE - 1);
}

struct plane_surface *probe_surface(const struct probe *probe, const struct slip *slip)
{
    const struct model *model = probe->data->model;
    if (!model->class_count || model->features->timed || model->features->channel_count != 2 ||
        probe->data->feature_count != 2)
        return NULL;
    struct plane_surface *surface = allocate(1, sizeof *surface);
    const size_t count = MIN(probe->data->training_count, MOST_SURFACE_POINTS), cells = COUNT_OF(surface->x);
    for (size_t i = 0; i < 2; i++)
        surface->input_names[i] = model->schema->columns[model->features->channels[i].column].name;
    surface->point_count = count;
    surface->point_x = allocate(count, sizeof(double));
    surface->point_y = allocate(count, sizeof(double));
    surface->point_classes = allocate(count, sizeof(int));
    for (size_t i = 0; i < count; i++) {
        surface->point_x[i] = probe->data->features[2 * probe->training[i]];
        surface->point_y[i] = probe->data->features[2 * probe->training[i] + 1];
        surface->point_classes[i] = (int)likeliest(targets_of(probe, probe->training[i]), model->class_count);
    }
    span_axis(surface->point_x, count, 1, surface->x);
    span_axis(surface->point_y, count, PLANE_SURFACE_SIDE, surface->y);
    float *features = allocate(2 * cells, sizeof *features);
    for (size_t i = 0; i < cells; i++) {
        features[2 * i] = (float)surface->x[i];
        features[2 * i + 1] = (float)surface->y[i];
    }
    float *outputs = predict(probe, slip, features, NULL, cells, NULL);
    for (size_t i = 0; i < cells; i++)
        surface->classes[i] = (int)likeliest(outputs + i * model->output_count, model->class_count);
    free(features);
    free(outputs);
    return surface;
}

void probe_surface_free(struct plane_surface *surface)
{
    if (!surface)
        return;
    free(surface->point_x);
    free(surface->point_y);
    free(surface->point_classes);
    free(surface);
}
