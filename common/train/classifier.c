/* Two things decide a dense classifier's quality, and neither can be told from the table's shape: whether its
 * columns are better scaled by their deviation or by their range (a column that is nearly always the same has
 * a tiny deviation), and how far rows may be moved against the network before they leave their class. So
 * small pilot networks try a few recipes, and the one that does best on held-out rows trains the real
 * network. */
#include "train/classifier.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "train/loss.h"

#include <math.h>
#include <stdlib.h>

enum {
    PILOT_ROWS = 6000,
    PILOT_WIDTH = 64,
    PILOT_ROW_PASSES = 72000,
    FINAL_ROW_PASSES = 1500000,
    MOST_FIRST_WEIGHTS = 1 << 21,
};

/* Rows × epochs × weights of the final fit: about 40 s on two cores. */
#define MOST_WORK 6.5e11

struct recipe {
    bool by_range;
    double radius; /* adversarial, as a share of the rows' root mean square distance from their centre */
};

static const struct recipe recipes[] = {{false, 0.14}, {true, 0.14}, {false, 0.04}, {true, 0.04}, {false, 0}};

struct search {
    struct examples examples; /* training rows in random order, so that the first few are a fair sample */
    size_t input_count;
    float *range_scales;
    double spreads[2]; /* as given, and by range */
    uint64_t seed;
    double pilot_bits[COUNT_OF(recipes)];
};

static void measure_columns(struct search *search)
{
    const struct examples *examples = &search->examples;
    const size_t width = search->input_count;
    const double rows = (double)examples->training_count;
    struct column {
        double sum, squares;
        float low, high;
    } *columns = allocate(width, sizeof *columns);
    for (size_t i = 0; i < examples->training_count; i++)
        for (size_t k = 0; k < width; k++) {
            const float value = examples->inputs[examples->training[i] * width + k];
            columns[k].sum += value;
            columns[k].squares += (double)value * value;
            columns[k].low = MIN(columns[k].low, value);
            columns[k].high = MAX(columns[k].high, value);
        }
    search->range_scales = allocate(width, sizeof(float));
    for (size_t k = 0; k < width; k++) {
        const double variance = fmax(columns[k].squares / rows - pow(columns[k].sum / rows, 2), 0);
        const float scale = search->range_scales[k] =
            variance > 1e-12 ? 2 / (columns[k].high - columns[k].low) : 0;
        search->spreads[0] += variance;
        search->spreads[1] += variance * scale * scale;
    }
    search->spreads[0] = sqrt(search->spreads[0]);
    search->spreads[1] = sqrt(search->spreads[1]);
    free(columns);
}

static double bits_at_sharpness(const struct examples *examples, const float *logits, double sharpness)
{
    const size_t classes = examples->class_count;
    float scaled[NETWORK_MAX_WIDTH], deltas[NETWORK_MAX_WIDTH];
    struct loss_sum error = {0};
    for (size_t i = 0; i < examples->held_out_count; i++) {
        for (size_t k = 0; k < classes; k++)
            scaled[k] = (float)sharpness * logits[i * classes + k];
        loss_add(LOSS_LIKELIHOOD, examples, examples->held_out[i], scaled, classes, 0, deltas, &error);
    }
    /* A prior keeps a few rows that are all right from sharpening the logits without end. */
    return (error.sum + 2 * pow(log(sharpness), 2)) / fmax(error.count, 1);
}

/* Temperature scaling. Returns the held-out cross-entropy that results. */
static double calibrate(struct network *network, const struct examples *examples)
{
    float *logits = allocate(examples->held_out_count * examples->class_count, sizeof *logits);
    descent_predict(network, examples->inputs, examples->held_out, examples->held_out_count, logits);
    double low = 0.1, high = 10;
    while (high > 1.01 * low) {
        const double middle = sqrt(low * high);
        if (bits_at_sharpness(examples, logits, middle * 1.005) <
            bits_at_sharpness(examples, logits, middle / 1.005))
            low = middle;
        else
            high = middle;
    }
    for (size_t i = 0; i < (network->output->inputs + 1) * network->output->outputs; i++)
        network->output->weights[i] *= (float)low;
    const double bits = bits_at_sharpness(examples, logits, low);
    free(logits);
    return bits;
}

static struct network *create_network(const struct search *search, size_t width)
{
    struct network *network = network_create(&(struct network_shape){
        .inputs = search->input_count,
        .outputs = search->examples.class_count,
        .hidden = {width, MAX(width / 24 * 16, 32)},
        .hidden_count = 2,
        .activation = ACTIVATION_SILU,
    });
    network_randomise(network, &(struct random){search->seed});
    return network;
}

/* Of `options` it uses the epochs and the callbacks. The network ends up taking the inputs as they are given.
 */
static void follow_recipe(struct network *network, const struct search *search, struct recipe recipe,
                          struct examples examples, struct descent_options options)
{
    examples.input_scales = recipe.by_range ? search->range_scales : NULL;
    options.batch = CLAMP(examples.training_count / 1024 * 16, 32, 256);
    options.learning_rate = 0.004;
    options.weight_decay = 0.15;
    options.dropout = 0.05;
    options.adversarial_radius = recipe.radius * search->spreads[recipe.by_range];
    options.patience = options.epochs;
    options.seed = search->seed;
    descent_fit(network, &examples, &options);
    const struct layer *first = &network->layers[0];
    for (size_t i = 0; recipe.by_range && i < first->inputs * first->outputs; i++)
        first->weights[i] *= search->range_scales[i / first->outputs];
}

static size_t widest(const struct search *search)
{
    return MAX(MOST_FIRST_WEIGHTS / search->input_count / 16 * 16, 16);
}

static size_t final_width(const struct search *search)
{
    const double values = (double)search->examples.training_count * (double)search->input_count;
    const size_t width = (size_t)(1.15 * cbrt(values)) / 16 * 16;
    return MIN(CLAMP(width, 32, 384), widest(search));
}

static void run_pilot(void *context, size_t index)
{
    struct search *search = context;
    struct examples sample = search->examples;
    sample.training_count = MIN(sample.training_count, PILOT_ROWS);
    sample.held_out_count = MIN(sample.held_out_count, PILOT_ROWS / 2);
    struct network *network = create_network(search, MIN(final_width(search), PILOT_WIDTH));
    follow_recipe(network, search, recipes[index], sample,
                  (struct descent_options){.epochs = MIN(PILOT_ROW_PASSES / sample.training_count, 40)});
    search->pilot_bits[index] = calibrate(network, &sample);
    network_free(network);
}

static struct recipe choose_recipe(struct search *search)
{
    parallel_run(COUNT_OF(recipes), run_pilot, search);
    size_t best = 0;
    for (size_t i = 1; i < COUNT_OF(recipes); i++)
        if (search->pilot_bits[i] < search->pilot_bits[best])
            best = i;
    return recipes[best];
}

/* Shuffles the rows, and holds a tenth out if the caller has held none out. Returns the list to free. */
static size_t *arrange_rows(struct examples *examples, uint64_t seed)
{
    const size_t count = examples->training_count;
    size_t *rows = allocate(count + examples->held_out_count, sizeof *rows);
    for (size_t i = 0; i < count + examples->held_out_count; i++)
        rows[i] = i < count ? examples->training[i] : examples->held_out[i - count];
    struct random rng = {seed};
    random_shuffle(&rng, rows, count);
    random_shuffle(&rng, rows + count, examples->held_out_count);
    if (examples->held_out_count == 0) {
        examples->held_out_count = count / 10;
        examples->training_count -= count / 10;
    }
    examples->training = rows;
    examples->held_out = rows + examples->training_count;
    return rows;
}

struct network *classifier_fit(const struct examples *examples, size_t input_count,
                               const struct descent_options *options)
{
    struct search search = {.examples = *examples, .input_count = input_count, .seed = options->seed};
    size_t *rows = arrange_rows(&search.examples, options->seed);
    measure_columns(&search);
    struct network *network = create_network(&search, final_width(&search));
    const double row_passes = fmin(FINAL_ROW_PASSES, MOST_WORK / (double)network->parameter_count);
    const size_t epochs = (size_t)(row_passes / (double)search.examples.training_count);
    follow_recipe(network, &search, choose_recipe(&search), search.examples,
                  (struct descent_options){.epochs = options->epochs ? options->epochs : CLAMP(epochs, 3, 60),
                                           .observe = options->observe,
                                           .progress = options->progress,
                                           .context = options->context});
    calibrate(network, &search.examples);
    free(search.range_scales);
    free(rows);
    return network;
}
