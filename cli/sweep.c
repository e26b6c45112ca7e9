#include "commands.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/advice.h"
#include "report/figures_json.h"
#include "report/pages.h"
#include "report/sweep_table.h"
#include "report/wording.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_BITS "0.25,0.5,1,2,4,8"
#define MODEL_NAME "station.model"

struct settings {
    struct sweep_plan plan;
    struct rule_options rule;
    struct table_options reading;
    const char *bits, *alpha, *test, *report, *output, *keep;
    bool json;
};

#define SETTING(name) offsetof(struct settings, name)

/* All but the last two groups are unknown to `train`. */
static const struct option_spec specs[] = {
    {"bits", OPTION_TEXT, SETTING(bits), "LIST",
     "coded bits a reading to train for (default " DEFAULT_BITS ")"},
    {"alpha", OPTION_TEXT, SETTING(alpha), "LIST", "or the paper's penalty weights"},
    {"seeds", OPTION_SIZE, SETTING(plan.seed_count), "N",
     "train each point N times, from --seed on (default 1)", .min = 1, .max = SWEEP_MAX_SEEDS},
    {"test", OPTION_TEXT, SETTING(test), "FILE",
     "judge on this file (default: on the last quarter of a time series, at most a year, or on a fifth of "
     "other data, and train on the rest)"},
    {"no-baselines", OPTION_FLAG, SETTING(plan.without_baselines), NULL,
     "do not compare with compressing the readings or the prediction"},
    {"json", OPTION_FLAG, SETTING(json), NULL, "print the figures as JSON"},
    {"report", OPTION_TEXT, SETTING(report), "FILE.html", "also write a self-contained page"},
    {"output", OPTION_TEXT, SETTING(output), "MODEL", "save the recommended point", .letter = 'o'},
    {"keep", OPTION_TEXT, SETTING(keep), "DIR", "save every point, with names such as bits-0.5-seed-1.model"},
    {"When to send (default: a budget is recommended)", OPTION_GROUP, SETTING(rule),
     .group = rule_option_specs},
    {"Training", OPTION_GROUP, SETTING(plan.training), .group = train_option_specs},
    {"Reading data", OPTION_GROUP, SETTING(reading), .group = table_option_specs},
    {0},
};

static const struct usage usage = {
    "slipcast sweep",
    "DATA... --target COL",
    "Find what a station will cost and how good its predictions will be.\n\n"
    "Trains along the trade-off between bits and error, compares with compressing the readings or the "
    "prediction, "
    "prices the link, and recommends a model and a monthly budget.",
    "slipcast sweep roof.csv --target temp --horizon 1h..24h --report cost.html",
    specs,
    .min_operands = 1,
    .max_operands = OPERANDS_UNLIMITED,
};

/* Keeps the values rising, each once. */
static bool add_value(struct sweep_plan *plan, const char *text, struct error *err)
{
    double value;
    if (!parse_real(text, &value, err))
        return false;
    if (value < 0 || (value == 0 && plan->kind == GOAL_BITS))
        return FAIL_USAGE(err, "%s is not above 0", text);
    size_t at = 0;
    while (at < plan->value_count && plan->values[at] < value)
        at++;
    if (at < plan->value_count && plan->values[at] == value)
        return true;
    if (plan->value_count == SWEEP_MAX_GOALS)
        return FAIL_USAGE(err, "a sweep has at most %d values", SWEEP_MAX_GOALS);
    memmove(plan->values + at + 1, plan->values + at, (plan->value_count++ - at) * sizeof(double));
    plan->values[at] = value;
    return true;
}

static bool parse_values(struct settings *settings, struct error *err)
{
    if (settings->bits && settings->alpha)
        return FAIL_USAGE(err, "give --bits or --alpha, not both");
    settings->plan.kind = settings->alpha ? GOAL_CHANNEL : GOAL_BITS;
    const char *given = settings->alpha ? settings->alpha : settings->bits;
    char *list = duplicate_text(given ? given : DEFAULT_BITS), *rest = list;
    bool ok = true;
    while (ok && rest)
        ok = add_value(&settings->plan, strsep(&rest, ","), err);
    free(list);
    return ok || FAIL_WITHIN(err, settings->alpha ? "--alpha" : "--bits");
}

static bool check_outputs(const struct settings *settings, const struct text_list *inputs, struct error *err)
{
    const char *test = settings->test;
    const struct text_list tests = {&test, test != NULL};
    if (settings->keep && !folder_make(settings->keep, 0777, err))
        return false;
    return report_check_output(settings->report, inputs, err) &&
           report_check_output(settings->report, &tests, err) &&
           report_check_output(settings->output, inputs, err) &&
           report_check_output(settings->output, &tests, err);
}

/* How many arguments, from this one on, are one of these options. */
static int arguments_of(const struct option_spec *table, const char *argument)
{
    for (const struct option_spec *spec = table; spec->name; spec++) {
        if (spec->type == OPTION_GROUP)
            continue;
        if (spec->letter && argument[0] == '-' && argument[1] == spec->letter)
            return argument[2] ? 1 : 2;
        if (!text_starts_with(argument, "--") || !text_starts_with(argument + 2, spec->name))
            continue;
        char next = argument[2 + strlen(spec->name)];
        if (next == '=' || next == '\0')
            return next || spec->type == OPTION_FLAG ? 1 : 2;
    }
    return 0;
}

/* The user's own arguments train the recommended point again, on all of the data. */
static void write_commands(const struct sweep *sweep, const char *saved, int argc, char **argv,
                           struct buffer *out)
{
    if (!saved) {
        buffer_printf(out, "slipcast train -o " MODEL_NAME " --%s %g", sweep_option_name(sweep),
                      sweep->advised->value);
        for (int i = 1; i < argc;) {
            int own = MAX(arguments_of(specs, argv[i]), arguments_of(rule_option_specs, argv[i]));
            if (!own)
                append_shell_word(out, argv[i]);
            i += MAX(own, 1);
        }
        buffer_append_text(out, "\n");
    }
    advice_deploy_commands(&sweep->profile->chosen.rule, saved ? saved : MODEL_NAME, out);
}

static void print_table(const struct sweep *sweep, const char *commands)
{
    struct buffer text = {0}, advice = {0};
    sweep_format(sweep, &text);
    advice_describe(sweep->profile, &advice);
    buffer_append_text(&text, "\n");
    append_paragraph(&text, buffer_text(&advice));
    printf("%s\n%s", buffer_text(&text), commands);
    buffer_free(&text);
    buffer_free(&advice);
}

static bool save_models(const struct settings *settings, const struct sweep *sweep, struct error *err)
{
    bool ok = !settings->output || model_write(sweep->advised->model, settings->output, err);
    for (size_t i = 0; ok && settings->keep && i < sweep->point_count; i++) {
        const struct sweep_point *point = &sweep->points[i];
        char *path = text_printf("%s/%s-%g-seed-%" PRIu64 ".model", settings->keep, sweep_option_name(sweep),
                                 point->value, point->seed);
        ok = model_write(point->model, path, err);
        free(path);
    }
    return ok;
}

static struct sweep *sweep_files(const struct settings *settings, const struct text_list *paths,
                                 struct error *err)
{
    struct table *table = table_load(paths->items, paths->count, &settings->reading, err);
    if (!table)
        return NULL;
    struct buffer skipped = {0};
    table_describe_skipped(table, &skipped);
    if (skipped.size > 0)
        fprintf(stderr, "%s\n", buffer_text(&skipped));
    buffer_free(&skipped);

    struct progress progress = {0};
    struct sweep *sweep =
        sweep_run(table, settings->test, &settings->reading, &settings->plan, &progress, err);
    progress_clear(&progress);
    if (sweep)
        fputs(buffer_text(&sweep->trainer->data->notes), stderr);
    table_free(table);
    return sweep;
}

bool command_sweep(int argc, char **argv, struct error *err)
{
    struct settings settings = {.plan = {TRAIN_OPTIONS_DEFAULT, .seed_count = 1}};
    struct options options;
    if (!options_parse(&options, &usage, &settings, argc, argv, err))
        return false;
    bool ok = parse_values(&settings, err) && rule_parse_optional(&settings.plan.rule, &settings.rule, err) &&
              check_outputs(&settings, &options.operands, err);
    struct sweep *sweep = ok ? sweep_files(&settings, &options.operands, err) : NULL;
    if (sweep) {
        struct buffer commands = {0};
        write_commands(sweep, settings.output, argc, argv, &commands);
        if (settings.json)
            json_print_figures(sweep_to_json(sweep));
        else
            print_table(sweep, buffer_text(&commands));
        ok = save_models(&settings, sweep, err) &&
             (!settings.report || write_sweep_page(sweep, path_name(options.operands.items[0]),
                                                   buffer_text(&commands), settings.report, err));
        buffer_free(&commands);
    }
    ok = ok && sweep;
    sweep_free(sweep);
    options_free(&options);
    return ok;
}
