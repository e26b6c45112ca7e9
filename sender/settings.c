#include "sender/settings.h"

#include "base/file.h"
#include "base/memory.h"
#include "table/feed.h"

#include <stdlib.h>
#include <string.h>

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec specs[] = {
    {"model", OPTION_TEXT, FIELD(model_path), "MODEL",
     .help = "the station's model; the receiver needs the same file"},
    {"input", OPTION_TEXT, FIELD(input), "FILE",
     .help = "the logger's file, followed as it grows and is rotated; a pattern in quotes for dated files; "
             "or - for "
             "standard input"},
    {"station", OPTION_TEXT, FIELD(station), "NAME",
     .help = "the station's name; the receiver needs its key as NAME.key"},
    {"key", OPTION_TEXT, FIELD(key_path), "FILE", .help = "the station's key, from `slipcast keygen`"},
    {"connect", OPTION_TEXT, FIELD(connect), "HOST:PORT",
     .help = "the receiver; an IPv6 address goes in brackets"},
    {"state", OPTION_TEXT, FIELD(state), "DIR", .help = "the folder for the queue, created when missing"},
    {"block", OPTION_SIZE, FIELD(rule_options.block), "N", .help = "close a block after N readings", .min = 1,
     .max = BLOCK_MAX_READINGS},
    {"budget", OPTION_TEXT, FIELD(rule_options.budget), "150kB/month",
     .help =
         "or close it when it is worth its bytes, never using more than this; one of the two is required"},
    {"max-delay", OPTION_DURATION, FIELD(rule_options.max_delay_s), "DURATION",
     .help = "hold no reading longer than this, budget permitting (default: a day with a budget, otherwise "
             "no limit)"},
    {"billing-day", OPTION_SIZE, FIELD(rule_options.billing_day), "DAY",
     .help = "the day of the month on which the data plan starts afresh, in UTC (default: 1)", .min = 1,
     .max = 31},
    {"link", OPTION_CHOICE, FIELD(link), "auto|open|reconnect",
     .help =
         "keep the connection open between blocks, or make a new one for each (default: auto, which keeps it "
         "open until it finds that idle connections die)"},
    {"once", OPTION_FLAG, FIELD(once),
     .help =
         "read to the end, deliver and exit; the status is 1 if the receiver refuses or cannot be reached"},
    {"status", OPTION_FLAG, FIELD(status),
     .help = "print the backlog, the last delivery and this month's bytes; needs only --state",
     .command_line_only = true},
    {"json", OPTION_FLAG, FIELD(json), .help = "print --status as JSON", .command_line_only = true},
    {"check-config", OPTION_FLAG, FIELD(check_config),
     .help = "check the options, the model and the key, and exit", .command_line_only = true},
    {"log-level", OPTION_CHOICE, FIELD(log_level), LOG_LEVEL_CHOICES,
     .help = "how much to log (default: info)"},
    {"Reading data", OPTION_GROUP, FIELD(reading), .group = table_option_specs},
    {0},
};

static const struct usage usage = {
    .name = "slipcast-sender",
    .synopsis = "--model MODEL --input FILE --station NAME --key FILE --connect HOST:PORT --state DIR "
                "(--block N | --budget 150kB/month)",
    .summary = "Follow a station's readings and deliver each to a receiver exactly once.\n\n"
               "SIGHUP reads the config file, the model and the key again. SIGTERM stops it cleanly.",
    .example = "slipcast-sender --model roof.model --input /var/log/roof.csv --station roof --key roof.key "
               "--connect example.org:7700 --state /var/lib/slipcast-sender --budget 150kB/month\n"
               "slipcast-sender --state /var/lib/slipcast-sender --status",
    .specs = specs,
    .config_file = true,
};

/* Not left to the table, since --status needs only one of them. */
static bool check_required(const struct settings *settings, struct error *err)
{
    const struct {
        const char *option, *value;
    } required[] = {
        {"--state DIR", settings->state},   {"--model MODEL", settings->model_path},
        {"--input FILE", settings->input},  {"--station NAME", settings->station},
        {"--key FILE", settings->key_path}, {"--connect HOST:PORT", settings->connect},
    };
    for (size_t i = 0; i < (settings->status ? 1 : COUNT_OF(required)); i++)
        if (!required[i].value || !required[i].value[0])
            return FAIL_USAGE(err, "%s is required; see `slipcast-sender --help`", required[i].option);
    return settings->status || !settings->json || FAIL_USAGE(err, "--json goes with --status");
}

static bool check_words(struct settings *settings, struct error *err)
{
    if (!station_name_check(settings->station, err))
        return FAIL_WITHIN(err, "--station");
    if (!address_parse(settings->connect, &settings->address, err))
        return FAIL_WITHIN(err, "--connect");
    if (!settings->address.host[0] || strtol(settings->address.port, NULL, 10) == 0)
        return FAIL_USAGE(err, "--connect needs the receiver's host and port, as in example.org:7700");
    settings->rule_options.link =
        link_mode_name(settings->link == LINK_CHOICE_OPEN ? LINK_OPEN : LINK_RECONNECT);
    return rule_parse(&settings->rule, &settings->rule_options, err) &&
           table_options_check(&settings->reading, err);
}

static bool load_model(struct settings *settings, struct error *err)
{
    if (!file_read(settings->model_path, MODEL_MAX_BYTES, &settings->model_file, err))
        return false;
    settings->model = model_unpack(settings->model_file.bytes, settings->model_file.size, err);
    if (!settings->model)
        return FAIL_WITHIN(err, "%s", settings->model_path);
    struct feed *trial = feed_create(settings->model->schema, &settings->reading, err);
    bool ok = trial && rule_check(&settings->rule, settings->model, err);
    feed_free(trial);
    return ok;
}

static bool load_key(struct settings *settings, struct error *err)
{
    struct key key;
    if (!key_read(settings->key_path, &key, err))
        return false;
    if (key_file_exposed(settings->key_path))
        log_warning("every user can read %s: run chmod 600 on it", settings->key_path);
    settings->role = tls_role_sender(settings->station, &key, err);
    key_wipe(&key);
    return settings->role != NULL;
}

struct settings *settings_load(int argc, char **argv, struct error *err)
{
    struct settings *settings = allocate(1, sizeof *settings);
    settings->log_level = LOG_LEVEL_INFO;
    if (!options_parse(&settings->options, &usage, settings, argc, argv, err)) {
        free(settings);
        return NULL;
    }
    if (check_required(settings, err) &&
        (settings->status ||
         (check_words(settings, err) && load_model(settings, err) && load_key(settings, err))))
        return settings;
    settings_free(settings);
    return NULL;
}

void settings_free(struct settings *settings)
{
    if (!settings)
        return;
    tls_role_free(settings->role);
    model_free(settings->model);
    buffer_free(&settings->model_file);
    options_free(&settings->options);
    free(settings);
}
