#include "receiver/catalogue.h"
#include "receiver/daemon.h"
#include "receiver/keyring.h"
#include "receiver/upkeep.h"

#include <stdio.h>

static bool check_config(const struct receiver_settings *settings, struct error *err)
{
    if (!keyring_check(settings->keys, err))
        return false;
    /* Warns of each file that is no model. */
    catalogue_free(catalogue_create(settings->models, settings->state));
    puts("the configuration is valid");
    return true;
}

static bool run(struct receiver_settings *settings, int argc, char **argv, struct error *err)
{
    if (settings->backup)
        return upkeep_backup(settings->state, settings->backup, err);
    if (settings->restore)
        return upkeep_restore(settings->state, settings->restore, err);
    if (settings->forget)
        return upkeep_forget(settings->state, settings->forget, err);
    if (!receiver_settings_check(settings, err))
        return false;
    return settings->check_config ? check_config(settings, err) : receiver_serve(settings, argc, argv, err);
}

int main(int argc, char **argv)
{
    struct error err = {0};
    struct receiver_settings settings;
    bool ok = receiver_settings_parse(&settings, argc, argv, &err);
    if (ok) {
        ok = run(&settings, argc, argv, &err);
        receiver_settings_free(&settings);
    }
    return options_exit_status("slipcast-receiver", ok, &err);
}
