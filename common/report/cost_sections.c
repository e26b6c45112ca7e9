#include "report/sections.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/advice.h"
#include "report/wording.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static char *subtitle_of(const struct trial *trial, const char *data_name)
{
    struct short_text count = format_count((int64_t)trial->rows);
    if (!trial->model->cadence_s)
        return text_printf("%s: measured on %s readings", data_name, count.text);
    return text_printf("%s: measured on %s readings, %.10s to %.10s", data_name, count.text,
                       format_time(trial->table->times_s[0]).text,
                       format_time(trial->table->times_s[trial->rows - 1]).text);
}

void section_advice(struct page *page, const struct profile *profile, const char *data_name,
                    const char *commands)
{
    const struct trial *trial = profile->trial;
    const struct evaluation *chosen = &profile->chosen;
    char *subtitle = subtitle_of(trial, data_name);
    page_begin(page, "What it will cost, and how good it will be", subtitle);
    free(subtitle);

    struct buffer advice = {0};
    advice_describe(profile, &advice);
    page_notice(page, "%s", buffer_text(&advice));
    buffer_free(&advice);
    page_code(page, commands);

    bool timed = trial->model->cadence_s > 0;
    double error = timed ? chosen->served_error : chosen->error;
    char *label = text_printf("%s%s", error_name(trial->model), timed ? " as served" : "");
    page_stats_begin(page);
    if (timed) {
        page_stat(page, "billed a month", "%s", format_size(chosen->billed_bytes_per_month).text);
        page_stat(page, "sends a day", "%s",
                  format_figure((double)chosen->blocks / (30 * trial->months), 2).text);
    }
    page_stat(page, label, "%s", format_figure(error, 3).text);
    page_stat(page, "on the uncompressed model", "%s",
              format_excess(error, marks_error(&trial->uncompressed)).text);
    page_stat(page, "payload bits a reading", "%s", format_figure(chosen->payload_bits, 3).text);
    page_stats_end(page);
    free(label);
}

struct plotted_curve {
    double kilobytes[COST_CURVE_POINTS], errors[COST_CURVE_POINTS];
    char texts[COST_CURVE_POINTS][160];
    const char *tips[COST_CURVE_POINTS];
};

static struct chart_series plot_curve(struct plotted_curve *plot, const struct cost_curve *curve,
                                      const char *name, enum chart_colour colour)
{
    for (size_t i = 0; i < curve->count; i++) {
        const struct evaluation *point = &curve->points[i];
        plot->kilobytes[i] = point->billed_bytes_per_month / 1000;
        plot->errors[i] = point->served_error;
        snprintf(plot->texts[i], sizeof plot->texts[i], "%s: billed %s, error %s",
                 rule_title(&point->rule).text, format_size(point->billed_bytes_per_month).text,
                 format_figure(point->served_error, 4).text);
        plot->tips[i] = plot->texts[i];
    }
    return (struct chart_series){CHART_LINE,
                                 name,
                                 curve->count,
                                 plot->kilobytes,
                                 plot->errors,
                                 .colour = colour,
                                 .dashed = curve->points[0].rule.block > 0,
                                 .markers = true,
                                 .tips = plot->tips};
}

void chart_served_against_bill(struct page *page, const struct profile *profile)
{
    const struct trial *trial = profile->trial;
    if (!trial->model->cadence_s)
        return;
    struct plotted_curve plots[2 * LINK_MODES];
    double chosen_kilobytes = profile->chosen.billed_bytes_per_month / 1000;
    const struct chart_series series[] = {
        plot_curve(&plots[0], &profile->budgets[LINK_RECONNECT], "budget, reconnecting", CHART_BLUE),
        plot_curve(&plots[1], &profile->timetables[LINK_RECONNECT], "timetable, reconnecting", CHART_BLUE),
        plot_curve(&plots[2], &profile->budgets[LINK_OPEN], "budget, open connection", CHART_GREEN),
        plot_curve(&plots[3], &profile->timetables[LINK_OPEN], "timetable, open connection", CHART_GREEN),
        {CHART_POINTS, profile->advised ? "recommended" : "as asked", 1, &chosen_kilobytes,
         &profile->chosen.served_error, .colour = CHART_RED},
        {CHART_RULE_Y, "uncompressed", .at = marks_error(&trial->uncompressed)},
    };
    char *title = error_title(trial->model);
    page_chart(page, &(struct chart){"Served error against the bill",
                                     "What a client asking at each reading's time is told, so it pays for "
                                     "the wait for a block. A timetable "
                                     "is --block; a budget sends when the forecast has changed most.",
                                     {"billed kB a month", CHART_LOG},
                                     {title},
                                     .series = series,
                                     .series_count = COUNT_OF(series),
                                     .height = TRADE_OFF_HEIGHT});
    free(title);
}

enum { BYTE_COLUMNS = RATING_LENGTHS + 1 };

/* The chosen rule, then the usual lengths. */
static size_t list_columns(const struct profile *profile, const struct evaluation *columns[BYTE_COLUMNS])
{
    size_t count = 0;
    columns[count++] = &profile->chosen;
    for (size_t i = 0; i < RATING_LENGTHS; i++)
        if (profile->lengths[i].rule.block != profile->chosen.rule.block)
            columns[count++] = &profile->lengths[i];
    return count;
}

static void chart_byte_shares(struct page *page, const struct evaluation *const *columns,
                              const char *const *titles, size_t count)
{
    double shares[COST_PARTS][BYTE_COLUMNS];
    struct chart_series series[COST_PARTS];
    for (enum cost_part part = 0; part < COST_PARTS; part++) {
        for (size_t i = 0; i < count; i++)
            shares[part][i] = 100 * columns[i]->cost.bytes[part] / link_cost_total(columns[i]->cost);
        series[part] = (struct chart_series){CHART_BARS, cost_part_title(part), count, .y = shares[part]};
    }
    page_chart(page, &(struct chart){"Share of the bill", .y = {"%", .min = 0, .max = 100}, .series = series,
                                     .series_count = COST_PARTS, .categories = titles,
                                     .category_count = count, .stacked = true, .wide = true});
}

static void table_of_bits(struct page *page, const struct model *model,
                          const struct evaluation *const *columns, size_t count)
{
    page_cell(page, "payload bits a reading");
    for (size_t i = 0; i < count; i++)
        page_cell(page, "%s", format_figure(columns[i]->payload_bits, 3).text);
    page_cell(page, "I(X;M) at the same error");
    for (size_t i = 0; i < count; i++)
        page_cell(page, "%s", format_figure(columns[i]->bound.bits, 3).text);
    page_cell(page, "payload less I(X;M)");
    for (size_t i = 0; i < count; i++)
        page_cell(page, "%+.3f", columns[i]->payload_bits - columns[i]->bound.bits);
    if (model->cadence_s)
        page_cell(page, "I(X;M), readings taken as independent");
    for (size_t i = 0; model->cadence_s && i < count; i++)
        page_cell(page, "%s", format_figure(columns[i]->bound.independent_bits, 3).text);
    page_cell(page, "%s of each reading's prediction", error_name(model));
    for (size_t i = 0; i < count; i++)
        page_cell(page, "%s", format_figure(columns[i]->error, 4).text);
    if (model->cadence_s)
        page_cell(page, "%s as served", error_name(model));
    for (size_t i = 0; model->cadence_s && i < count; i++)
        page_cell(page, "%s", format_figure(columns[i]->served_error, 4).text);
}

void section_bytes(struct page *page, const struct profile *profile)
{
    const struct trial *trial = profile->trial;
    const struct evaluation *columns[BYTE_COLUMNS];
    size_t count = list_columns(profile, columns);
    bool timed = trial->model->cadence_s > 0;
    double periods = timed ? trial->months : (double)trial->rows / 1000;
    struct short_text titles[BYTE_COLUMNS];
    const char *headings[BYTE_COLUMNS + 1] = {timed ? "a month" : "1,000 readings"};
    for (size_t i = 0; i < count; i++) {
        titles[i] = rule_title(&columns[i]->rule);
        headings[i + 1] = titles[i].text;
    }

    page_heading(page, "Where the bytes go");
    page_text(page,
              "IP bytes in both directions, %s. I(X;M) is the %s estimate, which is from above, so a good "
              "code can get under it.",
              profile->chosen.rule.link == LINK_OPEN ? "on an open connection"
                                                     : "reconnecting for each block",
              profile->chosen.bound.estimator);
    if (!profile->chosen.rule.block)
        page_text(page, "A budget spends extra payload to make each block's last reading, the one that is "
                        "served, nearly exact. Beside the headers that costs next to nothing.");
    chart_byte_shares(page, columns, headings + 1, count);
    page_table_begin(page, headings, count + 1);
    for (enum cost_part part = 0; part < COST_PARTS; part++) {
        page_cell(page, "%s", cost_part_title(part));
        for (size_t i = 0; i < count; i++)
            page_cell(page, "%s", format_size(columns[i]->cost.bytes[part] / periods).text);
    }
    page_cell(page, "billed");
    for (size_t i = 0; i < count; i++)
        page_cell(page, "%s", format_size(link_cost_total(columns[i]->cost) / periods).text);
    table_of_bits(page, trial->model, columns, count);
    page_table_end(page);
}
