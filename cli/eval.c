#include "commands.h"

#include "base/file.h"
#include "base/log.h"
#include "report/figures_json.h"
#include "report/pages.h"
#include "report/summary.h"

#include <math.h>
#include <stdio.h>

struct settings {
    struct rule_options rule;
    struct table_options reading;
    bool json;
    const char *report;
};

static const struct option_spec specs[] = {
    {"json", OPTION_FLAG, offsetof(struct settings, json), NULL, "print the figures as JSON"},
    {"report", OPTION_TEXT, offsetof(struct settings, report), "FILE.html",
     "also write a self-contained page"},
    {"When to send", OPTION_GROUP, offsetof(struct settings, rule), .group = rule_option_specs},
    {"Reading data", OPTION_GROUP, offsetof(struct settings, reading), .group = table_option_specs},
    {0},
};

static const struct usage usage = {
    "slipcast eval",
    "MODEL DATA...",
    "Measure a model's bits, billed bytes and error on recorded readings.\n\n"
    "The readings go through the code that the sender and the receiver run. Without --block or --budget, "
    "blocks "
    "of 1, 16 and 1,024 stand side by side. Use readings that the model was not trained on.",
    "slipcast eval roof.model roof-2024.csv\n"
    "slipcast eval roof.model roof-2024.csv --budget 150kB/month --report cost.html",
    specs,
    .min_operands = 2,
    .max_operands = OPERANDS_UNLIMITED,
};

/* One rule's keys stand at the top, and several rules' in a list. */
static void print_json(const struct trial *trial, const struct evaluation *evaluations, size_t count)
{
    json_t *figures = trial_to_json(trial);
    if (count == 1) {
        json_object_update_new(figures, evaluation_to_json(&evaluations[0], trial));
    } else {
        json_t *rules = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append_new(rules, evaluation_to_json(&evaluations[i], trial));
        json_object_set_new(figures, "rules", rules);
    }
    json_print_figures(figures);
}

static void print_table(const struct trial *trial, const struct evaluation *evaluations, size_t count)
{
    struct summary summary = summary_of_evaluations(trial, evaluations, count);
    struct buffer text = {0};
    summary_format(&summary, &text);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
}

static void print_figures(const struct trial *trial, const struct rule *rule, bool json)
{
    struct rule rules[RATING_LENGTHS] = {*rule};
    size_t count = rule->block || rule->cap_bytes > 0 ? 1 : RATING_LENGTHS;
    if (count > 1)
        usual_rules(rule->link, rules);
    for (size_t i = 0; i < count; i++)
        rules[i].max_delay_s = rule->max_delay_s;
    struct evaluation evaluations[RATING_LENGTHS];
    evaluate_with_bounds(trial, rules, count, evaluations);
    if (rule->cap_bytes > 0 && trial->months >= 1 &&
        evaluations[0].billed_bytes_per_month > 1.05 * rule->cap_bytes)
        log_warning(
            "these readings take more than the budget, so a sender would stop at the cap and fall behind; "
            "raise it, or train for fewer --bits");
    (json ? print_json : print_table)(trial, evaluations, count);
    for (size_t i = 0; i < count; i++)
        evaluation_free(&evaluations[i]);
}

static void warn_of_gaps(const struct trial *trial, const struct rule *rule)
{
    struct buffer skipped = {0};
    table_describe_skipped(trial->table, &skipped);
    if (skipped.size > 0)
        fprintf(stderr, "%s\n", buffer_text(&skipped));
    buffer_free(&skipped);
    if (isnan(marks_error(&trial->unquantized)))
        log_warning("no error can be given: the readings lack the target, or end before its horizon");
    if (rule->cap_bytes > 0 && trial->months < 1)
        log_warning("the readings cover less than a month, so the budget's monthly bill is only a guess");
}

static bool evaluate_files(const struct settings *settings, const struct rule *rule,
                           const struct model *model, const struct text_list *operands, struct error *err)
{
    struct table *table =
        table_load_as(model->schema, operands->items + 1, operands->count - 1, &settings->reading, err);
    if (!table)
        return false;
    struct trial *trial = trial_create(model, table);
    warn_of_gaps(trial, rule);
    print_figures(trial, rule, settings->json);
    bool ok = true;
    if (settings->report) {
        struct profile *profile = profile_create(trial, rule);
        ok = write_eval_page(profile, operands->items[0], path_name(operands->items[1]), settings->report,
                             err);
        profile_free(profile);
    }
    trial_free(trial);
    table_free(table);
    return ok;
}

bool command_eval(int argc, char **argv, struct error *err)
{
    struct settings settings = {0};
    struct options options;
    if (!options_parse(&options, &usage, &settings, argc, argv, err))
        return false;
    struct rule rule;
    bool ok = rule_parse_optional(&rule, &settings.rule, err) &&
              report_check_output(settings.report, &options.operands, err);
    struct model *model = ok ? model_read(options.operands.items[0], err) : NULL;
    ok = model && rule_check(&rule, model, err) &&
         evaluate_files(&settings, &rule, model, &options.operands, err);
    model_free(model);
    options_free(&options);
    return ok;
}
