/* The files that an --input stands for, and their order in time: the matches of a pattern such as
 * `log-*.csv`, or one path with the copies that rotation leaves beside it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

struct series_file {
    char *path;
    uint64_t inode;
    int64_t size, modified_ns;
};

/* Oldest first, and so with a plain path's own file last. */
struct series {
    struct series_file *files;
    size_t count;
    bool pattern;
    bool by_name; /* otherwise by the time of the last change */
};

/* Lists what is there now, leaving out compressed files. */
struct series series_list(const char *input);
void series_free(struct series *series);

struct series_file series_describe(char *path, const struct stat *status);

/* Where a sender with no past begins, or NULL. */
const struct series_file *series_first(const struct series *series, const char *input);

/* The file to read after `done`, which need not exist any more, or NULL. Empty files are passed over. */
const struct series_file *series_after(const struct series *series, const char *input,
                                       const struct series_file *done);
