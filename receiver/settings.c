#include "receiver/settings.h"

#include "link/address.h"

#include <dirent.h>
#include <errno.h>
#include <netinet/in.h>
#include <string.h>

#define FIELD(name) offsetof(struct receiver_settings, name)
#define MQTT_FIELD(name) offsetof(struct publisher_settings, name)

static const struct option_spec mqtt_specs[] = {
    {"mqtt", OPTION_TEXT, MQTT_FIELD(broker), "HOST:PORT",
     .help = "publish each station's newest forecast to this broker (default: none)"},
    {"mqtt-prefix", OPTION_TEXT, MQTT_FIELD(prefix), "TOPIC",
     .help = "forecasts go to TOPIC/STATION/forecast (default: slipcast)"},
    {"mqtt-user", OPTION_TEXT, MQTT_FIELD(user), "NAME", .help = "the user name at the broker"},
    {"mqtt-password-file", OPTION_TEXT, MQTT_FIELD(password_file), "FILE",
     .help = "holds that user's password"},
    {"mqtt-ca", OPTION_TEXT, MQTT_FIELD(ca_file), "FILE",
     .help = "use TLS, and trust the certificates in this file"},
    {0},
};

static const struct option_spec action_specs[] = {
    {"check-config", OPTION_FLAG, FIELD(check_config), .help = "check the options, keys and models, and exit",
     .command_line_only = true},
    {"backup", OPTION_TEXT, FIELD(backup), "FILE",
     "copy the store, also while a receiver is running, and exit", .command_line_only = true},
    {"restore", OPTION_TEXT, FIELD(restore), "FILE",
     "replace a stopped receiver's store with a backup, and exit", .command_line_only = true},
    {"forget", OPTION_TEXT, FIELD(forget), "NAME",
     "delete a station and its history from a stopped receiver, and exit", .command_line_only = true},
    {0},
};

static const struct option_spec specs[] = {
    {"models", OPTION_TEXT, FIELD(models), "DIR", .help = "the stations' model files, under any names"},
    {"keys", OPTION_TEXT, FIELD(keys), "DIR", .help = "one NAME.key a station"},
    {"state", OPTION_TEXT, FIELD(state), "DIR", "where the store is kept; created when missing",
     .required = true},
    {"listen", OPTION_TEXT, FIELD(listen), "HOST:PORT",
     .help = "where stations connect (default: :7700, which is every interface)"},
    {"http", OPTION_TEXT, FIELD(http), "HOST:PORT",
     .help = "where the dashboard and the API are served (default: 127.0.0.1:8470); any address but loopback "
             "needs --token-file"},
    {"token-file", OPTION_TEXT, FIELD(token_file), "FILE",
     .help = "holds a token that HTTP clients must send; `slipcast keygen` makes one"},
    {"allow-host", OPTION_LIST, FIELD(allowed_hosts), "NAME",
     .help = "without a token, also answer to this host name, as behind a proxy (default: only addresses and "
             "localhost)"},
    {"stale-after", OPTION_DURATION, FIELD(stale_after_s), "DURATION",
     .help = "flag a forecast whose reading is older than this (default: the model's longest horizon, and at "
             "least three readings)"},
    {"retention", OPTION_DURATION, FIELD(retention_s), "DURATION",
     .help = "delete history older than this (default: keep it all)"},
    {"log-level", OPTION_CHOICE, FIELD(log_level), LOG_LEVEL_CHOICES,
     .help = "how much to log (default: info)"},
    {"MQTT", OPTION_GROUP, FIELD(mqtt), .group = mqtt_specs},
    {"Actions", OPTION_GROUP, 0, .group = action_specs},
    {0},
};

static const struct usage usage = {
    "slipcast-receiver",
    "--models DIR --keys DIR --state DIR",
    "Take stations' blocks over TLS, store them, and serve their predictions over HTTP.\n\n"
    "Keys and models may be added and removed while it runs. SIGHUP reads the config file again, and SIGTERM "
    "stops it cleanly.",
    "slipcast-receiver --models models --keys keys --state state --listen :7700 --http 127.0.0.1:8470\n"
    "slipcast-receiver --state state --backup receiver-backup.db",
    specs,
    .config_file = true,
};

bool receiver_settings_parse(struct receiver_settings *settings, int argc, char **argv, struct error *err)
{
    *settings = (struct receiver_settings){
        .listen = ":7700", .http = "127.0.0.1:8470", .mqtt.prefix = "slipcast", .log_level = LOG_LEVEL_INFO};
    if (!options_parse(&settings->options, &usage, settings, argc, argv, err))
        return false;
    if (settings->check_config + !!settings->backup + !!settings->restore + !!settings->forget <= 1)
        return true;
    receiver_settings_free(settings);
    return FAIL_USAGE(err, "give only one of --check-config, --backup, --restore and --forget");
}

static bool check_folder(const char *option, const char *path, struct error *err)
{
    if (!path)
        return FAIL_USAGE(err, "%s DIR is required", option);
    DIR *folder = opendir(path);
    if (!folder)
        return FAIL(err, "%s: cannot read the folder %s: %s", option, path, strerror(errno));
    closedir(folder);
    return true;
}

static bool is_loopback(const struct sockaddr_storage *address)
{
    if (address->ss_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

static bool check_http(struct receiver_settings *settings, struct error *err)
{
    if (!address_for_listening(settings->http, &settings->http_address, err))
        return FAIL_WITHIN(err, "--http");
    for (size_t i = 0; i < settings->allowed_hosts.count; i++)
        if (!guard_allow_hosts(&settings->guard, settings->allowed_hosts.items[i], err))
            return FAIL_WITHIN(err, "--allow-host");
    if (settings->token_file)
        return guard_read_token(&settings->guard, settings->token_file, err) ||
               FAIL_WITHIN(err, "--token-file");
    return is_loopback(&settings->http_address) ||
           FAIL_USAGE(err,
                      "--http %s can be reached from other machines, so it needs a token: make one with "
                      "`slipcast keygen -o FILE` and add --token-file FILE",
                      settings->http);
}

bool receiver_settings_check(struct receiver_settings *settings, struct error *err)
{
    return check_folder("--models", settings->models, err) && check_folder("--keys", settings->keys, err) &&
           (address_for_listening(settings->listen, &settings->listen_address, err) ||
            FAIL_WITHIN(err, "--listen")) &&
           check_http(settings, err) && publisher_check(&settings->mqtt, err);
}

void receiver_settings_free(struct receiver_settings *settings)
{
    options_free(&settings->options);
}
