#include "support/process.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/units.h"
#include "support/check.h"

#include <netinet/in.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 60000, POLL_US = 5000 };

/* Streams are files in memory, so that a child never blocks on a full pipe. */
static int make_stream(const char *text)
{
    const int fd = memfd_create("stream", MFD_CLOEXEC);
    assert_true(fd >= 0);
    assert_int_equal(pwrite(fd, text, strlen(text), 0), strlen(text));
    return fd;
}

static void read_stream(int fd, struct buffer *content)
{
    char chunk[1 << 16];
    for (ssize_t count; (count = pread(fd, chunk, sizeof chunk, (off_t)content->size)) > 0;)
        buffer_append(content, chunk, (size_t)count);
}

struct process process_start(const char *const *arguments, const char *input)
{
    const char *build = getenv("SLIPCAST_BUILD");
    char *path = arguments[0][0] == '/' ? duplicate_text(arguments[0])
                                        : path_join(build ? build : "build", arguments[0]);
    if (access(path, X_OK) != 0)
        fail_test("%s has not been built", path);
    const int in_fd = make_stream(input ? input : "");
    struct process process = {.out_fd = make_stream(""), .log_fd = make_stream("")};
    process.pid = fork();
    assert_true(process.pid >= 0);
    if (process.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(in_fd, STDIN_FILENO);
        dup2(process.out_fd, STDOUT_FILENO);
        dup2(process.log_fd, STDERR_FILENO);
        execv(path, (char *const *)arguments);
        _exit(127);
    }
    close(in_fd);
    free(path);
    return process;
}

/* Collects the output so far, and says whether the process still runs. */
static bool poll_process(struct process *process, int64_t start_ms)
{
    int status;
    if (process->pid && waitpid(process->pid, &status, WNOHANG) == process->pid) {
        process->pid = 0;
        process->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    read_stream(process->out_fd, &process->out);
    read_stream(process->log_fd, &process->log);
    if (process->pid && monotonic_ms() - start_ms > PATIENCE_MS)
        fail_test("waited in vain; the log has:\n%s", buffer_text(&process->log));
    return process->pid != 0;
}

void process_await_log(struct process *process, const char *part)
{
    const int64_t start_ms = monotonic_ms();
    while (poll_process(process, start_ms) && !strstr(buffer_text(&process->log), part))
        usleep(POLL_US);
    assert_contains(buffer_text(&process->log), part);
}

int process_finish(struct process *process, int signal_number)
{
    if (process->pid && signal_number)
        kill(process->pid, signal_number);
    for (const int64_t start_ms = monotonic_ms(); poll_process(process, start_ms);)
        usleep(POLL_US);
    return process->status;
}

struct process process_run(const char *const *arguments, const char *input)
{
    struct process process = process_start(arguments, input);
    process_finish(&process, 0);
    return process;
}

void process_free(struct process *process)
{
    process_finish(process, SIGKILL);
    close(process->out_fd);
    close(process->log_fd);
    buffer_free(&process->out);
    buffer_free(&process->log);
}

int process_free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    close(fd);
    return ntohs(address.sin_port);
}
