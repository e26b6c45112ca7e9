#include "report/plane.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "report/plane_probe.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_SAMPLE_ROWS = 10 };

#define FIRST_NOISE 0.3

struct tracing {
    struct plane *plane;
    struct probe probe;
    struct network_shape encoder, decoder;
    size_t *epochs;       /* of the snapshots */
    double *figures;      /* runs × snapshots × PLANE_FIGURES */
    pthread_mutex_t lock; /* of the next two */
    struct progress *progress;
    size_t snapshots_taken;
};

struct watch {
    struct tracing *tracing;
    struct plane_run *run;
    double *figures;
    size_t taken, batch;
};

static struct network_shape shape_of(size_t inputs, const struct widths *widths, size_t outputs,
                                     enum activation activation)
{
    struct network_shape shape = {inputs, outputs, .hidden_count = widths->count, .activation = activation};
    memcpy(shape.hidden, widths->hidden, sizeof shape.hidden);
    return shape;
}

static bool choose_shapes(struct tracing *tracing, struct error *err)
{
    const struct plane_options *options = &tracing->plane->options;
    const struct dataset *data = tracing->plane->data;
    const bool slip = options->learner == PLANE_SLIP, linear = !slip && options->learner != PLANE_NETWORK;
    if (linear && !data->model->class_count)
        return FAIL_USAGE(err, "this model predicts classes: add --classify, or use --model network");
    tracing->encoder = shape_of(data->feature_count, linear ? &(struct widths){0} : &options->hidden,
                                slip ? options->latent : data->model->output_count, options->activation);
    tracing->decoder = shape_of(options->latent + model_clock_size(data->model), &options->decoder,
                                data->model->output_count, options->activation);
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
    struct watch *watch = context;
    struct tracing *tracing = watch->tracing;
    if (epoch->batch < watch->batch)
        watch->run->batch_divided_after = epoch->number - 1;
    watch->batch = epoch->batch;
    if (epoch->number != tracing->epochs[watch->taken])
        return;
    double *figures = watch->figures + watch->taken++ * PLANE_FIGURES;
    figures[PLANE_EPOCH] = (double)epoch->number;
    figures[PLANE_BATCH] = (double)epoch->batch;
    figures[PLANE_GRADIENT_RATIO] = epoch->gradient_ratio;
    memcpy(figures + PLANE_GRADIENT_MEAN, epoch->gradient_mean, epoch->layer_count * sizeof(double));
    memcpy(figures + PLANE_GRADIENT_DEVIATION, epoch->gradient_deviation,
           epoch->layer_count * sizeof(double));
    const struct slip slip = {(struct network *)epoch->network, (struct network *)epoch->decoder,
                              epoch->noise};
    probe_measure(&tracing->probe, &slip, watch->run->seed, figures);
    report_progress(tracing);
}

static struct slip_options training_options(const struct tracing *tracing, struct watch *watch)
{
    const struct plane_options *options = &tracing->plane->options;
    const struct dataset *data = tracing->plane->data;
    const bool kernel = options->penalty == PENALTY_DEFAULT ? data->model->class_count && !data->previous
                                                            : options->penalty == PENALTY_KERNEL;
    return (struct slip_options){
        .descent = {.epochs = options->epochs,
                    .batch = options->batch,
                    .learning_rate = options->learning_rate,
                    .constant_rate = true,
                    .plain_steps = options->optimiser == PLANE_SGD,
                    .weight_decay = options->weight_decay,
                    .loss = tracing->probe.loss,
                    .seed = watch->run->seed,
                    .batch_threshold = options->batch_threshold,
                    .watch_gradients = true,
                    .observe = observe,
                    .context = watch},
        .bound = kernel ? SLIP_KERNEL : SLIP_VARIATIONAL,
        .alpha = options->alpha,
        .side = data->clock,
        .previous = data->previous,
    };
}

static void trace_run(void *context, size_t index)
{
    struct tracing *tracing = context;
    struct plane *plane = tracing->plane;
    struct watch watch = {tracing, &plane->runs[index],
                          tracing->figures + index * plane->snapshot_count * PLANE_FIGURES, 0, 0};
    watch.run->seed = (uint64_t)plane->options.seed + index;
    struct random rng = {watch.run->seed};
    struct slip slip = {network_create(&tracing->encoder), NULL, FIRST_NOISE};
    network_randomise(slip.encoder, &rng);
    if (plane->options.learner == PLANE_SLIP) {
        slip.decoder = network_create(&tracing->decoder);
        network_randomise(slip.decoder, &rng);
    }
    struct slip_options options = training_options(tracing, &watch);
    /* The probe measures the held-out rows, and only at snapshots. */
    struct examples examples = tracing->probe.examples;
    examples.held_out_count = 0;
    if (slip.decoder)
        slip_fit(&slip, &examples, &options);
    else
        descent_fit(slip.encoder, &examples, &options.descent);
    memcpy(watch.run->last, watch.figures + (plane->snapshot_count - 1) * PLANE_FIGURES,
           sizeof watch.run->last);
    if (index == 0) {
        plane->layer_count = probe_list_layers(&tracing->probe, &slip, plane->layers);
        plane->weights_count = slip.encoder->layer_count + (slip.decoder ? slip.decoder->layer_count : 0);
        plane->curve = probe_curve(&tracing->probe, &slip);
        plane->surface = probe_surface(&tracing->probe, &slip);
    }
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
    plane->sample_rows = tracing->probe.sample_count;
    if (plane->sample_rows < FEWEST_SAMPLE_ROWS)
        return FAIL(err, "only %zu rows have a value for the first target; name another first",
                    plane->sample_rows);
    plane->target_entropy_bits = cells_entropy_bits(tracing->probe.classes, plane->sample_rows);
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
    struct tracing tracing = {.plane = plane,
                              .probe = probe_create(data, options),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .progress = progress};
    const bool ok = choose_shapes(&tracing, err) && trace_runs(&tracing, err);
    probe_free(&tracing.probe);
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
