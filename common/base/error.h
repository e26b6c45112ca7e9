/* The one error convention. A function that can fail returns bool (or NULL) and takes a `struct error *`
 * last. The message names the cause and the way out; callers add context on the way up; only main() exits. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* The values are the programs' exit statuses. */
enum status { STATUS_OK = 0, STATUS_FAILED = 1, STATUS_USAGE = 2 };

struct error {
    enum status status;
    char message[1024];
};

void error_set(struct error *err, enum status status, const char *format, ...) PRINTF_LIKE(3);

/* Puts "context: " before the message. */
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Each is false, for `return FAIL(err, ...);`. */
#define FAIL(err, ...) (error_set(err, STATUS_FAILED, __VA_ARGS__), false)
#define FAIL_USAGE(err, ...) (error_set(err, STATUS_USAGE, __VA_ARGS__), false)
#define FAIL_WITHIN(err, ...) (error_prefix(err, __VA_ARGS__), false)
