/* Private to the options_*.c files: a usage's tables flattened into one list. */
#pragma once

#include "base/options.h"

struct option_entry {
    const struct option_spec *spec;
    const char *heading; /* its group's, or NULL */
    void *field;
    struct text_list list; /* owns what an OPTION_LIST's field points to */
    bool on_command_line;
    int config_line; /* or 0 */
};

/* NULL if there is none. */
struct option_entry *options_find(const struct options *options, const char *name);

/* The known name nearest to a wrong one, or NULL. */
const char *options_nearest(const struct options *options, const char *name);

/* Converts `text` and stores it in the entry's field. */
bool options_store(struct options *options, struct option_entry *entry, const char *text, struct error *err);

/* Applies the file at `config_path` to the options that the command line left alone. */
bool options_read_config(struct options *options, struct error *err);

/* `format` is NULL for --help, "man" for a manual page, "markdown" for the reference in docs/, or "words" for
 * shell completion. */
bool options_describe(const struct options *options, const struct usage *usage, const char *format,
                      struct error *err);

void text_list_add(struct text_list *list, const char *text);
