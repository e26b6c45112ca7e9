#include "table/schema.h"

#include "base/memory.h"
#include "table/names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void column_free(struct column *column)
{
    free(column->name);
    free(column->unit);
    texts_free(column->labels, column->label_count);
}

void schema_free(struct schema *schema)
{
    if (!schema)
        return;
    for (size_t i = 0; i < schema->column_count; i++)
        column_free(&schema->columns[i]);
    free(schema->columns);
    texts_free(schema->time_columns, schema->time_column_count);
    texts_free(schema->where, schema->where_count);
    texts_free(schema->missing_words, schema->missing_word_count);
    free(schema->zone);
    free(schema->encoding);
    free(schema->header_names);
    free(schema);
}

static struct column column_copy(const struct column *column)
{
    struct column copy = *column;
    copy.name = duplicate_text(column->name);
    copy.unit = duplicate_text(column->unit ? column->unit : "");
    copy.labels = texts_copy((const char *const *)column->labels, column->label_count);
    return copy;
}

/* NULL stands for the first `count` columns. */
static struct schema *copy_with(const struct schema *schema, const size_t *columns, size_t count)
{
    struct schema *copy = duplicate(schema, 1, sizeof *schema);
    copy->columns = allocate(count, sizeof *copy->columns);
    copy->column_count = count;
    for (size_t i = 0; i < count; i++)
        copy->columns[i] = column_copy(&schema->columns[columns ? columns[i] : i]);
    copy->time_columns = texts_copy((const char *const *)schema->time_columns, schema->time_column_count);
    copy->where = texts_copy((const char *const *)schema->where, schema->where_count);
    copy->missing_words = texts_copy((const char *const *)schema->missing_words, schema->missing_word_count);
    copy->zone = duplicate_text(schema->zone);
    copy->encoding = duplicate_text(schema->encoding);
    copy->header_names = duplicate_text(schema->header_names);
    return copy;
}

struct schema *schema_copy(const struct schema *schema)
{
    return copy_with(schema, NULL, schema->column_count);
}

struct schema *schema_subset(const struct schema *schema, const size_t *columns, size_t count)
{
    return copy_with(schema, columns, count);
}

static const char **borrow_names(const struct schema *schema)
{
    const char **names = allocate(schema->column_count, sizeof *names);
    for (size_t i = 0; i < schema->column_count; i++)
        names[i] = schema->columns[i].name;
    return names;
}

bool schema_find(const struct schema *schema, const char *name, size_t *column, struct error *err)
{
    const char **names = borrow_names(schema);
    *column = names_find(names, schema->column_count, name);
    if (*column == NOWHERE) {
        struct buffer advice = {0};
        names_suggest(names, schema->column_count, name, &advice);
        error_set(err, STATUS_USAGE, "there is no column '%s'; %s", name, buffer_text(&advice));
        buffer_free(&advice);
    }
    free(names);
    return *column != NOWHERE;
}

/* Takes the longest run of the list's pieces that is a name, since names may hold commas. */
static bool take_name(const struct schema *schema, const char *const *names, const char **list,
                      size_t *column, struct error *err)
{
    enum { MOST_COMMAS_IN_NAME = 8 };
    const char *ends[MOST_COMMAS_IN_NAME + 1] = {strchrnul(*list, ',')};
    size_t last = 0;
    for (; last < MOST_COMMAS_IN_NAME && *ends[last]; last++)
        ends[last + 1] = strchrnul(ends[last] + 1, ',');
    for (;; last--) {
        char *name = cell_copy((struct cell){*list, (size_t)(ends[last] - *list)});
        bool found = last > 0 ? (*column = names_find(names, schema->column_count, name)) != NOWHERE
                              : schema_find(schema, name, column, err);
        free(name);
        if (found)
            *list = ends[last] + (*ends[last] == ',');
        if (found || last == 0)
            return found;
    }
}

bool schema_find_all(const struct schema *schema, const char *const *lists, size_t list_count,
                     size_t **columns, size_t *count, struct error *err)
{
    const char **with_commas = borrow_names(schema);
    for (size_t i = 0; i < schema->column_count; i++)
        if (!strchr(with_commas[i], ','))
            with_commas[i] = "";
    bool *taken = allocate(schema->column_count, sizeof *taken), ok = true;
    *columns = allocate(schema->column_count, sizeof **columns);
    *count = 0;
    for (size_t i = 0; ok && i < list_count; i++) {
        const char *rest = lists[i];
        do {
            size_t column;
            ok = take_name(schema, with_commas, &rest, &column, err);
            if (ok && !taken[column]) {
                taken[column] = true;
                (*columns)[(*count)++] = column;
            }
        } while (ok && *rest);
    }
    free(with_commas);
    free(taken);
    if (!ok) {
        free(*columns);
        *columns = NULL;
    }
    return ok;
}

bool column_find_label(const struct column *column, const char *label, size_t *index)
{
    for (*index = 0; *index < column->label_count; ++*index)
        if (strcmp(column->labels[*index], label) == 0)
            return true;
    for (*index = 0; *index < column->label_count; ++*index)
        if (strcasecmp(column->labels[*index], label) == 0)
            return true;
    return false;
}

const char *column_kind_name(enum column_kind kind)
{
    static const char *const names[] = {"number", "angle", "counter", "text", "ignored"};
    return names[kind];
}

const char *ignored_reason_text(enum ignored_reason reason)
{
    static const char *const texts[] = {
        [IGNORED_NOT] = "in use",
        [IGNORED_TIME] = "part of the time",
        [IGNORED_ROW_NUMBER] = "a row number",
        [IGNORED_IDENTIFIER] = "an identifier",
        [IGNORED_CONSTANT] = "constant",
        [IGNORED_EMPTY] = "empty",
        [IGNORED_FREE_TEXT] = "free text",
        [IGNORED_BY_OPTION] = "ignored by --kind",
    };
    return texts[reason];
}

double counter_increase(double before, double now)
{
    if (isnan(before) || isnan(now))
        return NAN;
    if (now >= before)
        return now - before;
    /* After a reset it has counted up from zero. A slight fall is a correction, or evaporation from a gauge.
     */
    return now <= before / 2 ? fmax(now, 0) : 0;
}
