/* The dashboard: the fleet at /, and one station at /?station=NAME.
 *
 * Pages are made whole on the server, charts included, and work without a script. dashboard.js only fetches
 * the page again when the event stream says that something has changed. Links are relative, so a proxy may
 * add a prefix. */
#pragma once

#include "receiver/http/service.h"

void dashboard_add_routes(struct service *service);
