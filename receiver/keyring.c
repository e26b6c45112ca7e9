#include "receiver/keyring.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static char *key_path(const char *folder, const char *station)
{
    return text_printf("%s/%s.key", folder, station);
}

bool keyring_read(const char *folder, const char *station, struct key *key, struct error *err)
{
    char *path = key_path(folder, station);
    const bool ok = key_read(path, key, err);
    free(path);
    return ok;
}

static struct file_stamp stamp_of(const char *folder, const char *station)
{
    char *path = key_path(folder, station);
    const struct file_stamp stamp = file_stamp_of(path);
    free(path);
    return stamp;
}

bool keyring_lease(const char *folder, const char *station, int64_t began_ns, struct key_lease *lease)
{
    struct error err;
    if (!keyring_read(folder, station, &lease->key, &err))
        return false;
    lease->stamp = stamp_of(folder, station);
    return lease->stamp.changed_ns <= began_ns || lease->stamp.changed_ns > file_stamp_clock_ns();
}

bool keyring_renew(const char *folder, const char *station, struct key_lease *lease)
{
    const struct file_stamp stamp = stamp_of(folder, station);
    if (file_stamp_same(&stamp, &lease->stamp))
        return true;
    lease->stamp = stamp;
    struct key key;
    struct error err;
    const bool same = keyring_read(folder, station, &key, &err) && !memcmp(&key, &lease->key, sizeof key);
    key_wipe(&key);
    return same;
}

static bool check_key(const char *folder, const char *file_name, struct log_limit *warnings,
                      struct error *err)
{
    char *path = path_join(folder, file_name);
    char *station = text_printf("%.*s", (int)(strlen(file_name) - strlen(".key")), file_name);
    struct key key;
    const bool ok =
        (station_name_check(station, err) || FAIL_WITHIN(err, "%s", path)) && key_read(path, &key, err);
    if (ok && key_file_exposed(path))
        log_limited(warnings, LOG_LEVEL_WARNING, "anyone on this machine may read %s: chmod 600 it", path);
    key_wipe(&key);
    free(station);
    free(path);
    return ok;
}

bool keyring_check(const char *folder, struct error *err)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return FAIL(err, "cannot read the keys folder %s: %s", folder, strerror(errno));
    struct log_limit warnings = {0};
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(listing));)
        if (entry->d_name[0] != '.' && text_ends_with(entry->d_name, ".key"))
            ok = check_key(folder, entry->d_name, &warnings, err);
    closedir(listing);
    return ok;
}
