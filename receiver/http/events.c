/* Server-Sent Events. Nothing is queued for a client: it has a revision, and whenever it can take more it
 * gets the forecasts that have changed since, as they are by then. */
#include "base/memory.h"
#include "base/units.h"
#include "receiver/forecast_json.h"
#include "receiver/http/routes.h"
#include "receiver/json_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Only writing finds out that a waiting client has gone. */
enum { HEARTBEAT_MS = 5000, MAX_SUBSCRIBERS = 200, SLICE_BYTES = 12000 };

struct subscriber {
    struct service *service;
    char only[STATION_NAME_MAX + 1]; /* empty for every station */
    uint64_t revision;
    struct roster roster; /* being sent, if it has names */
    size_t next;
    bool greeted, rested;
    int64_t written_ms;
};

static void append_event(struct subscriber *subscriber, const char *name, struct buffer *out)
{
    struct fleet *fleet = subscriber->service->fleet;
    const struct station *station = fleet_find(fleet, name);
    JSON_PUT(out, "event: forecast\ndata: ");
    forecast_json(station, wall_clock_s(), fleet_stale_after_s(fleet), &subscriber->service->memo, out);
    /* The id is where to resume, so it moves only with a round's last event. */
    const bool last = subscriber->only[0] || subscriber->next == subscriber->roster.count;
    if (last)
        buffer_printf(out, "\nid: %" PRIu64, subscriber->roster.revision);
    JSON_PUT(out, "\n\n");
    station_release(station);
}

static void append_changes(struct subscriber *subscriber, struct buffer *out)
{
    struct roster *roster = &subscriber->roster;
    while (subscriber->next < roster->count && out->size < SLICE_BYTES) {
        const char *name = roster->names[subscriber->next++];
        if (!subscriber->only[0] || !strcmp(name, subscriber->only))
            append_event(subscriber, name, out);
    }
    if (subscriber->next < roster->count)
        return;
    subscriber->revision = roster->revision;
    free(roster->names);
    *roster = (struct roster){0};
    subscriber->next = 0;
}

static enum http_flow produce(void *context, struct buffer *out)
{
    struct subscriber *subscriber = context;
    struct fleet *fleet = subscriber->service->fleet;
    if (!subscriber->greeted)
        JSON_PUT(out, "retry: 2000\n\n");
    subscriber->greeted = true;
    /* One round to each poll, however fast forecasts change. */
    if (!subscriber->roster.names && subscriber->rested && fleet_revision(fleet) != subscriber->revision) {
        subscriber->roster = fleet_roster(fleet, subscriber->revision);
        subscriber->rested = false;
    }
    if (subscriber->roster.names)
        append_changes(subscriber, out);
    if (!out->size && monotonic_ms() - subscriber->written_ms >= HEARTBEAT_MS)
        JSON_PUT(out, ":\n\n");
    if (!out->size) {
        subscriber->rested = true;
        return HTTP_WAIT;
    }
    subscriber->written_ms = monotonic_ms();
    return HTTP_MORE;
}

static void release(void *context)
{
    struct subscriber *subscriber = context;
    subscriber->service->subscribers--;
    free(subscriber->roster.names);
    free(subscriber);
}

static uint64_t first_revision(struct fleet *fleet, const struct http_request *request)
{
    const char *text = http_header(request, "Last-Event-ID");
    int64_t resumed;
    struct error err;
    if (!text || !parse_integer(text, &resumed, &err))
        return fleet_revision(fleet);
    /* Revision 1 is before every forecast; an id from the future is from before the clock was set back. */
    return resumed < 1 || (uint64_t)resumed > fleet_revision(fleet) ? 1 : (uint64_t)resumed;
}

static void get_events(void *context, struct http_request *request)
{
    struct service *service = context;
    const char *only = http_query(request, "station");
    struct error err;
    if (only && !station_name_check(only, &err)) {
        http_fail(request, HTTP_BAD_REQUEST, "%s", err.message);
        return;
    }
    if (service->subscribers >= MAX_SUBSCRIBERS) {
        http_fail(request, HTTP_UNAVAILABLE, "%d event streams are open already; for more listeners use MQTT",
                  MAX_SUBSCRIBERS);
        return;
    }
    struct subscriber *subscriber = allocate(1, sizeof *subscriber);
    *subscriber = (struct subscriber){
        .service = service, .revision = first_revision(service->fleet, request), .rested = true};
    snprintf(subscriber->only, sizeof subscriber->only, "%s", only ? only : "");
    service->subscribers++;
    http_reply_stream(request, "text/event-stream", (struct http_source){produce, release, subscriber});
}

void events_add_routes(struct service *service)
{
    http_route(service->server, "/v1/events", get_events, service);
}
