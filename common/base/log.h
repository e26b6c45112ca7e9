/* Diagnostics on standard error, one line a message, from any thread. Control characters are escaped, so
 * outside text cannot forge a line. Under journald a line carries its priority; elsewhere, its level and,
 * after log_start(), the time. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum log_level { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO, LOG_LEVEL_DEBUG };

/* The `value` of an OPTION_CHOICE that sets an enum log_level. */
#define LOG_LEVEL_CHOICES "error|warning|info|debug"

/* For daemons: sets the level (otherwise info) and turns times on. May be called again. */
void log_start(enum log_level level);

void log_message(enum log_level level, const char *format, ...) PRINTF_LIKE(2);

#define log_error(...) log_message(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_message(LOG_LEVEL_DEBUG, __VA_ARGS__)

/* Keep one, zero-initialised, for each kind of message that outsiders can provoke. One thread uses it. */
struct log_limit {
    int64_t window_start_ms;
    uint64_t count;
};

enum { LOG_LIMIT_BURST = 10, LOG_LIMIT_WINDOW_MS = 60000 };

/* Writes at most LOG_LIMIT_BURST messages a window. The next one written says how many were left out. */
void log_limited(struct log_limit *limit, enum log_level level, const char *format, ...) PRINTF_LIKE(3);
