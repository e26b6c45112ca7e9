#include "train/target_list.h"

#include "base/memory.h"
#include "base/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *sign;
    enum comparison comparison;
} signs[] = {{">=", AT_LEAST}, {"<=", AT_MOST}, {"==", EQUAL}, {">", ABOVE}, {"<", BELOW}, {"=", EQUAL}};

void column_heed(struct column *column)
{
    if (column->kind == COLUMN_IGNORED) {
        column->kind = column->label_count ? COLUMN_TEXT : COLUMN_NUMBER;
        column->reason = IGNORED_NOT;
    }
}

/* Inserts each new value in its place. */
static bool collect_classes(struct target *target, const struct table *table, struct error *err)
{
    double *classes = target->classes = allocate(MODEL_MAX_OUTPUTS, sizeof(double));
    size_t count = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        const double value = table_row(table, row)[target->column];
        size_t place = 0;
        while (place < count && classes[place] < value)
            place++;
        if (isnan(value) || (place < count && classes[place] == value))
            continue;
        if (count == MODEL_MAX_OUTPUTS)
            return FAIL(err,
                        "%s has more than %d different values, too many for classes; leave out --classify, "
                        "or name an event such as '%s>0'",
                        target->name, MODEL_MAX_OUTPUTS, target->name);
        memmove(classes + place + 1, classes + place, (count++ - place) * sizeof *classes);
        classes[place] = value;
    }
    target->width = count;
    return count > 1 || FAIL(err, "the target %s never varies, so there is nothing to predict", target->name);
}

static bool settle_column(struct target *target, struct column *column, const struct table *table,
                          bool classify, struct error *err)
{
    column_heed(column);
    target->name = duplicate_text(column->name);
    if (classify || column->kind == COLUMN_TEXT) {
        target->kind = TARGET_CLASS;
        return collect_classes(target, table, err);
    }
    if (column->kind == COLUMN_ANGLE)
        target->kind = TARGET_ANGLE;
    else if (column->kind == COLUMN_COUNTER && table->schema->timed)
        target->kind = TARGET_INCREASE;
    target->width = target->kind == TARGET_ANGLE ? 2 : 1;
    return true;
}

static bool settle_threshold(struct target *target, struct column *column, const char *text,
                             struct error *err)
{
    column_heed(column);
    text += strspn(text, " ");
    if (column->kind != COLUMN_TEXT)
        return parse_real(text, &target->threshold, err);
    size_t label = 0;
    if (target->comparison != EQUAL)
        return FAIL_USAGE(err, "%s holds text, so compare it with =", column->name);
    if (!column_find_label(column, text, &label))
        return FAIL_USAGE(err, "%s is never '%s'; `slipcast inspect` lists its values", column->name, text);
    target->threshold = (double)label;
    return true;
}

static bool settle_event(struct target *target, struct schema *schema, const char *text, size_t sign_at,
                         struct error *err)
{
    size_t s = 0;
    while (strncmp(text + sign_at, signs[s].sign, strlen(signs[s].sign)) != 0)
        s++;
    target->name = duplicate_text(text);
    target->kind = TARGET_EVENT;
    target->comparison = signs[s].comparison;
    target->width = 2;
    target->name[sign_at] = '\0';
    const bool found = schema_find(schema, target->name, &target->column, err);
    target->name[sign_at] = text[sign_at];
    return found && settle_threshold(target, &schema->columns[target->column],
                                     text + sign_at + strlen(signs[s].sign), err);
}

static bool has_values(const struct table *table, size_t index, struct error *err)
{
    const struct column *column = &table->schema->columns[index];
    for (size_t row = 0; row < table->row_count; row++)
        if (!isnan(table_row(table, row)[index]))
            return true;
    return FAIL(err, "%s cannot be a target: it is %s", column->name,
                column->kind == COLUMN_IGNORED ? ignored_reason_text(column->reason) : "empty");
}

static bool add_target(struct model *model, const struct table *table, const char *text, bool classify,
                       struct error *err)
{
    if (model->target_count == MODEL_MAX_OUTPUTS)
        return FAIL_USAGE(err, "there are more targets than the limit of %d", MODEL_MAX_OUTPUTS);
    struct target *target = &model->targets[model->target_count++];
    *target = (struct target){.scale = 1, .weight = 1};
    const size_t sign_at = strcspn(text, "<>=");
    if (schema_find(table->schema, text, &target->column, err)) {
        if (!has_values(table, target->column, err) ||
            !settle_column(target, &model->schema->columns[target->column], table, classify, err))
            return false;
    } else if (!text[sign_at] || !settle_event(target, model->schema, text, sign_at, err) ||
               !has_values(table, target->column, err)) {
        return FAIL_WITHIN(err, "--target");
    }
    if (target->kind == TARGET_CLASS || target->kind == TARGET_EVENT)
        target_set_labels(target, &model->schema->columns[target->column]);
    for (const struct target *earlier = model->targets; earlier < target; earlier++) {
        if (strcmp(earlier->name, target->name) == 0) {
            target_free(&model->targets[--model->target_count]);
            break;
        }
    }
    return true;
}

static bool add_targets(struct model *model, const struct table *table, const char *list, bool classify,
                        struct error *err)
{
    size_t column = 0;
    if (schema_find(table->schema, list, &column, err))
        return add_target(model, table, list, classify, err);
    char *copy = duplicate_text(list);
    bool ok = true;
    for (char *rest = copy; ok && rest;) {
        const char *item = strsep(&rest, ",");
        ok = add_target(model, table, item + strspn(item, " "), classify, err);
    }
    free(copy);
    return ok;
}

bool target_list_parse(struct model *model, const struct table *table, const struct task_options *options,
                       struct error *err)
{
    if (!options->targets.count)
        return FAIL_USAGE(err, "say what to predict with --target COLUMN");
    model->targets = allocate(MODEL_MAX_OUTPUTS, sizeof *model->targets);
    for (size_t i = 0; i < options->targets.count; i++)
        if (!add_targets(model, table, options->targets.items[i], options->classify, err))
            return false;
    return true;
}
