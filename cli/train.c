#include "commands.h"

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "report/summary.h"
#include "train/train.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

struct settings {
    const char *output;
    double extra_error, bits, alpha;
    struct train_options training;
    struct table_options reading;
};

static bool parse_extra_error(const char *text, void *field, struct error *err)
{
    double *share = field;
    return parse_percentage(text, share, err) &&
           ((*share > 0 && *share <= 10) || FAIL_USAGE(err, "give more than 0%% and at most 1000%%"));
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec specs[] = {
    {"output", OPTION_TEXT, FIELD(output), "MODEL", "the model file to write", .letter = 'o',
     .required = true},
    {"extra-error", OPTION_CALLBACK, FIELD(extra_error), "PERCENT",
     "spend the fewest bits that stay within this much over the uncompressed model's error (default: 1%)",
     .parse = parse_extra_error},
    {"bits", OPTION_REAL, FIELD(bits), "B", "or spend this many coded bits a reading", .min = 0.01,
     .max = 256},
    {"alpha", OPTION_REAL, FIELD(alpha), "A",
     "or train fresh networks as the SLIP paper does, with this weight on I(X;M)", .min = 0, .max = 1e6},
    {"Training", OPTION_GROUP, FIELD(training), .group = train_option_specs},
    {"Reading data", OPTION_GROUP, FIELD(reading), .group = table_option_specs},
    {0},
};

static const struct usage usage = {
    "slipcast train",
    "DATA... -o MODEL --target COL[,COL...]",
    "Learn what a station needs to send for a prediction, and how to code it.",
    "slipcast train examples/jfk-2013.csv --target temp --horizon 1h..24h -o jfk.model\n"
    "slipcast train roof.csv --target 'rain>0' --horizon 24h --within 24h --bits 0.5 -o rain.model",
    specs,
    .min_operands = 1,
    .max_operands = OPERANDS_UNLIMITED,
};

static bool choose_goal(const struct options *options, const struct settings *settings, struct goal *goal,
                        struct error *err)
{
    const bool bits = options_given(options, "bits"), alpha = options_given(options, "alpha");
    if (bits + alpha + options_given(options, "extra-error") > 1)
        return FAIL_USAGE(err, "give only one of --extra-error, --bits and --alpha");
    *goal = (struct goal){GOAL_EXTRA_ERROR, settings->extra_error};
    if (bits)
        *goal = (struct goal){GOAL_BITS, settings->bits};
    if (alpha)
        *goal = (struct goal){GOAL_CHANNEL, settings->alpha};
    return true;
}

static struct trainer *prepare(struct text_list paths, const struct settings *settings,
                               struct progress *progress, struct error *err)
{
    struct table *table = table_load(paths.items, paths.count, &settings->reading, err);
    if (!table)
        return NULL;
    struct buffer skipped = {0};
    table_describe_skipped(table, &skipped);
    if (skipped.size)
        (void)fprintf(stderr, "%s\n", buffer_text(&skipped));
    buffer_free(&skipped);
    struct trainer *trainer = trainer_prepare(table, &settings->training, progress, err);
    table_free(table);
    progress_clear(progress);
    if (trainer)
        (void)fputs(buffer_text(&trainer->data->notes), stderr);
    return trainer;
}

static void describe_task(const struct model *model, const struct dataset *data, struct buffer *out)
{
    buffer_printf(out, "Learned from %s rows, ", format_count((int64_t)data->rows).text);
    if (data->held_out_count)
        buffer_printf(out, "and judged on %s that were held out.\n",
                      format_count((int64_t)data->held_out_count).text);
    else
        buffer_append_text(out, "and judged on the same, so the errors are too hopeful.\n");
    if (model->targets[0].kind == TARGET_EVENT && model->forecasts && !model->window_s)
        buffer_append_text(out, "The event is that of the one reading at each horizon; --within 24h would "
                                "cover the day up to it.\n");
}

static void describe_goal(const struct model *model, struct goal goal, struct buffer *out)
{
    const struct rating *rating = &model->rating;
    if (rating->saturated)
        buffer_printf(out, "More than %.3g bits a reading are of no use here, so the rest are not spent.\n",
                      rating->blocks[RATING_LENGTHS - 1].payload_bits);
    if (rating->out_of_reach)
        buffer_printf(
            out,
            "An extra error of %g%% is out of reach; the table shows the least that these networks allow.\n",
            100 * goal.value);
    if (rating->uncompressed_error > rating->persistence_error && rating->persistence_error > 0)
        buffer_append_text(out,
                           "Repeating the last value did better than the model. A longer record may help.\n");
}

static bool finish(struct model *model, const struct trainer *trainer, struct goal goal, const char *path,
                   struct error *err)
{
    if (!model_write(model, path, err))
        return false;
    struct buffer text = {0};
    describe_task(model, trainer->data, &text);
    const struct summary summary = summary_of_rating(model, model->rating.persistence_error);
    summary_format(&summary, &text);
    describe_goal(model, goal, &text);
    char id[MODEL_ID_TEXT];
    model_id_text(model->id, id);
    buffer_printf(&text, "Wrote model %s to ", id);
    text_append_printable(&text, path);
    (void)fprintf(strcmp(path, "-") == 0 ? stderr : stdout, "%s\n", buffer_text(&text));
    buffer_free(&text);
    return true;
}

static bool run(const struct options *options, struct settings *settings, struct error *err)
{
    struct goal goal;
    if (!choose_goal(options, settings, &goal, err) ||
        !file_check_output(settings->output, options->operands.items, options->operands.count, err))
        return false;
    /* Fresh networks take nothing from the uncompressed model, and with no hold-out it is no yardstick
     * either. */
    settings->training.quick |= goal.kind == GOAL_CHANNEL && settings->training.task.holdout == 0;
    struct progress progress = {0};
    struct trainer *trainer = prepare(options->operands, settings, &progress, err);
    if (!trainer)
        return false;
    struct model *model =
        trainer_make_model(trainer, goal, (uint64_t)settings->training.seed, &progress, err);
    progress_clear(&progress);
    const bool ok = model && finish(model, trainer, goal, settings->output, err);
    model_free(model);
    trainer_free(trainer);
    return ok;
}

bool command_train(int argc, char **argv, struct error *err)
{
    struct settings settings = {.extra_error = GOAL_DEFAULT.value, .training = TRAIN_OPTIONS_DEFAULT};
    struct options options;
    if (!options_parse(&options, &usage, &settings, argc, argv, err))
        return false;
    const bool ok = run(&options, &settings, err);
    options_free(&options);
    return ok;
}
