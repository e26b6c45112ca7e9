#include "sender/inlet.h"

#include "base/memory.h"
#include "sender/follower.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct inlet {
    char *name;
    struct lines lines;
    struct follower *follower; /* NULL for a stream */
    bool new_file;             /* yet to be announced */

    int fd, original_flags;
    bool dry; /* announced since the last read */
    bool may_end, ended;
    bool broken; /* it ended when it should not have, as when a serial adapter is unplugged */
};

static bool names_a_stream(const char *name, struct stat *status)
{
    return stat(name, status) == 0 && !S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode);
}

static void become_stream(struct inlet *inlet, int fd)
{
    follower_free(inlet->follower);
    inlet->follower = NULL;
    inlet->fd = fd;
    inlet->original_flags = fcntl(fd, F_GETFL);
    inlet->new_file = true;
}

/* If the name is that of a pipe or a device. One that is not there yet is waited for like a file. */
static bool open_named_stream(struct inlet *inlet, struct error *err)
{
    struct stat status;
    if (!names_a_stream(inlet->name, &status))
        return true;
    /* Being one of a pipe's writers lets the real ones come and go. */
    int flags = O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int fd = S_ISFIFO(status.st_mode) && !inlet->may_end ? open(inlet->name, O_RDWR | flags) : -1;
    if (fd < 0)
        fd = open(inlet->name, O_RDONLY | flags);
    if (fd < 0)
        return FAIL(err, "cannot read %s: %s", inlet->name, strerror(errno));
    become_stream(inlet, fd);
    return true;
}

static bool open_standard_input(struct inlet *inlet, struct error *err)
{
    int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (fd < 0)
        return FAIL(err, "standard input is closed");
    become_stream(inlet, fd);
    return true;
}

struct inlet *inlet_open(const char *name, bool once, struct error *err)
{
    struct stat status;
    if (stat(name, &status) == 0 && S_ISDIR(status.st_mode)) {
        error_set(err, STATUS_FAILED,
                  "%s is a folder: name a file in it, or a pattern in quotes such as '%s/*.csv'", name, name);
        return NULL;
    }
    bool standard = strcmp(name, "-") == 0;
    struct inlet *inlet = allocate(1, sizeof *inlet);
    inlet->name = duplicate_text(standard ? "standard input" : name);
    inlet->follower = follower_create(name);
    inlet->fd = -1;
    inlet->may_end = standard || once;
    if (standard ? open_standard_input(inlet, err) : open_named_stream(inlet, err))
        return inlet;
    inlet_close(inlet);
    return NULL;
}

void inlet_close(struct inlet *inlet)
{
    if (!inlet)
        return;
    if (inlet->fd >= 0) {
        fcntl(inlet->fd, F_SETFL, inlet->original_flags); /* watching it changes them, also for the shell */
        close(inlet->fd);
    }
    follower_free(inlet->follower);
    lines_free(&inlet->lines);
    free(inlet->name);
    free(inlet);
}

int inlet_stream_fd(const struct inlet *inlet)
{
    return inlet->fd;
}

static bool stream_readable(const struct inlet *inlet)
{
    struct pollfd request = {.fd = inlet->fd, .events = POLLIN};
    return poll(&request, 1, 0) > 0;
}

/* INLET_LINE means that bytes have come, which may or may not complete one. */
static enum inlet_event read_stream(struct inlet *inlet, struct error *err)
{
    if (!inlet->dry) {
        inlet->dry = true;
        return INLET_DRY;
    }
    if (inlet->broken) {
        error_set(err, STATUS_FAILED, "%s can no longer be read", inlet->name);
        return INLET_MISSING;
    }
    if (inlet->ended || !stream_readable(inlet))
        return inlet->ended ? INLET_ENDED : INLET_IDLE;
    ssize_t size = read(inlet->fd, lines_room(&inlet->lines), LINES_READ_BYTES);
    bool later = size < 0 && (errno == EAGAIN || errno == EINTR);
    lines_filled(&inlet->lines, (size_t)MAX(size, 0));
    if (later)
        return INLET_IDLE;
    inlet->dry = false;
    inlet->ended = size <= 0;
    inlet->broken = size < 0 || (size == 0 && !inlet->may_end);
    if (inlet->ended && !inlet->broken && lines_held(&inlet->lines) > 0)
        buffer_append_text(&inlet->lines.held, "\n"); /* nothing more can come to finish the last line */
    return INLET_LINE;
}

static enum inlet_event read_files(struct inlet *inlet, struct error *err)
{
    switch (follower_read(inlet->follower, &inlet->lines, err)) {
    case FOLLOWER_BYTES:
        return INLET_LINE;
    case FOLLOWER_NEW_FILE:
        return INLET_NEW_FILE;
    case FOLLOWER_NEW_FILE_TORN:
        inlet->new_file = true;
        return INLET_DAMAGED;
    case FOLLOWER_IDLE:
        return INLET_IDLE;
    default:
        return open_named_stream(inlet, err) && !inlet->follower ? INLET_DRY : INLET_MISSING;
    }
}

enum inlet_event inlet_next(struct inlet *inlet, struct piece *line, struct error *err)
{
    if (inlet->new_file) {
        inlet->new_file = false;
        return INLET_NEW_FILE;
    }
    for (;;) {
        *line = lines_peek(&inlet->lines);
        if (line->kind == PIECE_LINE)
            return INLET_LINE;
        if (line->kind != PIECE_NONE) {
            inlet_consume(inlet, *line);
            return line->kind == PIECE_DAMAGED ? INLET_DAMAGED : INLET_DRY;
        }
        enum inlet_event event = inlet->follower ? read_files(inlet, err) : read_stream(inlet, err);
        if (event != INLET_LINE)
            return event;
    }
}

void inlet_consume(struct inlet *inlet, struct piece line)
{
    if (inlet->follower)
        follower_consume(inlet->follower, line);
    lines_consume(&inlet->lines, line);
}

bool inlet_backlog(const struct inlet *inlet, struct piece line)
{
    if (lines_more_after(&inlet->lines, line))
        return true;
    return inlet->follower ? follower_behind(inlet->follower) : !inlet->ended && stream_readable(inlet);
}

bool inlet_unfinished(const struct inlet *inlet)
{
    return lines_held(&inlet->lines) > 0;
}

const char *inlet_name(const struct inlet *inlet)
{
    return inlet->follower ? follower_path(inlet->follower) : inlet->name;
}

void inlet_save(const struct inlet *inlet, struct buffer *out)
{
    if (inlet->follower)
        follower_save(inlet->follower, out);
}

bool inlet_seek(struct inlet *inlet, struct cursor place)
{
    if (!inlet->follower)
        return true;
    lines_free(&inlet->lines);
    follower_free(inlet->follower);
    inlet->follower = follower_create(inlet->name);
    inlet->new_file = false;
    return place.left == 0 || follower_restore(inlet->follower, &place);
}

bool inlet_ended(const struct inlet *inlet)
{
    return inlet->ended;
}
