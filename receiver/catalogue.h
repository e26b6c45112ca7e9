/* The models that blocks may use, by hash: those in the models folder, whatever their names, and the store's
 * own copy of each one that was ever used. A model is loaded when first needed and then stays.
 *
 * Taking a file away does not stop a model that was used, since a station may have its blocks queued. Giving
 * the file a name that ends in ".revoked" does. */
#pragma once

#include "receiver/batch.h"

struct catalogue;

struct catalogue *catalogue_create(const char *models_folder, const char *state_folder);
void catalogue_free(struct catalogue *catalogue);

/* Reads only the files that are new or changed. Unless forced, does nothing if the folder has not changed. */
void catalogue_rescan(struct catalogue *catalogue, bool force);

/* A model_finder whose context is the catalogue, for what is already stored: it ignores revocation. */
const struct model *catalogue_load(void *context, uint64_t id, struct error *err);

/* For a new block. The error says why not, and what to do. */
const struct model *catalogue_find(struct catalogue *catalogue, uint64_t id, int64_t now_s,
                                   struct error *err);

/* Whether any model is revoked: if not, one that was found once need not be looked up again. */
bool catalogue_has_revoked(const struct catalogue *catalogue);

/* Adds the loaded models that the store lacks to a batch. Call the second once that is committed. */
void catalogue_add_unsaved(const struct catalogue *catalogue, struct batch *batch);
void catalogue_mark_saved(struct catalogue *catalogue, uint64_t id);
