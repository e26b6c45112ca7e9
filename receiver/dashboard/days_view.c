/* A station's daily tallies as charts. */
#include "receiver/dashboard/pages.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_FIGURES = 3, MOST_MARKED_DAYS = 20, CHART_HEIGHT = 190 };

/* The days that have these figures. Readings and bytes can fall years apart, so each chart has days of its
 * own. */
struct daily {
    size_t count;
    double *times_s, *figures[MOST_FIGURES];
};

typedef bool day_reader(const struct tally *day, double figures[MOST_FIGURES]);

/* free() its times_s. */
static struct daily collect(const struct day_list *list, day_reader *read)
{
    struct daily daily = {.times_s = allocate((MOST_FIGURES + 1) * list->count, sizeof(double))};
    for (size_t i = 0; i < MOST_FIGURES; i++)
        daily.figures[i] = daily.times_s + (i + 1) * list->count;
    for (const struct tally *day = list->days; day < list->days + list->count; day++) {
        double figures[MOST_FIGURES] = {0};
        if (!read(day, figures))
            continue;
        for (size_t i = 0; i < MOST_FIGURES; i++)
            daily.figures[i][daily.count] = figures[i];
        daily.times_s[daily.count++] = (double)(day->day * DAY_S);
    }
    return daily;
}

static struct chart_series line_of(const struct daily *daily, size_t figure, const char *name,
                                   enum chart_colour colour)
{
    return (struct chart_series){CHART_LINE,
                                 name,
                                 daily->count,
                                 daily->times_s,
                                 daily->figures[figure],
                                 .colour = colour,
                                 .markers = daily->count <= MOST_MARKED_DAYS};
}

static void show_chart(struct page *page, struct chart chart, const struct daily *daily)
{
    enum { FEWEST_DAYS = 6 };
    chart.x = (struct chart_axis){.scale = CHART_TIME};
    /* Over a day or two the axis would be labelled in hours. */
    double last_s = daily->count > 0 ? daily->times_s[daily->count - 1] : 0;
    if (daily->count > 0 && last_s - daily->times_s[0] < FEWEST_DAYS * DAY_S) {
        chart.x.min = last_s - (FEWEST_DAYS + 0.25) * DAY_S;
        chart.x.max = last_s + 0.25 * DAY_S;
    }
    chart.y.from_zero = true;
    chart.height = CHART_HEIGHT;
    page_chart(page, &chart);
}

static bool read_errors(const struct tally *day, double figures[MOST_FIGURES])
{
    figures[0] = day->persistence_error;
    figures[1] = day->model_error;
    figures[2] = day->served_error;
    return day->scored > 0;
}

static void show_errors(struct page *page, const struct model *model, double expected_error,
                        const struct day_list *list)
{
    struct daily daily = collect(list, read_errors);
    const struct chart_series series[] = {
        line_of(&daily, 0, "persistence", CHART_GREY),
        line_of(&daily, 1, "without wait or quantizer", CHART_TEAL),
        line_of(&daily, 2, "served", CHART_BLUE),
        {CHART_RULE_Y, "in training", .at = expected_error, .colour = CHART_ORANGE},
    };
    size_t skipped = model->class_count || !model->forecasts ? 1 : 0;
    const char *unit = error_unit(model);
    char *label =
        text_printf(*unit ? "%s (%s)" : "%s%s", model->class_count ? "cross-entropy" : "RMSE", unit);
    show_chart(
        page,
        (struct chart){"Error",
                       "Scored at the station, against the readings that followed, and reported once a day.",
                       .y = {label}, .series = series + skipped,
                       .series_count = daily.count ? COUNT_OF(series) - skipped : 0, .wide = true},
        &daily);
    free(label);
    free(daily.times_s);
}

static bool read_bits(const struct tally *day, double figures[MOST_FIGURES])
{
    figures[0] = day->payload_bits / (double)day->readings;
    figures[1] = day->bound_bits / (double)day->readings;
    return day->readings > 0;
}

static void show_bits(struct page *page, const struct day_list *list)
{
    struct daily daily = collect(list, read_bits);
    struct chart_series series[] = {line_of(&daily, 0, "sent", CHART_BLUE),
                                    line_of(&daily, 1, "I(X;M) bound", CHART_ORANGE)};
    series[1].dashed = true;
    show_chart(
        page,
        (struct chart){"Bits against the bound",
                       "The bound is training's estimate at the same error. A good code can get under it.",
                       .y = {"bits a reading"}, .series = series, .series_count = COUNT_OF(series)},
        &daily);
    free(daily.times_s);
}

static bool read_bytes(const struct tally *day, double figures[MOST_FIGURES])
{
    figures[0] = (double)day->traffic.billed_bytes / 1000;
    figures[1] = (double)day->traffic.stream_bytes / 1000;
    return day->traffic.billed_bytes + day->traffic.stream_bytes > 0;
}

static void show_bytes(struct page *page, const struct day_list *list)
{
    struct daily daily = collect(list, read_bytes);
    const struct chart_series series[] = {line_of(&daily, 0, "billed", CHART_BLUE),
                                          line_of(&daily, 1, "TCP stream", CHART_TEAL)};
    show_chart(page,
               (struct chart){"Billed bytes",
                              "Both directions. Billing adds IP and TCP headers to the stream.",
                              .y = {"kB a day"}, .series = series, .series_count = COUNT_OF(series)},
               &daily);
    free(daily.times_s);
}

void show_days(struct page *page, const struct station *station, const struct score_verdict *verdict,
               const struct day_list *list)
{
    page_grid_begin(page);
    show_errors(page, station->newest.model, verdict->expected_error, list);
    show_bits(page, list);
    show_bytes(page, list);
    page_grid_end(page);
}
