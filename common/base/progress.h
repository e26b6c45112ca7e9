/* A progress bar on standard error, drawn only on a terminal and at most ten times a second.
 * Zero-initialise it. NULL is accepted, and draws nothing. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct progress {
    int64_t drawn_ms;
    bool visible;
};

/* `fraction` runs from 0 to 1; the text says what is going on. */
void progress_show(struct progress *progress, double fraction, const char *format, ...) PRINTF_LIKE(3);

/* Erases the bar. Call it before printing anything else; showing it again is fine. */
void progress_clear(struct progress *progress);
