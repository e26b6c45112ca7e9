/* A program that the demo runs beside itself. It is told to stop if the demo dies. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct child {
    pid_t pid; /* 0 once it has ended */
    int status;
    char *log_path; /* has both its outputs */
};

/* The first of the NULL-ended `places`, relative to this program's own folder, that exists; else NULL.
 * The caller frees it. */
char *find_beside_program(const char *const *places);

/* Runs the NULL-ended `arguments` in `folder`, logging to NAME.log there. Call child_stop() even on failure.
 */
bool child_start(struct child *child, const char *folder, const char *name, const char *const *arguments,
                 struct error *err);

bool child_is_running(struct child *child);

/* Always false: says that the child ended, with the last line of its log. */
bool child_fail(const struct child *child, struct error *err);

/* The number after `announcement` in the log, once that line is whole; else 0. */
int child_logged_number(const struct child *child, const char *announcement);

/* Waits for it to stop. Accepts a zeroed child. */
void child_stop(struct child *child);
