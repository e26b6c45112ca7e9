#include "receiver/dashboard/dashboard.h"

#include "receiver/dashboard/pages.h"

extern const char embedded_dashboard_js[], embedded_dashboard_css[];

static void get_page(void *context, struct http_request *request)
{
    const char *name = http_query(request, "station");
    if (name)
        reply_station_page(context, request, name);
    else
        reply_fleet_page(context, request);
}

static void reply_text(struct http_request *request, const char *content_type, const char *text)
{
    struct buffer body = {0};
    buffer_append_text(&body, text);
    http_reply(request, HTTP_OK, content_type, &body);
}

static void get_script(void *context, struct http_request *request)
{
    (void)context;
    reply_text(request, "text/javascript; charset=utf-8", embedded_dashboard_js);
}

static void get_style(void *context, struct http_request *request)
{
    (void)context;
    reply_text(request, "text/css; charset=utf-8", embedded_dashboard_css);
}

void dashboard_add_routes(struct service *service)
{
    http_route(service->server, "/", get_page, service);
    http_route(service->server, "/dashboard.js", get_script, service);
    http_route(service->server, "/dashboard.css", get_style, service);
}
