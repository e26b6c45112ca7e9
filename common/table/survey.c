#include "table/survey.h"

#include "base/memory.h"
#include "table/fills.h"
#include "table/names.h"
#include "table/number.h"
#include "table/outliers.h"
#include "table/time_layout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool kind_from_name(const char *name, enum column_kind *kind)
{
    for (*kind = COLUMN_NUMBER; name && *kind < COLUMN_IGNORED; ++*kind)
        if (strcmp(name, column_kind_name(*kind)) == 0)
            return true;
    return name && strcmp(name, column_kind_name(COLUMN_IGNORED)) == 0;
}

static bool kind_is_given(const struct column *column, const struct table_options *options,
                          enum column_kind *kind)
{
    return kind_from_name(pairs_find(&options->kind, column->name), kind);
}

static bool take_fills(struct column *column, const char *list, struct error *err)
{
    column->fills_given = true;
    column->fill_count = 0;
    for (const char *at = strcmp(list, "none") == 0 ? NULL : list; at;) {
        size_t size = strcspn(at, ",");
        struct number number;
        if (column->fill_count == COLUMN_MAX_FILLS ||
            !number_read(cell_trimmed((struct cell){at, size}), DECIMAL_POINT, &number))
            return FAIL_USAGE(err, "'%s' is not none, or up to %d numbers with commas between", list,
                              COLUMN_MAX_FILLS);
        column->fills[column->fill_count++] = number.value;
        at = at[size] ? at + size + 1 : NULL;
    }
    return true;
}

static bool take_kind(struct column *column, const char *name, struct error *err)
{
    (void)column;
    enum column_kind kind;
    return kind_from_name(name, &kind) ||
           FAIL_USAGE(err, "'%s' is not number, angle, counter, text or ignored", name);
}

static bool take_unit(struct column *column, const char *unit, struct error *err)
{
    (void)err;
    free(column->unit);
    column->unit = duplicate_text(unit);
    return true;
}

static bool take_pairs(struct schema *schema, const char *option, const struct text_list *pairs,
                       bool (*take)(struct column *, const char *, struct error *), struct error *err)
{
    for (size_t i = 0; i < pairs->count; i++) {
        char *name = pair_name(pairs->items[i]);
        size_t column;
        bool ok = schema_find(schema, name, &column, err) &&
                  take(&schema->columns[column], pair_value(pairs->items[i]), err);
        free(name);
        if (!ok)
            return FAIL_WITHIN(err, "--%s", option);
    }
    return true;
}

bool survey_take_options(struct schema *schema, const struct table_options *options, struct error *err)
{
    return take_pairs(schema, "kind", &options->kind, take_kind, err) &&
           take_pairs(schema, "fill", &options->fill, take_fills, err) &&
           take_pairs(schema, "unit", &options->unit, take_unit, err);
}

static enum column_kind spelt_kind(const struct column *column, const struct tally *tally, size_t rows)
{
    size_t numbers = rows - MIN(rows, tally->missing + tally->words);
    bool of_compass = tally->compass > 0 && 10 * tally->compass >= 9 * tally->words;
    /* A few single letters, such as N and E, may as well be flags. */
    if (of_compass && (name_suggests_direction(column->name) || name_has_word(column->name, "wind") ||
                       tally->labels.count >= 4 || column->kind == COLUMN_ANGLE))
        return tally->words > numbers ||
                       (name_suggests_direction(column->name) && !strstr(column->unit, "10"))
                   ? COLUMN_ANGLE
                   : COLUMN_NUMBER;
    return tally->words > numbers ? COLUMN_TEXT : COLUMN_NUMBER;
}

bool survey_spelling(struct schema *schema, const struct tally *tallies, size_t rows,
                     const struct table_options *options)
{
    bool changed = false;
    for (size_t i = 0; i < schema->column_count; i++) {
        struct column *column = &schema->columns[i];
        if (column->reason == IGNORED_TIME)
            continue;
        enum column_kind kind = spelt_kind(column, &tallies[i], rows), given;
        if (kind_is_given(column, options, &given) && given != COLUMN_IGNORED &&
            !(given == COLUMN_ANGLE && tallies[i].compass == 0))
            kind = given == COLUMN_COUNTER ? COLUMN_NUMBER : given;
        changed |= kind != column->kind;
        column->kind = kind;
        column->full_turn = kind == COLUMN_ANGLE ? 360 : 0;
    }
    return changed;
}

static int compare_texts(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

/* Sorts the labels, so that the order of the rows does not matter, and makes one of those that differ only in
 * case unless they are single letters. */
static void settle_labels(struct table *table, size_t index, const struct tally *tally)
{
    struct column *column = &table->schema->columns[index];
    size_t count = tally->too_many_labels ? 0 : tally->labels.count, width = table->schema->column_count;
    char **sorted = duplicate(tally->labels.items, count, sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_texts);
    double *renumbered = allocate(count, sizeof *renumbered);
    size_t *occurrences = allocate(count, sizeof *occurrences);
    for (size_t i = 0; i < count; i++) {
        size_t label;
        if (!sorted[i][1] || !column_find_label(column, sorted[i], &label)) {
            label = column->label_count;
            texts_append(&column->labels, &column->label_count, sorted[i]);
        }
        renumbered[words_find(&tally->labels, cell_of(sorted[i]))] = (double)label;
    }
    for (size_t row = 0; row < table->row_count; row++) {
        double *value = &table->values[row * width + index];
        *value = isnan(*value) || count == 0 ? NAN : renumbered[(size_t)*value];
        if (!isnan(*value))
            occurrences[(size_t)*value]++;
    }
    for (size_t label = 0; 30 * column->label_count < table->row_count && label < column->label_count;
         label++)
        if (occurrences[label] == 1)
            table->summaries[index].lone_label = column->labels[label];
    free(occurrences);
    free(sorted);
    free(renumbered);
}

static bool named_as_angle(const struct column *column)
{
    return name_suggests_direction(column->name) ||
           (unit_is_degrees(column->unit) &&
            !name_has_word(column->name, "temp temperature lat latitude lon longitude zenith elevation"));
}

/* The full turn if the column is an angle, and otherwise 0. Codes above the circle, such as 990 for a
 * variable wind, do not count against it. */
static double full_turn_of(const struct column *column, const struct profile *profile, bool timed)
{
    size_t top = 0;
    while (top < MIN(profile->high.count, 3) && profile->high.values[top] > 540)
        top++;
    if (top == profile->high.count)
        return 0;
    double high = profile->high.values[top], low = profile_min(profile);
    bool on_circle = high <= 361 && low >= -181;
    if (!named_as_angle(column)) {
        bool wraps = profile->wraps >= 5 && profile->wraps > 2 * profile->half_turns;
        return timed && on_circle && top == 0 && low >= 0 && low <= 25 && high >= 335 && wraps ? 360 : 0;
    }
    if (units_same(cell_of(column->unit), cell_of("rad")))
        return high <= 6.3 && low >= -3.2 ? 2 * M_PI : 0;
    if (strstr(column->unit, "10") && high <= 36)
        return 36;
    bool stated = unit_is_degrees(column->unit) && name_suggests_direction(column->name);
    return on_circle && (stated || high > (name_suggests_direction(column->name) ? 40 : 180)) ? 360 : 0;
}

static bool is_row_number(const struct column *column, const struct profile *profile, bool timed)
{
    size_t steps = profile->present - 1, one_way = MAX(profile->rises, profile->falls);
    if (profile->fractions || steps < 2)
        return false;
    if (name_suggests_row_number(column->name) && 10 * one_way >= 9 * steps)
        return true;
    size_t most_others = steps / (timed ? 25 : 500);
    return steps >= 8 && steps - one_way <= most_others && steps - profile->steps_of_one <= most_others;
}

static bool is_counter(const struct column *column, const struct profile *profile)
{
    bool named = name_has_word(column->name, "total counter count cumulative cum accumulated accum acc sum "
                                             "daily yearly odometer uptime kwh");
    size_t slips = profile->falls - profile->resets;
    if (profile_min(profile) < 0 || 50 * slips > profile->rises || 2 * profile->resets > profile->rises)
        return false;
    return profile->rises >= (named ? 3 : 10) && (named || profile->resets > 0 || profile->present >= 100);
}

/* Such as a second column of seconds since 1970. */
static bool follows_time(const struct table *table, size_t index)
{
    size_t last = table->row_count - 1;
    double span_s = (double)(table->times_s[last] - table->times_s[0]);
    double rise = table_row(table, last)[index] - table_row(table, 0)[index];
    return span_s > 0 && (rise == span_s || rise == 1000 * span_s);
}

static enum ignored_reason reason_to_ignore(const struct table *table, size_t index,
                                            const struct profile *profile, const struct tally *tally)
{
    const struct column *column = &table->schema->columns[index];
    bool timed = table->schema->timed, is_text = column->kind == COLUMN_TEXT;
    if (profile->present == 0 && !tally->too_many_labels)
        return IGNORED_EMPTY;
    if (timed && (name_is_time_piece(column->name) || follows_time(table, index)))
        return IGNORED_TIME;
    if (is_text && 2 * tally->stamps > tally->words)
        return column->label_count == 1 ? IGNORED_CONSTANT : IGNORED_TIME;
    if (!is_text && is_row_number(column, profile, timed))
        return IGNORED_ROW_NUMBER;
    bool all_different =
        tally->too_many_labels || (profile->present >= 20 && 2 * column->label_count > profile->present);
    if (name_suggests_identifier(column->name) && !profile->fractions &&
        (timed
             ? is_text || profile->high.count == 1 || name_has_word(column->name, "id serial")
             : all_different || (!is_text && name_has_word(column->name, "id serial") &&
                                 profile->high.count == EXTREMES_KEPT && profile->high.occurrences[0] <= 2)))
        return IGNORED_IDENTIFIER;
    if (all_different)
        return IGNORED_FREE_TEXT;
    return profile->high.count == 1 && profile->low.count == 1 ? IGNORED_CONSTANT : IGNORED_NOT;
}

static void settle_kind(struct table *table, size_t index, const struct profile *profile,
                        const struct tally *tally, const struct table_options *options)
{
    struct column *column = &table->schema->columns[index];
    enum column_kind given;
    if (kind_is_given(column, options, &given)) {
        column->reason = given == COLUMN_IGNORED  ? IGNORED_BY_OPTION
                         : tally->too_many_labels ? IGNORED_FREE_TEXT
                                                  : IGNORED_NOT;
        column->kind = given;
    } else {
        column->reason = reason_to_ignore(table, index, profile, tally);
        if (column->kind == COLUMN_NUMBER && table->schema->timed && is_counter(column, profile))
            column->kind = COLUMN_COUNTER;
    }
    if (column->reason != IGNORED_NOT)
        column->kind = COLUMN_IGNORED;
}

static void find_angle(struct column *column, const struct profile *profile, bool timed,
                       const struct table_options *options)
{
    enum column_kind given;
    bool is_given = kind_is_given(column, options, &given);
    if (column->kind != COLUMN_NUMBER || (is_given && given != COLUMN_ANGLE))
        return;
    column->full_turn = full_turn_of(column, profile, timed);
    if (column->full_turn == 0 && is_given)
        column->full_turn = 360;
    if (column->full_turn > 0)
        column->kind = COLUMN_ANGLE;
}

/* Returns whether any value was replaced. */
static bool take_out_fills(struct table *table, struct profile *profiles, const struct table_options *options)
{
    struct schema *schema = table->schema;
    size_t *affected = allocate(schema->column_count, sizeof *affected), affected_count = 0;
    for (size_t i = 0; i < schema->column_count; i++) {
        struct column *column = &schema->columns[i];
        if (column->kind == COLUMN_TEXT || column->kind == COLUMN_IGNORED)
            continue;
        /* 99 is a direction and 990 is none, so angles are told first, if need be without fills far below. */
        struct profile positive = profiles[i];
        while (positive.low.count > 1 && profile_min(&positive) < -181 &&
               looks_like_fill(profile_min(&positive)))
            profile_drop_extreme(&positive, false);
        find_angle(column, &positive, schema->timed, options);
        if (!column->fills_given)
            find_fills(column, profiles[i], schema->timed);
        if (column->fill_count > 0)
            affected[affected_count++] = i;
    }
    for (size_t row = 0; affected_count > 0 && row < table->row_count; row++)
        for (size_t i = 0; i < affected_count; i++) {
            double *value = &table->values[row * schema->column_count + affected[i]];
            if (column_lists_fill(&schema->columns[affected[i]], *value)) {
                *value = NAN;
                table->summaries[affected[i]].filled++;
            }
        }
    free(affected);
    return affected_count > 0;
}

void survey_columns(struct table *table, const struct tally *tallies, const struct table_options *options)
{
    struct schema *schema = table->schema;
    table->summaries = allocate(schema->column_count, sizeof *table->summaries);
    for (size_t i = 0; i < schema->column_count; i++) {
        struct column *column = &schema->columns[i];
        if (column->kind == COLUMN_TEXT)
            settle_labels(table, i, &tallies[i]);
        else
            table->summaries[i].unreadable =
                tallies[i].words - (column->kind == COLUMN_ANGLE ? tallies[i].compass : 0);
        if (!*column->unit)
            take_unit(column, tallies[i].unit, NULL);
    }
    struct profile *profiles = profile_columns(table);
    if (take_out_fills(table, profiles, options)) {
        free(profiles);
        profiles = profile_columns(table);
    }
    for (size_t i = 0; i < schema->column_count; i++) {
        struct column *column = &schema->columns[i];
        struct column_summary *summary = &table->summaries[i];
        bool is_text = column->kind == COLUMN_TEXT;
        summary->missing = tallies[i].too_many_labels ? MIN(tallies[i].missing, table->row_count)
                                                      : table->row_count - profiles[i].present;
        summary->min = is_text ? NAN : profile_min(&profiles[i]);
        summary->max = is_text ? NAN : profile_max(&profiles[i]);
        if (column->reason == IGNORED_TIME) {
            summary->missing = 0;
            continue;
        }
        settle_kind(table, i, &profiles[i], &tallies[i], options);
        summary->spikes = find_usual_range(column, profiles[i]);
    }
    free(profiles);
}
