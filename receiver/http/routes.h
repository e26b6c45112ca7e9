/* The API's handlers, a file to each group. openapi.json describes them all. */
#pragma once

#include "receiver/http/service.h"

/* Stations, forecasts, days and gaps; also /healthz and /openapi.json. */
void stations_add_routes(struct service *service);

/* predictions.csv and predictions.json. */
void downloads_add_routes(struct service *service);

void metrics_add_routes(struct service *service);

/* Its streams look for changes at each http_server_wake(). */
void events_add_routes(struct service *service);
