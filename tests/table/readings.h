/* What the tests of reading share: text to tables. Inline, since each test is one source file. */
#pragma once

#include "support/check.h"
#include "support/scratch.h"

#include "base/units.h"
#include "table/table.h"

#define LIST(...)                                                                                            \
    {                                                                                                        \
        (const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *)          \
    }
#define OPTIONS(...) (&(const struct table_options){__VA_ARGS__})

#define assert_time(time_s, expected) assert_string_equal(format_time(time_s).text, expected)

/* By itself, or as the schema's columns if that is not NULL. */
static inline struct table *try_text(const char *text, const struct schema *schema,
                                     const struct table_options *options, struct error *err)
{
    struct scratch *scratch = scratch_create();
    const char *path = scratch_write(scratch, "data.csv", text);
    struct table *table =
        schema ? table_load_as(schema, &path, 1, options, err) : table_load(&path, 1, options, err);
    scratch_destroy(scratch);
    return table;
}

static inline struct table *read_text(const char *text, const struct schema *schema,
                                      const struct table_options *options)
{
    struct error err;
    struct table *table = try_text(text, schema, options, &err);
    assert_ok(table, &err);
    return table;
}

static inline size_t index_of(const struct table *table, const char *name)
{
    struct error err;
    size_t column;
    assert_ok(schema_find(table->schema, name, &column, &err), &err);
    return column;
}

static inline const struct column *column_of(const struct table *table, const char *name)
{
    return &table->schema->columns[index_of(table, name)];
}

static inline double value_at(const struct table *table, size_t row, const char *name)
{
    assert_true(row < table->row_count);
    return table_row(table, row)[index_of(table, name)];
}

/* What a model trained on this text would keep: the columns that are not ignored. */
static inline struct schema *trained_on(const char *text, const struct table_options *options)
{
    struct table *table = read_text(text, NULL, options);
    size_t inputs[16], count = 0;
    for (size_t i = 0; i < table->schema->column_count && count < 16; i++)
        if (table->schema->columns[i].kind != COLUMN_IGNORED)
            inputs[count++] = i;
    struct schema *schema = schema_subset(table->schema, inputs, count);
    table_free(table);
    return schema;
}
