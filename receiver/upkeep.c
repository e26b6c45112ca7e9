#include "receiver/upkeep.h"

#include "base/file.h"
#include "base/text.h"
#include "receiver/archive.h"
#include "store/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool check_store_exists(const char *state_folder, struct error *err)
{
    char *path = archive_path(state_folder);
    const bool exists = file_exists(path);
    free(path);
    return exists || FAIL(err, "%s holds no receiver's store: check --state", state_folder);
}

bool upkeep_backup(const char *state_folder, const char *path, struct error *err)
{
    if (!strcmp(path, "-"))
        return FAIL_USAGE(err, "a backup cannot go to standard output: name a file");
    struct database *db =
        check_store_exists(state_folder, err) ? archive_open(state_folder, DATABASE_READ, NULL, err) : NULL;
    const bool ok = db && database_backup(db, path, err);
    database_close(db);
    return ok;
}

/* Or a restore by root would leave a store that the service's user cannot open. */
static bool give_to_owner(const char *path, const char *folder, struct error *err)
{
    struct stat status;
    return geteuid() != 0 || (!stat(folder, &status) && !chown(path, status.st_uid, status.st_gid)) ||
           FAIL(err, "cannot give %s to the owner of %s: %s", path, folder, strerror(errno));
}

bool upkeep_restore(const char *state_folder, const char *path, struct error *err)
{
    struct folder_lock *lock = folder_lock(state_folder, err);
    if (!lock)
        return false;
    char *store = archive_path(state_folder), *incoming = text_printf("%s.incoming", store);
    struct database *backup = archive_open_file(path, DATABASE_READ, NULL, err);
    bool ok = backup && database_backup(backup, incoming, err);
    database_close(backup);
    struct database *copy = ok ? archive_open_file(incoming, DATABASE_VERIFY, NULL, err) : NULL;
    if (ok && !copy)
        ok = FAIL_WITHIN(err, "%s is damaged, and the store is left as it was", path);
    database_close(copy);
    ok = ok && give_to_owner(incoming, state_folder, err);
    char *replaced = text_printf("%s.replaced", store);
    ok = ok && database_move(store, replaced, err) && database_move(incoming, store, err);
    free(replaced);
    unlink(incoming);
    free(incoming);
    free(store);
    folder_unlock(lock);
    return ok;
}

bool upkeep_forget(const char *state_folder, const char *station, struct error *err)
{
    struct folder_lock *lock = check_store_exists(state_folder, err) ? folder_lock(state_folder, err) : NULL;
    if (!lock)
        return false;
    struct database *db = archive_open(state_folder, DATABASE_WRITE, NULL, err);
    const bool ok = db && archive_forget(db, station, err);
    database_close(db);
    folder_unlock(lock);
    return ok;
}
