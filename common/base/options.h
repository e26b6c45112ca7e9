/* One table a program or command gives it argument parsing, the INI file behind --config, --help, --version,
 * its manual page and its shell completion.
 *
 *     struct settings { const char *output; int64_t block; struct read_options reading; };
 *     static const struct option_spec specs[] = {
 *         {"output", OPTION_TEXT, offsetof(struct settings, output), "FILE", "where to write", .letter = 'o',
 *          .required = true},
 *         {"block", OPTION_INTEGER, offsetof(struct settings, block), "N", "readings a block", .min = 1,
 *          .max = 4096},
 *         {"Reading files", OPTION_GROUP, offsetof(struct settings, reading), .group = read_option_specs},
 *         {0},
 *     };
 *     static const struct usage usage = {"slipcast encode", "MODEL DATA", "Code readings as a stream.",
 *                                        "slipcast encode m.slip d.csv -o d.stream --block 24", specs,
 *                                        .min_operands = 2, .max_operands = 2};
 *
 *     struct settings settings = {.block = 16};
 *     struct options options;
 *     if (!options_parse(&options, &usage, &settings, argc, argv, err))
 *         return false;
 *     ... options.operands.items[0], options_given(&options, "block") ...
 *     options_free(&options);
 *
 * Options stand before or after operands, as `--name value`, `--name=value` or `-o value`; `--` ends them and
 * `-` is an operand. The command line wins over the config file, where a relative FILE, DIR or MODEL starts
 * from the file's own folder. To reload, parse again into fresh settings.
 */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

/* Each names the type of the field at `offset`. */
enum option_type {
    OPTION_FLAG,     /* bool; yes or no in a config file */
    OPTION_TEXT,     /* const char * */
    OPTION_LIST,     /* struct text_list: one item each time that the option is given, never split */
    OPTION_INTEGER,  /* int64_t */
    OPTION_SIZE,     /* size_t */
    OPTION_REAL,     /* double, finite */
    OPTION_DURATION, /* int64_t seconds, written as 90s, 10min, 6h or 2d */
    OPTION_BYTES,    /* int64_t, written as 500B, 150kB or 2MB */
    OPTION_CHOICE,   /* int or enum: the position of the word in `value`, as in "reconnect|open" */
    OPTION_CALLBACK, /* whatever `parse` writes */
    OPTION_GROUP,    /* a struct that the table `group` describes; `name` is its heading in --help */
};

struct text_list {
    const char **items;
    size_t count;
};

/* A table ends with {0}. */
struct option_spec {
    const char *name; /* without the dashes */
    enum option_type type;
    size_t offset;
    const char *value; /* what --help calls the value: FILE, DIR, N ... */
    const char *help;  /* a phrase in lower case, which states the default; wrapped for you */
    char letter;
    bool required;
    bool command_line_only; /* an action such as --status, which a config file may not hold */
    double min, max;        /* inclusive, for numbers; both 0 means any (for all but reals, any from 0 up) */
    /* Called for each occurrence. `text` lives until options_free(). The option's name is added to errors. */
    bool (*parse)(const char *text, void *field, struct error *err);
    const struct option_spec *group;
};

enum { OPERANDS_UNLIMITED = INT_MAX };

struct usage {
    const char *name;     /* "slipcast train" */
    const char *synopsis; /* what follows the name: "DATA... -o MODEL --target COL" */
    const char *summary;  /* one sentence, then any further paragraphs after blank lines; wrapped for you */
    const char *example;  /* one command a line */
    const struct option_spec *specs;
    size_t min_operands, max_operands;
    bool config_file; /* adds --config FILE */
};

/* Owns every text and list that it put in the settings. */
struct options {
    struct text_list operands;
    const char *config_path; /* or NULL */
    struct option_entry *entries;
    size_t entry_count;
    struct text_list copies;
};

/* Fields of options that are not given keep their values. argv[0] is skipped. On false there is nothing to
 * free.
 * --help and --version print, then return false with STATUS_OK and no message: just pass that up. */
bool options_parse(struct options *options, const struct usage *usage, void *settings, int argc, char **argv,
                   struct error *err);

/* On the command line or in the config file. `name` must be in the table. */
bool options_given(const struct options *options, const char *name);

void options_free(struct options *options);

/* The end of every main(): prints the error, if any, as "program: message", checks that standard output was
 * written, and gives the exit status. */
int options_exit_status(const char *program, bool ok, const struct error *err);
