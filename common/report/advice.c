#include "report/advice.h"

#include "report/wording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void describe_error(struct buffer *out, const struct trial *trial, const char *lead, double error)
{
    char *title = error_title(trial->model);
    double best = marks_error(&trial->uncompressed), persistence = trial_persistence_error(trial);
    buffer_printf(out, " %s %s is %s, against %s for a model that has every reading uncompressed (%s).", lead,
                  title, format_figure(error, 3).text, format_figure(best, 3).text,
                  format_excess(error, best).text);
    if (!isnan(persistence))
        buffer_printf(out, " Repeating the last reading gives %s%s.", format_figure(persistence, 3).text,
                      persistence <= error ? ", which is no worse: this forecast is not worth sending" : "");
    free(title);
}

static void describe_untimed(const struct profile *profile, struct buffer *out)
{
    const struct evaluation *chosen = &profile->chosen;
    buffer_printf(out, "In %s a reading takes %s bits of payload, and %s billed bytes with the headers.",
                  rule_title(&chosen->rule).text, format_figure(chosen->payload_bits, 3).text,
                  format_figure(link_cost_total(chosen->cost) / (double)chosen->readings, 3).text);
    describe_error(out, profile->trial, "The", chosen->error);
    if (!isnan(chosen->accuracy))
        buffer_printf(out, " Accuracy is %s.", format_share(chosen->accuracy).text);
}

void advice_describe(const struct profile *profile, struct buffer *out)
{
    const struct evaluation *chosen = &profile->chosen;
    const struct trial *trial = profile->trial;
    if (!trial->model->cadence_s) {
        describe_untimed(profile, out);
        return;
    }
    const char *verb = chosen->rule.block ? "Send" : "Give the station";
    buffer_printf(out, "%s %s%s. It sends every %s on average, and is billed %s a month %s.",
                  profile->advised ? verb : "The station has", rule_title(&chosen->rule).text,
                  profile->advised ? "" : ", as asked",
                  format_age(trial->months * MONTH_S / (double)chosen->blocks).text,
                  format_size(chosen->billed_bytes_per_month).text,
                  chosen->rule.link == LINK_OPEN ? "on a connection that stays open"
                                                 : "when it reconnects each time");
    describe_error(out, trial, "As clients are served, the", chosen->served_error);
    const struct evaluation *dearest = cost_curve_dearest(&profile->budgets[chosen->rule.link]);
    if (chosen->blocks >= dearest->blocks)
        return;
    double timetable = cost_curve_bytes_at(&profile->timetables[chosen->rule.link], chosen->served_error);
    if (!chosen->rule.block && !isnan(timetable))
        buffer_printf(out, " With this model a timetable needs %s a month for the same error.",
                      format_size(timetable).text);
    buffer_printf(out, " Sending every reading at once would cost %s a month and give %s.",
                  format_size(dearest->billed_bytes_per_month).text,
                  format_figure(dearest->served_error, 3).text);
}

void append_shell_word(struct buffer *out, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:%@";
    if (*word && strspn(word, plain) == strlen(word)) {
        buffer_printf(out, " %s", word);
        return;
    }
    buffer_append_text(out, " '");
    for (; *word; word++)
        buffer_append(out, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    buffer_append_text(out, "'");
}

void advice_deploy_commands(const struct rule *rule, const char *model_path, struct buffer *out)
{
    buffer_append_text(out, "sudo slipcast enroll NAME --model");
    append_shell_word(out, model_path);
    if (rule->block)
        buffer_printf(out, " --block %zu", rule->block);
    else if (fmod(rule->cap_bytes, 1000) == 0)
        buffer_printf(out, " --budget %.0fkB/month", rule->cap_bytes / 1000);
    else
        buffer_printf(out, " --budget %.0fB/month", rule->cap_bytes);
    if (rule->billing_day > 1)
        buffer_printf(out, " --set billing-day=%d", rule->billing_day);
    if (rule->max_delay_s)
        buffer_printf(out, " --max-delay %s", format_duration(rule->max_delay_s).text);
    if (rule->link == LINK_OPEN)
        buffer_append_text(out, " --set link=open");
    buffer_append_text(out, " --connect HOST:PORT --input FILE\n");
}
