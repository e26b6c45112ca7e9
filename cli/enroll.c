/* `slipcast enroll`: gives the receiver a station's key and model, and makes the folder that the station
 * needs. The folder is written first and the receiver's key last, so a failure never locks a station out. */
#include "commands.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"
#include "base/units.h"
#include "link/address.h"
#include "link/key.h"
#include "stream/rule.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct settings {
    const char *model, *keys, *models, *output;
    bool new_key, replace;
    const char *connect, *input;
    struct rule_options rule;
    struct text_list extra;
};

static const struct option_spec config_specs[] = {
    {"connect", OPTION_TEXT, offsetof(struct settings, connect), "HOST:PORT",
     "the receiver, as the station reaches it"},
    {"input", OPTION_TEXT, offsetof(struct settings, input), "FILE",
     "the full path of the logger's file on the station"},
    {"block", OPTION_SIZE, offsetof(struct settings, rule.block), "N", "close a block after N readings",
     .min = 1},
    {"budget", OPTION_TEXT, offsetof(struct settings, rule.budget), "SIZE/month",
     "or close it when it is worth its bytes"},
    {"max-delay", OPTION_DURATION, offsetof(struct settings, rule.max_delay_s), "DURATION",
     "hold no reading longer than this, budget permitting", .min = 1},
    {"set", OPTION_LIST, offsetof(struct settings, extra), "NAME=VALUE",
     "any other option of slipcast-sender, such as timezone=Europe/Berlin; may be repeated"},
    {0},
};

static const struct option_spec specs[] = {
    {"model", OPTION_TEXT, offsetof(struct settings, model), "MODEL", "the station's first or next model"},
    {"new-key", OPTION_FLAG, offsetof(struct settings, new_key), NULL,
     "change the key; the station queues its blocks until it has the new one"},
    {"replace", OPTION_FLAG, offsetof(struct settings, replace), NULL,
     "make a whole folder for a station that is enrolled already, as for new hardware"},
    {"keys", OPTION_TEXT, offsetof(struct settings, keys), "DIR",
     "the receiver's keys (default: /etc/slipcast/keys)"},
    {"models", OPTION_TEXT, offsetof(struct settings, models), "DIR",
     "the receiver's models (default: /etc/slipcast/models)"},
    {"output", OPTION_TEXT, offsetof(struct settings, output), "DIR",
     "the folder to make (default: NAME, or if that exists NAME-2, and so on)", .letter = 'o'},
    {"The station's config", OPTION_GROUP, 0, .group = config_specs},
    {0},
};

static const struct usage usage = {
    .name = "slipcast enroll",
    .synopsis = "NAME --model MODEL --connect HOST:PORT --input FILE (--block N | --budget SIZE/month)",
    .summary =
        "Make a station's key, model and config, ready to copy.\n\n"
        "Run it on the receiver's machine. A running receiver finds the key and the model by itself. Copy "
        "the folder to the station and run the `install` script in it. Later, --model or --new-key alone "
        "makes a folder with just that change. Earlier models stay with the receiver, and no reading is "
        "lost.",
    .example = "sudo slipcast enroll roof --model roof.slip --connect hub.example.org:7700 \\\n"
               "    --input /var/log/weather.csv --budget 150kB/month\n"
               "sudo slipcast enroll roof --model retrained.slip\n"
               "sudo slipcast enroll roof --new-key",
    .specs = specs,
    .min_operands = 1,
    .max_operands = 1,
};

static const char install_script[] =
    "#!/bin/sh\n"
    "# Run as root on the station, once slipcast-sender is installed. Replaced files are kept as NAME~.\n"
    "set -eu\n"
    "cd \"$(dirname \"$0\")\"\n"
    "for file in model.slip sender.conf station.key; do\n"
    "    [ ! -e $file ] || install --backup=simple -m 640 -g slipcast-sender $file /etc/slipcast/\n"
    "done\n"
    "runuser -u slipcast-sender -- slipcast-sender --config /etc/slipcast/sender.conf --check-config\n"
    "if [ -d /run/systemd/system ]; then\n"
    "    systemctl restart slipcast-sender\n"
    "else\n"
    "    echo 'Now start or restart: slipcast-sender --config /etc/slipcast/sender.conf'\n"
    "fi\n";

/* An empty part is one that stays as it is. */
struct enrolment {
    const char *name;
    char *key_path, *model_path; /* the receiver's */
    char *folder;
    struct buffer key, model, config;
    bool key_is_new;
};

static bool add_setting(struct buffer *config, const char *name, const char *value, struct error *err)
{
    if (!*value || strpbrk(value, "\r\n") || strstr(value, " ;") || strstr(value, "\t;"))
        return FAIL_USAGE(err, "%s: a config file cannot hold the value '%s'", name, value);
    const char *quote = strpbrk(value, " \t;\"") ? "\"" : "";
    buffer_printf(config, "%s = %s%s%s\n", name, quote, value, quote);
    return true;
}

static bool add_extra_setting(struct buffer *config, const char *pair, struct error *err)
{
    const size_t length = strspn(pair, "abcdefghijklmnopqrstuvwxyz-");
    if (length == 0 || pair[length] != '=')
        return FAIL_USAGE(err, "--set: '%s' is not NAME=VALUE", pair);
    char *name = text_printf("%.*s", (int)length, pair);
    const bool ok = add_setting(config, name, pair + length + 1, err);
    free(name);
    return ok;
}

static bool make_config(struct enrolment *enrolment, const struct settings *settings,
                        const struct model *model, struct error *err)
{
    struct address address;
    struct rule rule;
    if (!address_parse(settings->connect, &address, err))
        return FAIL_WITHIN(err, "--connect");
    if (!address.host[0])
        return FAIL_USAGE(err, "--connect needs the receiver's name or address before the port");
    if (settings->input[0] != '/')
        return FAIL_USAGE(err, "--input must be a full path, since the file is on the station");
    if (!rule_parse(&rule, &settings->rule, err) || !rule_check(&rule, model, err))
        return false;

    struct buffer *config = &enrolment->config;
    buffer_printf(config,
                  "# Any option of slipcast-sender(1) may stand here. Relative paths start from this file.\n"
                  "station = %s\nkey = station.key\nmodel = model.slip\nstate = /var/lib/slipcast-sender\n",
                  enrolment->name);
    bool ok = add_setting(config, "connect", settings->connect, err) &&
              add_setting(config, "input", settings->input, err) &&
              (!settings->rule.budget || add_setting(config, "budget", settings->rule.budget, err));
    if (rule.block)
        buffer_printf(config, "block = %zu\n", rule.block);
    if (settings->rule.max_delay_s)
        buffer_printf(config, "max-delay = %s\n", format_duration(settings->rule.max_delay_s).text);
    for (size_t i = 0; ok && i < settings->extra.count; i++)
        ok = add_extra_setting(config, settings->extra.items[i], err);
    return ok;
}

static bool take_model(struct enrolment *enrolment, const struct settings *settings, struct error *err)
{
    if (!file_read(settings->model, MODEL_MAX_BYTES, &enrolment->model, err))
        return false;
    struct model *model = model_unpack(enrolment->model.bytes, enrolment->model.size, err);
    if (!model)
        return FAIL_WITHIN(err, "%s", settings->model);
    char id[MODEL_ID_TEXT];
    model_id_text(model->id, id);
    enrolment->model_path = text_printf("%s/%s-%s.slip", settings->models, enrolment->name, id);
    const bool ok = !settings->connect || make_config(enrolment, settings, model, err);
    model_free(model);
    return ok;
}

static bool take_key(struct enrolment *enrolment, struct error *err)
{
    struct key key;
    if (!(enrolment->key_is_new ? key_generate(&key, err) : key_read(enrolment->key_path, &key, err)))
        return false;
    char text[KEY_TEXT];
    key_text(&key, text);
    key_wipe(&key);
    buffer_printf(&enrolment->key, "%s\n", text);
    return true;
}

static bool gather(struct enrolment *enrolment, const struct settings *settings,
                   const struct options *options, struct error *err)
{
    const char *name = enrolment->name;
    const bool known = file_exists(enrolment->key_path);
    if (!known && errno == EACCES)
        return FAIL(err, "cannot read %s; use sudo, or give --keys and --models", settings->keys);
    bool configures = false;
    for (const struct option_spec *spec = config_specs; spec->name; spec++)
        configures |= options_given(options, spec->name);
    const bool whole = !known || settings->replace;

    if (whole && !(settings->model && settings->connect && settings->input))
        return FAIL_USAGE(err, "'%s' %s, so --model, --connect and --input are required", name,
                          known ? "is to be replaced" : "is a new station");
    if (!whole && (configures || !(settings->model || settings->new_key)))
        return FAIL(err,
                    "'%s' is enrolled already; give --model or --new-key alone to change one, or --replace "
                    "to set the station up again",
                    name);
    enrolment->key_is_new = !known || settings->new_key;
    return (!settings->model || take_model(enrolment, settings, err)) &&
           (!(whole || settings->new_key) || take_key(enrolment, err));
}

/* Under sudo, the folder is for the user who will copy it, and the receiver's files are for its own user. */
static bool hand_over(const char *path, uid_t user, gid_t group, struct error *err)
{
    return geteuid() != 0 || lchown(path, user, group) == 0 ||
           FAIL(err, "cannot set the owner of %s: %s", path, strerror(errno));
}

static bool hand_to_caller(const char *path, struct error *err)
{
    const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");
    return !user || !group || hand_over(path, strtoul(user, NULL, 10), strtoul(group, NULL, 10), err);
}

static bool put_in_folder(const char *folder, const char *name, mode_t mode, const void *bytes, size_t size,
                          struct error *err)
{
    char *path = path_join(folder, name);
    const bool ok = size == 0 || (file_create(path, mode, bytes, size, err) && hand_to_caller(path, err));
    free(path);
    return ok;
}

static bool make_folder(struct enrolment *enrolment, const char *wanted, struct error *err)
{
    enrolment->folder = duplicate_text(wanted ? wanted : enrolment->name);
    for (int copy = 2; mkdir(enrolment->folder, 0700) != 0; copy++) {
        if (wanted || errno != EEXIST)
            return FAIL(err, "cannot make the folder %s: %s; name a new one with -o", enrolment->folder,
                        strerror(errno));
        free(enrolment->folder);
        enrolment->folder = text_printf("%s-%d", enrolment->name, copy);
    }
    return true;
}

static bool fill_folder(const struct enrolment *e, struct error *err)
{
    return put_in_folder(e->folder, "station.key", 0600, e->key.bytes, e->key.size, err) &&
           put_in_folder(e->folder, "model.slip", 0644, e->model.bytes, e->model.size, err) &&
           put_in_folder(e->folder, "sender.conf", 0644, e->config.bytes, e->config.size, err) &&
           put_in_folder(e->folder, "install", 0755, install_script, strlen(install_script), err) &&
           hand_to_caller(e->folder, err);
}

/* The file gets its name only once the receiver may read it. */
static bool give_to_receiver(const char *folder, const char *path, mode_t mode, const struct buffer *content,
                             struct error *err)
{
    struct stat owner;
    char *temporary = text_printf("%s/.enrolling-%ld", folder, (long)getpid());
    const bool ok = folder_make(folder, 0750, err) &&
                    file_create(temporary, mode, content->bytes, content->size, err) &&
                    (stat(folder, &owner) != 0 || hand_over(temporary, owner.st_uid, owner.st_gid, err)) &&
                    (rename(temporary, path) == 0 || FAIL(err, "cannot write %s: %s", path, strerror(errno)));
    unlink(temporary);
    free(temporary);
    return ok;
}

static bool write_out(struct enrolment *e, const struct settings *settings, struct error *err)
{
    if (!make_folder(e, settings->output, err))
        return false;
    if (fill_folder(e, err) &&
        (!e->model_path || give_to_receiver(settings->models, e->model_path, 0644, &e->model, err)) &&
        (!e->key_is_new || give_to_receiver(settings->keys, e->key_path, 0640, &e->key, err)))
        return true;
    folder_remove(e->folder);
    return false;
}

static void print_next_steps(const struct enrolment *enrolment)
{
    if (enrolment->key_is_new)
        printf("The receiver has the key %s\n", enrolment->key_path);
    if (enrolment->model_path)
        printf("The receiver has the model %s\n", enrolment->model_path);
    printf("Now copy the folder %s to the station%s:\n\n"
           "  scp -rp %s STATION:station-setup\n"
           "  ssh -t STATION 'sudo station-setup/install && rm -r station-setup'\n",
           enrolment->folder, enrolment->key.size ? ", and then delete it, since it holds the key" : "",
           enrolment->folder);
}

bool command_enroll(int argc, char **argv, struct error *err)
{
    struct settings settings = {.keys = "/etc/slipcast/keys", .models = "/etc/slipcast/models"};
    struct options options;
    if (!options_parse(&options, &usage, &settings, argc, argv, err))
        return false;
    struct enrolment enrolment = {.name = options.operands.items[0]};
    enrolment.key_path = text_printf("%s/%s.key", settings.keys, enrolment.name);
    const bool ok = station_name_check(enrolment.name, err) && gather(&enrolment, &settings, &options, err) &&
                    write_out(&enrolment, &settings, err);
    if (ok)
        print_next_steps(&enrolment);
    buffer_free(&enrolment.key);
    buffer_free(&enrolment.model);
    buffer_free(&enrolment.config);
    free(enrolment.key_path);
    free(enrolment.model_path);
    free(enrolment.folder);
    options_free(&options);
    return ok;
}
