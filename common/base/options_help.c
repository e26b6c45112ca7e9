/* Describes an option table: as --help, as a manual page, as Markdown, and as words for shell completion. */
#include "base/option_table.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE_WIDTH = 100, HELP_COLUMN = 28 };

/* "-o, --output FILE". The caller frees it. */
static char *signature(const struct option_spec *spec)
{
    const bool has_value = spec->type != OPTION_FLAG && spec->value;
    const char letter[] = {'-', spec->letter, ',', ' ', '\0'};
    return text_printf("%s--%s%s%s", spec->letter ? letter : "", spec->name, has_value ? " " : "",
                       has_value ? spec->value : "");
}

/* The heading that goes before this entry, or NULL if it continues a group. */
static const char *new_heading(const struct options *options, size_t index)
{
    const char *heading = options->entries[index].heading;
    if (index == 0)
        return "Options";
    return heading == options->entries[index - 1].heading ? NULL : heading;
}

/* Continues a line that has reached `indent`, and ends it. */
static void print_wrapped(const char *text, int indent)
{
    int column = indent;
    while (*text) {
        const size_t spaces = strspn(text, " ");
        const int length = (int)(spaces + strcspn(text + spaces, " \n"));
        if (column > indent && column + 1 + length > PAGE_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n')
            column = printf("\n%*s", indent, "") - 1;
        text += *text != '\0';
    }
    putchar('\n');
}

static void print_help(const struct options *options, const struct usage *usage)
{
    print_wrapped(usage->synopsis, printf("Usage: %s ", usage->name));
    putchar('\n');
    print_wrapped(usage->summary, 0);
    for (size_t i = 0; i < options->entry_count; i++) {
        if (new_heading(options, i))
            printf("\n%s:\n", new_heading(options, i));
        char *text = signature(options->entries[i].spec);
        int column = printf("  %s", text);
        if (column + 2 > HELP_COLUMN)
            column = printf("\n") - 1;
        printf("%*s", HELP_COLUMN - column, "");
        print_wrapped(options->entries[i].spec->help, HELP_COLUMN);
        free(text);
    }
    printf("\nExample:\n");
    for (const char *line = usage->example; *line;) {
        const int length = (int)strcspn(line, "\n");
        printf("  %.*s\n", length, line);
        line += length + (line[length] == '\n');
    }
}

static void print_roff(const char *before, const char *text, const char *after)
{
    printf("%s\\&", before);
    for (const char *c = text; *c; c++) {
        if (*c == '\\')
            printf("\\e");
        else if (*c == '-')
            printf("\\-");
        else if (*c == '\'')
            printf("\\(aq");
        else if (*c == '\n')
            printf(c[1] == '\n' || c[1] == ' ' ? "\n" : "\n\\&");
        else
            putchar(*c);
    }
    printf("%s\n", after);
}

static void print_manual(const struct options *options, const struct usage *usage)
{
    char *page = text_printf("%s", usage->name);
    page[strcspn(page, " ")] = strchr(page, ' ') ? '-' : '\0';
    const char *stop = strstr(usage->summary, ". ");
    int length = (int)strcspn(usage->summary, "\n");
    if (stop && stop - usage->summary < length)
        length = (int)(stop - usage->summary);
    char *purpose = text_printf("%.*s", length, usage->summary);

    printf(".\\\" -*- coding: UTF-8 -*-\n.TH %s 1 \"\" \"Slipcast %s\"\n.nh\n.ad l\n", page,
           SLIPCAST_VERSION);
    printf(".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n.B %s\n", page, purpose, usage->name);
    print_roff("", usage->synopsis, "");
    print_roff(".SH DESCRIPTION\n", usage->summary, "\n.SH OPTIONS");
    for (size_t i = 0; i < options->entry_count; i++) {
        if (i > 0 && new_heading(options, i))
            print_roff(".SS ", new_heading(options, i), "");
        char *text = signature(options->entries[i].spec);
        print_roff(".TP\n\\fB", text, "\\fR");
        print_roff("", options->entries[i].spec->help, "");
        free(text);
    }
    print_roff(".SH EXAMPLE\n.nf\n", usage->example, "\n.fi");
    printf(".SH EXIT STATUS\n0 done, 1 failed, 2 wrong usage.\n"
           ".SH SEE ALSO\n.BR slipcast (1),\n.BR slipcast-sender (1),\n.BR slipcast-receiver (1)\n");
    free(purpose);
    free(page);
}

static void print_markdown_cell(const char *text)
{
    for (const char *c = text; *c; c++)
        printf("%s%c", *c == '|' ? "\\" : "", *c == '\n' ? ' ' : *c);
}

static void print_markdown(const struct options *options, const struct usage *usage)
{
    printf("## %s\n\n    %s %s\n\n", usage->name, usage->name, usage->synopsis);
    print_wrapped(usage->summary, 0);
    printf("\n```sh\n%s\n```\n", usage->example);
    const char *heading = NULL;
    for (size_t i = 0; i < options->entry_count; i++) {
        const struct option_entry *entry = &options->entries[i];
        heading = new_heading(options, i) ? new_heading(options, i) : heading;
        if (!entry->field)
            continue;
        if (heading)
            printf("\n| %s | |\n|---|---|\n", heading);
        heading = NULL;
        char *text = signature(entry->spec);
        printf("| `");
        print_markdown_cell(text);
        printf("` | ");
        print_markdown_cell(entry->spec->help);
        printf(" |\n");
        free(text);
    }
}

static void print_words(const struct options *options)
{
    for (size_t i = 0; i < options->entry_count; i++) {
        const struct option_spec *spec = options->entries[i].spec;
        printf("--%s %s\n", spec->name, spec->type != OPTION_FLAG && spec->value ? spec->value : "");
    }
}

bool options_describe(const struct options *options, const struct usage *usage, const char *format,
                      struct error *err)
{
    if (!format)
        print_help(options, usage);
    else if (strcmp(format, "man") == 0)
        print_manual(options, usage);
    else if (strcmp(format, "markdown") == 0)
        print_markdown(options, usage);
    else if (strcmp(format, "words") == 0)
        print_words(options);
    else
        return FAIL_USAGE(err, "--help: '%s' is not one of man|markdown|words", format);
    return true;
}
