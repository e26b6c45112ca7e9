/* `slipcast`: finds the command and runs it. */
#include "commands.h"

#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command {
    const char *name;
    bool (*run)(int argc, char **argv, struct error *err);
    const char *purpose;
} commands[] = {
    {"demo", command_demo, "train on the bundled station and run both daemons on loopback"},
    {"inspect", command_inspect, "show how a data file is read, or what a model or a stream holds"},
    {"train", command_train, "learn a model from a station's history"},
    {"eval", command_eval, "measure a model's bits, monthly bytes and error"},
    {"sweep", command_sweep, "trace error against rate, beside simpler schemes"},
    {"enroll", command_enroll, "make a station's key, model and config, ready to copy"},
    {"keygen", command_keygen, "make a station's key"},
    {"predict", command_predict, "run a model with no quantizer"},
    {"encode", command_encode, "code readings as a stream"},
    {"decode", command_decode, "print the predictions that a stream carries"},
    {"mi", command_mi, "estimate the mutual information between columns"},
    {"plane", command_plane, "follow a network's layers through the information plane"},
    {"plot", command_plot, "draw a page of charts from a JSON description"},
};

/* Prints --help or --version, or fails. */
static bool run_without_command(int argc, char **argv, struct error *err)
{
    struct buffer summary = {0};
    buffer_append_text(&summary, "Send only what a prediction needs from a remote sensor. `slipcast COMMAND "
                                 "--help` describes a command.\n\nCommands:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        buffer_printf(&summary, "\n  %-10s%s", commands[i].name, commands[i].purpose);
    const struct usage usage = {"slipcast", "COMMAND [ARGUMENT...]", buffer_text(&summary),
                                "slipcast train station.csv -o station.slip --target temp --horizon 1h..24h\n"
                                "slipcast eval station.slip later.csv --budget 150kB/month"};
    struct options options;
    if (options_parse(&options, &usage, NULL, argc, argv, err)) {
        options_free(&options);
        error_set(err, STATUS_USAGE, "a command is required; `slipcast --help` lists them");
    }
    buffer_free(&summary);
    return false;
}

static const struct command *find_command(const char *name, struct error *err)
{
    const char *names[COUNT_OF(commands)];
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
        names[i] = commands[i].name;
    }
    const char *nearest = text_nearest(name, names, COUNT_OF(names));
    if (nearest)
        error_set(err, STATUS_USAGE, "unknown command '%s'; did you mean '%s'?", name, nearest);
    else
        error_set(err, STATUS_USAGE, "unknown command '%s'; `slipcast --help` lists them", name);
    return NULL;
}

int main(int argc, char **argv)
{
    struct error err = {STATUS_FAILED};
    if (argc > 1 && strcmp(argv[1], "help") == 0) {
        argv[1] = argc > 2 ? argv[2] : "--help";
        if (argc > 2)
            argv[2] = "--help";
    }
    if (argc < 2 || argv[1][0] == '-')
        return options_exit_status("slipcast", run_without_command(argc, argv, &err), &err);
    const struct command *command = find_command(argv[1], &err);
    if (!command)
        return options_exit_status("slipcast", false, &err);

    char program[32];
    snprintf(program, sizeof program, "slipcast %s", command->name);
    return options_exit_status(program, command->run(argc - 1, argv + 1, &err), &err);
}
