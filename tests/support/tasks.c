#include "support/tasks.h"

#include "support/check.h"

static struct text_list list_of(const char *const *item)
{
    return (struct text_list){(const char **)item, *item != NULL};
}

struct train_options options_of_wish(const struct wish *wish)
{
    struct train_options options = TRAIN_OPTIONS_DEFAULT;
    options.task.targets = list_of(&wish->target);
    options.task.inputs = list_of(&wish->inputs);
    options.task.excluded = list_of(&wish->excluded);
    options.task.horizon = wish->horizon;
    options.task.window_s = wish->window_s;
    options.task.classify = wish->classify;
    return options;
}

struct dataset *try_dataset(const char *text, struct wish wish, struct error *err)
{
    struct table *table = table_of_text(text, NULL);
    const struct train_options options = options_of_wish(&wish);
    struct dataset *data = dataset_prepare(table, &options.task, 1, err);
    table_free(table);
    return data;
}

struct dataset *dataset_of_text(const char *text, struct wish wish)
{
    struct error err;
    struct dataset *data = try_dataset(text, wish, &err);
    assert_ok(data, &err);
    return data;
}

struct dataset *station_dataset(size_t rows, struct wish wish)
{
    struct buffer text = {0};
    station_csv(rows, 1, &text);
    struct dataset *data = dataset_of_text(buffer_text(&text), wish);
    buffer_free(&text);
    return data;
}
