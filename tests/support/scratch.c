#include "support/scratch.h"

#include "base/file.h"
#include "base/memory.h"
#include "support/check.h"

#include <stdio.h>

struct scratch {
    char *folder;
    char **texts;
    size_t text_count;
};

static char *keep(struct scratch *scratch, char *text)
{
    scratch->texts = reallocate(scratch->texts, scratch->text_count + 1, sizeof *scratch->texts);
    scratch->texts[scratch->text_count++] = text;
    return text;
}

struct scratch *scratch_create(void)
{
    struct error err;
    struct scratch *scratch = allocate(1, sizeof *scratch);
    scratch->folder = folder_make_temporary(&err);
    assert_ok(scratch->folder, &err);
    return scratch;
}

void scratch_destroy(struct scratch *scratch)
{
    folder_remove(scratch->folder);
    for (size_t i = 0; i < scratch->text_count; i++)
        free(scratch->texts[i]);
    free(scratch->texts);
    free(scratch->folder);
    free(scratch);
}

const char *scratch_path(struct scratch *scratch, const char *name)
{
    return *name ? keep(scratch, path_join(scratch->folder, name)) : scratch->folder;
}

const char *scratch_write(struct scratch *scratch, const char *name, const char *text)
{
    return scratch_write_bytes(scratch, name, text, strlen(text));
}

const char *scratch_write_bytes(struct scratch *scratch, const char *name, const void *bytes, size_t size)
{
    struct error err;
    const char *path = scratch_path(scratch, name);
    char *parent = keep(scratch, duplicate_text(path));
    parent[path_name(path) - path] = '\0';
    assert_ok(folder_make(parent, 0700, &err), &err);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_true(size == 0 || fwrite(bytes, size, 1, file) == 1);
    assert_int_equal(fclose(file), 0);
    return path;
}

const char *scratch_read(struct scratch *scratch, const char *name)
{
    struct error err;
    struct buffer content = {0};
    assert_ok(file_read(scratch_path(scratch, name), SIZE_MAX, &content, &err), &err);
    return content.bytes ? keep(scratch, (char *)content.bytes) : "";
}

static const char *tree_path(struct scratch *scratch, const char *variable, const char *fallback,
                             const char *name)
{
    const char *root = getenv(variable);
    return keep(scratch, path_join(root ? root : fallback, name));
}

const char *scratch_source_path(struct scratch *scratch, const char *name)
{
    return tree_path(scratch, "SLIPCAST_SOURCE", ".", name);
}

const char *scratch_build_path(struct scratch *scratch, const char *name)
{
    return tree_path(scratch, "SLIPCAST_BUILD", "build", name);
}

int scratch_setup(void **state)
{
    *state = scratch_create();
    return 0;
}

int scratch_teardown(void **state)
{
    scratch_destroy(*state);
    return 0;
}
