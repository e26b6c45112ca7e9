#include "table/table_options.h"

#include "base/memory.h"
#include "base/text.h"
#include "table/names.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    char separator;
} separators[] = {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"space", ' '}, {"bar", '|'}};

const char *separator_name(char separator)
{
    for (size_t i = 0; i < COUNT_OF(separators); i++)
        if (separators[i].separator == separator)
            return separators[i].name;
    return "none";
}

static bool parse_separator(const char *text, void *field, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(separators); i++)
        if (strcmp(text, separators[i].name) == 0 || (text[0] == separators[i].separator && !text[1])) {
            *(char *)field = separators[i].separator;
            return true;
        }
    return FAIL_USAGE(err, "'%s' is not comma, semicolon, tab, space or bar", text);
}

#define FIELD(name) offsetof(struct table_options, name)

const struct option_spec table_option_specs[] = {
    {"timezone", OPTION_TEXT, FIELD(timezone), "ZONE",
     .help = "the zone of times that state none: Europe/Berlin, UTC or +01:00"},
    {"where", OPTION_LIST, FIELD(where), "COL=VALUE", .help = "read only these rows, such as one station's"},
    {"rename", OPTION_LIST, FIELD(rename), "OLD=NEW", .help = "the column that was called OLD is now NEW"},
    {"encoding", OPTION_TEXT, FIELD(encoding), "NAME",
     .help = "convert from this character set, such as UTF-16"},
    {"separator", OPTION_CALLBACK, FIELD(separator), "SEP", .help = "comma, semicolon, tab, space or bar",
     .parse = parse_separator},
    {"decimal", OPTION_CHOICE, FIELD(decimal_mark), "auto|point|comma", .help = "the decimal mark"},
    {"header-line", OPTION_SIZE, FIELD(header_line), "N", .help = "the line that names the columns", .min = 1,
     .max = 1000},
    {"columns", OPTION_TEXT, FIELD(columns), "NAMES", .help = "the columns of a file that has no header"},
    {"time", OPTION_TEXT, FIELD(time), "COLS",
     .help = "the columns that hold the time, largest piece first, or none"},
    {"date-order", OPTION_CHOICE, FIELD(date_order), "auto|dmy|mdy|ymd", .help = "how to read 01/02/03"},
    {"cadence", OPTION_DURATION, FIELD(cadence_s), "DURATION",
     .help = "the step between readings, when training", .min = 1, .max = 366 * 86400.0},
    {"missing", OPTION_LIST, FIELD(missing), "TEXT", .help = "one more word or number that means missing"},
    {"fill", OPTION_LIST, FIELD(fill), "COL=NUMBERS",
     .help = "the numbers that mean missing in a column, or none"},
    {"kind", OPTION_LIST, FIELD(kind), "COL=KIND", .help = "number, angle, counter, text or ignored"},
    {"unit", OPTION_LIST, FIELD(unit), "COL=UNIT", .help = "a column's unit, whatever the file states"},
    {0},
};

const struct table_options *table_options_or_defaults(const struct table_options *options)
{
    static const struct table_options defaults = {0};
    return options ? options : &defaults;
}

static bool check_pairs(const char *option, const char *form, const struct text_list *pairs,
                        struct error *err)
{
    for (size_t i = 0; i < pairs->count; i++)
        if (!strchr(pairs->items[i], '=') || pairs->items[i][0] == '=')
            return FAIL_USAGE(err, "--%s takes %s, not '%s'", option, form, pairs->items[i]);
    return true;
}

bool table_options_check(const struct table_options *options, struct error *err)
{
    return check_pairs("where", "COLUMN=VALUE", &options->where, err) &&
           check_pairs("rename", "OLD=NEW", &options->rename, err) &&
           check_pairs("fill", "COLUMN=NUMBERS", &options->fill, err) &&
           check_pairs("kind", "COLUMN=KIND", &options->kind, err) &&
           check_pairs("unit", "COLUMN=UNIT", &options->unit, err);
}

char *pair_name(const char *pair)
{
    return text_printf("%.*s", (int)strcspn(pair, "="), pair);
}

const char *pair_value(const char *pair)
{
    const char *equals = strchr(pair, '=');
    return equals ? equals + 1 : "";
}

const char *pairs_find(const struct text_list *pairs, const char *column)
{
    const char *value = NULL;
    for (size_t i = 0; i < pairs->count; i++) {
        char *name = pair_name(pairs->items[i]);
        if (name_refers_to(name, column))
            value = pair_value(pairs->items[i]);
        free(name);
    }
    return value;
}
