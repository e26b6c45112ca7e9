/* A daemon's state folder, which only one process may hold. */
#pragma once

#include "base/error.h"

struct folder_lock;

/* Creates the folder (mode 0700) and its parents if need be. Fails at once if another process holds it. The
 * lock ends with the process, however that ends, and needs no disk space. */
struct folder_lock *folder_lock(const char *path, struct error *err);
void folder_unlock(struct folder_lock *lock);

/* Whether a daemon holds the folder now. */
bool folder_is_locked(const char *path);
