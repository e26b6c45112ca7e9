/* Tells whether a file or a folder has changed, without reading it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zero if there is no such file. */
struct file_stamp {
    uint64_t inode, size;
    int64_t changed_ns;
    bool regular;
};

struct file_stamp file_stamp_of(const char *path);
bool file_stamp_same(const struct file_stamp *stamp, const struct file_stamp *other);

/* The present, to compare with `changed_ns`. */
int64_t file_stamp_clock_ns(void);
