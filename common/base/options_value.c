/* Converts the text of an option to the type of its field. */
#include "base/memory.h"
#include "base/option_table.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool parse_flag(const char *text, bool *flag, struct error *err)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *flag = i % 2;
            return true;
        }
    }
    return FAIL_USAGE(err, "'%s' is neither yes nor no", text);
}

static bool parse_choice(const char *text, const char *choices, int *position, struct error *err)
{
    const char *word = choices;
    for (int i = 0; *word; i++) {
        const size_t length = strcspn(word, "|");
        if (strlen(text) == length && strncmp(text, word, length) == 0) {
            *position = i;
            return true;
        }
        word += length + (word[length] == '|');
    }
    return FAIL_USAGE(err, "'%s' is not one of %s", text, choices);
}

static struct short_text format_limit(enum option_type type, double limit)
{
    if (type == OPTION_DURATION)
        return format_duration((int64_t)limit);
    if (type == OPTION_BYTES)
        return format_bytes(limit);
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%.15g", limit);
    return out;
}

static bool check_range(const struct option_spec *spec, const char *text, double value, struct error *err)
{
    if (spec->min == 0 && spec->max == 0 && spec->type == OPTION_REAL)
        return true;
    double max = spec->max == 0 && spec->min >= 0 ? INFINITY : spec->max;
    if (spec->type == OPTION_SIZE)
        max = fmin(max, (double)SIZE_MAX);
    if (value < spec->min)
        return FAIL_USAGE(err, "%s is too small; the least is %s", text,
                          format_limit(spec->type, spec->min).text);
    if (value > max)
        return FAIL_USAGE(err, "%s is too large; the most is %s", text, format_limit(spec->type, max).text);
    return true;
}

static bool store_whole(const struct option_entry *entry, const char *text,
                        bool (*parse)(const char *, int64_t *, struct error *), struct error *err)
{
    int64_t value;
    if (!parse(text, &value, err) || !check_range(entry->spec, text, (double)value, err))
        return false;
    if (entry->spec->type == OPTION_SIZE)
        *(size_t *)entry->field = (size_t)value;
    else
        *(int64_t *)entry->field = value;
    return true;
}

bool options_store(struct options *options, struct option_entry *entry, const char *text, struct error *err)
{
    const struct option_spec *spec = entry->spec;
    const char *copy = duplicate_text(text);
    text_list_add(&options->copies, copy);

    switch (spec->type) {
    case OPTION_FLAG:
        return parse_flag(text, entry->field, err);
    case OPTION_TEXT:
        *(const char **)entry->field = copy;
        return true;
    case OPTION_LIST:
        text_list_add(&entry->list, copy);
        *(struct text_list *)entry->field = entry->list;
        return true;
    case OPTION_INTEGER:
    case OPTION_SIZE:
        return store_whole(entry, text, parse_integer, err);
    case OPTION_DURATION:
        return store_whole(entry, text, parse_duration, err);
    case OPTION_BYTES:
        return store_whole(entry, text, parse_bytes, err);
    case OPTION_REAL:
        return parse_real(text, entry->field, err) && check_range(spec, text, *(double *)entry->field, err);
    case OPTION_CHOICE:
        return parse_choice(text, spec->value, entry->field, err);
    default:
        if (spec->parse(copy, entry->field, err))
            return true;
        err->status = STATUS_USAGE;
        return false;
    }
}
