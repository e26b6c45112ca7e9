/* Prints the seconds that the training engine takes over what peers.py gives to PyTorch.
 *
 *     bench_training weather|images        a row of SLIP training, in the median epoch
 *     bench_training kernel POINTS         the kernel bound and its gradient in 10 dimensions, the median of
 * 21 bench_training machine               the threads and OpenBLAS's kernel instead */
#include "base/memory.h"
#include "base/parallel.h"
#include "base/units.h"
#include "info/kernel.h"
#include "nn/noise.h"
#include "train/blas.h"
#include "train/slip.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LAPS = 21, KERNEL_DIMENSIONS = 10, KERNEL_PARTS = 8 };

/* The first lap only starts the clock. */
struct stopwatch {
    double laps_s[LAPS + 1], last_s;
    size_t count;
};

static void lap(struct stopwatch *watch)
{
    const double now_s = monotonic_s();
    watch->laps_s[watch->count++] = now_s - watch->last_s;
    watch->last_s = now_s;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_lap_s(struct stopwatch *watch)
{
    qsort(watch->laps_s + 1, watch->count - 1, sizeof(double), ascending);
    return watch->laps_s[watch->count / 2];
}

struct task {
    struct network_shape encoder, decoder;
    size_t rows, batch, epochs, class_count;
};

static const struct task weather = {
    .encoder = {.inputs = 64, .hidden = {64}, .hidden_count = 1, .outputs = 8},
    .decoder = {.inputs = 8, .hidden = {64}, .hidden_count = 1, .outputs = 24},
    .rows = 32768,
    .batch = 256,
    .epochs = LAPS,
};

static const struct task images = {
    .encoder = {.inputs = 784, .hidden = {128, 128}, .hidden_count = 2, .outputs = 10},
    .decoder = {.inputs = 10, .hidden = {128}, .hidden_count = 1, .outputs = 10},
    .rows = 60000,
    .batch = 128,
    .epochs = 5,
    .class_count = 10,
};

static void end_epoch(void *watch, const struct epoch *epoch)
{
    (void)epoch;
    lap(watch);
}

static void fill_targets(const struct task *task, const float *inputs, float *targets)
{
    size_t largest = 0;
    for (size_t k = 0; k < task->decoder.outputs; k++) {
        largest = inputs[k] > inputs[largest] ? k : largest;
        targets[k] = task->class_count ? 0 : tanhf(inputs[k]);
    }
    if (task->class_count)
        targets[largest] = 1;
}

static double time_training(const struct task *task)
{
    struct random rng = {1};
    float *inputs = allocate(task->rows * task->encoder.inputs, sizeof(float));
    float *targets = allocate(task->rows * task->decoder.outputs, sizeof(float));
    size_t *rows = allocate(task->rows, sizeof *rows);
    noise_fill(inputs, task->rows * task->encoder.inputs, &rng);
    for (size_t i = 0; i < task->rows; i++) {
        rows[i] = i;
        fill_targets(task, inputs + i * task->encoder.inputs, targets + i * task->decoder.outputs);
    }
    struct slip slip = {network_create(&task->encoder), network_create(&task->decoder), 1};
    network_randomise(slip.encoder, &rng);
    network_randomise(slip.decoder, &rng);
    struct stopwatch watch = {0};
    slip_fit(&slip,
             &(struct examples){.inputs = inputs,
                                .targets = targets,
                                .class_count = task->class_count,
                                .training = rows,
                                .training_count = task->rows},
             &(struct slip_options){.descent = {.epochs = task->epochs,
                                                .batch = task->batch,
                                                .observe = end_epoch,
                                                .context = &watch},
                                    .bound = SLIP_KERNEL,
                                    .penalty = SLIP_SQUARED,
                                    .alpha = 0.03});
    network_free(slip.encoder);
    network_free(slip.decoder);
    free(inputs);
    free(targets);
    free(rows);
    return median_lap_s(&watch) / (double)task->rows;
}

static void sum_part(void *kernel, size_t part)
{
    kernel_sum_part(kernel, part, true);
}

static double time_kernel(size_t rows)
{
    float *points = allocate(rows * KERNEL_DIMENSIONS, sizeof(float));
    float *gradient = allocate(rows * KERNEL_DIMENSIONS, sizeof(float));
    noise_fill(points, rows * KERNEL_DIMENSIONS, &(struct random){1});
    const size_t parts = CLAMP(rows / 128, 1, KERNEL_PARTS);
    struct kernel *kernel = kernel_create(rows, KERNEL_DIMENSIONS, parts);
    struct stopwatch watch = {0};
    for (lap(&watch); watch.count <= LAPS; lap(&watch)) {
        kernel_begin(kernel, rows, parts);
        kernel_load(kernel, (struct span){0, rows}, points);
        kernel_set_variances(kernel, 1, 0);
        parallel_run(parts, sum_part, kernel);
        kernel_add_gradient(kernel, (struct span){0, rows}, (float)kernel_bits(kernel), gradient);
    }
    kernel_free(kernel);
    free(points);
    free(gradient);
    return median_lap_s(&watch);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "weather") == 0) {
        printf("%g\n", time_training(&weather));
    } else if (argc == 2 && strcmp(argv[1], "images") == 0) {
        printf("%g\n", time_training(&images));
    } else if (argc == 3 && strcmp(argv[1], "kernel") == 0) {
        const size_t rows = strtoul(argv[2], NULL, 10);
        printf("%g\n", time_kernel(CLAMP(rows, 1, 100000)));
    } else if (argc == 2 && strcmp(argv[1], "machine") == 0) {
        printf("%zu threads, OpenBLAS kernel %s\n", parallel_threads(), blas_kernel_name());
    } else {
        fputs("usage: bench_training weather|images|machine|kernel POINTS\n", stderr);
        return STATUS_USAGE;
    }
    return STATUS_OK;
}
