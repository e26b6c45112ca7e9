/* bench_process COMMAND...: runs it with its output discarded, and prints its seconds and peak bytes of
 * memory. A child's peak counts that of the process it was forked from, so Python cannot measure a small one
 * itself. */
#include "base/error.h"
#include "base/units.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: bench_process COMMAND...\n", stderr);
        return STATUS_USAGE;
    }
    const double start_s = monotonic_s();
    const pid_t child = fork();
    if (child == 0) {
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        execv(argv[1], argv + 1);
        perror(argv[1]);
        _exit(STATUS_FAILED);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0)
        return STATUS_FAILED;
    printf("%g %ld\n", monotonic_s() - start_s, usage.ru_maxrss * 1024);
    return STATUS_OK;
}
