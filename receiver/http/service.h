/* What HTTP handlers read from. They all run on one thread, so none may take more than a few milliseconds. */
#pragma once

#include "receiver/fleet.h"
#include "receiver/http/server.h"
#include "receiver/health.h"
#include "store/database.h"

struct service {
    struct fleet *fleet;
    struct health *health;
    struct database *db; /* this thread's reader, for receiver/archive.h and receiver/playback.h */
    struct http_server *server;
    size_t downloads; /* histories being streamed */
};

/* The station that the route's `*` names, to be released; or NULL, after answering 404. */
const struct station *service_station(struct service *service, struct http_request *request);
