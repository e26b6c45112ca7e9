#include "base/file.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_on(const char *action, const char *path, struct error *err)
{
    return FAIL(err, "cannot %s %s: %s", action, path, strerror(errno));
}

static bool read_all(int fd, const char *path, size_t limit_bytes, struct buffer *content, struct error *err)
{
    struct stat status;
    bool too_large =
        fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && (uint64_t)status.st_size > limit_bytes;
    for (const size_t start = content->size; !too_large; too_large = content->size - start > limit_bytes) {
        uint8_t chunk[1 << 16];
        const ssize_t count = read(fd, chunk, sizeof chunk);
        if (count == 0)
            return true;
        if (count > 0)
            buffer_append(content, chunk, (size_t)count);
        else if (errno != EINTR)
            return fail_on("read", path, err);
    }
    return FAIL(err, "%s is larger than the limit of %s", path, format_bytes((double)limit_bytes).text);
}

bool file_read(const char *path, size_t limit_bytes, struct buffer *content, struct error *err)
{
    if (strcmp(path, "-") == 0)
        return read_all(STDIN_FILENO, "standard input", limit_bytes, content, err);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_on("read", path, err);
    const bool ok = read_all(fd, path, limit_bytes, content, err);
    close(fd);
    return ok;
}

/* The helpers from here on report failure in errno. */
static bool write_all(int fd, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(fd, bytes + done, size - done);
        if (count < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(count, 0);
    }
    return true;
}

static char *parent_of(const char *path)
{
    char *copy = duplicate_text(path);
    char *parent = duplicate_text(dirname(copy));
    free(copy);
    return parent;
}

/* Makes a new name survive a power cut. Some file systems cannot sync a folder, which is no reason to fail.
 */
static void sync_parent(const char *path)
{
    char *parent = parent_of(path);
    const int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
    free(parent);
}

/* Writes a new file, with the mode and owner of `like` if that is given, and removes it again on failure. */
static bool write_new(const char *path, const struct stat *like, const void *bytes, size_t size)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, like ? 0600 : 0666);
    if (fd < 0)
        return false;
    /* Only root may give a file away, and only root needs to. */
    const bool owned =
        !like || geteuid() != 0 || fchown(fd, like->st_uid, like->st_gid) == 0 || errno == EPERM;
    bool ok = owned && (!like || fchmod(fd, like->st_mode & 0777) == 0 || errno == EPERM) &&
              write_all(fd, bytes, size) && fsync(fd) == 0;
    ok = close(fd) == 0 && ok;
    if (!ok) {
        const int cause = errno;
        unlink(path);
        errno = cause;
    }
    return ok;
}

static bool replace(const char *path, const struct stat *old, const void *bytes, size_t size)
{
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, GRND_NONBLOCK) != sizeof unique)
        unique = (uint64_t)monotonic_ms() << 22 | (uint64_t)getpid();
    char *temporary = text_printf("%.*s.slipcast-%016" PRIx64, (int)(path_name(path) - path), path, unique);
    const bool ok = write_new(temporary, old, bytes, size) && rename(temporary, path) == 0;
    const int cause = errno;
    if (ok)
        sync_parent(path);
    else
        unlink(temporary);
    free(temporary);
    errno = cause;
    return ok;
}

static bool is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static bool write_in_place(const char *path, const void *bytes, size_t size)
{
    const int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool ok = write_all(fd, bytes, size);
    return close(fd) == 0 && ok;
}

bool file_write(const char *path, const void *bytes, size_t size, struct error *err)
{
    if (is_standard_output(path))
        return (fflush(stdout) == 0 && write_all(STDOUT_FILENO, bytes, size)) ||
               fail_on("write to", "standard output", err);
    struct stat old;
    if (stat(path, &old) != 0)
        return replace(path, NULL, bytes, size) || fail_on("write", path, err);
    if (!S_ISREG(old.st_mode))
        return write_in_place(path, bytes, size) || fail_on("write", path, err);
    char *target = realpath(path, NULL);
    const bool ok = (target && replace(target, &old, bytes, size)) || fail_on("write", path, err);
    free(target);
    return ok;
}

bool file_create(const char *path, mode_t mode, const void *bytes, size_t size, struct error *err)
{
    const struct stat like = {.st_mode = mode, .st_uid = (uid_t)-1, .st_gid = (gid_t)-1};
    if (!write_new(path, &like, bytes, size))
        return errno == EEXIST ? FAIL(err, "%s exists already, and is left as it is", path)
                               : fail_on("create", path, err);
    sync_parent(path);
    return true;
}

bool file_check_writable(const char *path, struct error *err)
{
    if (is_standard_output(path))
        return true;
    struct stat status;
    if (!*path)
        return FAIL_USAGE(err, "the name of the file to write is empty");
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        errno = EISDIR;
        return (!S_ISDIR(status.st_mode) && access(path, W_OK) == 0) || fail_on("write", path, err);
    }
    char *parent = text_printf("%.*s.", (int)(path_name(path) - path), path);
    const bool ok = access(parent, W_OK | X_OK) == 0 || fail_on("write", path, err);
    free(parent);
    return ok;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_same(const char *path, const char *other)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool folder_make(const char *path, mode_t mode, struct error *err)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) || FAIL(err, "%s is not a folder", path);
    char *parent = parent_of(path);
    const bool ok = (strcmp(parent, path) == 0 || folder_make(parent, 0777, err)) &&
                    (mkdir(path, mode) == 0 || errno == EEXIST || fail_on("make the folder", path, err));
    free(parent);
    if (ok)
        sync_parent(path);
    return ok;
}

char *folder_make_temporary(struct error *err)
{
    const char *parent = getenv("TMPDIR");
    char *path = path_join(parent && *parent ? parent : "/tmp", "slipcast-XXXXXX");
    if (mkdtemp(path))
        return path;
    fail_on("make the folder", path, err);
    free(path);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

char *path_join(const char *folder, const char *name)
{
    return text_printf("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool file_check_output(const char *path, const char *const *inputs, size_t input_count, struct error *err)
{
    for (size_t i = 0; i < input_count; i++)
        if (file_same(path, inputs[i]))
            return FAIL_USAGE(err, "writing %s would overwrite an input; choose another name", path);
    return file_check_writable(path, err);
}
