#include "table/binding.h"

#include "base/memory.h"
#include "base/text.h"
#include "table/number.h"

#include <stdlib.h>
#include <string.h>

void binding_free(struct binding *binding)
{
    free(binding->cells);
    free(binding->conditions);
    *binding = (struct binding){0};
}

enum likeness { SAME_BYTES, SAME_FOLDED, SAME_STEM };

static char *key_of(const char *name, enum likeness likeness)
{
    if (likeness == SAME_BYTES)
        return duplicate_text(name);
    return name_folded(likeness == SAME_STEM ? name_stem(name) : cell_of(name));
}

static void claim(struct binding *binding, size_t column, size_t cell, bool *taken)
{
    if (cell == NOWHERE || taken[cell] || binding->cells[column] != NOWHERE)
        return;
    binding->cells[column] = cell;
    binding->matched++;
    taken[cell] = true;
}

/* Pairs what is still unpaired. Of several free cells with one key, none is chosen. */
static void match_by(enum likeness likeness, struct binding *binding, const struct schema *schema,
                     const struct header *header, bool *taken)
{
    struct words keys = {0};
    size_t *cell_of_key = allocate(header->names.count, sizeof *cell_of_key);
    for (size_t cell = 0; cell < header->names.count; cell++) {
        if (taken[cell])
            continue;
        char *key = key_of(header->names.items[cell], likeness);
        size_t known = keys.count, index = words_add(&keys, cell_of(key));
        cell_of_key[index] = index == known ? cell : NOWHERE;
        free(key);
    }
    for (size_t column = 0; keys.count > 0 && column < schema->column_count; column++) {
        if (binding->cells[column] != NOWHERE)
            continue;
        char *key = key_of(schema->columns[column].name, likeness);
        size_t index = words_find(&keys, cell_of(key));
        if (index != NOWHERE)
            claim(binding, column, cell_of_key[index], taken);
        free(key);
    }
    words_free(&keys);
    free(cell_of_key);
}

static void match_renamed(struct binding *binding, const struct schema *schema, const struct header *header,
                          const char *in_schema, const char *in_header, bool *taken)
{
    size_t cell = header_find(header, in_header);
    for (size_t column = 0; cell != NOWHERE && column < schema->column_count; column++)
        if (name_refers_to(in_schema, schema->columns[column].name))
            claim(binding, column, cell, taken);
}

void binding_match(struct binding *binding, const struct schema *schema, const struct header *header,
                   const struct table_options *options)
{
    binding_free(binding);
    binding->station_cell = NOWHERE;
    binding->cells = allocate(schema->column_count, sizeof *binding->cells);
    for (size_t column = 0; column < schema->column_count; column++)
        binding->cells[column] = NOWHERE;
    bool *taken = allocate(header->names.count, sizeof *taken);
    for (size_t i = 0; i < options->rename.count; i++) {
        char *old = pair_name(options->rename.items[i]);
        match_renamed(binding, schema, header, old, pair_value(options->rename.items[i]), taken);
        free(old);
    }
    for (enum likeness likeness = SAME_BYTES; likeness <= SAME_STEM; likeness++)
        match_by(likeness, binding, schema, header, taken);
    /* A model that knows the new name can still read the old files. */
    for (size_t i = 0; i < options->rename.count; i++) {
        char *old = pair_name(options->rename.items[i]);
        match_renamed(binding, schema, header, pair_value(options->rename.items[i]), old, taken);
        free(old);
    }
    free(taken);
}

bool column_check_unit(const struct column *column, struct cell unit, struct error *err)
{
    if (unit.size == 0 || !column->unit || !*column->unit || units_same(cell_of(column->unit), unit))
        return true;
    return FAIL(
        err,
        "the unit of '%s' has changed from %s to %.*s; convert it back or train again, or if the two mean "
        "the same give --unit '%s=%s'",
        column->name, column->unit, CELL_SHOWN(unit), column->name, column->unit);
}

static bool check_units(const struct binding *binding, const struct schema *schema,
                        const struct header *header, const struct table_options *options, struct error *err)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        if (binding->cells[i] == NOWHERE || column->reason == IGNORED_TIME)
            continue;
        const char *given = pairs_find(&options->unit, column->name);
        if (!column_check_unit(column, cell_of(given ? given : header->units[binding->cells[i]]), err))
            return false;
    }
    return true;
}

/* The unclaimed name that a vanished column most likely has now. */
static const char *likely_new_name(const struct binding *binding, const struct schema *schema,
                                   const struct header *header, const char *old)
{
    const char **names = duplicate(header->names.items, header->names.count, sizeof *names);
    for (size_t i = 0; i < schema->column_count; i++)
        if (binding->cells[i] != NOWHERE)
            names[binding->cells[i]] = "";
    const char *nearest = text_nearest(old, names, header->names.count);
    for (size_t i = 0; (!nearest || !*nearest) && i < header->names.count; i++)
        if (strlen(old) > 2 && strcasestr(names[i], old))
            nearest = names[i];
    free(names);
    return nearest && *nearest ? nearest : "NEW";
}

static bool check_conditions(const struct header *header, const struct table_options *options,
                             struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < options->where.count; i++) {
        char *name = pair_name(options->where.items[i]);
        if (header_find(header, name) == NOWHERE) {
            struct buffer advice = {0};
            names_suggest((const char *const *)header->names.items, header->names.count, name, &advice);
            ok = FAIL_USAGE(err, "--where: there is no column '%s'; %s", name, buffer_text(&advice));
            buffer_free(&advice);
        }
        free(name);
    }
    return ok;
}

bool binding_check_present(const struct binding *binding, const struct schema *schema,
                           const struct header *header, const struct table_options *options,
                           struct error *err)
{
    enum { MOST_NAMED = 6 };
    struct buffer names = {0};
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < schema->column_count; i++) {
        if (binding->cells[i] != NOWHERE || schema->columns[i].optional)
            continue;
        first = first ? first : schema->columns[i].name;
        if (count++ < MOST_NAMED)
            buffer_printf(&names, "%s'%.60s'", count > 1 ? ", " : "", schema->columns[i].name);
    }
    if (count > MOST_NAMED)
        buffer_printf(&names, " and %zu more", count - MOST_NAMED);
    if (first)
        error_set(
            err, STATUS_FAILED,
            "the model needs the column%s %s, which %s not here; if it has a new name give --rename '%s=%s', "
            "otherwise train again without it",
            count > 1 ? "s" : "", buffer_text(&names), count > 1 ? "are" : "is", first,
            likely_new_name(binding, schema, header, first));
    buffer_free(&names);
    return !first && check_conditions(header, options, err);
}

static bool has_condition(const struct binding *binding, size_t cell)
{
    for (size_t i = 0; i < binding->condition_count; i++)
        if (binding->conditions[i].cell == cell)
            return true;
    return false;
}

/* The first condition on a cell holds, so the options' come before the schema's. */
static bool add_condition(struct binding *binding, const struct header *header, const char *pair)
{
    char *name = pair_name(pair);
    size_t cell = header_find(header, name);
    free(name);
    if (cell != NOWHERE && !has_condition(binding, cell))
        binding->conditions[binding->condition_count++] = (struct condition){cell, pair_value(pair)};
    return cell != NOWHERE;
}

/* A column that is an input, or that --kind names, is not there to tell stations apart. */
static void find_station_cell(struct binding *binding, const struct schema *schema,
                              const struct header *header, const struct table_options *options)
{
    for (size_t cell = 0; schema->timed && cell < header->names.count; cell++) {
        const char *name = header->names.items[cell];
        enum station_hint hint = name_suggests_station(name);
        if (hint > binding->station_hint && !has_condition(binding, cell) &&
            !pairs_find(&options->kind, name)) {
            binding->station_hint = hint;
            binding->station_cell = cell;
        }
    }
    for (size_t i = 0; i < schema->column_count; i++)
        if (binding->cells[i] == binding->station_cell && !schema->columns[i].optional)
            binding->station_cell = NOWHERE;
}

bool binding_make(struct binding *binding, const struct schema *schema, const struct header *header,
                  const struct table_options *options, struct error *err)
{
    binding_match(binding, schema, header, options);
    binding->conditions = allocate(options->where.count + schema->where_count, sizeof *binding->conditions);
    for (size_t i = options->where.count; i-- > 0;)
        binding->selects_nothing |= !add_condition(binding, header, options->where.items[i]);
    for (size_t i = schema->where_count; i-- > 0;)
        add_condition(binding, header, schema->where[i]);
    find_station_cell(binding, schema, header, options);
    return (header->is_json || binding_check_present(binding, schema, header, options, err)) &&
           check_units(binding, schema, header, options, err);
}

static bool holds(struct cell cell, struct cell wanted)
{
    double a, b;
    if (cell.size == wanted.size && strncasecmp(cell.text, wanted.text, cell.size) == 0)
        return true;
    return cell.size <= 15 && number_read_plain(cell, '.', &a) && number_read_plain(wanted, '.', &b) &&
           a == b;
}

bool binding_selects(const struct binding *binding, const struct cells *row)
{
    for (size_t i = 0; i < binding->condition_count; i++)
        if (!holds(row->items[binding->conditions[i].cell],
                   cell_trimmed(cell_of(binding->conditions[i].value))))
            return false;
    return !binding->selects_nothing;
}
