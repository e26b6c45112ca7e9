#include "store/folder.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { LOCK_TRIES = 5, LOCK_RETRY_US = 20000 };

struct folder_lock {
    int fd;
};

/* Tries for a moment, since folder_is_locked() in another process holds the lock for an instant. */
static bool take(int fd)
{
    for (int tries = 1; flock(fd, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (errno != EWOULDBLOCK || tries == LOCK_TRIES)
            return false;
        usleep(LOCK_RETRY_US);
    }
    return true;
}

struct folder_lock *folder_lock(const char *path, struct error *err)
{
    if (!folder_make(path, 0700, err))
        return NULL;
    struct folder_lock lock = {open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (lock.fd >= 0 && take(lock.fd))
        return duplicate(&lock, 1, sizeof lock);
    if (errno == EWOULDBLOCK)
        error_set(err, STATUS_FAILED,
                  "%s is in use by another daemon: stop that one, or give this one its own --state", path);
    else
        error_set(err, STATUS_FAILED, "cannot lock %s: %s", path, strerror(errno));
    if (lock.fd >= 0)
        close(lock.fd);
    return NULL;
}

void folder_unlock(struct folder_lock *lock)
{
    if (lock)
        close(lock->fd);
    free(lock);
}

bool folder_is_locked(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool locked = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(fd);
    return locked;
}
