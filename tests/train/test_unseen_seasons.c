#include "support/check.h"
#include "support/tasks.h"

enum { ROWS = 600, MOST_COLUMNS = 8 };

/* The mean forecast for a day ahead, with every temperature raised by so much. */
static double mean_forecast(const struct model *model, const struct table *table, double warming)
{
    struct history *history = history_create(model);
    double sum = 0;
    for (size_t row = 0; row < ROWS; row++) {
        double values[MOST_COLUMNS];
        float forecast;
        memcpy(values, table_row(table, row), model->schema->column_count * sizeof *values);
        values[model->targets[0].column] += warming;
        history_add(history, table->times_s[row], values);
        model_predict_uncompressed(model, history, &forecast);
        sum += forecast;
    }
    history_free(history);
    return sum / ROWS;
}

TEST(a_model_of_two_months_follows_a_warmer_season)
{
    struct buffer csv = {0};
    station_csv(1400, 1, &csv);
    struct table *record = table_of_text(buffer_text(&csv), NULL);
    const struct wish wish = {.target = "temp", .horizon = "24h"};
    const struct train_options options = options_of_wish(&wish);
    struct error err;
    struct trainer *trainer = trainer_prepare(record, &options, NULL, &err);
    assert_ok(trainer, &err);
    const struct model *model = trainer->data->model;
    struct table *later = small_model_readings(model, ROWS, 2);
    assert_between(mean_forecast(model, later, 15) - mean_forecast(model, later, 0), 9, 16);
    table_free(later);
    trainer_free(trainer);
    table_free(record);
    buffer_free(&csv);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_model_of_two_months_follows_a_warmer_season)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
