/* Runs independent jobs on the machine's cores. Callers cut their work by its size, never by the number of
 * cores, so that results are the same on every machine. SLIPCAST_THREADS caps the threads. */
#pragma once

#include <stddef.h>

/* Calls job(context, i) once for each i below `count`, and returns when all have finished. Any thread may
 * call it. While the workers are taken, as in a call from inside a job, the caller runs its jobs itself. A
 * single job leaves the workers free for the calls that it makes. */
void parallel_run(size_t count, void (*job)(void *context, size_t index), void *context);

/* How many jobs can run at once. For reports, not for cutting work. */
size_t parallel_threads(void);

/* Part `index` of `total` items cut into `parts` nearly equal runs. */
struct span {
    size_t first, count;
};

struct span parallel_span(size_t total, size_t parts, size_t index);
