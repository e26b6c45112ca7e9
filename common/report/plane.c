#include "report/plane.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "report/plane_probe.h"
#include "train/bottleneck.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_SAMPLE_ROWS = 10 };

#define FIRST_NOISE 0.3

struct tracing {
    struct plane *plane;
    struct network_shape encoder, decoder;
    size_t *epochs;       /* of the snapshots */
    double *figures;      /* runs × snapshots × PLANE_FIGURES */
    pthread_mutex_t lock; /* of the next two */
    struct progress *progress;
    size_t snapshots_taken;
};

struct watcher {
    struct tracing *tracing;
    struct plane_run *run;
    struct probe probe;
    double *figures;
    size_t taken, batch;
};

static struct network_shape shape_of(const struct plane *plane, const struct widths *widths, size_t inputs,
                                     size_t outputs)
{
    struct network_shape shape = bottleneck_shape(plane->data, widths, inputs, outputs);
    if (!plane->options.shaped_as_in_train) {
        shape.activation = plane->options.activation;
        shape.skip = false;
    }
    return shape;
}

static bool choose_shapes(struct tracing *tracing, struct error *err)
{
    const struct plane_options *options = &tracing->plane->options;
    const struct dataset *data = tracing->plane->data;
    const bool slip = options->learner == PLANE_SLIP, linear = !slip && options->learner != PLANE_NETWORK;
    if (linear && !data->model->class_count)
        return FAIL_USAGE(err, "this model predicts classes: add --classify, or use --model network");
    tracing->encoder = shape_of(tracing->plane, linear ? &(struct widths){0} : &options->hidden,
                                data->feature_count, slip ? options->latent : data->model->output_count);
    tracing->decoder = shape_of(tracing->plane, &options->decoder,
                                options->latent + model_clock_size(data->model), data->model->output_count);
    return network_shape_check(&tracing->encoder, err) &&
           (!slip || network_shape_check(&tracing->decoder, err));
}

/* The start, then epochs evenly spaced in their logarithm wherever that is at least one apart. */
static size_t choose_epochs(size_t last, size_t wanted, size_t *epochs)
{
    size_t count = 1;
    for (; count < wanted && epochs[count - 1] < last; count++) {
        const double before = (double)epochs[count - 1], left = (double)(wanted - count);
        const double next = before > 0 ? before * pow((double)last / before, 1 / left) : 1;
        epochs[count] = count + 1 == wanted ? last : MAX((size_t)round(next), epochs[count - 1] + 1);
    }
    return count;
}

static void report_progress(struct tracing *tracing)
{
    const struct plane *plane = tracing->plane;
    pthread_mutex_lock(&tracing->lock);
    progress_show(tracing->progress,
                  (double)++tracing->snapshots_taken / (double)(plane->snapshot_count * plane->options.runs),
                  "training");
    pthread_mutex_unlock(&tracing->lock);
}

static void observe(void *context, const struct epoch *epoch)
{
    struct watcher *watcher = context;
    struct tracing *tracing = watcher->tracing;
    if (epoch->batch < watcher->batch)
        watcher->run->batch_divided_after = epoch->number - 1;
    watcher->batch = epoch->batch;
    if (epoch->number != tracing->epochs[watcher->taken])
        return;
    double *figures = watcher->figures + watcher->taken++ * PLANE_FIGURES;
    figures[PLANE_EPOCH] = (double)epoch->number;
    figures[PLANE_BATCH] = (double)epoch->batch;
    figures[PLANE_GRADIENT_RATIO] = epoch->gradient_ratio;
    memcpy(figures + PLANE_GRADIENT_MEAN, epoch->gradient_mean, epoch->layer_count * sizeof(double));
    memcpy(figures + PLANE_GRADIENT_DEVIATION, epoch->gradient_deviation,
           epoch->layer_count * sizeof(double));
    const struct slip slip = {(struct network *)epoch->network, (struct network *)epoch->decoder,
                              epoch->noise};
    probe_measure(&watcher->probe, &slip, watcher->run->seed, figures);
    report_progress(tracing);
}

static struct slip_options training_options(struct watcher *watcher)
{
    const struct plane *plane = watcher->tracing->plane;
    const struct plane_options *options = &plane->options;
    struct slip_options training = bottleneck_penalty(plane->data, options->penalty, options->alpha);
    training.descent = (struct descent_options){
        .epochs = options->epochs,
        .batch = options->batch,
        .learning_rate = options->learning_rate,
        .constant_rate = true,
        .plain_steps = options->optimiser == PLANE_SGD,
        .weight_decay = options->weight_decay,
        .loss = watcher->probe.loss,
        .seed = watcher->run->seed,
        .batch_threshold = options->batch_threshold,
        .watch_gradients = true,
        .observe = observe,
        .context = watcher,
    };
    return training;
}

/* After the layers that they lead to, of which this network's come from `first` on. */
static void name_weights(struct plane *plane, const struct network *network, size_t first)
{
    for (size_t i = 0; i < network->layer_count; i++) {
        const struct plane_layer end = plane->layers[first + MIN(i, network->shape.hidden_count)];
        snprintf(plane->weights_names[plane->weights_count++], sizeof *plane->weights_names, "%s %s",
                 network->layers + i == network->skip ? "straight to" : "into", end.name);
    }
}

static void describe_first_run(struct plane *plane, const struct probe *probe, const struct slip *slip)
{
    plane->layer_count = probe_list_layers(probe, slip, plane->layers);
    name_weights(plane, slip->encoder, 0);
    if (slip->decoder)
        name_weights(plane, slip->decoder, slip->encoder->shape.hidden_count + 1);
    plane->curve = probe_curve(probe, slip);
    plane->surface = probe_surface(probe, slip);
}

static void trace_run(void *context, size_t index)
{
    struct tracing *tracing = context;
    struct plane *plane = tracing->plane;
    struct watcher watcher = {tracing, &plane->runs[index],
                              .figures = tracing->figures + index * plane->snapshot_count * PLANE_FIGURES};
    watcher.run->seed = (uint64_t)plane->options.seed + index;
    watcher.probe = probe_create(plane->data, &plane->options, watcher.run->seed);
    struct random rng = {watcher.run->seed};
    struct slip slip = {network_create(&tracing->encoder), NULL, FIRST_NOISE};
    network_randomise(slip.encoder, &rng);
    if (plane->options.learner == PLANE_SLIP) {
        slip.decoder = network_create(&tracing->decoder);
        network_randomise(slip.decoder, &rng);
    }
    struct slip_options options = training_options(&watcher);
    /* The probe measures the held-out rows, and only at snapshots. */
    struct examples examples = watcher.probe.examples;
    examples.held_out_count = 0;
    if (slip.decoder)
        slip_fit(&slip, &examples, &options);
    else
        descent_fit(slip.encoder, &examples, &options.descent);
    memcpy(watcher.run->last, watcher.figures + (plane->snapshot_count - 1) * PLANE_FIGURES,
           sizeof watcher.run->last);
    if (index == 0)
        describe_first_run(plane, &watcher.probe, &slip);
    probe_free(&watcher.probe);
    network_free(slip.encoder);
    network_free(slip.decoder);
}

static bool has_diverged(const struct plane *plane, const struct plane_run *run)
{
    double sum = run->last[PLANE_TRAINING_LOSS];
    for (size_t layer = 0; layer < plane->layer_count; layer++)
        sum += run->last[PLANE_INPUT_BITS + layer];
    return !isfinite(sum);
}

static bool average_runs(struct plane *plane, const double *figures, struct error *err)
{
    const size_t snapshots = plane->snapshot_count, runs = plane->options.runs;
    plane->means = allocate(PLANE_FIGURES * snapshots, sizeof *plane->means);
    for (size_t run = 0; run < runs; run++, figures += snapshots * PLANE_FIGURES) {
        if (has_diverged(plane, &plane->runs[run])) {
            plane->diverged_count++;
            continue;
        }
        for (size_t snapshot = 0; snapshot < snapshots; snapshot++)
            for (size_t figure = 0; figure < PLANE_FIGURES; figure++)
                plane->means[figure * snapshots + snapshot] += figures[snapshot * PLANE_FIGURES + figure];
    }
    if (plane->diverged_count == runs)
        return FAIL(err, "training diverged; lower --learning-rate");
    for (size_t i = 0; i < PLANE_FIGURES * snapshots; i++)
        plane->means[i] /= (double)(runs - plane->diverged_count);
    return true;
}

static bool trace_runs(struct tracing *tracing, struct error *err)
{
    struct plane *plane = tracing->plane;
    const struct plane_options *options = &plane->options;
    struct probe probe = probe_create(plane->data, options, 0);
    plane->sample_rows = probe.sample_count;
    plane->target_entropy_bits = cells_entropy_bits(probe.classes, probe.sample_count);
    probe_free(&probe);
    if (plane->sample_rows < FEWEST_SAMPLE_ROWS)
        return FAIL(err, "only %zu rows have a value for the first target; name another first",
                    plane->sample_rows);
    /* One more, which no epoch matches, ends the list. */
    tracing->epochs = allocate(options->snapshots + 1, sizeof *tracing->epochs);
    plane->snapshot_count = choose_epochs(options->epochs, options->snapshots, tracing->epochs);
    const size_t figure_count = options->runs * plane->snapshot_count * PLANE_FIGURES;
    tracing->figures = allocate(figure_count, sizeof *tracing->figures);
    for (size_t i = 0; i < figure_count; i++)
        tracing->figures[i] = NAN;
    plane->runs = allocate(options->runs, sizeof *plane->runs);
    parallel_run(options->runs, trace_run, tracing);
    progress_clear(tracing->progress);
    return average_runs(plane, tracing->figures, err);
}

struct plane *plane_trace(const struct dataset *data, const struct plane_options *options,
                          struct progress *progress, struct error *err)
{
    struct plane *plane = allocate(1, sizeof *plane);
    plane->options = *options;
    plane->data = data;
    struct tracing tracing = {.plane = plane, .lock = PTHREAD_MUTEX_INITIALIZER, .progress = progress};
    const bool ok = choose_shapes(&tracing, err) && trace_runs(&tracing, err);
    free(tracing.epochs);
    free(tracing.figures);
    if (ok)
        return plane;
    plane_free(plane);
    return NULL;
}

void plane_free(struct plane *plane)
{
    if (!plane)
        return;
    free(plane->means);
    free(plane->runs);
    free(plane->curve);
    probe_surface_free(plane->surface);
    free(plane);
}
