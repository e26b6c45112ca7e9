#include "readings.h"

#include "base/memory.h"
#include "table/reader.h"

#define HEADER "time,temp (C),rain\n"
#define TWO_ROWS "2024-01-01T00:00Z,1.5,0\n2024-01-01T01:00Z,2.5,1\n"

static struct table *try_files(struct scratch *scratch, const char *first, const char *second,
                               const struct table_options *options, struct error *err)
{
    const char *paths[] = {scratch_write(scratch, "a.csv", first), scratch_write(scratch, "b.csv", second)};
    return table_load(paths, 2, options, err);
}

static void files_are_merged_by_time(void **state)
{
    struct error err;
    struct table *table =
        try_files(*state, "Rain;Time\n1;2024-01-01 01:00\n4;2024-01-01 02:00\n", HEADER TWO_ROWS, NULL, &err);
    assert_ok(table, &err);
    assert_int_equal(table->row_count, 3);
    assert_near(value_at(table, 1, "temp"), 2.5, 0);
    assert_near(value_at(table, 2, "rain"), 4, 0);
    struct buffer notes = {0};
    table_describe_skipped(table, &notes);
    assert_contains(buffer_text(&notes), "merged 1 repeated time;");
    assert_contains(buffer_text(&notes), "a.csv has no column 'temp (C)'");
    buffer_free(&notes);
    table_free(table);
    assert_fails(try_files(*state, HEADER TWO_ROWS, "time,temp (F),rain\n" TWO_ROWS, NULL, &err), &err,
                 "changed from C to F");
    table = try_files(*state, HEADER TWO_ROWS, "time,air,rain\n2024-01-02,9,0\n",
                      OPTIONS(.rename = LIST("temp=air")), &err);
    assert_ok(table, &err);
    assert_int_equal(table->summaries[index_of(table, "air")].missing, 0);
    table_free(table);
}

static void a_reader_merges_several_files(void **state)
{
    struct schema *schema = trained_on(HEADER TWO_ROWS, NULL);
    const char *paths[] = {scratch_write(*state, "a.csv", HEADER "2024-01-02,9,0\n"),
                           scratch_write(*state, "b.csv", HEADER TWO_ROWS)};
    struct error err;
    struct reader *reader = reader_open_all(schema, paths, 2, NULL, &err);
    assert_ok(reader, &err);
    int64_t time_s;
    const double *values;
    for (size_t row = 0; row < 3; row++) {
        assert_int_equal(reader_next(reader, &time_s, &values, &err), READER_ROW);
        assert_near(values[0], ((double[]){1.5, 2.5, 9}[row]), 0);
    }
    assert_int_equal(reader_next(reader, &time_s, &values, &err), READER_END);
    reader_close(reader);
    schema_free(schema);
}

static void files_of_different_stations_are_not_blended(void **state)
{
    struct error err;
    assert_fails(try_files(*state, "Station: Roof\n" HEADER TWO_ROWS,
                           "Station: Field\n" HEADER "2025-01-01,1,0\n", NULL, &err),
                 &err, "different stations, Roof and Field");
    assert_fails(
        try_files(*state, "stn,time,x\n1,2024-01-01,1\n", "stn,time,x\n2,2025-01-01,1\n", NULL, &err), &err,
        "--where 'stn=1'");
    assert_fails(try_files(*state, "time,x\n2024-01-01,1\n2024-01-02,2\n2024-01-03,3\n",
                           "time,x\n2024-01-01,7\n2024-01-02,8\n2024-01-03,6\n", NULL, &err),
                 &err, "different stations");
}

TEST(where_picks_one_station_from_mixed_rows)
{
    const char *text = "{\"time\":\"2024-01-01 00:00:03\",\"id\":211,\"t\":1}\n{\"time\":\"2024-01-01 "
                       "00:00:20\",\"id\":35,\"t\":20}\n"
                       "{\"time\":\"2024-01-01 00:01:03\",\"id\":211,\"t\":2}\n";
    struct error err;
    assert_fails(try_text(text, NULL, NULL, &err), &err, "--where 'id=211'");
    assert_fails(try_text(text, NULL, OPTIONS(.where = LIST("id=9")), &err), &err,
                 "no row matches --where id=9");
    struct schema *schema = trained_on(text, OPTIONS(.where = LIST("id=211")));
    assert_int_equal(schema->cadence_s, 60);
    struct table *table = read_text(text, schema, OPTIONS(.where = LIST("ID=35")));
    assert_int_equal(table->row_count, 1);
    assert_near(value_at(table, 0, "t"), 20, 0);
    table_free(table);
    schema_free(schema);
    table = read_text("id,time,t\n1,2024-01-01,3\n2,2024-01-02,1\n3,2024-01-03,2\n", NULL, NULL);
    assert_int_equal(column_of(table, "id")->reason, IGNORED_ROW_NUMBER);
    table_free(table);
}

TEST(a_changed_sensor_is_named)
{
    struct schema *schema = trained_on(HEADER TWO_ROWS, NULL);
    struct error err;
    const char *renamed = "time,temp (C),rainfall\n" TWO_ROWS;
    assert_fails(try_text(renamed, schema, NULL, &err), &err, "--rename 'rain=rainfall'");
    table_free(read_text(renamed, schema, OPTIONS(.rename = LIST("rain=rainfall"))));
    assert_fails(try_text("{\"time\":\"2024-01-01\",\"temp\":1}\n", schema, NULL, &err), &err, "'rain'");
    assert_fails(try_text("time,temp,rain\n,degF,mm\n" TWO_ROWS, schema, NULL, &err), &err, "from C to degF");
    assert_fails(try_text("time,temp,rain\n2024-01-01,50 °F,0\n", schema, NULL, &err), &err, "from C to °F");
    table_free(read_text("time,temp (Celsius),rain\n" TWO_ROWS, schema, NULL));
    table_free(read_text("time,temp (centigrade),rain\n" TWO_ROWS, schema, OPTIONS(.unit = LIST("temp=C"))));
    assert_fails(try_text("temp,rain\n1,2\n", schema, NULL, &err), &err, "--time");
    schema->columns[1].optional = true;
    struct table *table = read_text(renamed, schema, NULL);
    assert_true(isnan(value_at(table, 0, "rain")));
    table_free(table);
    schema_free(schema);
}

static void damaged_lines_are_counted_and_the_rest_is_kept(void **state)
{
    static const char text[] =
        HEADER TWO_ROWS "2024-01-01T02:00Z,3\0\0\0\0002024-01-01T03:00Z,4.5,0\n"
                        "2024-01-01T04:00Z,\"5\n2024-01-01T05:00Z,6\n"
                        "2024-01-01T06:00Z,7.5,2024-01-01T07:00Z,1,0\n2024-01-01T08:00Z,oops,0\nTotal,9,9\n";
    const char *path = scratch_write_bytes(*state, "torn.csv", text, sizeof text - 1);
    struct error err;
    struct table *table = table_load(&path, 1, NULL, &err);
    assert_ok(table, &err);
    assert_int_equal(table->row_count, 4);
    assert_near(value_at(table, 2, "temp"), 4.5, 0);
    assert_int_equal(table->skipped.bad_lines, 5);
    assert_contains(table->skipped.first_bad, "line 4");
    assert_contains(table->skipped.first_unreadable, "line 8: 'oops'");
    table_free(table);
}

TEST(unusual_headers_are_read_or_explained)
{
    struct table *table = read_text("label,0,1,2\n,-,-,-\n7,0,3,4\n2,1,1,1\n", NULL, NULL);
    assert_near(value_at(table, 0, "1"), 3, 0);
    table_free(table);
    table = read_text("a,b,c\r1,2\r3,4,5\r6,7\r8,9\r", NULL, NULL);
    assert_int_equal(table->row_count, 4);
    table_free(table);
    struct error err;
    assert_fails(try_text(TWO_ROWS, NULL, NULL, &err), &err, "--columns");
    struct schema *schema = trained_on(TWO_ROWS, OPTIONS(.columns = "time,temp,rain"));
    table = read_text(TWO_ROWS, schema, NULL);
    assert_near(value_at(table, 1, "temp"), 2.5, 0);
    table_free(table);
    schema_free(schema);
    table = read_text("a,b\nc,d\n1,2\n", NULL, OPTIONS(.header_line = 2));
    assert_near(value_at(table, 0, "d"), 2, 0);
    table_free(table);
    assert_fails(try_text("", NULL, NULL, &err), &err, "empty");
    assert_fails(try_text(HEADER, NULL, NULL, &err), &err, "no readings");
}

static void another_encoding_is_converted_when_named(void **state)
{
    static const char text[] = "\xff\xfe\xe9\0\n\0"
                               "1\0\n\0"
                               "2\0\n\0";
    const char *path = scratch_write_bytes(*state, "wide.csv", text, sizeof text - 1);
    struct error err;
    assert_fails(table_load(&path, 1, NULL, &err), &err, "--encoding UTF-16");
    assert_fails(table_load(&path, 1, OPTIONS(.encoding = "UTF-99"), &err), &err, "unknown encoding");
    struct table *table = table_load(&path, 1, OPTIONS(.encoding = "UTF-16"), &err);
    assert_ok(table, &err);
    assert_near(value_at(table, 1, "É"), 2, 0);
    table_free(table);
}

TEST(limits_are_stated)
{
    struct buffer text = {0};
    struct error err;
    memset(buffer_extend(&text, TABLE_MAX_LINE_BYTES + 1), 'x', TABLE_MAX_LINE_BYTES + 1);
    assert_fails(try_text(buffer_text(&text), NULL, NULL, &err), &err,
                 "line 1 is longer than the limit of 1048576");
    buffer_truncate(&text, 0);
    for (int i = 0; i <= TABLE_MAX_COLUMNS; i++)
        buffer_printf(&text, "%sc%d", i ? "," : "", i);
    assert_fails(try_text(buffer_text(&text), NULL, NULL, &err), &err,
                 "16385 columns, and the limit is 16384");
    buffer_free(&text);
}

/* Over 2 MB, so that it is read as two halves. From `swap_row` on the columns have another order. */
static void check_large_file(struct scratch *scratch, int64_t swap_row)
{
    enum { ROWS = 40000 };
    static const char *const skies[] = {"sun", "fog", "rain"};
    const char *padding = "                              ";
    struct buffer text = {0};
    buffer_append_text(&text, "time,x,sky\n");
    for (int64_t row = 0; row < ROWS; row++) {
        const char *sky = skies[row < 30000 ? row % 2 : 2 - row % 3];
        struct short_text stamp = format_time(1700000000 + 60 * row);
        buffer_append_text(&text, row == swap_row               ? "time,sky,x\n"
                                  : row == 1000 || row == 35000 ? "torn,1\n"
                                                                : "");
        if (row < swap_row)
            buffer_printf(&text, "%s,%s%d.5,%s\n", stamp.text, padding, (int)(row % 97), sky);
        else
            buffer_printf(&text, "%s,%s,%s%d.5\n", stamp.text, sky, padding, (int)(row % 97));
    }
    const char *path = scratch_write(scratch, "large.csv", buffer_text(&text));
    struct error err;
    struct table *table = table_load(&path, 1, NULL, &err);
    assert_ok(table, &err);
    assert_int_equal(table->row_count, ROWS);
    assert_int_equal(table->skipped.bad_lines, 2);
    for (int64_t row = 0; row < ROWS; row++) {
        const double *values = table_row(table, (size_t)row);
        assert_int_equal(table->times_s[row], 1700000000 + 60 * row);
        assert_true(values[1] == (double)(row % 97) + 0.5);
        assert_string_equal(table->schema->columns[2].labels[(size_t)values[2]],
                            skies[row < 30000 ? row % 2 : 2 - row % 3]);
    }
    table_free(table);
    buffer_free(&text);
}

static void two_halves_give_what_one_pass_would(void **state)
{
    check_large_file(*state, INT64_MAX);
    check_large_file(*state, 5000);
    check_large_file(*state, 32000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(files_are_merged_by_time),
        SCRATCH_TEST(a_reader_merges_several_files),
        SCRATCH_TEST(files_of_different_stations_are_not_blended),
        cmocka_unit_test(where_picks_one_station_from_mixed_rows),
        cmocka_unit_test(a_changed_sensor_is_named),
        SCRATCH_TEST(damaged_lines_are_counted_and_the_rest_is_kept),
        cmocka_unit_test(unusual_headers_are_read_or_explained),
        SCRATCH_TEST(another_encoding_is_converted_when_named),
        cmocka_unit_test(limits_are_stated),
        SCRATCH_TEST(two_halves_give_what_one_pass_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
