#include "commands.h"

#include "base/options.h"
#include "link/key.h"

#include <stdio.h>
#include <string.h>

struct settings {
    const char *output;
};

static const struct option_spec specs[] = {
    {"output", OPTION_TEXT, offsetof(struct settings, output), "FILE",
     "a new file that only its owner can read, never an existing one (default: standard output)",
     .letter = 'o'},
    {0},
};

static const struct usage usage = {
    .name = "slipcast keygen",
    .synopsis = "[-o FILE]",
    .summary =
        "Make a station's secret key.\n\n"
        "The sender reads it with --key. The receiver needs a copy, named after the station, in its --keys "
        "folder.",
    .example = "slipcast keygen -o keys/roof.key",
    .specs = specs,
};

static bool emit(const struct key *key, const char *path, struct error *err)
{
    if (path && strcmp(path, "-") != 0)
        return key_write(path, key, err);
    char text[KEY_TEXT];
    key_text(key, text);
    puts(text);
    return true;
}

bool command_keygen(int argc, char **argv, struct error *err)
{
    struct settings settings = {0};
    struct options options;
    if (!options_parse(&options, &usage, &settings, argc, argv, err))
        return false;
    struct key key;
    bool ok = key_generate(&key, err) && emit(&key, settings.output, err);
    key_wipe(&key);
    options_free(&options);
    return ok;
}
