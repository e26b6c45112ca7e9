/* Whole files. Every error names the path. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

/* Appends the file to `content`, which the caller frees, also on failure. "-" is standard input. */
bool file_read(const char *path, size_t limit_bytes, struct buffer *content, struct error *err);

/* Replaces the file atomically and durably, keeping its permissions and following a symbolic link. "-" is
 * standard output; that, devices and pipes are simply written to. */
bool file_write(const char *path, const void *bytes, size_t size, struct error *err);

/* Durably makes a file with exactly this mode, and fails if the name is taken. */
bool file_create(const char *path, mode_t mode, const void *bytes, size_t size, struct error *err);

/* Fails now if file_write() would for want of a folder or permission. Call it before long work. */
bool file_check_writable(const char *path, struct error *err);

/* The same, and a usage error if the output is one of the inputs. */
bool file_check_output(const char *path, const char *const *inputs, size_t input_count, struct error *err);

bool file_exists(const char *path);

/* Whether both name one existing file, as when an output would overwrite an input. */
bool file_same(const char *path, const char *other);

/* Makes the folder, with `mode` less the umask, and any missing parents. It may exist already. */
bool folder_make(const char *path, mode_t mode, struct error *err);

/* A new private folder under $TMPDIR. The caller frees the name. */
char *folder_make_temporary(struct error *err);

/* With everything in it, following no links. Best effort. */
void folder_remove(const char *path);

/* "folder/name". The caller frees it. */
char *path_join(const char *folder, const char *name);

/* What follows the last slash. */
const char *path_name(const char *path);
