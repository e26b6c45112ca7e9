/* Prometheus's text format. The only label from outside is a station's name, which needs no escaping. */
#include "base/memory.h"
#include "base/units.h"
#include "receiver/forecast.h"
#include "receiver/http/routes.h"

#include <math.h>
#include <stdlib.h>

enum { STATIONS_A_SLICE = 200 };

struct family {
    const char *name, *type, *help;
};

enum measure {
    CONNECTED,
    STALE,
    AGE,
    LAST_SEEN,
    MODEL_MISSING,
    READINGS,
    PAYLOAD,
    BOUND,
    STREAM,
    BILLED,
    CONNECTIONS,
    GAPS,
    SKIPPED,
    DEAD,
    SERVED_ERROR,
    MODEL_ERROR,
    PERSISTENCE_ERROR,
    EXPECTED_ERROR,
    ERROR_DRIFT,
    RATE_DRIFT,
    MEASURES,
};

/* Prometheus wants base units, so bits are given as bytes. */
static const struct family families[MEASURES] = {
    [CONNECTED] = {"station_connected", "gauge", "1 while the station has a connection open."},
    [STALE] = {"station_stale", "gauge", "1 if its newest reading is too old, or there is none."},
    [AGE] = {"station_reading_age_seconds", "gauge", "Age of its newest reading."},
    [LAST_SEEN] = {"station_last_seen_timestamp_seconds", "gauge", "When it was last heard from."},
    [MODEL_MISSING] = {"station_model_missing", "gauge", "1 while its blocks wait for a model."},
    [READINGS] = {"station_readings_total", "counter", "Readings stored."},
    [PAYLOAD] = {"station_payload_bytes_total", "counter", "Coded size of its messages, before framing."},
    [BOUND] = {"station_bound_bytes_total", "counter", "I(X;M) of those messages, as training rated it."},
    [STREAM] = {"station_stream_bytes_total", "counter",
                "Bytes of its TCP streams, both ways, TLS included."},
    [BILLED] = {"station_billed_bytes_total", "counter", "Bytes of its IP packets, both ways."},
    [CONNECTIONS] = {"station_connections_total", "counter", "Authenticated connections."},
    [GAPS] = {"station_gaps_total", "counter", "Runs of readings that cannot be recovered."},
    [SKIPPED] = {"station_skipped_lines_total", "counter", "Input lines that the sender could not use."},
    [DEAD] = {"station_dead_inputs", "gauge", "Inputs that have been missing or stuck for a day."},
    [SERVED_ERROR] = {"station_served_error", "gauge",
                      "Recent RMSE or cross-entropy of what clients were told."},
    [MODEL_ERROR] = {"station_model_error", "gauge", "The same with no wait and no quantizer."},
    [PERSISTENCE_ERROR] = {"station_persistence_error", "gauge", "The same for repeating the last value."},
    [EXPECTED_ERROR] = {"station_expected_error", "gauge", "The error that training measured."},
    [ERROR_DRIFT] = {"station_error_drift", "gauge", "1 if the model does much worse than in training."},
    [RATE_DRIFT] = {"station_rate_drift", "gauge",
                    "1 if readings cost much more than in training, -1 if much less."},
};

struct scrape {
    struct service *service;
    struct roster roster;
    int64_t now_s;
    enum measure measure;
    size_t next;
};

static double drift_value(enum drift drift)
{
    if (drift == DRIFT_UNKNOWN)
        return NAN;
    return (drift == DRIFT_HIGH) - (drift == DRIFT_LOW);
}

static double score_value(enum measure measure, const struct station *station)
{
    if (!station->newest.model)
        return NAN;
    const struct score_verdict verdict = score_judge(&station->trend, station->newest.model);
    const double values[MEASURES] = {
        [SERVED_ERROR] = verdict.served_error,
        [MODEL_ERROR] = verdict.model_error,
        [PERSISTENCE_ERROR] = verdict.persistence_error,
        [EXPECTED_ERROR] = verdict.expected_error,
        [ERROR_DRIFT] = drift_value(verdict.error_drift),
        [RATE_DRIFT] = drift_value(verdict.bits_drift),
    };
    return values[measure];
}

/* NaN leaves the station out. */
static double value_of(const struct scrape *scrape, const struct station *station)
{
    if (scrape->measure >= SERVED_ERROR)
        return score_value(scrape->measure, station);
    const struct freshness freshness =
        forecast_freshness(station, scrape->now_s, fleet_stale_after_s(scrape->service->fleet));
    const double values[SERVED_ERROR] = {
        [CONNECTED] = station->connected,
        [STALE] = freshness.stale,
        [AGE] = station->newest.model ? (double)freshness.age_s : NAN,
        [LAST_SEEN] = station->last_seen_s ? (double)station->last_seen_s : NAN,
        [MODEL_MISSING] = station->missing_model != 0,
        [READINGS] = (double)station->total.readings,
        [PAYLOAD] = station->total.payload_bits / 8,
        [BOUND] = station->total.bound_bits / 8,
        [STREAM] = (double)station->total.traffic.stream_bytes,
        [BILLED] = (double)station->total.traffic.billed_bytes,
        [CONNECTIONS] = (double)station->connections,
        [GAPS] = (double)station->gaps,
        [SKIPPED] = (double)station->total.skipped_lines,
        [DEAD] = (double)station->report.dead_count,
    };
    return values[scrape->measure];
}

static void introduce(const struct family *family, struct buffer *out)
{
    buffer_printf(out, "# HELP slipcast_%s %s\n# TYPE slipcast_%s %s\n", family->name, family->help,
                  family->name, family->type);
}

static void append_receiver(const struct scrape *scrape, struct buffer *out)
{
    const struct health *health = scrape->service->health;
    const struct {
        struct family family;
        double value;
    } samples[] = {
        {{"start_time_seconds", "gauge", "When the receiver started."}, (double)health->started_s},
        {{"stations", "gauge", "Stations in the store."}, (double)scrape->roster.count},
        {{"connected_stations", "gauge", "Authenticated connections that are open."},
         (double)health->connected_stations},
        {{"refused_connections_total", "counter", "Connections that ended without proving a key."},
         (double)health->refused_connections},
        {{"blocks_total", "counter", "Blocks committed."}, (double)health->blocks},
        {{"commits_total", "counter", "Commits that succeeded."}, (double)health->commits},
        {{"failed_commits_total", "counter", "Commits that failed."}, (double)health->failed_commits},
        {{"store_failing", "gauge", "1 while the store cannot be written."}, health->store_failing},
        {{"store_set_aside", "gauge", "1 while a corrupt store lies in the state folder."},
         health->store_set_aside},
        {{"http_requests_total", "counter", "HTTP requests."},
         (double)http_request_count(scrape->service->server)},
        {{"event_streams", "gauge", "Open event streams."}, (double)scrape->service->subscribers},
        {{"mqtt_connected", "gauge", "1 while the MQTT broker is connected."},
         health->mqtt_wanted ? (double)health->mqtt_connected : NAN},
    };
    introduce(&(struct family){"build_info", "gauge", "The receiver's version."}, out);
    buffer_append_text(out, "slipcast_build_info{version=\"" SLIPCAST_VERSION "\"} 1\n");
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        if (isnan(samples[i].value))
            continue;
        introduce(&samples[i].family, out);
        buffer_printf(out, "slipcast_%s %.0f\n", samples[i].family.name, samples[i].value);
    }
}

static enum http_flow produce(void *context, struct buffer *out)
{
    struct scrape *scrape = context;
    const struct family *family = &families[scrape->measure];
    if (!scrape->next && !scrape->measure)
        append_receiver(scrape, out);
    if (!scrape->next)
        introduce(family, out);
    for (size_t done = 0; done < STATIONS_A_SLICE && scrape->next < scrape->roster.count; done++) {
        const struct station *station =
            fleet_find(scrape->service->fleet, scrape->roster.names[scrape->next++]);
        const double value = value_of(scrape, station);
        if (!isnan(value))
            buffer_printf(out, "slipcast_%s{station=\"%s\"} %.13g\n", family->name, station->name, value);
        station_release(station);
    }
    if (scrape->next < scrape->roster.count)
        return HTTP_MORE;
    scrape->next = 0;
    return ++scrape->measure < MEASURES ? HTTP_MORE : HTTP_END;
}

static void release(void *context)
{
    struct scrape *scrape = context;
    free(scrape->roster.names);
    free(scrape);
}

static void get_metrics(void *context, struct http_request *request)
{
    struct service *service = context;
    const struct scrape scrape = {
        .service = service, .roster = fleet_roster(service->fleet, 0), .now_s = wall_clock_s()};
    http_reply_stream(request, "text/plain; version=0.0.4; charset=utf-8",
                      (struct http_source){produce, release, duplicate(&scrape, 1, sizeof scrape)});
}

void metrics_add_routes(struct service *service)
{
    http_route(service->server, "/metrics", get_metrics, service);
}
