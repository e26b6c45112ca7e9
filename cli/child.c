#include "child.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOG_LIMIT_BYTES = 1 << 20, NOT_STARTED = 127 };

char *find_beside_program(const char *const *places)
{
    char *program = realpath("/proc/self/exe", NULL), *found = NULL;
    const char *folder = program ? dirname(program) : "/usr/bin";
    for (; *places && !found; places++) {
        char *path = path_join(folder, *places);
        found = realpath(path, NULL);
        free(path);
    }
    free(program);
    return found;
}

bool child_start(struct child *child, const char *folder, const char *name, const char *const *arguments,
                 struct error *err)
{
    *child = (struct child){.log_path = text_printf("%s/%s.log", folder, name)};
    const int log_fd = open(child->log_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (log_fd < 0)
        return FAIL(err, "cannot write %s: %s", child->log_path, strerror(errno));
    const pid_t pid = fork();
    if (pid == 0) {
        /* In a group of its own, so that Ctrl-C reaches only the demo, which stops things in order. */
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (dup2(log_fd, STDOUT_FILENO) >= 0 && dup2(log_fd, STDERR_FILENO) >= 0 && chdir(folder) == 0)
            execv(arguments[0], (char *const *)arguments);
        _exit(NOT_STARTED);
    }
    close(log_fd);
    if (pid < 0)
        return FAIL(err, "cannot start %s: %s", arguments[0], strerror(errno));
    child->pid = pid;
    return true;
}

bool child_is_running(struct child *child)
{
    int status = 0;
    if (child->pid && waitpid(child->pid, &status, WNOHANG) != 0) {
        child->pid = 0;
        child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return child->pid != 0;
}

static struct buffer read_log(const struct child *child)
{
    struct buffer log = {0};
    struct error ignored;
    file_read(child->log_path, LOG_LIMIT_BYTES, &log, &ignored);
    return log;
}

bool child_fail(const struct child *child, struct error *err)
{
    struct buffer log = read_log(child);
    buffer_truncate(&log, log.size - text_ends_with(buffer_text(&log), "\n"));
    const char *last_break = strrchr(buffer_text(&log), '\n');
    error_set(err, STATUS_FAILED, "a daemon ended with status %d: %s", child->status,
              last_break ? last_break + 1 : buffer_text(&log));
    buffer_free(&log);
    return false;
}

int child_logged_number(const struct child *child, const char *announcement)
{
    struct buffer log = read_log(child);
    const char *line = strstr(buffer_text(&log), announcement);
    const int number = line && strchr(line, '\n') ? (int)strtol(line + strlen(announcement), NULL, 10) : 0;
    buffer_free(&log);
    return number;
}

void child_stop(struct child *child)
{
    if (child->pid) {
        kill(child->pid, SIGTERM);
        waitpid(child->pid, NULL, 0);
    }
    free(child->log_path);
    *child = (struct child){0};
}
