#include "receiver/file_stamp.h"

#include <sys/stat.h>
#include <time.h>

struct file_stamp file_stamp_of(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return (struct file_stamp){0};
    return (struct file_stamp){
        .inode = status.st_ino,
        .size = (uint64_t)status.st_size,
        .changed_ns = (int64_t)status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec,
        .regular = S_ISREG(status.st_mode),
    };
}

bool file_stamp_same(const struct file_stamp *stamp, const struct file_stamp *other)
{
    return stamp->inode == other->inode && stamp->size == other->size &&
           stamp->changed_ns == other->changed_ns;
}

int64_t file_stamp_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
