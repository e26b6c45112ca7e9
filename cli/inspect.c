#include "inspect.h"
#include "commands.h"

#include "base/file.h"
#include "model/model.h"
#include "stream/stream_file.h"
#include "table/source.h"
#include "table/table.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_BYTES = 64, LARGEST_FILE_BYTES = 1 << 30 };

struct settings {
    bool as_json;
    struct table_options reading;
};

static const struct option_spec specs[] = {
    {"json", OPTION_FLAG, offsetof(struct settings, as_json), .help = "print JSON"},
    {"Reading data", OPTION_GROUP, offsetof(struct settings, reading), .group = table_option_specs},
    {0},
};

static const struct usage usage = {
    "slipcast inspect",
    "FILE...",
    "Show how data files are read, or what a model or a stream holds.\n\n"
    "For data it shows every decision that training would make, with the option that overrides it. Several "
    "data "
    "files are merged by time.",
    "slipcast inspect station.csv\nslipcast inspect export.txt --timezone Europe/Berlin --kind rain=counter",
    specs,
    .min_operands = 1,
    .max_operands = OPERANDS_UNLIMITED,
};

static bool inspect_binary(const char *path, bool is_model, bool as_json, struct error *err)
{
    struct buffer content = {0};
    bool ok = file_read(path, LARGEST_FILE_BYTES, &content, err) &&
              ((is_model ? inspect_model : inspect_stream)(content.bytes, content.size, as_json, err) ||
               FAIL_WITHIN(err, "%s", path));
    buffer_free(&content);
    return ok;
}

static bool inspect_files(const struct text_list *paths, const struct settings *settings, struct error *err)
{
    struct table *table = table_load(paths->items, paths->count, &settings->reading, err);
    if (!table)
        return false;
    inspect_table(table, settings->as_json);
    table_free(table);
    return true;
}

/* The file may be a pipe, which can be read only once. Then its copy takes the place of standard input. */
static bool read_head(const char **path, uint8_t head[HEAD_BYTES], size_t *size, struct error *err)
{
    struct source source;
    if (!source_open(&source, *path, table_options_or_defaults(NULL), NULL, err))
        return FAIL_WITHIN(err, "%s", source.name);
    ssize_t got = pread(source.fd, head, HEAD_BYTES, 0);
    *size = got > 0 ? (size_t)got : 0;
    struct stat status;
    if (strcmp(*path, "-") == 0 || stat(*path, &status) != 0 || !S_ISREG(status.st_mode)) {
        dup2(source.fd, STDIN_FILENO);
        *path = "-";
    }
    source_close(&source);
    return true;
}

static bool inspect(struct text_list paths, const struct settings *settings, struct error *err)
{
    if (paths.count > 1 || settings->reading.encoding)
        return inspect_files(&paths, settings, err);
    const char *path = paths.items[0];
    uint8_t head[HEAD_BYTES];
    size_t size;
    if (!read_head(&path, head, &size, err))
        return false;
    if (model_recognise(head, size) || stream_file_recognise(head, size))
        return inspect_binary(path, model_recognise(head, size), settings->as_json, err);
    return inspect_files(&(struct text_list){&path, 1}, settings, err);
}

bool command_inspect(int argc, char **argv, struct error *err)
{
    struct settings settings = {0};
    struct options options;
    if (!options_parse(&options, &usage, &settings, argc, argv, err))
        return false;
    bool ok = inspect(options.operands, &settings, err);
    options_free(&options);
    return ok;
}
