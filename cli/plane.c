#include "commands.h"

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "report/figures_json.h"
#include "report/plane_views.h"

#include <stdio.h>
#include <string.h>

struct settings {
    struct task_options task;
    struct plane_options plane;
    bool dynamic_batch, json;
    const char *report;
    struct table_options reading;
};

#define PLANE(field) offsetof(struct plane_options, field)

static const struct option_spec model_specs[] = {
    {"model", OPTION_CHOICE, PLANE(learner), PLANE_LEARNER_CHOICES,
     .help = "what to train (default: network)"},
    {"hidden", OPTION_CALLBACK, PLANE(hidden), "N,N...", "a network's hidden layers (default: 10,7,5)",
     .parse = widths_parse},
    {"activation", OPTION_CHOICE, PLANE(activation), "relu|silu|tanh|sigmoid",
     .help = "of the hidden units (default: tanh; for SLIP as in train)"},
    {"encoder", OPTION_CALLBACK, PLANE(hidden), "N,N...", "SLIP's encoder's hidden layers (default: 32)",
     .parse = widths_parse},
    {"latent", OPTION_SIZE, PLANE(latent), "N", "the size of SLIP's message (default: 4)", .min = 1,
     .max = NETWORK_MAX_WIDTH},
    {"decoder", OPTION_CALLBACK, PLANE(decoder), "N,N...", "SLIP's decoder's hidden layers (default: 32)",
     .parse = widths_parse},
    {"alpha", OPTION_REAL, PLANE(alpha), "A", "the weight of SLIP's penalty, as in train (default: 0.05)",
     .max = 1e6},
    {"penalty", OPTION_CHOICE, PLANE(penalty), "kernel|variational",
     .help = "SLIP's bound on I(X;M) (default: as in train)"},
    {0},
};

static const struct option_spec training_specs[] = {
    {"epochs", OPTION_SIZE, PLANE(epochs), "N", "passes over the data (default: 300)", .min = 1, .max = 1e7},
    {"batch", OPTION_SIZE, PLANE(batch), "N", "rows a step (default: 64; for a perceptron 1)", .min = 1,
     .max = 65536},
    {"optimiser", OPTION_CHOICE, PLANE(optimiser), "adam|sgd",
     .help = "(default: adam; for the three linear models sgd)"},
    {"learning-rate", OPTION_REAL, PLANE(learning_rate), "R",
     "constant throughout (default: 0.002 for adam, 0.02 for sgd)", .min = 1e-9, .max = 1e3},
    {"weight-decay", OPTION_REAL, PLANE(weight_decay), "W", "(default: 0; for an SVM 0.001)", .max = 1e3},
    {"batch-threshold", OPTION_REAL, PLANE(batch_threshold), "RATIO",
     "the threshold of --dynamic-batch, which it implies (default: 5)", .min = 1e-3, .max = 1e6},
    {"runs", OPTION_SIZE, PLANE(runs), "N",
     "average this many runs, each with its own start and, without times, its own hold-out (default: 1)",
     .min = 1, .max = 1000},
    {"seed", OPTION_INTEGER, PLANE(seed), "N", .help = "of the hold-out and the first run (default: 1)"},
    {0},
};

static const struct option_spec measuring_specs[] = {
    {"estimator", OPTION_CHOICE, PLANE(estimator), "kernel|bins",
     .help = "blur each layer with noise, or by rounding (default: kernel)"},
    {"noise", OPTION_REAL, PLANE(noise_deviation), "SIGMA", "the kernel's deviation (default: 0.25)",
     .min = 1e-6, .max = 1e6},
    {"bins", OPTION_SIZE, PLANE(bins), "N", "steps a unit; implies --estimator bins (default: 30)", .min = 2,
     .max = 65536},
    {"sample", OPTION_SIZE, PLANE(sample_rows), "N", "rows to measure information on (default: 2000)",
     .min = 10, .max = 100000},
    {"snapshots", OPTION_SIZE, PLANE(snapshots), "N", "epochs to measure at (default: 40)", .min = 2,
     .max = 1000},
    {0},
};

static const struct option_spec specs[] = {
    {"dynamic-batch", OPTION_FLAG, offsetof(struct settings, dynamic_batch),
     .help = "divide the batch by 4 once the gradients' deviation-to-mean ratio passes a threshold"},
    {"json", OPTION_FLAG, offsetof(struct settings, json), .help = "print every path as JSON"},
    {"report", OPTION_TEXT, offsetof(struct settings, report), "FILE",
     .help = "write the charts as an HTML page"},
    {"What to predict", OPTION_GROUP, offsetof(struct settings, task), .group = task_option_specs},
    {"The model", OPTION_GROUP, offsetof(struct settings, plane), .group = model_specs},
    {"Training", OPTION_GROUP, offsetof(struct settings, plane), .group = training_specs},
    {"Measuring", OPTION_GROUP, offsetof(struct settings, plane), .group = measuring_specs},
    {"Reading data", OPTION_GROUP, offsetof(struct settings, reading), .group = table_option_specs},
    {0},
};

static const struct usage usage = {
    "slipcast plane",
    "DATA... --target COL",
    "Train a model and follow its layers through the information plane.\n\n"
    "For each layer T it measures I(X;T), what T keeps of the input, and I(T;Y), what it says about the "
    "target, as training goes on, with the learning curves and the gradients' mean and deviation.",
    "slipcast plane examples/jfk-2013.csv --target 'visibility<10' --horizon none --report plane.html\n"
    "slipcast plane examples/jfk-2013.csv --target temp --horizon 6h --model slip --epochs 50",
    specs,
    .min_operands = 1,
    .max_operands = OPERANDS_UNLIMITED,
};

static bool refuse_unused(const struct options *options, const struct plane_options *plane, struct error *err)
{
    const bool slip = plane->learner == PLANE_SLIP, network = plane->learner == PLANE_NETWORK;
    const struct {
        const char *name, *needs;
        bool used;
    } rules[] = {
        {"hidden", "--model network", network},
        {"activation", "--model network or slip", network || slip},
        {"encoder", "--model slip", slip},
        {"latent", "--model slip", slip},
        {"decoder", "--model slip", slip},
        {"alpha", "--model slip", slip},
        {"penalty", "--model slip", slip},
        {"noise", "--estimator kernel", plane->estimator == PLANE_KERNEL},
        {"bins", "--estimator bins", plane->estimator == PLANE_BINS},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (!rules[i].used && options_given(options, rules[i].name))
            return FAIL_USAGE(err, "--%s applies only to %s", rules[i].name, rules[i].needs);
    return true;
}

/* The defaults that depend on other options. */
static void settle(const struct options *options, struct settings *settings)
{
    struct plane_options *plane = &settings->plane;
    const bool slip = plane->learner == PLANE_SLIP;
    plane->shaped_as_in_train = slip && !options_given(options, "activation");
    if (slip && !options_given(options, "encoder"))
        plane->hidden = (struct widths){.hidden = {32}, .count = 1};
    if (!slip && plane->learner != PLANE_NETWORK && !options_given(options, "optimiser"))
        plane->optimiser = PLANE_SGD;
    if (!options_given(options, "learning-rate"))
        plane->learning_rate = plane->optimiser == PLANE_SGD ? 0.02 : 0.002;
    if (plane->learner == PLANE_PERCEPTRON && !options_given(options, "batch"))
        plane->batch = 1;
    if (plane->learner == PLANE_SVM && !options_given(options, "weight-decay"))
        plane->weight_decay = 0.001;
    if (settings->dynamic_batch && !options_given(options, "batch-threshold"))
        plane->batch_threshold = DESCENT_BATCH_THRESHOLD;
    if (options_given(options, "bins") && !options_given(options, "estimator"))
        plane->estimator = PLANE_BINS;
}

static bool check_report(const struct options *options, const char *path, struct error *err)
{
    if (strcmp(path, "-") == 0)
        return FAIL_USAGE(err, "the figures go to standard output, so --report needs a file");
    return file_check_output(path, options->operands.items, options->operands.count, err);
}

static bool show(const struct plane *plane, const struct settings *settings, struct error *err)
{
    struct buffer text = {0};
    plane_describe_caveats(plane, &text);
    if (text.size)
        log_warning("%s", buffer_text(&text));
    buffer_truncate(&text, 0);
    if (settings->json) {
        json_print_figures(plane_to_json(plane));
    } else {
        plane_describe(plane, &text);
        fputs(buffer_text(&text), stdout);
    }
    buffer_free(&text);
    return !settings->report || plane_save_page(plane, settings->report, err);
}

static bool trace_files(const struct options *options, const struct settings *settings, struct error *err)
{
    struct table *table =
        table_load(options->operands.items, options->operands.count, &settings->reading, err);
    if (!table)
        return false;
    struct dataset *data = dataset_prepare(table, &settings->task, (uint64_t)settings->plane.seed, err);
    table_free(table);
    if (!data)
        return false;
    fputs(buffer_text(&data->notes), stderr);
    struct progress progress = {0};
    struct plane *plane = plane_trace(data, &settings->plane, &progress, err);
    const bool ok = plane && show(plane, settings, err);
    plane_free(plane);
    dataset_free(data);
    return ok;
}

bool command_plane(int argc, char **argv, struct error *err)
{
    struct settings settings = {
        .task = TASK_OPTIONS_DEFAULT,
        .plane = {.hidden = {.hidden = {10, 7, 5}, .count = 3},
                  .activation = ACTIVATION_TANH,
                  .latent = 4,
                  .decoder = {.hidden = {32}, .count = 1},
                  .alpha = 0.05,
                  .penalty = PENALTY_DEFAULT,
                  .epochs = 300,
                  .batch = 64,
                  .runs = 1,
                  .seed = 1,
                  .noise_deviation = 0.25,
                  .bins = 30,
                  .snapshots = 40,
                  .sample_rows = 2000},
    };
    struct options options;
    if (!options_parse(&options, &usage, &settings, argc, argv, err))
        return false;
    settle(&options, &settings);
    const bool ok = refuse_unused(&options, &settings.plane, err) &&
                    (!settings.report || check_report(&options, settings.report, err)) &&
                    trace_files(&options, &settings, err);
    options_free(&options);
    return ok;
}
