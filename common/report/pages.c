#include "report/pages.h"

#include "base/file.h"
#include "base/memory.h"
#include "report/advice.h"
#include "report/sections.h"
#include "report/sweep_table.h"
#include "report/wording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SERIES = 12 };

/* The chart of error against bits, and the numbers that its series point to. */
struct trade_off {
    struct chart_series series[MOST_SERIES];
    double bits[MOST_SERIES][SWEEP_MAX_GOALS], errors[MOST_SERIES][SWEEP_MAX_GOALS];
    double low[MOST_SERIES][SWEEP_MAX_GOALS], high[MOST_SERIES][SWEEP_MAX_GOALS];
    size_t count;
};

static const char *const length_names[RATING_LENGTHS] = {"Slipcast, one by one", "blocks of 16",
                                                         "blocks of 1,024"};
static const enum chart_colour length_colours[RATING_LENGTHS] = {CHART_TEAL, CHART_PURPLE, CHART_BLUE};

static struct chart_series *begin_line(struct trade_off *chart, const char *name, enum chart_colour colour)
{
    size_t i = chart->count++;
    chart->series[i] = (struct chart_series){
        CHART_LINE, name, 0, chart->bits[i], chart->errors[i], .colour = colour, .markers = true};
    return &chart->series[i];
}

static void add_point(struct trade_off *chart, double bits, double error)
{
    size_t line = chart->count - 1, point = chart->series[line].count++;
    chart->bits[line][point] = bits;
    chart->errors[line][point] = error;
}

static void draw_trade_off(struct page *page, struct trade_off *chart, const struct trial *trial,
                           double lossless)
{
    double persistence = trial_persistence_error(trial), best = marks_error(&trial->uncompressed),
           worst = best;
    for (size_t line = 0; line < chart->count; line++)
        for (size_t i = 0; i < chart->series[line].count; i++)
            worst = fmax(worst, chart->errors[line][i]);
    /* Persistence far above the curves would flatten them, so it is then marked at the chart's top. */
    struct buffer label = {0};
    bool far = persistence > best + 1.5 * (worst - best);
    buffer_printf(&label, "persistence%s%s%s", far ? " is far above, at " : "",
                  far ? format_figure(persistence, 3).text : "", far ? " ↑" : "");
    if (!isnan(persistence))
        chart->series[chart->count++] = (struct chart_series){
            CHART_RULE_Y, buffer_text(&label), .at = far ? worst + 0.15 * (worst - best) : persistence};
    chart->series[chart->count++] = (struct chart_series){CHART_RULE_Y, "uncompressed", .at = best};
    chart->series[chart->count++] = (struct chart_series){CHART_RULE_X, "lossless", .at = lossless};
    char *title = error_title(trial->model);
    page_chart(page, &(struct chart){"Error against bits",
                                     "Each reading's prediction, with no credit for a block's look-ahead, "
                                     "and payload alone. Lower left is better.",
                                     {"bits a reading", CHART_LOG},
                                     {title},
                                     .series = chart->series,
                                     .series_count = chart->count,
                                     .height = TRADE_OFF_HEIGHT});
    free(title);
    buffer_free(&label);
}

/* Leaves a grid open. */
static void begin_model_section(struct page *page, const struct profile *profile)
{
    page_heading(page, "The model");
    page_grid_begin(page);
    chart_sample(page, profile);
    chart_error_by_horizon(page, profile);
    chart_reliance(page, profile);
    chart_training_curves(page, profile->trial->model);
}

bool write_eval_page(const struct profile *profile, const char *model_path, const char *data_name,
                     const char *path, struct error *err)
{
    const struct trial *trial = profile->trial;
    struct page page = {0};
    struct buffer commands = {0};
    advice_deploy_commands(&profile->chosen.rule, model_path, &commands);
    section_advice(&page, profile, data_name, buffer_text(&commands));
    buffer_free(&commands);

    struct trade_off *chart = allocate(1, sizeof *chart);
    begin_line(chart, "I(X;M) at those errors", CHART_GREY)->mark = CHART_POINTS;
    for (size_t i = 0; i < RATING_LENGTHS; i++)
        add_point(chart, profile->lengths[i].bound.bits, profile->lengths[i].error);
    for (size_t i = 0; i < RATING_LENGTHS; i++) {
        begin_line(chart, length_names[i], length_colours[i])->mark = CHART_POINTS;
        add_point(chart, profile->lengths[i].payload_bits, profile->lengths[i].error);
    }
    page_grid_begin(&page);
    draw_trade_off(&page, chart, trial, lossless_bits(trial->model, trial->table));
    chart_served_against_bill(&page, profile);
    page_grid_end(&page);
    free(chart);
    page_text(&page,
              "On readings that the model was trained on, these errors are too good. `slipcast sweep` sets "
              "test readings aside, and compares other rates and approaches.");
    section_bytes(&page, profile);
    begin_model_section(&page, profile);
    page_grid_end(&page);
    return page_save(&page, path, err);
}

static void add_baseline(struct trade_off *chart, const struct baseline *baseline, const char *name,
                         enum chart_colour colour)
{
    if (baseline->count > 0)
        begin_line(chart, name, colour);
    for (size_t i = 0; i < baseline->count; i++)
        add_point(chart, baseline->points[i].bits, baseline->points[i].error);
}

static void chart_sweep(struct page *page, const struct sweep *sweep)
{
    struct trade_off *chart = allocate(1, sizeof *chart);
    for (size_t length = 0; length < RATING_LENGTHS; length++) {
        struct chart_series *line = begin_line(chart, length_names[length], length_colours[length]);
        for (size_t value = 0; value < sweep->plan.value_count; value++) {
            struct sweep_mean mean = sweep_mean(sweep, value, length);
            add_point(chart, mean.payload_bits, mean.error);
            chart->low[length][value] = mean.lowest_error;
            chart->high[length][value] = mean.highest_error;
        }
        line->low = sweep->plan.seed_count > 1 ? chart->low[length] : NULL;
        line->high = sweep->plan.seed_count > 1 ? chart->high[length] : NULL;
    }
    struct chart_series *bound = begin_line(chart, "I(X;M)", CHART_GREY);
    bound->dashed = true;
    bound->markers = sweep->plan.value_count == 1;
    for (size_t value = 0; value < sweep->plan.value_count; value++) {
        struct sweep_mean mean = sweep_mean(sweep, value, RATING_LENGTHS - 1);
        add_point(chart, mean.bound_bits, mean.error);
    }
    add_baseline(chart, &sweep->readings, "compress the readings", CHART_ORANGE);
    add_baseline(chart, &sweep->prediction, "compress the prediction", CHART_GREEN);
    draw_trade_off(page, chart, sweep->trial, sweep->lossless_bits);
    free(chart);
}

static void chart_training_against_test(struct page *page, const struct sweep *sweep)
{
    size_t count = sweep->point_count;
    double *numbers = allocate(4 * count, sizeof(double));
    struct chart_series series[2];
    for (size_t testing = 0; testing < 2; testing++) {
        double *bits = numbers + 2 * testing * count, *errors = bits + count;
        for (size_t i = 0; i < count; i++) {
            const struct sweep_figures *figures =
                testing ? &sweep->points[i].test : &sweep->points[i].training;
            bits[i] = figures->lengths[RATING_LENGTHS - 1].payload_bits;
            errors[i] = figures->lengths[RATING_LENGTHS - 1].error;
        }
        series[testing] = (struct chart_series){sweep->plan.seed_count > 1 ? CHART_POINTS : CHART_LINE,
                                                testing ? "test" : "training",
                                                count,
                                                bits,
                                                errors,
                                                .markers = true};
    }
    page_chart(page, &(struct chart){"Training against test",
                                     "In blocks of 1,024. A gap that widens with the bits is overfitting.",
                                     {"bits a reading", CHART_LOG},
                                     {error_name(sweep->trial->model)},
                                     .series = series,
                                     .series_count = COUNT_OF(series)});
    free(numbers);
}

static void table_of_points(struct page *page, const struct sweep *sweep)
{
    for (size_t value = 0; value < sweep->plan.value_count; value++) {
        struct sweep_row row = sweep_row(sweep, value);
        if (value == 0)
            page_table_begin(page, row.headings, row.count);
        for (size_t i = 0; i < row.count; i++)
            page_cell(page, "%s", row.cells[i].text);
    }
    page_table_end(page);
    struct buffer notes = {0};
    sweep_explain(sweep, &notes);
    page_text(page, "%s", buffer_text(&notes));
    buffer_free(&notes);
}

bool write_sweep_page(const struct sweep *sweep, const char *data_name, const char *commands,
                      const char *path, struct error *err)
{
    struct page page = {0};
    section_advice(&page, sweep->profile, data_name, commands);
    page_grid_begin(&page);
    chart_sweep(&page, sweep);
    chart_served_against_bill(&page, sweep->profile);
    page_grid_end(&page);
    page_heading(&page, "The points");
    table_of_points(&page, sweep);
    section_bytes(&page, sweep->profile);
    begin_model_section(&page, sweep->profile);
    chart_training_against_test(&page, sweep);
    page_grid_end(&page);
    return page_save(&page, path, err);
}

bool report_check_output(const char *path, const struct text_list *inputs, struct error *err)
{
    if (!path)
        return true;
    if (strcmp(path, "-") == 0)
        return FAIL_USAGE(err, "standard output holds the figures; name a file in place of -");
    return file_check_output(path, inputs->items, inputs->count, err);
}
