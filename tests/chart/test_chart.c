#include "base/memory.h"
#include "base/random.h"
#include "chart/axis.h"
#include "chart/page.h"
#include "support/check.h"

#include <float.h>

static void assert_ticks(struct axis axis, const char *expected)
{
    const struct ticks ticks = axis_ticks(&axis, 5);
    struct buffer labels = {0};
    for (size_t i = 0; i < ticks.count; i++)
        buffer_printf(&labels, "%s|", ticks.label[i].text);
    assert_string_equal(buffer_text(&labels), expected);
    buffer_free(&labels);
}

TEST(ticks_fall_on_round_values)
{
    const double october_2013 = 1380585600;
    assert_ticks((struct axis){CHART_LINEAR, -0.25, 0.65}, "−0.2|0|0.2|0.4|0.6|");
    assert_ticks((struct axis){CHART_LINEAR, 0, 160000}, "0|50k|100k|150k|");
    assert_ticks((struct axis){CHART_LINEAR, 1013.02, 1013.5}, "1013.1|1013.2|1013.3|1013.4|1013.5|");
    assert_ticks((struct axis){CHART_LOG, 0.15, 11}, "0.2|0.5|1|2|5|10|");
    assert_ticks((struct axis){CHART_LOG, 1, 1e4}, "1|10|100|1k|10k|");
    assert_ticks((struct axis){CHART_TIME, october_2013, october_2013 + DAY_S},
                 "1 Oct|06:00|12:00|18:00|2 Oct|");
    assert_ticks((struct axis){CHART_TIME, october_2013, october_2013 + 130 * DAY_S},
                 "Oct|Nov|Dec|2014|Feb|");
}

TEST(points_land_where_their_values_say_and_a_gap_breaks_the_line)
{
    const double x[] = {1, 10, 20, 100, 1000}, y[] = {0, 5, NAN, 10, 2.5};
    const struct chart_series series = {CHART_LINE, "a", COUNT_OF(x), x, y, .markers = true};
    struct buffer html = {0};
    chart_draw(&html, &(struct chart){.x = {"x", CHART_LOG, 1, 100},
                                      .y = {"y", CHART_LINEAR, 0, 10},
                                      .series = &series,
                                      .series_count = 1});
    assert_contains(buffer_text(&html), "d='M0.0 1000.0L500.0 500.0M1000.0 0.0L1500.0 750.0'");
    assert_contains(buffer_text(&html), "cx='50.00%' cy='50.00%' r='4'><title>a\nx: 10\ny: 5</title>");
    assert_lacks(buffer_text(&html), "cx='150");
    buffer_free(&html);
}

TEST(stacked_bars_follow_one_another)
{
    const struct chart_series series[] = {{CHART_BARS, "a", 1, .y = (double[]){20}},
                                          {CHART_BARS, "b", 1, .y = (double[]){30}}};
    struct buffer html = {0};
    chart_draw(&html, &(struct chart){.y = {.max = 100},
                                      .series = series,
                                      .series_count = 2,
                                      .categories = (const char *[]){"row"},
                                      .category_count = 1,
                                      .stacked = true});
    assert_contains(buffer_text(&html), "class='bar c2' x='20.00%' width='30.00%'");
    assert_contains(buffer_text(&html), ">50</text>");
    buffer_free(&html);
}

TEST(a_long_line_is_thinned_but_keeps_its_spike)
{
    enum { COUNT = 200000 };
    double *x = allocate(COUNT, sizeof *x), *y = allocate(COUNT, sizeof *y);
    for (size_t i = 0; i < COUNT; i++) {
        x[i] = (double)i;
        y[i] = i == 77777 ? 10 : sin((double)i);
    }
    struct buffer html = {0};
    chart_draw(&html, &(struct chart){.y = {.min = -10, .max = 10},
                                      .series = &(struct chart_series){CHART_LINE, NULL, COUNT, x, y},
                                      .series_count = 1});
    assert_true(html.size < 50000);
    assert_contains(buffer_text(&html), "L388.9 0.0L");
    buffer_free(&html);
    free(x);
    free(y);
}

TEST(no_value_breaks_the_geometry)
{
    const double awkward[] = {0,    -0.0,  1,     1 + 1e-15, -3,       1e-320, 1e-140,
                              1e11, -1e11, 1e140, DBL_MAX,   INFINITY, NAN};
    struct random rng = {1};
    for (int round = 0; round < 5000; round++) {
        double values[12];
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] = awkward[random_below(&rng, COUNT_OF(awkward))];
        const struct chart_series series = {random_below(&rng, CHART_CELLS + 1),
                                            "a",
                                            random_below(&rng, 4),
                                            values,
                                            values + 3,
                                            values + 6,
                                            values + 9,
                                            values[0],
                                            .shades = values + 1};
        const struct chart chart = {.x.scale = random_below(&rng, 3),
                                    .y.scale = random_below(&rng, 3),
                                    .series = &series,
                                    .series_count = 1,
                                    .category_count = 2,
                                    .categories =
                                        series.mark == CHART_BARS ? (const char *[]){"a", "b"} : NULL};
        struct buffer html = {0};
        chart_draw(&html, &chart);
        chart_draw_sparkline(&html, values, series.count);
        assert_lacks(buffer_text(&html), "nan%");
        assert_lacks(buffer_text(&html), "inf%");
        assert_lacks(buffer_text(&html), "nan ");
        buffer_free(&html);
    }
}

TEST(all_text_on_a_page_is_escaped)
{
    const char *const text = "x<i'", *const texts[] = {text, text};
    const double values[] = {1, 2};
    const struct chart_axis axis = {text};
    const struct chart_series series[] = {
        {CHART_POINTS, text, 2, values, values, .classes = (int[]){0, 1}, .shades = values},
        {CHART_LINE, text, 2, values, values, .tips = texts},
        {CHART_BARS, text, 2, .y = values},
        {CHART_RULE_Y, text, .at = 1},
    };
    struct chart chart = {
        text, text, axis, axis, axis, series, COUNT_OF(series), .class_names = texts, .class_count = 2};
    struct page page;
    page_begin(&page, text, text);
    page_chart(&page, &chart);
    chart.categories = texts;
    chart.category_count = 2;
    page_chart(&page, &chart);
    page_tiles(&page, &(struct chart_tiles){text, text, 1, 2, 1, (float[]){0, 1}, .labels = texts});
    page_heading(&page, "%s", text);
    page_text(&page, "%s", text);
    page_notice(&page, "%s", text);
    page_code(&page, text);
    page_stat(&page, text, "%s", text);
    page_table_begin(&page, texts, 2);
    page_cell(&page, "%s", text);
    page_table_end(&page);
    page_end(&page);
    assert_contains(buffer_text(&page.html), "<h1>x&lt;i&#39;</h1>");
    assert_contains(buffer_text(&page.html), "<path stroke='#000' d='M1 0.5H2'/>");
    assert_lacks(buffer_text(&page.html), "x<i");
    assert_lacks(buffer_text(&page.html), "http:");
    buffer_free(&page.html);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_fall_on_round_values),
        cmocka_unit_test(points_land_where_their_values_say_and_a_gap_breaks_the_line),
        cmocka_unit_test(stacked_bars_follow_one_another),
        cmocka_unit_test(a_long_line_is_thinned_but_keeps_its_spike),
        cmocka_unit_test(no_value_breaks_the_geometry),
        cmocka_unit_test(all_text_on_a_page_is_escaped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
