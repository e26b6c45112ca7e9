#include "receiver/dashboard/pages.h"

#include "base/memory.h"

#include <math.h>
#include <stdio.h>

struct condition_now condition_of(const struct station *station, int64_t now_s, int64_t stale_after_s)
{
    const struct model *model = station->newest.model;
    struct condition_now now = {
        .freshness = forecast_freshness(station, now_s, stale_after_s),
        .verdict = {NAN, NAN, NAN, NAN, NAN, NAN, DRIFT_UNKNOWN, DRIFT_UNKNOWN},
    };
    if (model)
        now.verdict = score_judge(&station->trend, model);
    now.has[TROUBLE_NO_MODEL] = station->missing_model != 0;
    now.has[TROUBLE_NO_READING] = !model && !station->missing_model;
    now.has[TROUBLE_STALE] = model && now.freshness.stale;
    now.has[TROUBLE_DEAD_INPUT] = model && station->report.dead_count > 0;
    now.has[TROUBLE_ERROR_HIGH] = now.verdict.error_drift == DRIFT_HIGH;
    now.has[TROUBLE_BITS_HIGH] = now.verdict.bits_drift == DRIFT_HIGH;
    now.has[TROUBLE_BITS_LOW] = now.verdict.bits_drift == DRIFT_LOW;
    while (now.worst < TROUBLE_NONE && !now.has[now.worst])
        now.worst++;
    return now;
}

void append_badge(struct buffer *html, enum trouble trouble)
{
    static const char *const words[] = {
        [TROUBLE_NO_MODEL] = "model missing",
        [TROUBLE_NO_READING] = "no reading",
        [TROUBLE_STALE] = "stale",
        [TROUBLE_DEAD_INPUT] = "dead input",
        [TROUBLE_ERROR_HIGH] = "error high",
        [TROUBLE_BITS_HIGH] = "bits high",
        [TROUBLE_BITS_LOW] = "bits low",
        [TROUBLE_NONE] = "current",
    };
    const char *level = trouble == TROUBLE_NONE ? "good" : trouble <= TROUBLE_STALE ? "bad" : "doubtful";
    buffer_printf(html, "<span class='badge %s'>%s</span>", level, words[trouble]);
}

void frame_begin(struct page *page, const char *title)
{
    page_begin(page, title, NULL);
    buffer_append_text(&page->html, "<link rel='stylesheet' href='dashboard.css'>"
                                    "<script src='dashboard.js' defer></script>"
                                    "<nav><a href='./'>All stations</a><a href='openapi.json'>API</a>"
                                    "<span id='link' role='status'></span></nav>\n");
}

void frame_begin_live(struct page *page, const struct service *service)
{
    const struct health *health = service->health;
    buffer_append_text(&page->html, "<div id='live'>");
    if (health->store_failing)
        page_notice(page, "The store cannot be written, so stations are keeping their blocks. The receiver's "
                          "log says why.");
    if (health->store_set_aside)
        page_notice(
            page,
            "A damaged store was set aside. History before then is missing until a backup is restored.");
    if (health->mqtt_wanted && !health->mqtt_connected)
        page_notice(page, "The MQTT broker cannot be reached, so forecasts are not being published there.");
}

void frame_end(struct page *page)
{
    buffer_append_text(&page->html, "</div>");
    page_end(page);
}

struct short_text figure_text(double value)
{
    struct short_text shown = {"–"};
    if (isfinite(value) && (fabs(value) >= 1e7 || (fabs(value) < 1e-3 && value != 0)))
        snprintf(shown.text, sizeof shown.text, "%.3g", value);
    else if (isfinite(value))
        snprintf(shown.text, sizeof shown.text, "%.*f",
                 value == 0 ? 0 : (int)fmax(2 - floor(log10(fabs(value))), 0), value);
    return shown;
}

size_t query_count(const struct http_request *request, const char *name, size_t most, size_t otherwise)
{
    const char *text = http_query(request, name);
    int64_t count;
    struct error err;
    return text && parse_integer(text, &count, &err) && count >= 1 && (uint64_t)count <= most ? (size_t)count
                                                                                              : otherwise;
}

const char *error_unit(const struct model *model)
{
    if (model->class_count)
        return "bits";
    return model->target_count == 1 ? target_unit(&model->targets[0], model->schema) : "";
}
