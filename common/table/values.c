#include "table/values.h"

#include "base/memory.h"
#include "table/binding.h"
#include "table/fills.h"
#include "table/number.h"
#include "table/stamp.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A plain number in this range is the column's value, with nothing more to check. */
struct quick_range {
    double low, high;
};

static size_t missing_word_count(const struct values *values)
{
    return values->schema->missing_word_count + values->options->missing.count;
}

static struct cell missing_word(const struct values *values, size_t index)
{
    size_t stored = values->schema->missing_word_count;
    return cell_of(index < stored ? values->schema->missing_words[index]
                                  : values->options->missing.items[index - stored]);
}

static bool has_labels(const struct column *column)
{
    return column->kind == COLUMN_TEXT || column->label_count > 0;
}

static struct quick_range quick_range_of(const struct values *values, const struct column *column)
{
    const struct quick_range none = {1, 0};
    struct quick_range range = {column->usual_low, column->usual_high};
    if (values->learning)
        range = (struct quick_range){-INFINITY, INFINITY};
    for (size_t i = 0; !values->learning && i < column->fill_count; i++)
        if (column->fills[i] >= range.low && column->fills[i] <= range.high)
            return none;
    for (size_t i = 0; i < missing_word_count(values); i++)
        if (cell_is_number(missing_word(values, i)))
            return none;
    return has_labels(column) ? none : range;
}

void values_init(struct values *values, const struct schema *schema, const struct table_options *options,
                 bool learning)
{
    *values = (struct values){.schema = schema,
                              .options = options,
                              .learning = learning,
                              .tallies = allocate(schema->column_count, sizeof(struct tally)),
                              .ranges = allocate(schema->column_count, sizeof(struct quick_range))};
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        values->ranges[i] = quick_range_of(values, column);
        for (size_t label = 0; label < column->label_count; label++)
            words_add(&values->tallies[i].labels, cell_of(column->labels[label]));
    }
}

void values_free(struct values *values)
{
    for (size_t i = 0; values->tallies && i < values->schema->column_count; i++)
        words_free(&values->tallies[i].labels);
    free(values->tallies);
    free(values->ranges);
}

void count_decimal_marks(const struct cells *row, size_t votes[DECIMAL_COMMA + 1])
{
    for (size_t i = 0; i < row->count; i++) {
        struct cell cell = row->items[i];
        struct number number;
        if (cell.size > 1 && (memchr(cell.text, '.', cell.size) || memchr(cell.text, ',', cell.size)) &&
            number_read(cell, DECIMAL_UNKNOWN, &number))
            votes[number.mark]++;
    }
}

enum decimal_mark likelier_decimal_mark(const size_t votes[DECIMAL_COMMA + 1])
{
    if (votes[DECIMAL_POINT] == votes[DECIMAL_COMMA])
        return DECIMAL_UNKNOWN;
    return votes[DECIMAL_POINT] > votes[DECIMAL_COMMA] ? DECIMAL_POINT : DECIMAL_COMMA;
}

static bool settle_mark(const struct values *values, const struct cells *row, struct cell ambiguous,
                        enum decimal_mark *mark, struct error *err)
{
    size_t votes[DECIMAL_COMMA + 1] = {0};
    count_decimal_marks(row, votes);
    *mark = likelier_decimal_mark(votes);
    if (*mark == DECIMAL_UNKNOWN)
        *mark = values->schema->decimal_mark;
    if (*mark == DECIMAL_UNKNOWN && !memchr(ambiguous.text, ',', ambiguous.size))
        *mark = DECIMAL_POINT;
    return *mark != DECIMAL_UNKNOWN ||
           FAIL(err,
                "the comma in %.*s may mark decimals or thousands; give --decimal comma or --decimal point",
                CELL_SHOWN(ambiguous));
}

static bool is_declared_missing(const struct values *values, struct cell cell, const struct number *number)
{
    for (size_t i = 0; i < missing_word_count(values); i++) {
        struct cell word = missing_word(values, i);
        struct number declared;
        if ((word.size == cell.size && strncasecmp(word.text, cell.text, cell.size) == 0) ||
            (number && number_read(word, DECIMAL_POINT, &declared) && declared.value == number->value))
            return true;
    }
    return false;
}

static double unreadable(struct values *values, const struct column *column, struct cell cell)
{
    if (column->kind != COLUMN_IGNORED && values->unreadable++ == 0)
        error_set(&values->first_unreadable, STATUS_FAILED, "'%.*s' in %.60s", CELL_SHOWN(cell),
                  column->name);
    return NAN;
}

static double read_label(struct values *values, size_t index, struct cell cell)
{
    const struct column *column = &values->schema->columns[index];
    struct tally *tally = &values->tallies[index];
    size_t label = words_find(&tally->labels, cell);
    if (label != NOWHERE)
        return (double)label;
    if (values->learning) {
        tally->too_many_labels = tally->labels.count == COLUMN_MAX_LABELS;
        return tally->too_many_labels ? NAN : (double)words_add(&tally->labels, cell);
    }
    char *text = cell_copy(cell);
    bool found = column_find_label(column, text, &label);
    free(text);
    return found ? (double)label : cell_means_missing(cell) ? NAN : unreadable(values, column, cell);
}

static double read_word(struct values *values, size_t index, struct cell cell)
{
    const struct column *column = &values->schema->columns[index];
    struct tally *tally = &values->tallies[index];
    /* A trace is too little to measure, which is not the same as unknown. */
    if (!has_labels(column) && cell_among(cell, "t trace") &&
        name_has_word(column->name, "rain rainfall precip precipitation prcp snow snowfall"))
        return 0;
    double degrees;
    bool is_compass = compass_read(cell, &degrees);
    tally->words++;
    tally->compass += is_compass;
    tally->stamps += values->learning && is_digit(cell.text[0]) && cell_is_stamp(cell);
    if (has_labels(column))
        return read_label(values, index, cell);
    if (is_compass && column->kind == COLUMN_ANGLE)
        return degrees * column->full_turn / 360;
    return unreadable(values, column, cell);
}

static bool take_unit(struct values *values, size_t index, struct cell unit, struct error *err)
{
    struct column column = values->schema->columns[index];
    char *seen = values->tallies[index].unit;
    if (cells_equal(unit, cell_of(seen)) || pairs_find(&values->options->unit, column.name))
        return true;
    if (*seen)
        column.unit = seen;
    else
        snprintf(seen, sizeof values->tallies[index].unit, "%.*s", CELL_SHOWN(unit));
    return column_check_unit(&column, unit, err);
}

static bool read_with_care(struct values *values, size_t index, const struct cells *row, struct cell cell,
                           enum decimal_mark *mark, double *value, struct error *err)
{
    const struct column *column = &values->schema->columns[index];
    struct number number;
    bool is_number = cell.size > 0 && number_read(cell, *mark, &number);
    if (is_number && number.ambiguous && *mark == DECIMAL_UNKNOWN && !has_labels(column)) {
        if (!settle_mark(values, row, cell, mark, err))
            return false;
        number_read(cell, *mark, &number);
    }
    if (is_number && *mark == DECIMAL_UNKNOWN && !has_labels(column))
        *mark = number.mark;
    *value = NAN;
    if (cell.size == 0 || is_declared_missing(values, cell, is_number ? &number : NULL)) {
        values->tallies[index].missing++;
    } else if (!is_number && cell_means_missing(cell)) {
        values->tallies[index].missing++;
        /* Among other words these are classes: no precipitation, or the size between S and L. */
        if (has_labels(column) && cell_among(cell, "none m error"))
            *value = read_label(values, index, cell);
    } else if (!is_number) {
        *value = read_word(values, index, cell);
    } else if (has_labels(column)) {
        *value =
            number.value <= -999 && looks_like_fill(number.value) ? NAN : read_label(values, index, cell);
    } else {
        if (values->learning || !column_takes_for_fill(column, values->schema->timed, number.value))
            *value = number.value;
        return number.unit.size == 0 || take_unit(values, index, number.unit, err);
    }
    return true;
}

bool values_read(struct values *values, const struct cells *row, const size_t *cell_of_column,
                 enum decimal_mark *mark, double *reading, struct error *err)
{
    static const char marks[] = {[DECIMAL_UNKNOWN] = '\0', [DECIMAL_POINT] = '.', [DECIMAL_COMMA] = ','};
    const struct quick_range *ranges = values->ranges;
    const struct cell *cells = row->items;
    char mark_character = marks[*mark];
    for (size_t i = 0, count = values->schema->column_count; i < count; i++) {
        struct cell cell = cell_of_column[i] == NOWHERE ? (struct cell){"", 0} : cells[cell_of_column[i]];
        double value;
        if (number_read_plain(cell, mark_character, &value) && value >= ranges[i].low &&
            value <= ranges[i].high) {
            reading[i] = value;
        } else if (cell.size == 0) {
            reading[i] = NAN;
            values->tallies[i].missing++;
        } else if (read_with_care(values, i, row, cell, mark, &reading[i], err)) {
            mark_character = marks[*mark];
        } else {
            return false;
        }
    }
    return true;
}

bool values_are_words(const struct values *values, const struct cells *row, const size_t *cell_of_column)
{
    bool any_word = false;
    for (size_t i = 0; i < values->schema->column_count; i++) {
        const struct column *column = &values->schema->columns[i];
        if (cell_of_column[i] == NOWHERE || has_labels(column) || column->kind == COLUMN_IGNORED)
            continue;
        struct cell cell = row->items[cell_of_column[i]];
        double degrees;
        if (cell_is_number(cell) || (column->kind == COLUMN_ANGLE && compass_read(cell, &degrees)))
            return false;
        any_word = any_word || !(cell_means_missing(cell) || is_declared_missing(values, cell, NULL));
    }
    return any_word;
}

bool values_has_label(const struct values *values, struct cell cell)
{
    for (size_t i = 0; i < values->schema->column_count; i++)
        if (values->learning ? has_labels(&values->schema->columns[0])
                             : words_find(&values->tallies[i].labels, cell) != NOWHERE)
            return true;
    return false;
}
