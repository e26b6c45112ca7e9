/* Reads options from an INI file. Sections are allowed and mean nothing. Double quotes keep a value's spaces
 * and semicolons. */
#include "base/file.h"
#include "base/option_table.h"
#include "base/text.h"

#include <ini.h>
#include <stdlib.h>
#include <string.h>

enum { CONFIG_LIMIT_BYTES = 1 << 20, CONFIG_LINE_LIMIT = 8192 };

struct config_reader {
    struct options *options;
    const char *rest;
    int line;
    bool failed;
    struct error *err;
};

/* Feeding inih by hand gives the line number, and lets a line be indented without continuing the last. */
static char *next_line(char *line, int capacity, void *context)
{
    struct config_reader *reader = context;
    if (reader->failed || !*reader->rest)
        return NULL;
    reader->line++;
    const char *start = reader->rest + strspn(reader->rest, " \t");
    const size_t length = strcspn(start, "\n");
    reader->rest = start + length + (start[length] == '\n');
    if (length + 3 > (size_t)capacity) {
        reader->failed = true;
        error_set(reader->err, STATUS_USAGE, "the line is longer than %d characters", capacity - 3);
        return NULL;
    }
    memcpy(line, start, length);
    line[length] = '\0';
    return line;
}

/* A relative path starts from the config file, so that the two can be moved together. */
static int folder_length(const char *config_path, const struct option_spec *spec, const char *value)
{
    const bool is_path =
        spec->value && (text_starts_with(spec->value, "FILE") || strcmp(spec->value, "DIR") == 0 ||
                        strcmp(spec->value, "MODEL") == 0);
    return is_path && value[0] != '/' && strcmp(value, "-") != 0 ? (int)(path_name(config_path) - config_path)
                                                                 : 0;
}

static bool apply(struct config_reader *reader, const char *name, const char *value, struct error *err)
{
    struct option_entry *entry = options_find(reader->options, name);
    if (!entry) {
        const char *nearest = options_nearest(reader->options, name + strspn(name, "-"));
        return nearest ? FAIL_USAGE(err, "unknown option '%s'; did you mean '%s'?", name, nearest)
                       : FAIL_USAGE(err, "unknown option '%s'; --help lists them", name);
    }
    const struct option_spec *spec = entry->spec;
    if (spec->command_line_only)
        return FAIL_USAGE(err, "--%s belongs on the command line", name);
    if (entry->config_line && spec->type != OPTION_LIST && spec->type != OPTION_CALLBACK)
        return FAIL_USAGE(err, "%s is already set on line %d", name, entry->config_line);
    const size_t length = strlen(value);
    if (length == 0)
        return FAIL_USAGE(err, "%s has no value (a semicolon needs double quotes)", name);
    entry->config_line = reader->line;
    if (entry->on_command_line)
        return true;

    const bool quoted = length >= 2 && value[0] == '"' && value[length - 1] == '"';
    const char *path = reader->options->config_path;
    char *text = text_printf("%.*s%.*s", folder_length(path, spec, value + quoted), path,
                             (int)length - 2 * quoted, value + quoted);
    const bool ok = options_store(reader->options, entry, text, err) || FAIL_WITHIN(err, "%s", name);
    free(text);
    return ok;
}

static int on_setting(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    struct config_reader *reader = context;
    reader->failed = !apply(reader, name, value, reader->err);
    return !reader->failed;
}

static bool parse(struct options *options, const struct buffer *content, struct error *err)
{
    if (strlen(buffer_text(content)) != content->size)
        return FAIL_USAGE(err, "%s is not a text file", options->config_path);
#ifdef HAVE_INI_MAX_LINE
    ini_max_line = CONFIG_LINE_LIMIT;
#endif
    struct config_reader reader = {options, buffer_text(content), .err = err};
    const int bad_line = ini_parse_stream(next_line, &reader, on_setting, &reader);
    if (reader.failed && (bad_line == 0 || bad_line == reader.line))
        return FAIL_WITHIN(err, "%s:%d", options->config_path, reader.line);
    return bad_line == 0 || FAIL_USAGE(err, "%s:%d: expected `name = value`", options->config_path, bad_line);
}

bool options_read_config(struct options *options, struct error *err)
{
    struct buffer content = {0};
    const bool ok =
        file_read(options->config_path, CONFIG_LIMIT_BYTES, &content, err) && parse(options, &content, err);
    buffer_free(&content);
    return ok;
}
