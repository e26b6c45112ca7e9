#include "receiver/catalogue.h"

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "receiver/archive.h"
#include "receiver/file_stamp.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct listed_file {
    char *path;
    struct file_stamp stamp;
    uint64_t id; /* 0 if it is no model */
    bool revoked;
};

struct loaded_model {
    struct model *model;
    struct buffer *unsaved; /* its file, until the store has it */
};

struct catalogue {
    char *models_folder, *state_folder;
    struct file_stamp folder_stamp;
    int64_t scanned_s;
    struct listed_file *files; /* sorted by path */
    size_t file_count;
    uint64_t *revoked;
    size_t revoked_count;
    struct loaded_model *loaded;
    size_t loaded_count, unsaved_count;
    struct log_limit complaints;
};

struct catalogue *catalogue_create(const char *models_folder, const char *state_folder)
{
    struct catalogue *catalogue = allocate(1, sizeof *catalogue);
    catalogue->models_folder = duplicate_text(models_folder);
    catalogue->state_folder = duplicate_text(state_folder);
    catalogue_rescan(catalogue, true);
    return catalogue;
}

static void free_files(struct catalogue *catalogue)
{
    for (size_t i = 0; i < catalogue->file_count; i++)
        free(catalogue->files[i].path);
    free(catalogue->files);
    free(catalogue->revoked);
}

static void free_unsaved(struct loaded_model *loaded)
{
    if (loaded->unsaved)
        buffer_free(loaded->unsaved);
    free(loaded->unsaved);
    loaded->unsaved = NULL;
}

void catalogue_free(struct catalogue *catalogue)
{
    if (!catalogue)
        return;
    for (size_t i = 0; i < catalogue->loaded_count; i++) {
        model_free(catalogue->loaded[i].model);
        free_unsaved(&catalogue->loaded[i]);
    }
    free(catalogue->loaded);
    free_files(catalogue);
    free(catalogue->models_folder);
    free(catalogue->state_folder);
    free(catalogue);
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct listed_file *)a)->path, ((const struct listed_file *)b)->path);
}

static uint64_t identify(struct catalogue *catalogue, const struct listed_file *file)
{
    const struct listed_file *known =
        catalogue->file_count ? bsearch(file, catalogue->files, catalogue->file_count, sizeof *file, by_path)
                              : NULL;
    if (known && file_stamp_same(&known->stamp, &file->stamp))
        return known->id;
    struct error err;
    struct model *model = model_read(file->path, &err);
    if (!model) {
        log_limited(&catalogue->complaints, LOG_LEVEL_WARNING, "ignoring a file in the models folder: %s",
                    err.message);
        return 0;
    }
    const uint64_t id = model->id;
    model_free(model);
    log_debug("%s is model %016" PRIx64, file->path, id);
    return id;
}

static struct listed_file *list_folder(struct catalogue *catalogue, DIR *folder, size_t *count)
{
    struct buffer files = {0};
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct listed_file file = {.path = path_join(catalogue->models_folder, entry->d_name),
                                   .revoked = text_ends_with(entry->d_name, ".revoked")};
        file.stamp = file_stamp_of(file.path);
        if (entry->d_name[0] == '.' || !file.stamp.regular) {
            free(file.path);
            continue;
        }
        file.id = identify(catalogue, &file);
        buffer_append(&files, &file, sizeof file);
    }
    *count = files.size / sizeof(struct listed_file);
    if (*count)
        qsort(files.bytes, *count, sizeof(struct listed_file), by_path);
    return (struct listed_file *)files.bytes;
}

void catalogue_rescan(struct catalogue *catalogue, bool force)
{
    const struct file_stamp stamp = file_stamp_of(catalogue->models_folder);
    if (!force && file_stamp_same(&stamp, &catalogue->folder_stamp))
        return;
    catalogue->folder_stamp = stamp;
    DIR *folder = opendir(catalogue->models_folder);
    if (!folder) {
        log_limited(&catalogue->complaints, LOG_LEVEL_WARNING, "cannot read the models folder %s: %s",
                    catalogue->models_folder, strerror(errno));
        return;
    }
    size_t count;
    struct listed_file *files = list_folder(catalogue, folder, &count);
    closedir(folder);
    free_files(catalogue);
    catalogue->files = files;
    catalogue->file_count = count;
    catalogue->revoked = allocate(count + 1, sizeof *catalogue->revoked);
    catalogue->revoked_count = 0;
    for (size_t i = 0; i < count; i++)
        if (files[i].revoked && files[i].id)
            catalogue->revoked[catalogue->revoked_count++] = files[i].id;
}

/* NULL, leaving the buffer empty, unless it holds this very model. */
static struct model *unpack(struct buffer *file, uint64_t id)
{
    struct error err;
    struct model *model = file->size ? model_unpack(file->bytes, file->size, &err) : NULL;
    if (model && model->id == id)
        return model;
    model_free(model);
    buffer_free(file);
    return NULL;
}

static struct model *read_stored(const struct catalogue *catalogue, uint64_t id)
{
    /* A connection of its own, since another thread may be writing a commit. */
    struct error err;
    struct buffer file = {0};
    struct database *db = archive_open(catalogue->state_folder, DATABASE_READ, NULL, &err);
    struct model *model = db && archive_read_model(db, id, &file, &err) ? unpack(&file, id) : NULL;
    database_close(db);
    buffer_free(&file);
    return model;
}

static struct model *read_listed(const struct catalogue *catalogue, uint64_t id, struct buffer *file)
{
    struct error err;
    struct model *model = NULL;
    for (size_t i = 0; !model && i < catalogue->file_count; i++) {
        if (catalogue->files[i].id != id)
            continue;
        buffer_truncate(file, 0);
        if (file_read(catalogue->files[i].path, MODEL_MAX_BYTES, file, &err))
            model = unpack(file, id);
    }
    return model;
}

const struct model *catalogue_load(void *context, uint64_t id, struct error *err)
{
    struct catalogue *catalogue = context;
    for (size_t i = 0; i < catalogue->loaded_count; i++)
        if (catalogue->loaded[i].model->id == id)
            return catalogue->loaded[i].model;

    struct loaded_model loaded = {.model = read_stored(catalogue, id)};
    if (!loaded.model) {
        loaded.unsaved = allocate(1, sizeof *loaded.unsaved);
        loaded.model = read_listed(catalogue, id, loaded.unsaved);
    }
    if (!loaded.model) {
        free_unsaved(&loaded);
        error_set(err, STATUS_FAILED,
                  "model %016" PRIx64 " is missing: copy the file that the station's --model names into %s",
                  id, catalogue->models_folder);
        return NULL;
    }
    catalogue->unsaved_count += loaded.unsaved != NULL;
    catalogue->loaded = reallocate(catalogue->loaded, catalogue->loaded_count + 1, sizeof loaded);
    catalogue->loaded[catalogue->loaded_count++] = loaded;
    return loaded.model;
}

static const struct model *find_listed(struct catalogue *catalogue, uint64_t id, struct error *err)
{
    for (size_t i = 0; i < catalogue->revoked_count; i++) {
        if (catalogue->revoked[i] == id) {
            error_set(err, STATUS_FAILED,
                      "model %016" PRIx64 " is revoked: to accept it again, take .revoked off its name in %s",
                      id, catalogue->models_folder);
            return NULL;
        }
    }
    return catalogue_load(catalogue, id, err);
}

const struct model *catalogue_find(struct catalogue *catalogue, uint64_t id, int64_t now_s, struct error *err)
{
    const struct model *model = find_listed(catalogue, id, err);
    if (model)
        return model;
    /* A file written in place does not change its folder. Many stations may be waiting for it, though. */
    catalogue_rescan(catalogue, now_s != catalogue->scanned_s);
    catalogue->scanned_s = now_s;
    return find_listed(catalogue, id, err);
}

bool catalogue_has_revoked(const struct catalogue *catalogue)
{
    return catalogue->revoked_count > 0;
}

void catalogue_add_unsaved(const struct catalogue *catalogue, struct batch *batch)
{
    for (size_t i = 0; catalogue->unsaved_count && i < catalogue->loaded_count; i++) {
        const struct loaded_model *loaded = &catalogue->loaded[i];
        if (loaded->unsaved)
            batch_add(batch, (struct batch_item){BATCH_MODEL, .model = {loaded->model->id, loaded->unsaved}});
    }
}

void catalogue_mark_saved(struct catalogue *catalogue, uint64_t id)
{
    for (size_t i = 0; i < catalogue->loaded_count; i++) {
        if (catalogue->loaded[i].model->id == id && catalogue->loaded[i].unsaved) {
            free_unsaved(&catalogue->loaded[i]);
            catalogue->unsaved_count--;
        }
    }
}
