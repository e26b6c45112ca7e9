#include "receiver/http/service.h"

#include "base/units.h"

#include <string.h>
#include <time.h>

const struct station *service_station(struct service *service, struct http_request *request)
{
    const struct station *station = fleet_find(service->fleet, http_wildcard(request));
    if (!station)
        http_fail(request, HTTP_NOT_FOUND,
                  "no station named '%s' has connected; /v1/stations lists those that have",
                  http_wildcard(request));
    return station;
}

/* `rest` follows the minutes: perhaps seconds, a fraction, and a zone. */
static bool parse_clock_end(const char *rest, struct tm *parts)
{
    if (*rest == ':')
        rest = strptime(rest, ":%S", parts);
    if (rest && *rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    /* A plus sign that was not escaped in the query arrives as a space. */
    char zone[8] = {0};
    if (!rest || strlen(rest) >= sizeof zone)
        return false;
    memcpy(zone, rest, strlen(rest) + 1);
    if (zone[0] == ' ')
        zone[0] = '+';
    rest = zone[0] ? strptime(zone, "%z", parts) : "";
    return rest && !*rest;
}

/* A date alone stands for its first second, or with `last` for its last. */
static bool parse_moment(const char *text, bool last, int64_t *time_s)
{
    struct error err;
    if (parse_integer(text, time_s, &err))
        return true;
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    if (!rest)
        return false;
    const int64_t day = days_from_date((struct date){parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday});
    if (date_from_days(day).day != parts.tm_mday)
        return false;
    *time_s = day * DAY_S;
    if (!*rest) {
        *time_s += last ? DAY_S - 1 : 0;
        return true;
    }
    rest = strchr("Tt ", *rest) ? strptime(rest + 1, "%H:%M", &parts) : NULL;
    if (!rest || !parse_clock_end(rest, &parts))
        return false;
    *time_s += parts.tm_hour * HOUR_S + parts.tm_min * MINUTE_S + parts.tm_sec - parts.tm_gmtoff;
    return true;
}

static bool read_bound(struct http_request *request, const char *name, bool last, int64_t *time_s)
{
    const char *text = http_query(request, name);
    if (!text || !*text || parse_moment(text, last, time_s))
        return true;
    http_fail(request, HTTP_BAD_REQUEST,
              "%s='%.64s' is not a time: write 2013-10-01T06:00:00Z, 2013-10-01, seconds since 1970 or a row "
              "number",
              name, text);
    return false;
}

bool service_range(struct http_request *request, int64_t *from_s, int64_t *to_s)
{
    *from_s = INT64_MIN;
    *to_s = INT64_MAX;
    if (!read_bound(request, "from", false, from_s) || !read_bound(request, "to", true, to_s))
        return false;
    if (*from_s > *to_s)
        http_fail(request, HTTP_BAD_REQUEST, "'from' is after 'to'");
    return *from_s <= *to_s;
}

void service_fail_store(struct service *service, struct http_request *request, const struct error *err)
{
    log_limited(&service->failures, LOG_LEVEL_ERROR, "cannot answer from the store: %s", err->message);
    http_fail(request, HTTP_INTERNAL_ERROR, "the store cannot be read; the receiver's log says why");
}
