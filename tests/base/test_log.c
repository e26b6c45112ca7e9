#include "base/log.h"
#include "base/notify.h"
#include "base/progress.h"
#include "base/text.h"
#include "support/check.h"
#include "support/scratch.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* What `speak` writes to standard error. */
static const char *overhear(struct scratch *scratch, void (*speak)(void))
{
    const int saved = dup(STDERR_FILENO), fd = creat(scratch_path(scratch, "log"), 0600);
    dup2(fd, STDERR_FILENO);
    speak();
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(fd);
    return scratch_read(scratch, "log");
}

static void speak_as_a_tool(void)
{
    struct progress progress = {0};
    progress_show(&progress, 0.5, "training");
    progress_clear(&progress);
    log_debug("hidden");
    log_warning("station %s", "a\nerror: forged");
}

TEST(a_message_is_one_line_and_a_file_gets_no_progress_bar)
{
    assert_string_equal(overhear(*state, speak_as_a_tool), "warning: station a\\nerror: forged\n");
}

static void speak_too_often(void)
{
    struct log_limit limit = {0};
    for (int i = 1; i <= LOG_LIMIT_BURST + 5; i++)
        log_limited(&limit, LOG_LEVEL_INFO, "refused %d", i);
    limit.window_start_ms -= LOG_LIMIT_WINDOW_MS;
    log_limited(&limit, LOG_LEVEL_INFO, "again");
}

TEST(a_flood_is_cut_short_and_counted)
{
    assert_contains(overhear(*state, speak_too_often),
                    "refused 10\nagain (5 more like this were not logged)\n");
}

static void speak_to_the_journal(void)
{
    struct stat status;
    fstat(STDERR_FILENO, &status);
    char *stream = text_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    setenv("JOURNAL_STREAM", stream, true);
    free(stream);
    log_start(LOG_LEVEL_WARNING);
    log_info("hidden");
    log_error("one");
    setenv("JOURNAL_STREAM", "1:1", true);
    log_start(LOG_LEVEL_WARNING);
    log_error("two");
}

TEST(the_journal_gets_priorities_and_a_file_times)
{
    const char *log = overhear(*state, speak_to_the_journal);
    assert_true(text_starts_with(log, "<3>one\n2") && text_ends_with(log, "Z error: two\n"));
}

TEST(the_service_manager_hears_of_readiness)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, scratch_path(*state, "notify"), sizeof address.sun_path - 1);
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    setenv("NOTIFY_SOCKET", address.sun_path, true);
    notify_service("READY=1");
    char heard[16] = {0};
    assert_int_equal(recv(fd, heard, sizeof heard - 1, 0), 7);
    assert_string_equal(heard, "READY=1");
    close(fd);

    setenv("WATCHDOG_USEC", "60000000", true);
    assert_int_equal(notify_watchdog_interval_ms(), 30000);
    setenv("WATCHDOG_PID", "0", true);
    assert_int_equal(notify_watchdog_interval_ms(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_message_is_one_line_and_a_file_gets_no_progress_bar),
        SCRATCH_TEST(a_flood_is_cut_short_and_counted),
        SCRATCH_TEST(the_journal_gets_priorities_and_a_file_times),
        SCRATCH_TEST(the_service_manager_hears_of_readiness),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
