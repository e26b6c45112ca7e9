/* A temporary folder for one test. It owns every text that it returns. Any failure fails the test. */
#pragma once

#include <stddef.h>

struct scratch;

struct scratch *scratch_create(void);

/* Removes the folder too. */
void scratch_destroy(struct scratch *scratch);

/* The path of `name` in the folder; "" gives the folder. */
const char *scratch_path(struct scratch *scratch, const char *name);

/* Both make missing folders and return the path. */
const char *scratch_write(struct scratch *scratch, const char *name, const char *text);
const char *scratch_write_bytes(struct scratch *scratch, const char *name, const void *bytes, size_t size);

const char *scratch_read(struct scratch *scratch, const char *name);

/* A path in the source tree ("examples/jfk-2013.csv") or the build tree ("cli/slipcast"). */
const char *scratch_source_path(struct scratch *scratch, const char *name);
const char *scratch_build_path(struct scratch *scratch, const char *name);

/* `SCRATCH_TEST(name)` in the list of tests gives that test a `struct scratch *` in *state. */
#define SCRATCH_TEST(name) cmocka_unit_test_setup_teardown(name, scratch_setup, scratch_teardown)
int scratch_setup(void **state);
int scratch_teardown(void **state);
