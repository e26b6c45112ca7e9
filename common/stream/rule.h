/* The user's choice of when blocks close: after so many readings, or by a monthly byte budget. */
#pragma once

#include "base/options.h"
#include "model/model.h"
#include "stream/link_cost.h"

/* The options as given; zero or NULL for one that was not. */
struct rule_options {
    size_t block;        /* --block N */
    const char *budget;  /* --budget 150kB/month */
    int64_t max_delay_s; /* --max-delay */
    size_t billing_day;  /* --billing-day, 1 to 31; a shorter month uses its last day */
    const char *link;    /* --link reconnect|open */
};

/* For an OPTION_GROUP of the commands that replay a file. */
extern const struct option_spec rule_option_specs[];

struct rule {
    size_t block;     /* readings; 0 with a budget */
    double cap_bytes; /* a billing cycle; 0 with blocks of a fixed length */
    int64_t max_delay_s;
    int billing_day;
    enum link_mode link; /* what a delivery is assumed to cost until some have been counted */
};

/* Needs exactly one of --block and --budget. Follow it with rule_check(). Both give usage errors. */
bool rule_parse(struct rule *rule, const struct rule_options *options, struct error *err);

/* The same, but with neither option the rule has neither a block length nor a cap. */
bool rule_parse_optional(struct rule *rule, const struct rule_options *options, struct error *err);

/* Refuses a budget for data without times, or one too small for a daily call, naming the least that would do.
 */
bool rule_check(const struct rule *rule, const struct model *model, struct error *err);

/* What delivering a short block costs. */
double rule_delivery_bytes(enum link_mode link);

/* The smallest cap that allows a call a day. The model has times. */
double rule_least_cap_bytes(const struct model *model, enum link_mode link);
