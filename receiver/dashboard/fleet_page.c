/* The fleet at a glance: totals, then a page of stations with those in trouble first. A large fleet is looked
 * over a slice at a time, so that other requests are answered in between. */
#include "receiver/dashboard/pages.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STATIONS_A_PAGE = 50, STATIONS_A_SLICE = 500, LEFT_OUT = TROUBLE_NONE + 1 };

struct overview {
    struct service *service;
    int64_t now_s, stale_after_s;
    char filter[STATION_NAME_MAX + 1];
    size_t page_number; /* from 1 */

    struct roster roster;
    size_t looked_over;
    uint8_t *troubles; /* each station's worst, or LEFT_OUT by the filter */
    size_t listed, troubled;
    struct tally total;
};

static void look_over_slice(struct overview *overview)
{
    size_t end = MIN(overview->looked_over + STATIONS_A_SLICE, overview->roster.count);
    for (size_t i = overview->looked_over; i < end; i++) {
        overview->troubles[i] = LEFT_OUT;
        if (!strcasestr(overview->roster.names[i], overview->filter))
            continue;
        const struct station *station = fleet_find(overview->service->fleet, overview->roster.names[i]);
        overview->troubles[i] =
            (uint8_t)condition_of(station, overview->now_s, overview->stale_after_s).worst;
        overview->listed++;
        overview->troubled += overview->troubles[i] != TROUBLE_NONE;
        tally_add(&overview->total, &station->total);
        station_release(station);
    }
    overview->looked_over = end;
}

static void show_totals(struct page *page, const struct overview *overview)
{
    const struct tally *total = &overview->total;
    char *bound = text_printf("bits a reading; I(X;M)\u00a0is\u00a0%s",
                              figure_text(total->bound_bits / (double)total->readings).text);
    page_stats_begin(page);
    page_stat(page, overview->listed == 1 ? "station" : "stations", "%s",
              format_count((int64_t)overview->listed).text);
    page_stat(page, overview->troubled == 1 ? "needs attention" : "need attention", "%s",
              format_count((int64_t)overview->troubled).text);
    page_stat(page, "readings received", "%s", format_count((int64_t)total->readings).text);
    page_stat(page, bound, "%s", figure_text(total->payload_bits / (double)total->readings).text);
    page_stat(page, "billed in all", "%s", format_bytes((double)total->traffic.billed_bytes).text);
    page_stats_end(page);
    free(bound);
}

static void add_cell(struct page *page, struct buffer *html)
{
    page_cell_html(page, buffer_text(html));
    buffer_truncate(html, 0);
}

static void append_forecast(struct buffer *html, const struct model *model, const struct forecast *forecast)
{
    struct buffer text = {0};
    char *name = target_name_at(&model->targets[0], model->forecasts ? model->horizons_s[0] : -1);
    describe_prediction(&text, model, forecast, 0, 0);
    text_append_html(html, buffer_text(&text));
    buffer_append_text(html, "<small>");
    text_append_html(html, name);
    buffer_append_text(html, "</small>");
    free(name);
    buffer_free(&text);
}

static void show_station(struct page *page, const struct overview *overview, const char *name)
{
    const struct station *station = fleet_find(overview->service->fleet, name);
    const struct model *model = station->newest.model;
    const struct condition_now now = condition_of(station, overview->now_s, overview->stale_after_s);
    const struct tally *total = &station->total;
    struct forecast forecast;
    bool has_forecast = forecast_make(&forecast, station, overview->now_s, overview->stale_after_s);
    struct buffer html = {0};

    /* A station's name is safe in a URL as it is. */
    buffer_append_text(&html, "<a href='?station=");
    text_append_html(&html, name);
    buffer_append_text(&html, "'>");
    text_append_html(&html, name);
    buffer_append_text(&html, "</a>");
    add_cell(page, &html);
    append_badge(&html, now.worst);
    if (has_forecast)
        buffer_printf(&html, "<small>%s %s</small>", format_age(fabs((double)now.freshness.age_s)).text,
                      now.freshness.age_s < 0 ? "ahead" : "ago");
    add_cell(page, &html);
    if (has_forecast)
        append_forecast(&html, model, &forecast);
    add_cell(page, &html);
    if (has_forecast)
        append_forecast_sparkline(&html, model, &forecast);
    add_cell(page, &html);
    buffer_printf(&html, "%s<small>%s in training</small>", figure_text(now.verdict.served_error).text,
                  figure_text(now.verdict.expected_error).text);
    add_cell(page, &html);
    buffer_printf(&html, "%s<small>I(X;M) %s</small>",
                  figure_text(total->payload_bits / (double)total->readings).text,
                  figure_text(total->bound_bits / (double)total->readings).text);
    add_cell(page, &html);
    buffer_printf(&html, "%s<small>%s readings</small>",
                  format_bytes((double)total->traffic.billed_bytes).text,
                  format_count((int64_t)total->readings).text);
    add_cell(page, &html);
    buffer_free(&html);
    station_release(station);
}

static void append_page_link(struct buffer *html, const struct overview *overview, size_t number,
                             const char *words)
{
    buffer_printf(html, "<a href='?page=%zu&amp;find=", number);
    for (const char *at = overview->filter; *at; at++)
        buffer_printf(html, "%%%02x", (uint8_t)*at);
    buffer_printf(html, "'>%s</a>", words);
}

static void show_stations(struct page *page, const struct overview *overview)
{
    static const char *const headings[] = {"Station",      "<Last reading",  "Forecast", "",
                                           "Served error", "Bits a reading", "Billed"};
    size_t page_count = (overview->listed + STATIONS_A_PAGE - 1) / STATIONS_A_PAGE;
    size_t number = MIN(overview->page_number, page_count), position = 0;
    buffer_append_text(&page->html, "<div class='fleet'>");
    page_table_begin(page, headings, COUNT_OF(headings));
    for (enum trouble trouble = TROUBLE_NO_MODEL; trouble <= TROUBLE_NONE; trouble++)
        for (size_t i = 0; i < overview->roster.count; i++)
            if (overview->troubles[i] == trouble && position++ / STATIONS_A_PAGE + 1 == number)
                show_station(page, overview, overview->roster.names[i]);
    page_table_end(page);
    buffer_append_text(&page->html, "</div>");
    if (page_count == 1)
        return;
    buffer_append_text(&page->html, "<p class='choices'>");
    if (number > 1)
        append_page_link(&page->html, overview, number - 1, "Previous");
    buffer_printf(&page->html, "<span>Page %zu of %zu</span>", number, page_count);
    if (number < page_count)
        append_page_link(&page->html, overview, number + 1, "Next");
    buffer_append_text(&page->html, "</p>");
}

static void show_overview(struct page *page, const struct overview *overview)
{
    enum { FEWEST_TO_SEARCH = 10 };
    frame_begin(page, "Stations");
    if (overview->roster.count >= FEWEST_TO_SEARCH || overview->filter[0]) {
        buffer_append_text(&page->html, "<form role='search'><input type='search' name='find' "
                                        "placeholder='Find a station' aria-label='Find a station' value='");
        text_append_html(&page->html, overview->filter);
        buffer_append_text(&page->html, "'></form>");
    }
    frame_begin_live(page, overview->service);
    if (overview->listed > 0) {
        show_totals(page, overview);
        show_stations(page, overview);
    } else if (overview->filter[0]) {
        page_text(page, "No station's name has \"%s\" in it.", overview->filter);
    } else {
        page_text(page,
                  "No station has connected yet. Each appears here as soon as it does. To set one up, see:");
        page_code(page, "slipcast enroll --help");
    }
    frame_end(page);
}

static enum http_flow produce(void *context, struct buffer *out)
{
    struct overview *overview = context;
    if (overview->looked_over < overview->roster.count) {
        look_over_slice(overview);
        return HTTP_MORE;
    }
    struct page page;
    show_overview(&page, overview);
    buffer_append(out, page.html.bytes, page.html.size);
    buffer_free(&page.html);
    return HTTP_END;
}

static void release(void *context)
{
    struct overview *overview = context;
    free(overview->roster.names);
    free(overview->troubles);
    free(overview);
}

void reply_fleet_page(struct service *service, struct http_request *request)
{
    const char *filter = http_query(request, "find");
    struct overview *overview = allocate(1, sizeof *overview);
    *overview = (struct overview){
        .service = service,
        .now_s = wall_clock_s(),
        .stale_after_s = fleet_stale_after_s(service->fleet),
        .page_number = query_count(request, "page", ARCHIVE_MAX_STATIONS, 1),
        .roster = fleet_roster(service->fleet, 0),
    };
    snprintf(overview->filter, sizeof overview->filter, "%s", filter ? filter : "");
    overview->troubles = allocate(overview->roster.count, sizeof *overview->troubles);
    http_reply_stream(request, HTTP_HTML, (struct http_source){produce, release, overview});
}
