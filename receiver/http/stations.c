#include "base/memory.h"
#include "base/units.h"
#include "receiver/archive.h"
#include "receiver/forecast.h"
#include "receiver/forecast_json.h"
#include "receiver/http/routes.h"
#include "receiver/json_text.h"

#include <math.h>
#include <stdlib.h>

enum { STATIONS_A_SLICE = 8, MAX_DAYS = 400, MAX_GAPS = 400 };

extern const char embedded_openapi_json[];

static void reply_json(struct http_request *request, unsigned status, json_t *value)
{
    struct buffer body = {0};
    json_append(&body, value);
    JSON_PUT(&body, "\n");
    http_reply(request, status, HTTP_JSON, &body);
}

static void set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value);
}

static json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)count);
}

static json_t *json_model(uint64_t id)
{
    char text[MODEL_ID_TEXT];
    model_id_text(id, text);
    return id ? json_string(text) : json_null();
}

static json_t *json_time_or_row(const struct station *station, int64_t time_s)
{
    return station_has_times(station) ? json_time(time_s) : json_integer(time_s);
}

static void set_counts(json_t *object, const struct tally *tally)
{
    set(object, "readings", json_count(tally->readings));
    set(object, "payload_bits", json_finite(tally->payload_bits));
    set(object, "payload_bits_per_reading", json_finite(tally->payload_bits / (double)tally->readings));
    set(object, "bound_bits_per_reading", json_finite(tally->bound_bits / (double)tally->readings));
    set(object, "stream_bytes", json_count(tally->traffic.stream_bytes));
    set(object, "billed_bytes", json_count(tally->traffic.billed_bytes));
    set(object, "skipped_lines", json_count(tally->skipped_lines));
}

static json_t *errors_json(double served, double model, double persistence)
{
    return json_pack("{so so so}", "served", json_finite(served), "model", json_finite(model), "persistence",
                     json_finite(persistence));
}

static void set_scores(json_t *object, const struct station *station)
{
    const struct model *model = station->newest.model;
    json_t *dead = json_array(), *error = json_null(), *bits = json_null();
    if (model) {
        const struct score_verdict verdict = score_judge(&station->trend, model);
        error = errors_json(verdict.served_error, verdict.model_error, verdict.persistence_error);
        set(error, "expected", json_finite(verdict.expected_error));
        set(error, "measure", json_string(model->class_count ? "cross_entropy_bits" : "rmse"));
        set(error, "drift", json_string(drift_name(verdict.error_drift)));
        bits = json_pack("{so so ss}", "recent", json_finite(verdict.bits_per_reading), "expected",
                         json_finite(verdict.expected_bits_per_reading), "drift",
                         drift_name(verdict.bits_drift));
        for (size_t i = 0; i < MIN(station->report.dead_count, SCORE_MAX_DEAD); i++)
            json_array_append_new(dead, json_user_text(model->schema->columns[station->report.dead[i]].name));
    }
    set(object, "error", error);
    set(object, "bits", bits);
    set(object, "dead_inputs", dead);
}

static json_t *station_json(struct service *service, const struct station *station)
{
    const struct model *model = station->newest.model;
    const struct freshness freshness =
        forecast_freshness(station, wall_clock_s(), fleet_stale_after_s(service->fleet));
    json_t *object = json_pack("{ss sb}", "name", station->name, "connected", station->connected);
    set(object, "first_seen", station->first_seen_s ? json_time(station->first_seen_s) : json_null());
    set(object, "last_seen", station->last_seen_s ? json_time(station->last_seen_s) : json_null());
    set(object, "last_reading",
        model ? json_time_or_row(station, serving_time_s(station->newest.state)) : json_null());
    set(object, "age_s", model ? json_integer(freshness.age_s) : json_null());
    set(object, "stale", json_boolean(freshness.stale));
    set(object, "model", json_model(model ? model->id : 0));
    set(object, "missing_model", json_model(station->missing_model));
    set_counts(object, &station->total);
    set(object, "blocks", json_count(station->blocks));
    set(object, "connections", json_count(station->connections));
    set(object, "gaps", json_count(station->gaps));
    set(object, "lost_blocks", json_count(station->lost_blocks));
    set_scores(object, station);
    return object;
}

struct listing {
    struct service *service;
    struct roster roster;
    size_t next;
};

static enum http_flow list_some(void *context, struct buffer *out)
{
    struct listing *listing = context;
    if (!listing->next)
        JSON_PUT(out, "[");
    for (size_t done = 0; done < STATIONS_A_SLICE && listing->next < listing->roster.count; done++) {
        buffer_append_text(out, listing->next ? ",\n" : "\n");
        const struct station *station =
            fleet_find(listing->service->fleet, listing->roster.names[listing->next++]);
        json_append(out, station_json(listing->service, station));
        station_release(station);
    }
    if (listing->next < listing->roster.count)
        return HTTP_MORE;
    JSON_PUT(out, "\n]\n");
    return HTTP_END;
}

static void free_listing(void *context)
{
    struct listing *listing = context;
    free(listing->roster.names);
    free(listing);
}

static void get_stations(void *context, struct http_request *request)
{
    struct service *service = context;
    const struct listing listing = {service, fleet_roster(service->fleet, 0), 0};
    http_reply_stream(request, HTTP_JSON,
                      (struct http_source){list_some, free_listing, duplicate(&listing, 1, sizeof listing)});
}

static void get_station(void *context, struct http_request *request)
{
    const struct station *station = service_station(context, request);
    if (station)
        reply_json(request, HTTP_OK, station_json(context, station));
    station_release(station);
}

static void get_forecast(void *context, struct http_request *request)
{
    struct service *service = context;
    const struct station *station = service_station(service, request);
    if (!station)
        return;
    struct buffer body = {0};
    if (forecast_json(station, wall_clock_s(), fleet_stale_after_s(service->fleet), &service->memo, &body)) {
        JSON_PUT(&body, "\n");
        http_reply(request, HTTP_OK, HTTP_JSON, &body);
    } else {
        http_fail(request, HTTP_NOT_FOUND, "%s has delivered no reading yet", station->name);
    }
    station_release(station);
}

static json_t *day_json(const struct tally *day)
{
    json_t *object = json_pack("{ss#}", "day", format_time(day->day * DAY_S).text, 10);
    set_counts(object, day);
    set(object, "error",
        day->scored ? errors_json(day->served_error, day->model_error, day->persistence_error) : json_null());
    return object;
}

static void get_days(void *context, struct http_request *request)
{
    struct service *service = context;
    int64_t from_s, to_s;
    const struct station *station =
        service_range(request, &from_s, &to_s) ? service_station(service, request) : NULL;
    if (!station)
        return;
    struct day_list list;
    struct error err;
    if (archive_read_days(service->db, station, floor_divide(from_s, DAY_S), floor_divide(to_s, DAY_S),
                          MAX_DAYS, &list, &err)) {
        json_t *days = json_array();
        for (size_t i = 0; i < list.count; i++)
            json_array_append_new(days, day_json(&list.days[i]));
        reply_json(request, HTTP_OK, days);
    } else {
        service_fail_store(service, request, &err);
    }
    free(list.days);
    station_release(station);
}

static json_t *gap_json(const struct station *station, const struct gap *gap)
{
    return json_pack("{so so so so}", "after",
                     gap->has_start ? json_time_or_row(station, gap->start_s) : json_null(), "before",
                     json_time_or_row(station, gap->end_s), "lost_blocks",
                     gap->lost_blocks ? json_count(gap->lost_blocks) : json_null(), "noticed_at",
                     json_time(gap->noticed_s));
}

static void get_gaps(void *context, struct http_request *request)
{
    struct service *service = context;
    const struct station *station = service_station(service, request);
    if (!station)
        return;
    struct gap_list list;
    struct error err;
    if (archive_read_gaps(service->db, station, MAX_GAPS, &list, &err)) {
        json_t *gaps = json_array();
        for (size_t i = 0; i < list.count; i++)
            json_array_append_new(gaps, gap_json(station, &list.gaps[i]));
        reply_json(request, HTTP_OK, gaps);
    } else {
        service_fail_store(service, request, &err);
    }
    free(list.gaps);
    station_release(station);
}

static void get_health(void *context, struct http_request *request)
{
    const struct service *service = context;
    if (service->health->store_failing)
        http_fail(request, HTTP_UNAVAILABLE,
                  "the store cannot be written, so stations keep their blocks; the log says why");
    else
        reply_json(request, HTTP_OK, json_pack("{ss}", "status", "ok"));
}

static void get_openapi(void *context, struct http_request *request)
{
    (void)context;
    struct buffer body = {0};
    buffer_append_text(&body, embedded_openapi_json);
    http_reply(request, HTTP_OK, HTTP_JSON, &body);
}

void stations_add_routes(struct service *service)
{
    http_route(service->server, "/v1/stations/*/forecast", get_forecast, service);
    http_route(service->server, "/v1/stations/*/days", get_days, service);
    http_route(service->server, "/v1/stations/*/gaps", get_gaps, service);
    http_route(service->server, "/v1/stations/*", get_station, service);
    http_route(service->server, "/v1/stations", get_stations, service);
    http_route(service->server, "/openapi.json", get_openapi, service);
    http_route_public(service->server, "/healthz", get_health, service);
}
