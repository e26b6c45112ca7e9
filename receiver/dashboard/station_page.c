#include "receiver/dashboard/pages.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_DAYS = 90, MOST_DAYS = 365, GAPS_SHOWN = 10 };

struct view {
    const struct station *station;
    struct condition_now now;
    int64_t now_s, stale_after_s;
    size_t day_count;
    struct day_list days;
    struct gap_list gaps;
};

static struct short_text moment_text(const struct station *station, int64_t time_s)
{
    return station_has_times(station) ? format_time(time_s) : format_count(time_s);
}

static void show_status(struct page *page, const struct view *view)
{
    const struct station *station = view->station;
    int64_t age_s = view->now.freshness.age_s;
    buffer_append_text(&page->html, "<p class='status'>");
    append_badge(&page->html, view->now.worst);
    if (station->newest.model)
        buffer_printf(&page->html, "<span>Last reading %s %s <time>(%s%s)</time></span>",
                      format_age(fabs((double)age_s)).text, age_s < 0 ? "ahead of this clock" : "ago",
                      station_has_times(station) ? "" : "row ",
                      moment_text(station, serving_time_s(station->newest.state)).text);
    if (station->connected)
        buffer_append_text(&page->html, "<span>Connected</span>");
    else if (station->last_seen_s)
        buffer_printf(&page->html, "<span>Last connected %s ago</span>",
                      format_age((double)MAX(view->now_s - station->last_seen_s, 0)).text);
    buffer_append_text(&page->html, "</p>");
}

static void warn_of_dead_inputs(struct page *page, const struct station *station)
{
    const struct score_report *report = &station->report;
    struct buffer names = {0};
    for (size_t i = 0; i < MIN(report->dead_count, SCORE_MAX_DEAD); i++)
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "",
                      station->newest.model->schema->columns[report->dead[i]].name);
    page_notice(page, "Missing or stuck for a day or more: %s%s. Check the sensor.", buffer_text(&names),
                report->dead_count > SCORE_MAX_DEAD ? " and others" : "");
    buffer_free(&names);
}

static void show_troubles(struct page *page, const struct view *view)
{
    const bool *has = view->now.has;
    const struct score_verdict *verdict = &view->now.verdict;
    if (has[TROUBLE_NO_MODEL]) {
        char id[MODEL_ID_TEXT];
        model_id_text(view->station->missing_model, id);
        page_notice(
            page,
            "The station sends with model %s, which is not here. Copy it into the receiver's models folder; "
            "until then the station keeps its readings.",
            id);
    }
    if (has[TROUBLE_NO_READING])
        page_notice(page, "The station has connected but delivered no reading yet.");
    if (has[TROUBLE_STALE])
        page_notice(page,
                    view->now.freshness.age_s < 0
                        ? "The last reading is dated in the future. Check the station's clock and time zone."
                        : "This forecast is stale: it comes from an old reading.");
    if (has[TROUBLE_DEAD_INPUT])
        warn_of_dead_inputs(page, view->station);
    if (has[TROUBLE_ERROR_HIGH])
        page_notice(page,
                    "The model's error has risen to %s, from %s in training. Check the sensors, or train "
                    "again on newer readings.",
                    figure_text(verdict->model_error).text, figure_text(verdict->expected_error).text);
    if (has[TROUBLE_BITS_HIGH] || has[TROUBLE_BITS_LOW])
        page_notice(page, "Readings take %s bits each, against %s in training. %s",
                    figure_text(verdict->bits_per_reading).text,
                    figure_text(verdict->expected_bits_per_reading).text,
                    has[TROUBLE_BITS_LOW] ? "Sensors may be stuck."
                                          : "They are noisier than, or unlike, those that the model knows.");
}

static uint64_t billed_in_last_month(const struct view *view)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < view->days.count; i++)
        if (view->days.days[i].day * DAY_S > view->now_s - MONTH_S)
            bytes += view->days.days[i].traffic.billed_bytes;
    return bytes;
}

static void show_headline(struct page *page, const struct view *view, const struct forecast *forecast)
{
    const struct model *model = view->station->newest.model;
    const struct score_verdict *verdict = &view->now.verdict;
    const struct tally *total = &view->station->total;
    struct buffer value = {0}, label = {0};
    page_stats_begin(page);
    describe_prediction(&value, model, forecast, 0, 0);
    char *name = target_name_at(&model->targets[0], model->forecasts ? model->horizons_s[0] : -1);
    page_stat(page, name, "%s", buffer_text(&value));
    free(name);

    bool scored = isfinite(verdict->served_error);
    buffer_append_text(&label, scored ? "served error" : "error in training; no live score yet");
    if (scored && isfinite(verdict->persistence_error))
        buffer_printf(&label, "; persistence\u00a0has\u00a0%s", figure_text(verdict->persistence_error).text);
    page_stat(page, buffer_text(&label), "%s %s",
              figure_text(scored ? verdict->served_error : verdict->expected_error).text, error_unit(model));

    buffer_truncate(&label, 0);
    buffer_printf(&label, "bits a reading; I(X;M)\u00a0is\u00a0%s",
                  figure_text(total->bound_bits / (double)total->readings).text);
    page_stat(page, buffer_text(&label), "%s",
              figure_text(total->payload_bits / (double)total->readings).text);
    page_stat(page, "billed in the last 30 days", "%s",
              format_bytes((double)billed_in_last_month(view)).text);
    page_stats_end(page);
    buffer_free(&value);
    buffer_free(&label);
}

static void show_range_choices(struct page *page, const struct view *view)
{
    static const size_t choices[] = {30, USUAL_DAYS, MOST_DAYS};
    buffer_append_text(&page->html, "<p class='choices'>");
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        buffer_append_text(&page->html, "<a href='?station=");
        text_append_html(&page->html, view->station->name);
        buffer_printf(&page->html, "&amp;days=%zu'%s>%zu days</a>", choices[i],
                      choices[i] == view->day_count ? " aria-current='true'" : "", choices[i]);
    }
    buffer_append_text(&page->html, "</p>");
}

static void show_gaps(struct page *page, const struct view *view)
{
    static const char *const headings[] = {"Last reading before", "<First reading after", "Blocks lost"};
    page_heading(page, "Gaps");
    page_table_begin(page, headings, COUNT_OF(headings));
    for (size_t i = 0; i < view->gaps.count; i++) {
        const struct gap *gap = &view->gaps.gaps[i];
        page_cell(page, "%s", gap->has_start ? moment_text(view->station, gap->start_s).text : "none");
        page_cell(page, "%s", moment_text(view->station, gap->end_s).text);
        page_cell(page, "%s", gap->lost_blocks ? format_count((int64_t)gap->lost_blocks).text : "unknown");
    }
    page_table_end(page);
}

static void show_record(struct page *page, const struct station *station)
{
    static const char *const links[][2] = {
        {"/predictions.csv", "Predictions (CSV)"}, {"/forecast", "Forecast (JSON)"}, {"", "Station (JSON)"}};
    page_heading(page, "Record");
    char id[MODEL_ID_TEXT] = "none";
    if (station->newest.model)
        model_id_text(station->newest.model->id, id);
    page_text(page,
              "Readings: %s. Blocks: %s. Connections: %s. Lines skipped at the station: %s. Billed: %s, of "
              "which %s is payload. Model: %s.",
              format_count((int64_t)station->total.readings).text,
              format_count((int64_t)station->blocks).text, format_count((int64_t)station->connections).text,
              format_count((int64_t)station->total.skipped_lines).text,
              format_bytes((double)station->total.traffic.billed_bytes).text,
              format_bytes(station->total.payload_bits / 8).text, id);
    buffer_append_text(&page->html, "<p class='choices'>");
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        buffer_append_text(&page->html, "<a href='v1/stations/");
        text_append_html(&page->html, station->name);
        buffer_printf(&page->html, "%s'>%s</a>", links[i][0], links[i][1]);
    }
    buffer_append_text(&page->html, "</p>");
}

static void show_view(struct page *page, const struct view *view)
{
    const struct station *station = view->station;
    struct forecast forecast;
    show_status(page, view);
    show_troubles(page, view);
    if (forecast_make(&forecast, station, view->now_s, view->stale_after_s)) {
        show_headline(page, view, &forecast);
        show_forecast(page, station->newest.model, &forecast);
        page_heading(page, "Day by day");
        show_range_choices(page, view);
        show_days(page, station, &view->now.verdict, &view->days);
    }
    if (view->gaps.count > 0)
        show_gaps(page, view);
    show_record(page, station);
}

static void show_station(struct page *page, struct service *service, const struct station *station,
                         size_t day_count)
{
    struct view view = {.station = station,
                        .now_s = wall_clock_s(),
                        .stale_after_s = fleet_stale_after_s(service->fleet),
                        .day_count = day_count};
    view.now = condition_of(station, view.now_s, view.stale_after_s);
    struct error err;
    /* One more than asked for, since a backlog's bytes fall on a day of their own. */
    if (!archive_read_days(service->db, station, INT32_MIN, INT32_MAX, MAX(day_count, 30) + 1, &view.days,
                           &err) ||
        !archive_read_gaps(service->db, station, GAPS_SHOWN, &view.gaps, &err))
        page_notice(page, "The station's history cannot be read from the store.");
    show_view(page, &view);
    free(view.days.days);
    free(view.gaps.gaps);
}

void reply_station_page(struct service *service, struct http_request *request, const char *name)
{
    const struct station *station = fleet_find(service->fleet, name);
    struct page page;
    frame_begin(&page, station ? station->name : "No such station");
    frame_begin_live(&page, service);
    if (station)
        show_station(&page, service, station, query_count(request, "days", MOST_DAYS, USUAL_DAYS));
    else
        page_text(&page, "No station named \"%.80s\" has connected.", name);
    frame_end(&page);
    http_reply(request, station ? HTTP_OK : HTTP_NOT_FOUND, HTTP_HTML, &page.html);
    station_release(station);
}
