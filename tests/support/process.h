/* Runs the built programs from a test. The first argument is a path in the build tree, such as
 * "cli/slipcast", or an absolute one. Any failure to start, and any wait over a minute, fails the test.
 * A child dies with the test. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct process {
    pid_t pid;
    int status;             /* once ended: the exit status, or 128 plus the signal */
    struct buffer out, log; /* standard output and error, as of the last wait */
    int out_fd, log_fd;
};

/* `input` is the text on standard input, or NULL for none. */
struct process process_start(const char *const *arguments, const char *input);

/* Returns once standard error contains `part`. */
void process_await_log(struct process *process, const char *part);

/* Sends the signal, unless it is 0, waits for the end and returns the status. */
int process_finish(struct process *process, int signal_number);

/* Starts and finishes: `struct process run = process_run(ARGUMENTS("cli/slipcast", "--help"), NULL);`. */
struct process process_run(const char *const *arguments, const char *input);

/* Kills it if it still runs. */
void process_free(struct process *process);

/* A TCP port that is free on loopback. */
int process_free_port(void);
