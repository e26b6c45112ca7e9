#include "stream/rule.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_CYCLE_DAYS = 31 };

const struct option_spec rule_option_specs[] = {
    {"block", OPTION_SIZE, offsetof(struct rule_options, block), "N", "close a block after N readings",
     .min = 1, .max = BLOCK_MAX_READINGS},
    {"budget", OPTION_TEXT, offsetof(struct rule_options, budget), "BYTES/month",
     "or close it when it is worth its bytes, within a data plan such as 150kB/month"},
    {"max-delay", OPTION_DURATION, offsetof(struct rule_options, max_delay_s), "DURATION",
     "and hold no reading longer than this, budget permitting"},
    {"billing-day", OPTION_SIZE, offsetof(struct rule_options, billing_day), "DAY",
     "the day of the month on which the plan renews, at midnight UTC (default 1)", .min = 1,
     .max = LONGEST_CYCLE_DAYS},
    {"link", OPTION_TEXT, offsetof(struct rule_options, link), "reconnect|open",
     "price a new connection for each block (the default), or one that stays open"},
    {0},
};

double rule_delivery_bytes(enum link_mode link)
{
    const struct block_summary usual = {.payload_bits = 128};
    return link_cost_total(link_cost_of_block(link, &usual));
}

double rule_least_cap_bytes(const struct model *model, enum link_mode link)
{
    /* The spare connections are for a restart or a lost packet. */
    double bytes = LONGEST_CYCLE_DAYS * rule_delivery_bytes(link) + 3 * rule_delivery_bytes(LINK_RECONNECT);
    double readings = LONGEST_CYCLE_DAYS * (double)DAY_S / (double)model->cadence_s;
    bytes += readings * model->rating.blocks[RATING_LENGTHS - 1].payload_bits / 8;
    return 1000 * ceil(bytes / 1000);
}

static bool parse_cap(const char *text, double *cap_bytes, struct error *err)
{
    static const char period[] = "/month";
    if (!text_ends_with(text, period))
        return FAIL_USAGE(err, "--budget is bytes a month, such as 150kB/month, not '%s'", text);
    char *amount = duplicate_text(text);
    amount[strlen(text) - strlen(period)] = '\0';
    int64_t bytes = 0;
    bool ok = parse_bytes(amount, &bytes, err) || FAIL_WITHIN(err, "--budget");
    free(amount);
    *cap_bytes = (double)MAX(bytes, 1); /* 0 would mean no cap; rule_check() refuses 1 */
    return ok;
}

bool rule_parse_optional(struct rule *rule, const struct rule_options *options, struct error *err)
{
    if (options->block && options->budget)
        return FAIL_USAGE(err, "give --block or --budget, not both");
    if (options->block > BLOCK_MAX_READINGS)
        return FAIL_USAGE(err, "--block is at most %d readings", BLOCK_MAX_READINGS);
    if (options->billing_day > LONGEST_CYCLE_DAYS)
        return FAIL_USAGE(err, "--billing-day is a day of the month, from 1 to 31");

    *rule = (struct rule){.block = options->block,
                          .max_delay_s = options->max_delay_s,
                          .billing_day = MAX((int)options->billing_day, 1)};
    if (options->link && !link_mode_parse(options->link, &rule->link, err))
        return false;
    return !options->budget || parse_cap(options->budget, &rule->cap_bytes, err);
}

bool rule_parse(struct rule *rule, const struct rule_options *options, struct error *err)
{
    if (!options->block && !options->budget)
        return FAIL_USAGE(err, "say when to send: --block N (readings) or --budget 150kB/month");
    return rule_parse_optional(rule, options, err);
}

bool rule_check(const struct rule *rule, const struct model *model, struct error *err)
{
    if (rule->cap_bytes == 0)
        return true;
    if (model->cadence_s == 0)
        return FAIL_USAGE(err,
                          "--budget needs readings with times, and this model's have none; use --block N");
    double least = rule_least_cap_bytes(model, rule->link);
    if (rule->cap_bytes < least)
        return FAIL_USAGE(
            err,
            "--budget is too small to send this model's readings once a day%s: the least is %.0fkB/month",
            rule->link == LINK_RECONNECT ? " on a new connection" : "", least / 1000);
    return true;
}
