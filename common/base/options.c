#include "base/options.h"

#include "base/memory.h"
#include "base/option_table.h"
#include "base/text.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct option_spec config_spec = {
    "config",
    OPTION_TEXT,
    0,
    "FILE",
    "read options from an INI file, as `name = value`; the command line wins",
    .command_line_only = true};
static const struct option_spec help_spec = {"help", OPTION_FLAG, .help = "print this help", .letter = 'h',
                                             .command_line_only = true};
static const struct option_spec version_spec = {"version", OPTION_FLAG, .help = "print the version",
                                                .command_line_only = true};

void text_list_add(struct text_list *list, const char *text)
{
    const bool full = (list->count & (list->count - 1)) == 0;
    if (full)
        list->items = reallocate(list->items, MAX(2 * list->count, 1), sizeof *list->items);
    list->items[list->count++] = text;
}

static void add_entry(struct options *options, const struct option_spec *spec, const char *heading,
                      void *field)
{
    assert(!options_find(options, spec->name));
    options->entries = reallocate(options->entries, options->entry_count + 1, sizeof *options->entries);
    options->entries[options->entry_count++] = (struct option_entry){spec, heading, field};
}

static void add_options(struct options *options, const struct option_spec *specs, const char *heading,
                        char *settings)
{
    for (const struct option_spec *spec = specs; spec && spec->name; spec++)
        if (spec->type != OPTION_GROUP)
            add_entry(options, spec, heading, settings + spec->offset);
}

static void add_groups(struct options *options, const struct option_spec *specs, char *settings)
{
    for (const struct option_spec *spec = specs; spec && spec->name; spec++) {
        if (spec->type != OPTION_GROUP)
            continue;
        add_options(options, spec->group, spec->name, settings + spec->offset);
        add_groups(options, spec->group, settings + spec->offset);
    }
}

struct option_entry *options_find(const struct options *options, const char *name)
{
    for (size_t i = 0; i < options->entry_count; i++)
        if (strcmp(options->entries[i].spec->name, name) == 0)
            return &options->entries[i];
    return NULL;
}

const char *options_nearest(const struct options *options, const char *name)
{
    struct text_list names = {0};
    for (size_t i = 0; i < options->entry_count; i++)
        text_list_add(&names, options->entries[i].spec->name);
    const char *nearest = text_nearest(name, names.items, names.count);
    free(names.items);
    return nearest;
}

/* The entry that "--name", "--name=value", "-o" or "-ovalue" stands for. Sets `value` if there is one. */
static struct option_entry *match(const struct options *options, const char *argument, const char **value)
{
    const bool is_long = argument[1] == '-';
    const size_t length = is_long ? strcspn(argument, "=") : 2;
    *value = argument[length] ? argument + length + is_long : NULL;
    for (size_t i = 0; i < options->entry_count; i++) {
        const struct option_spec *spec = options->entries[i].spec;
        if (is_long ? strlen(spec->name) == length - 2 && text_starts_with(argument + 2, spec->name)
                    : spec->letter == argument[1])
            return &options->entries[i];
    }
    return NULL;
}

static bool refuse_unknown(const struct options *options, const struct usage *usage, const char *argument,
                           struct error *err)
{
    char name[100];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
    const char *nearest = options_nearest(options, name + strspn(name, "-"));
    if (nearest)
        return FAIL_USAGE(err, "unknown option %s; did you mean --%s?", name, nearest);
    return FAIL_USAGE(err, "unknown option %s; see `%s --help`", name, usage->name);
}

static bool stop_early(struct error *err)
{
    *err = (struct error){STATUS_OK};
    return false;
}

/* Takes the option at argv[*position], and its value. */
static bool take_option(struct options *options, const struct usage *usage, int argc, char **argv,
                        int *position, struct error *err)
{
    const char *argument = argv[*position];
    const char *value;
    struct option_entry *entry = match(options, argument, &value);
    /* "-target" is a slip for "--target", not -t with the value "arget". */
    if (!entry || (argument[1] != '-' && options_find(options, argument + 1)))
        return refuse_unknown(options, usage, argument, err);

    const struct option_spec *spec = entry->spec;
    if (spec == &help_spec)
        return options_describe(options, usage, value, err) && stop_early(err);
    if (spec == &version_spec) {
        printf("%.*s %s\n", (int)strcspn(usage->name, " "), usage->name, SLIPCAST_VERSION);
        return stop_early(err);
    }
    if (!value && spec->type != OPTION_FLAG) {
        const char *next = *position + 1 < argc ? argv[*position + 1] : NULL;
        if (!next || (text_starts_with(next, "--") && isalpha((unsigned char)next[2])))
            return FAIL_USAGE(err, "--%s needs a value: --%s %s", spec->name, spec->name, spec->value);
        value = argv[++*position];
    }
    entry->on_command_line = true;
    return options_store(options, entry, value ? value : "yes", err) || FAIL_WITHIN(err, "--%s", spec->name);
}

static bool read_arguments(struct options *options, const struct usage *usage, int argc, char **argv,
                           struct error *err)
{
    bool only_operands = false;
    for (int i = 1; i < argc; i++) {
        if (only_operands || argv[i][0] != '-' || argv[i][1] == '\0')
            text_list_add(&options->operands, argv[i]);
        else if (strcmp(argv[i], "--") == 0)
            only_operands = true;
        else if (!take_option(options, usage, argc, argv, &i, err))
            return false;
    }
    return true;
}

static bool is_given(const struct option_entry *entry)
{
    return entry->on_command_line || entry->config_line > 0;
}

static bool check_complete(const struct options *options, const struct usage *usage, struct error *err)
{
    if (options->operands.count < usage->min_operands)
        return FAIL_USAGE(err, "too few arguments; usage: %s %s", usage->name, usage->synopsis);
    if (options->operands.count > usage->max_operands)
        return FAIL_USAGE(err, "unexpected argument '%s'; usage: %s %s",
                          options->operands.items[usage->max_operands], usage->name, usage->synopsis);
    for (size_t i = 0; i < options->entry_count; i++) {
        const struct option_spec *spec = options->entries[i].spec;
        if (spec->required && !is_given(&options->entries[i]))
            return FAIL_USAGE(err, "--%s %s is required; see `%s --help`", spec->name, spec->value,
                              usage->name);
    }
    return true;
}

bool options_parse(struct options *options, const struct usage *usage, void *settings, int argc, char **argv,
                   struct error *err)
{
    *options = (struct options){0};
    add_options(options, usage->specs, NULL, settings);
    if (usage->config_file)
        add_entry(options, &config_spec, NULL, &options->config_path);
    add_entry(options, &help_spec, NULL, NULL);
    add_entry(options, &version_spec, NULL, NULL);
    add_groups(options, usage->specs, settings);

    const bool ok = read_arguments(options, usage, argc, argv, err) &&
                    (!options->config_path || options_read_config(options, err)) &&
                    check_complete(options, usage, err);
    if (!ok)
        options_free(options);
    return ok;
}

bool options_given(const struct options *options, const char *name)
{
    const struct option_entry *entry = options_find(options, name);
    assert(entry);
    return is_given(entry);
}

void options_free(struct options *options)
{
    for (size_t i = 0; i < options->copies.count; i++)
        free((char *)options->copies.items[i]);
    for (size_t i = 0; i < options->entry_count; i++)
        free(options->entries[i].list.items);
    free(options->copies.items);
    free(options->operands.items);
    free(options->entries);
    *options = (struct options){0};
}

int options_exit_status(const char *program, bool ok, const struct error *err)
{
    errno = 0;
    const bool written = fflush(stdout) == 0 && !ferror(stdout);
    if (!ok && err->status != STATUS_OK) {
        struct buffer message = {0};
        text_append_printable(&message, err->message);
        fprintf(stderr, "%s: %s\n", program, buffer_text(&message));
        buffer_free(&message);
        return (int)err->status;
    }
    if (!written)
        fprintf(stderr, "%s: cannot write to standard output%s%s\n", program, errno ? ": " : "",
                errno ? strerror(errno) : "");
    return written ? STATUS_OK : STATUS_FAILED;
}
