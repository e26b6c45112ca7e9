#include "readings.h"

#include "base/memory.h"
#include "base/random.h"
#include "table/number.h"
#include "table/schema_proto.h"

#include <stdio.h>

enum { ROWS = 400 };

TEST(numbers_are_read_however_they_are_spelt)
{
    static const struct {
        const char *text;
        double value;
    } cases[] = {{"-12.5", -12.5},
                 {"+3", 3},
                 {",8", 0.8},
                 {"1.25E+02", 125},
                 {"1e-30", 1e-30},
                 {"1,234.5", 1234.5},
                 {"1.234,5", 1234.5},
                 {"1\u00a0234,5", 1234.5},
                 {"1'234", 1234},
                 {"0,123", 0.123},
                 {"\u22123", -3},
                 {"3.5-", -3.5},
                 {"(3.5)", -3.5},
                 {"55%", 55},
                 {"1,234,567", 1234567},
                 {"0.1000000000000000055511", 0.1}};
    struct number number;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (!number_read(cell_of(cases[i].text), DECIMAL_UNKNOWN, &number) || number.ambiguous ||
            number.value != cases[i].value)
            fail_test("%s", cases[i].text);
    static const char *const others[] = {"",         "-",    ".",   "1e",  "1e999",   "1.2.3",
                                         "12,34,56", "0x10", "45s", "1 2", "about 3", "inf"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (cell_is_number(cell_of(others[i])))
            fail_test("%s", others[i]);
}

TEST(a_comma_that_could_be_either_needs_an_option)
{
    const char *text = "a;b\n1,234;7\n2,500;9\n";
    struct error err;
    assert_fails(try_text(text, NULL, NULL, &err), &err, "--decimal");
    struct table *table = read_text(text, NULL, OPTIONS(.decimal_mark = DECIMAL_COMMA));
    assert_near(value_at(table, 0, "a"), 1.234, 0);
    table_free(table);
    table = read_text("a;b\n1,234;7\n2,500;9.5\n", NULL, NULL);
    assert_near(value_at(table, 0, "a"), 1234, 0);
    table_free(table);
}

/* Hourly rows of one column. */
static struct table *hourly(const char *name, const double *values, const struct table_options *options)
{
    struct buffer text = {0};
    buffer_printf(&text, "time,%s\n", name);
    for (int64_t row = 0; row < ROWS; row++)
        buffer_printf(&text, "%s,%.10g\n", format_time(1700000000 + row * HOUR_S).text, values[row]);
    struct table *table = read_text(buffer_text(&text), NULL, options);
    buffer_free(&text);
    return table;
}

static void scatter(double *values, double low, double high)
{
    struct random rng = {3};
    for (size_t row = 0; row < ROWS; row++)
        values[row] = round(10 * (low + (high - low) * random_uniform(&rng))) / 10;
}

TEST(fill_values_are_missing_only_where_they_are_no_measurement)
{
    static const struct {
        const char *name;
        double low, high, odd;
        bool is_fill;
    } cases[] = {
        {"temp", -10, 30, -9999, true},
        {"temp", -10, 30, 999, true},
        {"temp", -30, 35, -99.9, true},
        {"wave", 0, 6, 99, true},
        {"temp", 5, 30, 7999, true},
        {"pressure", 990, 1030, 9999, true},
        {"pascals", 99000, 103000, 9999, true},
        {"wind_dir", 0, 360, 990, true},
        {"light", 0, 60000, -999, true},
        {"pressure", 1005, 1030, 999, false},
        {"pressure", 960, 990, 999, false},
        {"wind_dir", 180, 300, 99, false},
        {"humidity", 20, 50, 99, false},
        {"dust", 3, 900, 999, false},
        {"flux", -90, 400, -99, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double values[ROWS];
        scatter(values, cases[i].low, cases[i].high);
        struct table *clean = hourly(cases[i].name, values, NULL);
        values[10] = values[11] = values[300] = cases[i].odd;
        struct table *table = hourly(cases[i].name, values, NULL);
        char later_text[100];
        snprintf(later_text, sizeof later_text, "time,%s\n2024-01-01,%g\n", cases[i].name, cases[i].odd);
        struct table *later = read_text(later_text, clean->schema, NULL);
        if (isnan(value_at(table, 10, cases[i].name)) != cases[i].is_fill ||
            isnan(value_at(later, 0, cases[i].name)) != cases[i].is_fill)
            fail_test("%g in %s", cases[i].odd, cases[i].name);
        assert_int_equal(table->summaries[1].missing, cases[i].is_fill ? 3 : 0);
        table_free(clean);
        table_free(table);
        table_free(later);
    }
}

TEST(options_override_fill_values)
{
    double values[ROWS];
    scatter(values, 0, 20);
    values[0] = 999;
    values[1] = -1;
    struct table *table = hourly("x", values, OPTIONS(.fill = LIST("X=none")));
    assert_near(value_at(table, 0, "x"), 999, 0);
    table_free(table);
    table = hourly("x", values, OPTIONS(.missing = LIST("-1.0")));
    assert_true(isnan(value_at(table, 0, "x")) && isnan(value_at(table, 1, "x")));
    table_free(table);
    values[0] = values[1] = values[2] = -200;
    table = hourly("x", values, NULL);
    assert_int_equal(table->summaries[1].filled, 3);
    table_free(table);
    struct error err;
    assert_fails(try_text("temp\n1\n", NULL, OPTIONS(.fill = LIST("tmp=1")), &err), &err,
                 "did you mean 'temp'");
    assert_fails(try_text("temp\n1\n", NULL, OPTIONS(.kind = LIST("temp=angel")), &err), &err,
                 "not number, angle");
}

TEST(a_wild_spike_stays_out_of_the_usual_range_but_a_long_tail_does_not)
{
    double values[ROWS];
    scatter(values, 0, 20);
    values[7] = 3276.5;
    struct table *table = hourly("temp", values, NULL);
    assert_between(column_of(table, "temp")->usual_high, 19, 20);
    assert_int_equal(table->summaries[1].spikes, 1);
    table_free(table);
    for (size_t row = 0; row < ROWS; row++)
        values[row] = row % 20 ? 0 : 0.1 * pow(1.4, (double)row / 20);
    table = hourly("rain", values, NULL);
    assert_int_equal(table->summaries[1].spikes, 0);
    assert_int_equal(column_of(table, "rain")->kind, COLUMN_NUMBER);
    table_free(table);
}

static void check_kind(const char *name, const double *values, const struct table_options *options,
                       enum column_kind kind, enum ignored_reason reason)
{
    struct table *table = hourly(name, values, options);
    if (table->schema->columns[1].kind != kind || table->schema->columns[1].reason != reason)
        fail_test("%s is %s, %s", name, column_kind_name(table->schema->columns[1].kind),
                  ignored_reason_text(table->schema->columns[1].reason));
    table_free(table);
}

TEST(angles_are_told_by_name_by_unit_or_by_wrapping)
{
    double values[ROWS];
    scatter(values, 0, 360);
    check_kind("WindDir_avg", values, NULL, COLUMN_ANGLE, IGNORED_NOT);
    check_kind("x (deg)", values, NULL, COLUMN_ANGLE, IGNORED_NOT);
    check_kind("ozone", values, NULL, COLUMN_NUMBER, IGNORED_NOT);
    check_kind("ozone", values, OPTIONS(.kind = LIST("ozone=angle")), COLUMN_ANGLE, IGNORED_NOT);
    scatter(values, -40, 40);
    check_kind("t (deg)", values, NULL, COLUMN_NUMBER, IGNORED_NOT);
    for (size_t row = 0; row < ROWS; row++)
        values[row] = fmod(values[row] + 360, 360);
    check_kind("sensor7", values, NULL, COLUMN_ANGLE, IGNORED_NOT);
    scatter(values, 0, 900);
    check_kind("dir_radiation", values, NULL, COLUMN_NUMBER, IGNORED_NOT);
}

TEST(counters_row_numbers_and_constants_are_told_apart)
{
    double values[ROWS] = {0};
    check_kind("x", values, NULL, COLUMN_IGNORED, IGNORED_CONSTANT);
    for (size_t row = 1; row < ROWS; row++)
        values[row] = row % 24 == 0 ? 0 : values[row - 1] + (row % 5 == 0) * 0.2;
    check_kind("gauge", values, NULL, COLUMN_COUNTER, IGNORED_NOT);
    check_kind("gauge", values, OPTIONS(.kind = LIST("gauge=number")), COLUMN_NUMBER, IGNORED_NOT);
    for (size_t row = 0; row < ROWS; row++)
        values[row] = (double)(row % 150);
    check_kind("x", values, NULL, COLUMN_IGNORED, IGNORED_ROW_NUMBER);
    for (size_t row = 0; row < ROWS; row++)
        values[row] = (double)(row % 24);
    check_kind("Hour", values, NULL, COLUMN_IGNORED, IGNORED_TIME);
    assert_near(counter_increase(4, 4.5), 0.5, 0);
    assert_near(counter_increase(40, 0.5), 0.5, 0);
    assert_near(counter_increase(40, 39.9), 0, 0);
}

TEST(labels_and_rare_pixels_are_plain_numbers)
{
    struct buffer text = {0};
    buffer_append_text(&text, "label,p0,p1,p2,p3\n");
    for (int row = 0; row < ROWS; row++)
        buffer_printf(&text, "%d,%d,%d,%d,%d\n", row % 10, row == 5 ? 99 : 0, row % 3 ? 0 : 255,
                      row == 9   ? 254
                      : row == 3 ? 2
                                 : 0,
                      row / 2);
    struct table *table = read_text(buffer_text(&text), NULL, NULL);
    assert_false(table->schema->timed);
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(table->schema->columns[i].kind, COLUMN_NUMBER);
        assert_int_equal(table->summaries[i].missing + table->summaries[i].spikes, 0);
    }
    table_free(table);
    buffer_free(&text);
}

TEST(text_becomes_sorted_labels)
{
    struct table *table = read_text("sky,note\nrain,a\nNone,b\nNA,a\nRain,b\nclear,a\n", NULL, NULL);
    const struct column *sky = column_of(table, "sky");
    assert_int_equal(table->row_count, 5);
    assert_int_equal(sky->label_count, 3);
    assert_string_equal(sky->labels[(size_t)value_at(table, 1, "sky")], "None");
    assert_near(value_at(table, 0, "sky"), value_at(table, 3, "sky"), 0);
    assert_true(isnan(value_at(table, 2, "sky")));
    struct table *later = read_text("note,sky\nb,CLEAR\na,hail\n", table->schema, NULL);
    assert_near(value_at(later, 0, "sky"), value_at(table, 4, "sky"), 0);
    assert_true(isnan(value_at(later, 1, "sky")));
    assert_contains(later->skipped.first_unreadable, "line 3: 'hail' in sky");
    table_free(table);
    table_free(later);
}

TEST(text_that_starts_late_is_still_text)
{
    struct buffer text = {0};
    buffer_append_text(&text, "x,sky\n");
    for (int row = 0; row < ROWS; row++)
        buffer_printf(&text, "%d.5,%s\n", row % 7, row < 300 ? "" : row % 2 ? "fog" : "snow");
    struct table *table = read_text(buffer_text(&text), NULL, NULL);
    assert_int_equal(column_of(table, "sky")->label_count, 2);
    assert_near(value_at(table, 300, "sky"), 1, 0);
    table_free(table);
    buffer_free(&text);
}

TEST(names_are_found_whatever_their_case_unit_or_commas)
{
    struct table *table = read_text("a;b;a,b;Wind Speed (m/s);wind, gust\n1;2;3;4;5\n", NULL, NULL);
    struct error err;
    size_t *columns, count;
    const char *lists[] = {"a,b", "wind_speed,wind, gust,A", "a"};
    assert_ok(schema_find_all(table->schema, lists, 3, &columns, &count, &err), &err);
    assert_int_equal(count, 4);
    assert_memory_equal(columns, ((size_t[]){2, 3, 4, 0}), 4 * sizeof *columns);
    free(columns);
    assert_fails(schema_find(table->schema, "wind sped", &count, &err), &err,
                 "did you mean 'Wind Speed (m/s)'");
    table_free(table);
}

TEST(a_schema_survives_its_message_and_a_damaged_one_is_refused)
{
    struct schema *schema =
        trained_on("date;t (C);sky;id\n13/01/2024;1,5;fog;7\n14/01/2024;-9999;sun;7\n15/01/2024;2;sun;7\n",
                   OPTIONS(.timezone = "+01:00", .where = LIST("id=7")));
    struct error err;
    Slipcast__Schema *message = schema_to_message(schema);
    struct schema *copy = schema_from_message(message, &err);
    assert_ok(copy, &err);
    struct table *table =
        read_text("date;t;sky;id\n01/02/2024;1,250;sun;7\n02/02/2024;1;fog;8\n", copy, NULL);
    assert_int_equal(table->row_count, 1);
    assert_time(table->times_s[0], "2024-01-31T23:00:00Z");
    assert_near(value_at(table, 0, "t"), 1.25, 0);
    assert_near(value_at(table, 0, "sky"), 1, 0);
    assert_near(copy->columns[0].fills[0], -9999, 0);
    message->columns[0]->kind = 99;
    assert_fails(schema_from_message(message, &err), &err, "damaged");
    schema_message_free(message);
    table_free(table);
    schema_free(copy);
    schema_free(schema);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read_however_they_are_spelt),
        cmocka_unit_test(a_comma_that_could_be_either_needs_an_option),
        cmocka_unit_test(fill_values_are_missing_only_where_they_are_no_measurement),
        cmocka_unit_test(options_override_fill_values),
        cmocka_unit_test(a_wild_spike_stays_out_of_the_usual_range_but_a_long_tail_does_not),
        cmocka_unit_test(angles_are_told_by_name_by_unit_or_by_wrapping),
        cmocka_unit_test(counters_row_numbers_and_constants_are_told_apart),
        cmocka_unit_test(labels_and_rare_pixels_are_plain_numbers),
        cmocka_unit_test(text_becomes_sorted_labels),
        cmocka_unit_test(text_that_starts_late_is_still_text),
        cmocka_unit_test(names_are_found_whatever_their_case_unit_or_commas),
        cmocka_unit_test(a_schema_survives_its_message_and_a_damaged_one_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
