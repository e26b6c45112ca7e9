#include "base/memory.h"
#include "base/units.h"
#include "receiver/forecast_json.h"
#include "receiver/history_csv.h"
#include "receiver/http/routes.h"
#include "receiver/json_text.h"

#include <stdlib.h>
#include <string.h>

/* A slice is what other requests wait for. */
enum { MAX_DOWNLOADS = 64, SLICE_BYTES = 12000, SLICE_STEPS = 256 };

struct download {
    struct service *service;
    struct playback *playback;
    enum playback_view view;
    bool as_csv, begun, has_rows;
    struct history_csv *csv;
};

static void append_row(struct download *download, const struct playback_row *row, struct buffer *out)
{
    if (download->as_csv) {
        history_csv_row(download->csv, row, out);
        return;
    }
    buffer_append_text(out, download->has_rows ? ",\n" : "\n");
    playback_row_json(row, download->view, out);
    download->has_rows = true;
}

static enum http_flow produce(void *context, struct buffer *out)
{
    struct download *download = context;
    if (!download->begun && download->as_csv)
        download->csv = history_csv_begin(download->playback, download->view, out);
    else if (!download->begun)
        JSON_PUT(out, "[");
    download->begun = true;

    for (int steps = 0; steps < SLICE_STEPS && out->size < SLICE_BYTES; steps++) {
        struct playback_row row;
        struct error err;
        switch (playback_next(download->playback, &row, &err)) {
        case PLAYBACK_ROW:
            append_row(download, &row, out);
            break;
        case PLAYBACK_WORKING:
            break;
        case PLAYBACK_END:
            buffer_append_text(out, download->as_csv ? "" : "\n]\n");
            return HTTP_END;
        case PLAYBACK_FAILED:
            log_limited(&download->service->failures, LOG_LEVEL_ERROR, "cut a download short: %s",
                        err.message);
            return HTTP_BROKEN;
        }
    }
    return HTTP_MORE;
}

static void release(void *context)
{
    struct download *download = context;
    download->service->downloads--;
    history_csv_free(download->csv);
    playback_close(download->playback);
    free(download);
}

static bool read_view(struct http_request *request, enum playback_view *view)
{
    const char *text = http_query(request, "view");
    *view = text && !strcmp(text, "served") ? PLAYBACK_SERVED : PLAYBACK_DECODED;
    if (*view == PLAYBACK_SERVED || !text || !*text || !strcmp(text, "decoded"))
        return true;
    http_fail(request, HTTP_BAD_REQUEST, "view must be 'decoded' or 'served', not '%.64s'", text);
    return false;
}

static void start(struct service *service, struct http_request *request, bool as_csv)
{
    struct download download = {.service = service, .as_csv = as_csv};
    int64_t from_s, to_s;
    if (!read_view(request, &download.view) || !service_range(request, &from_s, &to_s))
        return;
    if (service->downloads >= MAX_DOWNLOADS) {
        http_fail(request, HTTP_UNAVAILABLE, "%d histories are being sent already; try again shortly",
                  MAX_DOWNLOADS);
        return;
    }
    const struct station *station = service_station(service, request);
    if (!station)
        return;
    /* Segments are deleted whole and in their own time, but the limit that clients see is exact. */
    const int64_t retention_s = service->health->retention_s;
    if (retention_s && station_has_times(station))
        from_s = MAX(from_s, wall_clock_s() - retention_s);
    struct error err;
    download.playback = playback_open(service->db, station, download.view, from_s, to_s, &err);
    station_release(station);
    if (!download.playback) {
        service_fail_store(service, request, &err);
        return;
    }
    service->downloads++;
    http_reply_stream(request, as_csv ? "text/csv; charset=utf-8" : HTTP_JSON,
                      (struct http_source){produce, release, duplicate(&download, 1, sizeof download)});
}

static void get_csv(void *context, struct http_request *request)
{
    start(context, request, true);
}

static void get_json(void *context, struct http_request *request)
{
    start(context, request, false);
}

void downloads_add_routes(struct service *service)
{
    http_route(service->server, "/v1/stations/*/predictions.csv", get_csv, service);
    http_route(service->server, "/v1/stations/*/predictions.json", get_json, service);
}
