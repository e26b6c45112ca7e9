/* The sender's options, and the files that they name, read and checked. */
#pragma once

#include "base/log.h"
#include "link/address.h"
#include "link/tls.h"
#include "stream/budget.h"
#include "table/table_options.h"

/* In the order of --link's words. */
enum link_choice { LINK_CHOICE_AUTO, LINK_CHOICE_OPEN, LINK_CHOICE_RECONNECT };

struct settings {
    const char *model_path, *input, *station, *key_path, *connect, *state;
    struct rule_options rule_options;
    enum link_choice link;
    struct table_options reading;
    enum log_level log_level;
    bool once, status, json, check_config;

    /* Not with --status, which needs only --state. */
    struct buffer model_file;
    struct model *model;
    struct rule rule;
    struct address address;
    struct tls_role *role;

    struct options options;
};

/* Fails as options_parse() does, also for --help. */
struct settings *settings_load(int argc, char **argv, struct error *err);
void settings_free(struct settings *settings);
