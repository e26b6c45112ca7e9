/* What the operator does to a store from the command line. */
#pragma once

#include "base/error.h"

/* Works beside a running receiver. The copy holds the models too, but not the keys. */
bool upkeep_backup(const char *state_folder, const char *path, struct error *err);

/* These two fail while a receiver runs. A restore keeps the old store as receiver.db.replaced. */
bool upkeep_restore(const char *state_folder, const char *path, struct error *err);
bool upkeep_forget(const char *state_folder, const char *station, struct error *err);
