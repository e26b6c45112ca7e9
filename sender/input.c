#include "sender/input.h"

#include "base/memory.h"
#include "sender/follower.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct input {
    char *name;
    struct lines lines;
    struct follower *follower; /* NULL for a stream */
    bool new_file;             /* yet to be announced */

    int fd, original_flags;
    bool dry; /* announced since the last read */
    bool ended;
};

static bool open_stream(struct input *input, const struct stat *status, bool once, struct error *err)
{
    /* Being one of a pipe's writers lets the real ones come and go. */
    int access = S_ISFIFO(status->st_mode) && !once ? O_RDWR : O_RDONLY,
        flags = O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    input->fd = open(input->name, access | flags);
    if (input->fd < 0)
        input->fd = open(input->name, O_RDONLY | flags);
    return input->fd >= 0 || FAIL(err, "cannot read %s: %s", input->name, strerror(errno));
}

struct input *input_open(const char *name, bool once, struct error *err)
{
    struct input *input = allocate(1, sizeof *input);
    bool standard = strcmp(name, "-") == 0, ok = true;
    input->name = duplicate_text(standard ? "standard input" : name);
    input->fd = -1;
    struct stat status;
    if (standard) {
        input->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        ok = input->fd >= 0 || FAIL(err, "standard input is closed");
    } else if (stat(name, &status) != 0 || S_ISREG(status.st_mode)) {
        input->follower = follower_create(name);
    } else if (S_ISDIR(status.st_mode)) {
        ok = FAIL(err, "%s is a folder: name a file in it, or a pattern in quotes such as '%s/*.csv'", name,
                  name);
    } else {
        ok = open_stream(input, &status, once, err);
    }
    if (!ok) {
        input_close(input);
        return NULL;
    }
    input->new_file = !input->follower;
    input->original_flags = input->follower ? 0 : fcntl(input->fd, F_GETFL);
    return input;
}

void input_close(struct input *input)
{
    if (!input)
        return;
    if (input->fd >= 0) {
        fcntl(input->fd, F_SETFL, input->original_flags); /* watching it changes them, also for the shell */
        close(input->fd);
    }
    follower_free(input->follower);
    lines_free(&input->lines);
    free(input->name);
    free(input);
}

int input_stream_fd(const struct input *input)
{
    return input->fd;
}

static bool stream_readable(const struct input *input)
{
    struct pollfd request = {.fd = input->fd, .events = POLLIN};
    return poll(&request, 1, 0) > 0;
}

/* INPUT_LINE means that bytes have come, which may or may not complete one. */
static enum input_event read_stream(struct input *input)
{
    if (!input->dry) {
        input->dry = true;
        return INPUT_DRY;
    }
    if (input->ended || !stream_readable(input))
        return input->ended ? INPUT_ENDED : INPUT_IDLE;
    ssize_t size = read(input->fd, lines_room(&input->lines), LINES_READ_BYTES);
    bool later = size < 0 && (errno == EAGAIN || errno == EINTR);
    lines_filled(&input->lines, (size_t)MAX(size, 0));
    if (later)
        return INPUT_IDLE;
    input->dry = false;
    input->ended = size <= 0;
    if (input->ended && lines_held(&input->lines) > 0)
        buffer_append_text(&input->lines.held, "\n"); /* nothing more can come to finish the last line */
    return INPUT_LINE;
}

static enum input_event read_files(struct input *input, struct error *err)
{
    switch (follower_read(input->follower, &input->lines, err)) {
    case FOLLOWER_BYTES:
        return INPUT_LINE;
    case FOLLOWER_NEW_FILE:
        return INPUT_NEW_FILE;
    case FOLLOWER_NEW_FILE_TORN:
        input->new_file = true;
        return INPUT_DAMAGED;
    case FOLLOWER_IDLE:
        return INPUT_IDLE;
    default:
        return INPUT_MISSING;
    }
}

enum input_event input_next(struct input *input, struct piece *line, struct error *err)
{
    if (input->new_file) {
        input->new_file = false;
        return INPUT_NEW_FILE;
    }
    for (;;) {
        *line = lines_peek(&input->lines);
        if (line->kind == PIECE_LINE)
            return INPUT_LINE;
        if (line->kind != PIECE_NONE) {
            input_consume(input, *line);
            return line->kind == PIECE_DAMAGED ? INPUT_DAMAGED : INPUT_DRY;
        }
        enum input_event event = input->follower ? read_files(input, err) : read_stream(input);
        if (event != INPUT_LINE)
            return event;
    }
}

void input_consume(struct input *input, struct piece line)
{
    if (input->follower)
        follower_consume(input->follower, line);
    lines_consume(&input->lines, line);
}

bool input_backlog(const struct input *input, struct piece line)
{
    if (lines_more_after(&input->lines, line))
        return true;
    return input->follower ? follower_behind(input->follower) : !input->ended && stream_readable(input);
}

bool input_unfinished(const struct input *input)
{
    return lines_held(&input->lines) > 0;
}

const char *input_name(const struct input *input)
{
    return input->follower ? follower_path(input->follower) : input->name;
}

void input_save(const struct input *input, struct buffer *out)
{
    if (input->follower)
        follower_save(input->follower, out);
}

bool input_seek(struct input *input, struct cursor place)
{
    if (!input->follower)
        return true;
    lines_free(&input->lines);
    follower_free(input->follower);
    input->follower = follower_create(input->name);
    input->new_file = false;
    return place.left == 0 || follower_restore(input->follower, &place);
}

bool input_ended(const struct input *input)
{
    return input->ended;
}
