/* Following files. In what a test expects, | is the start of a file, ! damage and ? a missing input. */
#include "sender/inlet.h"

#include "base/log.h"
#include "base/memory.h"
#include "support/check.h"
#include "support/scratch.h"
#include "table/schema.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct fixture {
    struct scratch *scratch;
    struct inlet *inlet;
    const char *name;
    bool restarts; /* before every look at the files */
    time_t clock_s;
};

static const char *path(struct fixture *fixture, const char *name)
{
    return scratch_path(fixture->scratch, name);
}

static void follow(struct fixture *fixture, const char *name)
{
    struct buffer place = {0};
    struct error err;
    if (fixture->inlet)
        inlet_save(fixture->inlet, &place);
    inlet_close(fixture->inlet);
    fixture->name = name;
    fixture->inlet = inlet_open(path(fixture, name), false, &err);
    assert_ok(fixture->inlet, &err);
    assert_true(inlet_seek(fixture->inlet, (struct cursor){place.bytes, place.size, false}));
    buffer_free(&place);
}

static void put_bytes(struct fixture *fixture, const char *name, int flags, const void *bytes, size_t size)
{
    int fd = open(path(fixture, name), O_WRONLY | O_CREAT | flags, 0600);
    assert_int_equal(write(fd, bytes, size), size);
    fixture->clock_s += 3600;
    futimens(fd, (struct timespec[]){{.tv_sec = fixture->clock_s}, {.tv_sec = fixture->clock_s}});
    close(fd);
}

static void append(struct fixture *fixture, const char *name, const char *text)
{
    put_bytes(fixture, name, O_APPEND, text, strlen(text));
}

static void overwrite(struct fixture *fixture, const char *name, const char *text)
{
    put_bytes(fixture, name, O_TRUNC, text, strlen(text));
}

static void move(struct fixture *fixture, const char *from, const char *to)
{
    assert_int_equal(rename(path(fixture, from), path(fixture, to)), 0);
}

static void expect(struct fixture *fixture, const char *expected)
{
    if (fixture->restarts)
        follow(fixture, fixture->name);
    struct buffer seen = {0};
    for (int idle = 0; idle < 2;) {
        struct piece line;
        struct error err;
        enum inlet_event event = inlet_next(fixture->inlet, &line, &err);
        if (event == INLET_LINE) {
            buffer_append(&seen, line.text, line.size);
            inlet_consume(fixture->inlet, line);
        }
        buffer_append_text(&seen, event == INLET_NEW_FILE ? "|" : event == INLET_DAMAGED ? "!" : "");
        idle += event == INLET_IDLE || event == INLET_MISSING;
        buffer_append_text(&seen, event == INLET_MISSING && idle == 2 ? "?" : "");
    }
    assert_string_equal(buffer_text(&seen), expected);
    buffer_free(&seen);
}

static struct fixture *begin(void **state)
{
    follow(*state, "log.csv");
    append(*state, "log.csv", "h\n1\n");
    expect(*state, "|h\n1\n");
    return *state;
}

TEST(a_missing_file_is_waited_for_and_only_whole_lines_are_taken)
{
    struct fixture *f = *state;
    follow(f, "log.csv");
    expect(f, "?");
    append(f, "log.csv", "h\r\n1");
    expect(f, "|h\r\n");
    append(f, "log.csv", "2\r");
    expect(f, "");
    append(f, "log.csv", "\n3\r4");
    expect(f, "12\r\n3\r");
    overwrite(f, "log.csv", "h\r\n12\r\n3\r5\n"); /* the logger thinks better of its half line */
    expect(f, "5\n");
}

TEST(nuls_from_a_power_cut_cost_only_the_torn_line)
{
    struct fixture *f = begin(state);
    put_bytes(f, "log.csv", O_APPEND, "2,tor\0\0\0", 8);
    expect(f, "");
    append(f, "log.csv", "3\n");
    expect(f, "!3\n");
}

TEST(an_endless_line_is_dropped_without_being_held)
{
    struct fixture *f = begin(state);
    size_t size = 3 * (size_t)TABLE_MAX_LINE_BYTES;
    char *bytes = allocate(size, 1);
    put_bytes(f, "log.csv", O_APPEND, memset(bytes, 'x', size), size);
    append(f, "log.csv", "\n2\n");
    expect(f, "!2\n");
    free(bytes);
}

TEST(a_renamed_file_is_drained_until_the_logger_moves_on)
{
    struct fixture *f = begin(state);
    append(f, "log.csv", "2\n");
    move(f, "log.csv", "log.csv.1");
    append(f, "log.csv", "");
    expect(f, "2\n");
    append(f, "log.csv.1", "3\n4");
    append(f, "log.csv", "h\n5\n");
    expect(f, "3\n!|h\n5\n");
}

TEST(copy_and_truncate_loses_nothing_even_if_the_file_regrows)
{
    struct fixture *f = begin(state);
    append(f, "log.csv.1", "h\n1\n2\n");
    overwrite(f, "log.csv", "h\n3\n4\n5\n");
    expect(f, "2\n|h\n3\n4\n5\n");
    overwrite(f, "log.csv", "h\n6\n");
    expect(f, "|h\n6\n");
}

TEST(several_rotations_are_read_in_order_and_other_files_left_alone)
{
    struct fixture *f = begin(state);
    append(f, "log.csv", "2\n");
    move(f, "log.csv", "log.csv.3");
    append(f, "log.csv.2", "h\n3\n");
    append(f, "log-2.csv", "h\nanother station\n");
    append(f, "log.csv.1", "h\n4\n");
    append(f, "log.csv", "h\n5\n");
    expect(f, "2\n|h\n3\n|h\n4\n|h\n5\n");
}

TEST(rotations_after_one_that_was_compressed_are_still_read)
{
    struct fixture *f = begin(state);
    unlink(path(f, "log.csv"));
    append(f, "log.csv.2.gz", "junk\n");
    append(f, "log.csv.1", "h\n2\n");
    append(f, "log.csv", "h\n3\n");
    expect(f, "|h\n2\n|h\n3\n");
}

TEST(a_file_replaced_by_a_longer_copy_goes_on_where_it_was)
{
    struct fixture *f = begin(state);
    append(f, "copy", "h\n1\n2\n");
    move(f, "copy", "log.csv");
    expect(f, "2\n");
}

TEST(dated_files_are_followed_by_pattern)
{
    struct fixture *f = *state;
    follow(f, "day-*.csv");
    expect(f, "?");
    append(f, "day-9.csv", "h\n1\n");
    append(f, "day-10.csv", "h\n2\n");
    expect(f, "|h\n1\n|h\n2\n");
    append(f, "day-10.csv", "3\n");
    append(f, "day-11.csv", "h\n4\n");
    expect(f, "3\n|h\n4\n");
    unlink(path(f, "day-11.csv"));
    append(f, "day-12.csv", "h\n5\n");
    expect(f, "|h\n5\n");
    append(f, "day-1.csv", "h\n6\n"); /* a new month */
    expect(f, "|h\n6\n");
}

TEST(another_input_is_read_from_its_start_unless_it_is_the_same_file)
{
    struct fixture *f = begin(state);
    move(f, "log.csv", "moved.csv");
    append(f, "moved.csv", "2\n");
    follow(f, "moved.csv");
    expect(f, "2\n");
    append(f, "other.csv", "h\n7\n8\n9\n");
    follow(f, "other.csv");
    expect(f, "|h\n7\n8\n9\n");
}

TEST(a_named_pipe_is_waited_for_and_outlives_its_writers)
{
    struct fixture *f = *state;
    follow(f, "pipe");
    expect(f, "?");
    assert_int_equal(mkfifo(path(f, "pipe"), 0600), 0);
    expect(f, "|");
    append(f, "pipe", "h\n1");
    expect(f, "h\n");
    append(f, "pipe", "2\n");
    expect(f, "12\n");
}

static int start_running(void **state)
{
    struct fixture fixture = {.scratch = scratch_create(), .clock_s = 1000000000};
    *state = duplicate(&fixture, 1, sizeof fixture);
    return 0;
}

static int start_restarting(void **state)
{
    start_running(state);
    ((struct fixture *)*state)->restarts = true;
    return 0;
}

static int finish(void **state)
{
    struct fixture *fixture = *state;
    inlet_close(fixture->inlet);
    scratch_destroy(fixture->scratch);
    free(fixture);
    return 0;
}

#define BOTH_WAYS(name)                                                                                      \
    {#name, name, start_running, finish, NULL},                                                              \
    {                                                                                                        \
#name "_while_stopped", name, start_restarting, finish, NULL                                         \
    }

int main(void)
{
    log_start(LOG_LEVEL_ERROR);
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(a_missing_file_is_waited_for_and_only_whole_lines_are_taken),
        BOTH_WAYS(nuls_from_a_power_cut_cost_only_the_torn_line),
        BOTH_WAYS(an_endless_line_is_dropped_without_being_held),
        BOTH_WAYS(a_renamed_file_is_drained_until_the_logger_moves_on),
        BOTH_WAYS(copy_and_truncate_loses_nothing_even_if_the_file_regrows),
        BOTH_WAYS(several_rotations_are_read_in_order_and_other_files_left_alone),
        BOTH_WAYS(rotations_after_one_that_was_compressed_are_still_read),
        BOTH_WAYS(a_file_replaced_by_a_longer_copy_goes_on_where_it_was),
        BOTH_WAYS(dated_files_are_followed_by_pattern),
        BOTH_WAYS(another_input_is_read_from_its_start_unless_it_is_the_same_file),
        cmocka_unit_test_setup_teardown(a_named_pipe_is_waited_for_and_outlives_its_writers, start_running,
                                        finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
