/* cmocka with the headers that it needs, and assertions in the project's terms. */
#pragma once

#include "base/error.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Declares a test: `TEST(an_empty_file_is_refused) { ... }`. */
#define TEST(name) static void name(void **state __attribute__((unused)))

/* Fails the test. Unlike fail_msg(), it is known not to return. */
#define fail_test(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__), abort())

/* `assert_ok(file_read(path, limit, &content, &err), &err)` shows the message on failure. */
#define assert_ok(call, err) ((call) ? (void)0 : fail_test("%s: %s", #call, (err)->message))

/* The call must fail with a message that contains `part`. */
#define assert_fails(call, err, part)                                                                        \
    ((call) ? fail_test("%s succeeded", #call) : assert_contains((err)->message, part))

#define assert_contains(text, part) check_contains(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains(text, part, false, __FILE__, __LINE__)

/* In doubles, and NaN fails. */
#define assert_near(value, expected, tolerance)                                                              \
    check_near(value, expected, tolerance, #value, __FILE__, __LINE__)
#define assert_between(value, low, high) check_between(value, low, high, #value, __FILE__, __LINE__)

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line);
void check_near(double value, double expected, double tolerance, const char *what, const char *file,
                int line);
void check_between(double value, double low, double high, const char *what, const char *file, int line);

#ifdef __clang_analyzer__
/* cmocka leaves a failed test by longjmp(), which the analyser cannot see. */
#undef assert_true
#undef assert_non_null
#define assert_true(condition) ((condition) ? (void)0 : abort())
#define assert_non_null(pointer) ((pointer) ? (void)0 : abort())
#endif
