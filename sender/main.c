#include "base/units.h"
#include "sender/daemon.h"
#include "sender/status.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool print_status(const struct settings *settings, struct error *err)
{
    struct buffer report = {0};
    bool ok = status_report(settings->state, settings->json, wall_clock_s(), &report, err);
    fputs(buffer_text(&report), stdout);
    buffer_free(&report);
    return ok;
}

static bool run(int argc, char **argv, bool *stranded, struct error *err)
{
    struct settings *settings = settings_load(argc, argv, err);
    if (!settings)
        return false;
    if (!settings->status && !settings->check_config)
        return daemon_run(settings, argc, argv, stranded, err);
    bool ok = settings->status ? print_status(settings, err) : puts("The configuration is valid.") >= 0;
    settings_free(settings);
    return ok;
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file sizes is then a full disk like any other */
    signal(SIGHUP, SIG_IGN);  /* until the loop takes it over */
    setenv("UV_THREADPOOL_SIZE", "1", 0);
    struct error err = {0};
    bool stranded = false;
    bool ok = run(argc, argv, &stranded, &err);
    int status = options_exit_status("slipcast-sender", ok, &err);
    if (stranded)
        _exit(status);
    return status;
}
