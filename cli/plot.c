#include "commands.h"

#include "base/file.h"
#include "base/options.h"
#include "report/sketch.h"

enum { MOST_BYTES = 256 << 20 };

struct settings {
    const char *output;
};

static const struct option_spec specs[] = {
    {"output", OPTION_TEXT, offsetof(struct settings, output), "FILE",
     "the page to write (default: standard output)", .letter = 'o'},
    {0},
};

static const struct usage usage = {
    "slipcast plot",
    "DESCRIPTION [-o FILE.html]",
    "Draw a page of charts, tables and text from its description in JSON.\n\n"
    "The description has a title and a list of parts, each a heading, text, notice, code, link, table, chart "
    "or "
    "tiles. docs/information.md gives the format.",
    "echo '{\"title\": \"Squares\", \"parts\": [{\"chart\": {\"series\": [{\"x\": [1, 2, 3], \"y\": [1, 4, "
    "9]}]}}]}' | slipcast plot - -o squares.html",
    specs,
    .min_operands = 1,
    .max_operands = 1,
};

static bool draw(const struct buffer *text, struct page *page, struct error *err)
{
    json_error_t fault;
    json_t *description = json_loadb(buffer_text(text), text->size, 0, &fault);
    if (!description)
        return FAIL(err, "not JSON at line %d: %s", fault.line, fault.text);
    const bool ok = sketch_draw(page, description, err);
    json_decref(description);
    if (!ok)
        buffer_free(&page->html);
    return ok;
}

static bool plot_file(const char *path, const char *output, struct error *err)
{
    if (!file_check_output(output, &path, 1, err))
        return false;
    struct buffer text = {0};
    struct page page = {0};
    const bool ok = file_read(path, MOST_BYTES, &text, err) &&
                    (draw(&text, &page, err) || FAIL_WITHIN(err, "%s", path)) &&
                    page_save(&page, output, err);
    buffer_free(&text);
    return ok;
}

bool command_plot(int argc, char **argv, struct error *err)
{
    struct settings settings = {"-"};
    struct options options;
    if (!options_parse(&options, &usage, &settings, argc, argv, err))
        return false;
    const bool ok = plot_file(options.operands.items[0], settings.output, err);
    options_free(&options);
    return ok;
}
