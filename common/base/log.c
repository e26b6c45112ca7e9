#include "base/log.h"

#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A process has one standard error, so it has one of these. */
static struct {
    atomic_int level;
    atomic_bool times, journal;
} settings = {LOG_LEVEL_INFO};

/* JOURNAL_STREAM is inherited, so it counts only if it names our own standard error. */
static bool writes_to_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    if (!stream || fstat(STDERR_FILENO, &status) != 0)
        return false;
    char ours[48];
    snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(stream, ours) == 0;
}

void log_start(enum log_level level)
{
    settings.level = (int)level;
    settings.times = true;
    settings.journal = writes_to_journal();
}

__attribute__((format(printf, 3, 0))) static void write_line(enum log_level level, uint64_t left_out,
                                                             const char *format, va_list args)
{
    static const char *const priorities[] = {"<3>", "<4>", "<6>", "<7>"};
    static const char *const labels[] = {"error: ", "warning: ", "", "debug: "};
    char message[2048];
    vsnprintf(message, sizeof message, format, args);

    struct buffer line = {0};
    if (settings.times && !settings.journal)
        buffer_printf(&line, "%s ", format_time(wall_clock_s()).text);
    buffer_append_text(&line, settings.journal ? priorities[level] : labels[level]);
    text_append_printable(&line, message);
    if (left_out > 0)
        buffer_printf(&line, " (%" PRIu64 " more like this were not logged)", left_out);
    buffer_append_text(&line, "\n");
    fputs(buffer_text(&line), stderr);
    buffer_free(&line);
}

void log_message(enum log_level level, const char *format, ...)
{
    if ((int)level > settings.level)
        return;
    va_list args;
    va_start(args, format);
    write_line(level, 0, format, args);
    va_end(args);
}

void log_limited(struct log_limit *limit, enum log_level level, const char *format, ...)
{
    if ((int)level > settings.level)
        return;
    const int64_t now_ms = monotonic_ms();
    uint64_t left_out = 0;
    if (limit->count == 0 || now_ms - limit->window_start_ms >= LOG_LIMIT_WINDOW_MS) {
        left_out = limit->count > LOG_LIMIT_BURST ? limit->count - LOG_LIMIT_BURST : 0;
        *limit = (struct log_limit){now_ms};
    }
    if (++limit->count > LOG_LIMIT_BURST)
        return;
    va_list args;
    va_start(args, format);
    write_line(level, left_out, format, args);
    va_end(args);
}
