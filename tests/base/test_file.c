#include "base/file.h"
#include "support/check.h"
#include "support/scratch.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static mode_t mode_of(const char *path)
{
    struct stat status;
    assert_int_equal(lstat(path, &status), 0);
    return status.st_mode;
}

TEST(reading_stops_at_the_limit)
{
    struct error err;
    struct buffer content = {0};
    const char *path = scratch_write(*state, "a", "12345");
    assert_fails(file_read(path, 4, &content, &err), &err, "larger than the limit of 4 B");
    assert_ok(file_read(path, 5, &content, &err), &err);
    assert_string_equal(buffer_text(&content), "12345");
    assert_fails(file_read("/dev/zero", 100000, &content, &err), &err, "larger than");
    assert_fails(file_read(scratch_path(*state, ""), 100000, &content, &err), &err, "Is a directory");
    buffer_free(&content);
}

TEST(replacing_keeps_the_mode_and_the_link)
{
    struct error err;
    const char *path = scratch_path(*state, "key"), *link = scratch_path(*state, "link");
    assert_ok(file_create(path, 0640, "old", 3, &err), &err);
    assert_fails(file_create(path, 0640, "new", 3, &err), &err, "exists already");
    assert_string_equal(scratch_read(*state, "key"), "old");
    assert_int_equal(symlink(path, link), 0);
    assert_ok(file_write(link, "new", 3, &err), &err);
    assert_string_equal(scratch_read(*state, "key"), "new");
    assert_int_equal(mode_of(path) & 0777, 0640);
    assert_true(S_ISLNK(mode_of(link)) && file_same(path, link));
}

TEST(a_failed_write_leaves_the_old_file_and_nothing_else)
{
    struct error err;
    const char *path = scratch_write(*state, "folder/a", "old");
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
    const bool written = file_write(path, "too long", 8, &err);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_fails(written, &err, "File too large");
    assert_string_equal(scratch_read(*state, "folder/a"), "old");
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(scratch_path(*state, "folder")), 0);
}

TEST(a_pipe_is_written_to_not_replaced)
{
    struct error err;
    const char *path = scratch_path(*state, "pipe");
    assert_int_equal(mkfifo(path, 0600), 0);
    const int fd = open(path, O_RDONLY | O_NONBLOCK);
    assert_ok(file_write(path, "ab", 2, &err), &err);
    char received[4];
    assert_int_equal(read(fd, received, sizeof received), 2);
    close(fd);
}

TEST(folders_are_made_with_their_parents)
{
    struct error err;
    const char *file = scratch_path(*state, "a/b/c");
    assert_fails(file_check_writable(file, &err), &err, "No such file");
    assert_ok(folder_make(scratch_path(*state, "a/b/"), 0700, &err), &err);
    assert_int_equal(mode_of(scratch_path(*state, "a/b")) & 0777, 0700);
    assert_ok(file_check_writable(file, &err), &err);
    assert_fails(file_check_writable(scratch_path(*state, "a"), &err), &err, "Is a directory");
    assert_fails(folder_make(scratch_write(*state, "a/b/c", ""), 0700, &err), &err, "not a folder");
    folder_remove(scratch_path(*state, "a"));
    assert_false(file_exists(scratch_path(*state, "a")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(reading_stops_at_the_limit),
        SCRATCH_TEST(replacing_keeps_the_mode_and_the_link),
        SCRATCH_TEST(a_failed_write_leaves_the_old_file_and_nothing_else),
        SCRATCH_TEST(a_pipe_is_written_to_not_replaced),
        SCRATCH_TEST(folders_are_made_with_their_parents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
