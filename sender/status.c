#include "sender/status.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "store/folder.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { REPLY_MAX_BYTES = 8192, REPLY_TIMEOUT_S = 5 };

struct status_server {
    uv_poll_t poll;
    int fd;
    void (*describe)(void *context, struct buffer *out);
    void *context;
};

static void append_json(const json_t *value, size_t flags, struct buffer *out)
{
    char *text = json_dumps(value, flags);
    buffer_printf(out, "%s\n", text);
    free(text);
}

void status_describe(struct outbox *outbox, const struct totals *totals, bool running, const char *problem,
                     struct buffer *out)
{
    const struct queue *queue = outbox_queue(outbox);
    const struct {
        const char *key;
        int64_t value;
        bool none_if_zero;
    } figures[] = {
        {"backlog_blocks", (int64_t)(queue->next - queue->sent), false},
        {"backlog_readings", outbox_readings_from(outbox, queue->sent), false},
        {"unacknowledged_blocks", (int64_t)(queue->sent - queue->acknowledged), false},
        {"open_readings", totals->open_readings, false},
        {"last_delivery_s", totals->last_delivery_s, true},
        {"last_reading_s", totals->last_reading_s, true},
        {"month_bytes", totals->cycle_bytes, false},
        {"budget_bytes", totals->cap_bytes, true},
        {"month_end_s", totals->cycle_end_s, true},
        {"readings", totals->readings, false},
        {"payload_bits", (int64_t)(totals->payload_bits + 0.5), false},
        {"stream_bytes", totals->stream_bytes, false},
        {"billed_bytes", totals->billed_bytes, false},
        {"bad_lines", totals->bad_lines, false},
        {"repeated_rows", totals->repeated_rows, false},
        {"wild_rows", totals->wild_rows, false},
    };
    char *text = problem ? text_to_utf8(problem) : NULL;
    json_t *status = json_pack("{s:b, s:s?}", "running", running, "problem", text);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_object_set_new(
            status, figures[i].key,
            figures[i].none_if_zero && figures[i].value == 0 ? json_null() : json_integer(figures[i].value));
    append_json(status, JSON_COMPACT, out);
    json_decref(status);
    free(text);
}

/* An abstract name, so that it needs no disk and leaves nothing behind. Returns its length, or 0. */
static socklen_t socket_name(const char *folder, struct sockaddr_un *name)
{
    struct stat status;
    if (stat(folder, &status) != 0)
        return 0;
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(name->sun_path + 1, sizeof name->sun_path - 1, "slipcast-sender/%llx/%llx",
                          (unsigned long long)status.st_dev, (unsigned long long)status.st_ino);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

/* Any user may bind or connect to an abstract name. */
static bool peer_is(int fd, uid_t user)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && (peer.uid == 0 || peer.uid == user);
}

static void on_enquiry(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct status_server *server = poll->data;
    int fd = accept4(server->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    if (peer_is(fd, geteuid())) {
        struct buffer reply = {0};
        server->describe(server->context, &reply);
        send(fd, reply.bytes, reply.size, MSG_NOSIGNAL);
        buffer_free(&reply);
    }
    close(fd);
}

struct status_server *status_serve(uv_loop_t *loop, const char *folder,
                                   void (*describe)(void *context, struct buffer *out), void *context)
{
    struct status_server *server = allocate(1, sizeof *server);
    struct sockaddr_un name;
    socklen_t size = socket_name(folder, &name);
    server->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (server->fd < 0 || size == 0 || bind(server->fd, (struct sockaddr *)&name, size) != 0 ||
        listen(server->fd, SOMAXCONN) != 0 || uv_poll_init(loop, &server->poll, server->fd) != 0) {
        if (server->fd >= 0)
            close(server->fd);
        free(server);
        return NULL;
    }
    server->describe = describe;
    server->context = context;
    server->poll.data = server;
    uv_poll_start(&server->poll, UV_READABLE, on_enquiry);
    return server;
}

static void on_server_closed(uv_handle_t *poll)
{
    struct status_server *server = poll->data;
    close(server->fd);
    free(server);
}

void status_server_close(struct status_server *server)
{
    if (server)
        uv_close((uv_handle_t *)&server->poll, on_server_closed);
}

static bool ask_daemon(const char *folder, struct buffer *reply)
{
    struct sockaddr_un name;
    struct stat status;
    struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_S};
    socklen_t size = socket_name(folder, &name);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    if (size > 0 && stat(folder, &status) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
        connect(fd, (struct sockaddr *)&name, size) == 0 && peer_is(fd, status.st_uid)) {
        ssize_t got = recv(fd, buffer_extend(reply, REPLY_MAX_BYTES), REPLY_MAX_BYTES, 0);
        buffer_truncate(reply, (size_t)MAX(got, 0));
    }
    close(fd);
    return reply->size > 0;
}

static bool read_store(const char *folder, bool running, int64_t now_s, struct buffer *reply,
                       struct error *err)
{
    struct outbox *outbox = outbox_open(folder, DATABASE_READ, err);
    if (!outbox)
        return FAIL_WITHIN(err, "cannot read a sender's state in %s", folder);
    struct totals totals;
    totals_restore(&totals, outbox_part(outbox, PART_TOTALS));
    if (totals.cycle_end_s <= now_s)
        totals.cycle_bytes = totals.cycle_end_s = 0;
    status_describe(outbox, &totals, running, NULL, reply);
    outbox_close(outbox);
    return true;
}

static int64_t figure(const json_t *status, const char *key)
{
    return json_integer_value(json_object_get(status, key));
}

static void print_time(const char *label, int64_t time_s, int64_t now_s, struct buffer *out)
{
    if (time_s == 0)
        buffer_printf(out, "%-18snone\n", label);
    else if (time_s > now_s)
        buffer_printf(out, "%-18s%s\n", label, format_time(time_s).text);
    else
        buffer_printf(out, "%-18s%s, %s ago\n", label, format_time(time_s).text,
                      format_age((double)(now_s - time_s)).text);
}

static void print_for_people(const json_t *status, int64_t now_s, struct buffer *out)
{
#define COUNT(key) format_count(figure(status, key)).text
#define BYTES(key) format_bytes((double)figure(status, key)).text
    buffer_printf(out, "sender            %s\n",
                  json_is_true(json_object_get(status, "running")) ? "running" : "stopped");
    const char *problem = json_string_value(json_object_get(status, "problem"));
    if (problem) {
        buffer_append_text(out, "problem           ");
        text_append_printable(out, problem);
        buffer_append_text(out, "\n");
    }
    buffer_printf(out, "backlog           %s readings in %s blocks\n", COUNT("backlog_readings"),
                  COUNT("backlog_blocks"));
    buffer_printf(out, "open block        %s readings\n", COUNT("open_readings"));
    buffer_printf(out, "unacknowledged    %s blocks\n", COUNT("unacknowledged_blocks"));
    print_time("last delivery", figure(status, "last_delivery_s"), now_s, out);
    print_time("last reading", figure(status, "last_reading_s"), now_s, out);
    buffer_printf(out, "bytes this month  %s", BYTES("month_bytes"));
    if (figure(status, "budget_bytes") > 0)
        buffer_printf(out, " of %s", BYTES("budget_bytes"));
    if (figure(status, "month_end_s") > 0)
        buffer_printf(out, ", until %s", format_time(figure(status, "month_end_s")).text);
    buffer_printf(out, "\nin all            %s readings, %s payload bits, %s stream bytes, %s billed bytes\n",
                  COUNT("readings"), COUNT("payload_bits"), COUNT("stream_bytes"), COUNT("billed_bytes"));
    buffer_printf(out, "skipped           %s bad lines, %s repeated rows, %s rows with a wild time\n",
                  COUNT("bad_lines"), COUNT("repeated_rows"), COUNT("wild_rows"));
#undef COUNT
#undef BYTES
}

bool status_report(const char *folder, bool json, int64_t now_s, struct buffer *out, struct error *err)
{
    if (!file_exists(folder))
        return FAIL(err, "%s does not exist, so no sender has run with this --state", folder);
    struct buffer reply = {0};
    bool running = folder_is_locked(folder);
    bool ok = (running && ask_daemon(folder, &reply)) || read_store(folder, running, now_s, &reply, err);
    json_t *status = ok ? json_loads(buffer_text(&reply), 0, NULL) : NULL;
    if (ok && !status)
        ok = FAIL(err, "the running sender's answer cannot be read");
    if (ok && json)
        append_json(status, JSON_INDENT(2), out);
    else if (ok)
        print_for_people(status, now_s, out);
    json_decref(status);
    buffer_free(&reply);
    return ok;
}
