/* Private to dashboard/: its pages, and the parts that they share. */
#pragma once

#include "base/units.h"
#include "chart/page.h"
#include "receiver/archive.h"
#include "receiver/forecast.h"
#include "receiver/http/service.h"

void reply_fleet_page(struct service *service, struct http_request *request);
void reply_station_page(struct service *service, struct http_request *request, const char *name);

/* What is wrong with a station, the worst first. */
enum trouble {
    TROUBLE_NO_MODEL,
    TROUBLE_NO_READING,
    TROUBLE_STALE,
    TROUBLE_DEAD_INPUT,
    TROUBLE_ERROR_HIGH,
    TROUBLE_BITS_HIGH,
    TROUBLE_BITS_LOW,
    TROUBLE_NONE,
};

struct condition_now {
    bool has[TROUBLE_NONE];
    enum trouble worst;
    struct freshness freshness;
    struct score_verdict verdict; /* NaN without a model */
};

struct condition_now condition_of(const struct station *station, int64_t now_s, int64_t stale_after_s);

/* A coloured word or two. */
void append_badge(struct buffer *html, enum trouble trouble);

/* A page of the dashboard. What lies between frame_begin_live() and frame_end() is replaced as it changes. */
void frame_begin(struct page *page, const char *title);
void frame_begin_live(struct page *page, const struct service *service);
void frame_end(struct page *page);

/* Three significant digits, or a dash for what is not known. */
struct short_text figure_text(double value);

/* A whole number from the query, or `otherwise` if there is none from 1 to `most`. */
size_t query_count(const struct http_request *request, const char *name, size_t most, size_t otherwise);

/* Appends the prediction of the target with this index as plain text: "12.3 °C", "rain (80%)". */
void describe_prediction(struct buffer *text, const struct model *model, const struct forecast *forecast,
                         size_t index, size_t horizon);

/* The first target over the horizons, if there are several. */
void append_forecast_sparkline(struct buffer *html, const struct model *model,
                               const struct forecast *forecast);

void show_forecast(struct page *page, const struct model *model, const struct forecast *forecast);

/* Error, bits and billed bytes, day by day. */
void show_days(struct page *page, const struct station *station, const struct score_verdict *verdict,
               const struct day_list *list);

/* The unit of the model's errors: that of its one target, "bits", or "". */
const char *error_unit(const struct model *model);
