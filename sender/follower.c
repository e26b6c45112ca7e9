#include "sender/follower.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "sender/series.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEAD_BYTES = 512, TAIL_BYTES = 256, MANY_FILES = 200 };

struct follower {
    char *input;
    struct series_file file; /* as last seen; its path is NULL before the first */
    int64_t offset;
    uint8_t head[HEAD_BYTES], tail[TAIL_BYTES]; /* each as full as `offset` allows */

    int fd;
    int64_t read_to; /* where the last read ended */
    int64_t changed_ns;
    struct series series;
    int64_t listed_ms;
    struct log_limit changes;
};

static size_t head_size(const struct follower *follower)
{
    return (size_t)MIN(follower->offset, HEAD_BYTES);
}

static size_t tail_size(const struct follower *follower)
{
    return (size_t)MIN(follower->offset, TAIL_BYTES);
}

struct follower *follower_create(const char *input)
{
    struct follower *follower = allocate(1, sizeof *follower);
    follower->input = duplicate_text(input);
    follower->fd = -1;
    return follower;
}

static void close_file(struct follower *follower)
{
    if (follower->fd >= 0)
        close(follower->fd);
    follower->fd = -1;
}

void follower_free(struct follower *follower)
{
    if (!follower)
        return;
    close_file(follower);
    free(follower->file.path);
    free(follower->input);
    series_free(&follower->series);
    free(follower);
}

static bool holds_at(int fd, int64_t offset, const uint8_t *expected, size_t size)
{
    uint8_t found[HEAD_BYTES];
    return pread(fd, found, size, offset) == (ssize_t)size && memcmp(found, expected, size) == 0;
}

static bool fits_cursor(const struct follower *follower, int fd)
{
    size_t tail = tail_size(follower);
    return holds_at(fd, 0, follower->head, head_size(follower)) &&
           holds_at(fd, follower->offset - (int64_t)tail, follower->tail, tail);
}

static void name_file(struct follower *follower, const struct series_file *file)
{
    char *path = duplicate_text(file->path);
    free(follower->file.path);
    follower->file = *file;
    follower->file.path = path;
}

static void adopt(struct follower *follower, const struct series_file *file, int fd)
{
    close_file(follower);
    name_file(follower, file);
    follower->fd = fd;
    follower->read_to = -1;
}

static enum follower_event unreadable(const char *path, struct error *err)
{
    error_set(err, STATUS_FAILED, "cannot read %s: %s", path, strerror(errno));
    return FOLLOWER_MISSING;
}

static enum follower_event begin_file(struct follower *follower, const struct series_file *file,
                                      struct lines *lines, struct error *err)
{
    int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return unreadable(file->path, err);
    bool torn = lines_held(lines) > 0;
    lines_free(lines);
    adopt(follower, file, fd);
    follower->offset = 0;
    log_limited(&follower->changes, LOG_LEVEL_INFO, "reading %s from its start", file->path);
    return torn ? FOLLOWER_NEW_FILE_TORN : FOLLOWER_NEW_FILE;
}

/* A cursor that holds little more than a header fits many files, so the likelier ones are tried first. */
static int likeness(const struct follower *follower, const struct series_file *file)
{
    if (file->inode == follower->file.inode)
        return 3;
    if (strcmp(file->path, follower->file.path) == 0)
        return 2;
    return follower->offset > 0 && file->size >= follower->offset;
}

/* Fails if the file that is probably the one cannot be opened: moving on would lose its readings. */
static bool find_cursor(struct follower *follower, const struct series *series, struct error *err)
{
    for (int wanted = 3; wanted > 0; wanted--) {
        for (size_t i = series->count; i-- > 0;) {
            const struct series_file *file = &series->files[i];
            if (likeness(follower, file) != wanted)
                continue;
            int fd = open(file->path, O_RDONLY | O_CLOEXEC);
            if (fd < 0 && wanted == 3) {
                unreadable(file->path, err);
                return false;
            }
            if (fd >= 0 && fits_cursor(follower, fd)) {
                adopt(follower, file, fd);
                return true;
            }
            if (fd >= 0)
                close(fd);
        }
    }
    return true;
}

/* With no file open: the cursor's file if it is still about, or else the one that follows it. */
static enum follower_event locate(struct follower *follower, const struct series *series, struct lines *lines,
                                  struct error *err)
{
    const struct series_file *next = series_first(series, follower->input);
    bool present = next != NULL;
    if (follower->file.path) {
        if (!find_cursor(follower, series, err))
            return FOLLOWER_MISSING;
        if (follower->fd >= 0)
            return FOLLOWER_BYTES;
        struct series_file gone = follower->file;
        gone.inode = 0; /* whatever has its name or inode now is another file */
        next = series_after(series, follower->input, &gone);
    }
    if (next)
        return begin_file(follower, next, lines, err);
    if (present)
        return FOLLOWER_IDLE;
    struct stat status;
    if (!series->pattern && stat(follower->input, &status) != 0)
        return unreadable(follower->input, err);
    error_set(err, STATUS_FAILED,
              series->pattern ? "no file matches %s" : "%s is not a plain, uncompressed file",
              follower->input);
    return FOLLOWER_MISSING;
}

/* Reads what is new in the open file. If that no longer fits the cursor, closes it and is idle. */
static enum follower_event read_more(struct follower *follower, struct lines *lines, struct error *err)
{
    struct stat status;
    if (fstat(follower->fd, &status) != 0) {
        close_file(follower);
        return unreadable(follower->file.path, err);
    }
    struct series_file now = series_describe(follower->file.path, &status);
    bool changed = now.modified_ns != follower->changed_ns || now.size != follower->file.size;
    if (!changed && now.size == follower->read_to)
        return FOLLOWER_IDLE;
    if (changed || follower->read_to < 0)
        lines_drop_held(lines);

    int64_t from = follower->offset + (int64_t)lines_held(lines);
    ssize_t size = pread(follower->fd, lines_room(lines), LINES_READ_BYTES, from);
    lines_filled(lines, (size_t)MAX(size, 0));
    if (size < 0) {
        enum follower_event event = unreadable(follower->file.path, err);
        close_file(follower);
        return event;
    }
    /* After the read, so that a truncation just before it cannot slip through. */
    if (!fits_cursor(follower, follower->fd)) {
        lines_drop_held(lines);
        close_file(follower);
        return FOLLOWER_IDLE;
    }
    follower->file = now;
    follower->changed_ns = now.modified_ns;
    follower->read_to = from + size;
    return size > 0 ? FOLLOWER_BYTES : FOLLOWER_IDLE;
}

/* At the end of the open file. A logger may go on writing to a renamed file until it has written to the new
 * one, so an empty successor does not count, and the old file is read once more before it is left. */
static enum follower_event move_on(struct follower *follower, const struct series *series,
                                   struct lines *lines, struct error *err)
{
    bool listed = false;
    for (size_t i = series->count; i-- > 0 && !listed;) {
        listed = series->files[i].inode == follower->file.inode;
        if (listed) {
            struct series_file renamed = follower->file;
            renamed.path = series->files[i].path;
            name_file(follower, &renamed);
        }
    }
    const struct series_file *next = series_after(series, follower->input, &follower->file);
    if (!next)
        return FOLLOWER_IDLE;
    enum follower_event event = read_more(follower, lines, err);
    if (event != FOLLOWER_IDLE || follower->fd < 0)
        return event;

    /* Editors and rsync replace a file by a longer copy. */
    int fd = listed || follower->offset == 0 ? -1 : open(next->path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && fits_cursor(follower, fd)) {
        adopt(follower, next, fd);
        return FOLLOWER_BYTES;
    }
    if (fd >= 0)
        close(fd);
    return begin_file(follower, next, lines, err);
}

static bool is_the_input_itself(const struct follower *follower)
{
    struct stat status;
    return follower->fd >= 0 && stat(follower->input, &status) == 0 && status.st_ino == follower->file.inode;
}

/* Years of dated files are listed only once a millisecond a file, not for each file read and each poll. */
static const struct series *current_series(struct follower *follower)
{
    struct series *series = &follower->series;
    if (!series->by_name || series->count < MANY_FILES ||
        monotonic_ms() - follower->listed_ms > (int64_t)series->count) {
        series_free(series);
        *series = series_list(follower->input);
        follower->listed_ms = monotonic_ms();
    }
    return series;
}

enum follower_event follower_read(struct follower *follower, struct lines *lines, struct error *err)
{
    enum follower_event event = follower->fd >= 0 ? read_more(follower, lines, err) : FOLLOWER_IDLE;
    if (event != FOLLOWER_IDLE || is_the_input_itself(follower))
        return event;
    const struct series *series = current_series(follower);
    return follower->fd >= 0 ? move_on(follower, series, lines, err) : locate(follower, series, lines, err);
}

void follower_consume(struct follower *follower, struct piece piece)
{
    size_t head = head_size(follower), tail = tail_size(follower);
    memcpy(follower->head + head, piece.text, MIN(piece.size, HEAD_BYTES - head));
    size_t added = MIN(piece.size, TAIL_BYTES), kept = MIN(tail, TAIL_BYTES - added);
    memmove(follower->tail, follower->tail + tail - kept, kept);
    memcpy(follower->tail + kept, piece.text + piece.size - added, added);
    follower->offset += (int64_t)piece.size;
}

bool follower_behind(const struct follower *follower)
{
    return follower->read_to < follower->file.size;
}

const char *follower_path(const struct follower *follower)
{
    return follower->file.path ? follower->file.path : follower->input;
}

static void put_text(struct buffer *out, const char *text)
{
    buffer_put_varint(out, strlen(text));
    buffer_append_text(out, text);
}

static char *take_text(struct cursor *in)
{
    size_t size = (size_t)cursor_varint(in);
    const uint8_t *bytes = cursor_take(in, size);
    return text_printf("%.*s", bytes ? (int)size : 0, bytes ? (const char *)bytes : "");
}

void follower_save(const struct follower *follower, struct buffer *out)
{
    put_text(out, follower->input);
    put_text(out, follower->file.path ? follower->file.path : "");
    buffer_put_varint(out, follower->file.inode);
    buffer_put_signed(out, follower->file.modified_ns);
    buffer_put_signed(out, follower->offset);
    buffer_append(out, follower->head, head_size(follower));
    buffer_append(out, follower->tail, tail_size(follower));
}

/* The same file may now be named otherwise. If it is not found, the new input is read from its start. */
static void follow_other_input(struct follower *follower)
{
    struct series series = series_list(follower->input);
    struct error ignored;
    find_cursor(follower, &series, &ignored);
    series_free(&series);
    if (follower->fd >= 0)
        return;
    free(follower->file.path);
    follower->file.path = NULL;
    follower->offset = 0;
}

bool follower_restore(struct follower *follower, struct cursor *in)
{
    char *input = take_text(in);
    struct follower saved = {.input = follower->input, .fd = -1, .file.path = take_text(in)};
    saved.file.inode = cursor_varint(in);
    saved.file.modified_ns = cursor_signed(in);
    int64_t offset = cursor_signed(in);
    saved.offset = MAX(offset, 0);
    const uint8_t *head = cursor_take(in, head_size(&saved)), *tail = cursor_take(in, tail_size(&saved));
    if (!in->failed && saved.file.path[0]) {
        memcpy(saved.head, head, head_size(&saved));
        memcpy(saved.tail, tail, tail_size(&saved));
        *follower = saved;
        if (strcmp(input, follower->input) != 0)
            follow_other_input(follower);
    } else {
        free(saved.file.path);
    }
    free(input);
    return !in->failed;
}
