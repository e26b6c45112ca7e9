#include "base/progress.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, LABEL_COLUMN = BAR_WIDTH + 8, REDRAW_MS = 100 };

/* 0 unless standard error is a terminal that can erase a line. */
static int terminal_width(void)
{
    const char *kind = getenv("TERM");
    struct winsize size;
    if ((kind && strcmp(kind, "dumb") == 0) || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

void progress_show(struct progress *progress, double fraction, const char *format, ...)
{
    const int64_t now_ms = monotonic_ms();
    if (!progress || (progress->drawn_ms && now_ms - progress->drawn_ms < REDRAW_MS))
        return;
    progress->drawn_ms = now_ms;
    const int width = terminal_width();
    if (width <= LABEL_COLUMN)
        return;

    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    struct buffer label = {0};
    text_append_printable(&label, text);

    fraction = fmin(fmax(fraction, 0), 1);
    char bar[BAR_WIDTH + 1] = {0};
    memset(bar, '.', BAR_WIDTH);
    memset(bar, '#', (size_t)(fraction * BAR_WIDTH));
    fprintf(stderr, "\r[%s] %3.0f%% %.*s\033[K", bar, 100 * fraction, width - LABEL_COLUMN - 1,
            buffer_text(&label));
    buffer_free(&label);
    progress->visible = true;
}

void progress_clear(struct progress *progress)
{
    if (!progress)
        return;
    if (progress->visible)
        fputs("\r\033[K", stderr);
    *progress = (struct progress){0};
}
