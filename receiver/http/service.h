/* What HTTP handlers read from. They all run on one thread, so none may take more than a few milliseconds. */
#pragma once

#include "base/log.h"
#include "receiver/fleet.h"
#include "receiver/forecast_json.h"
#include "receiver/health.h"
#include "receiver/http/server.h"
#include "store/database.h"

struct service {
    struct fleet *fleet;
    struct health *health;
    struct database *db; /* this thread's reader, for receiver/archive.h and receiver/playback.h */
    struct http_server *server;
    size_t downloads, subscribers; /* histories and event streams being sent */
    struct forecast_memo memo;
    struct log_limit failures;
};

/* The station that the route's `*` names, to be released; or NULL, after answering 404. */
const struct station *service_station(struct service *service, struct http_request *request);

/* The query's `from` and `to`, both inclusive; or false, after answering 400. */
bool service_range(struct http_request *request, int64_t *from_s, int64_t *to_s);

/* Logs the error and answers 500. */
void service_fail_store(struct service *service, struct http_request *request, const struct error *err);
