#include "receiver/publisher.h"

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "link/address.h"
#include "receiver/forecast_json.h"

#include <errno.h>
#include <mosquitto.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KEEPALIVE_S = 30, POLL_MS = 100, FIRST_RETRY_MS = 250, LAST_RETRY_MS = 30000 };

struct publisher {
    struct fleet *fleet;
    struct health *health;
    struct mosquitto *client;
    struct address broker;
    char *prefix, *status_topic;
    pthread_t thread;
    atomic_bool stopping;

    bool connected;
    int refusal; /* the broker's reason, if it gave one */

    uint64_t revision;
    struct roster roster; /* being published, if it has names */
    size_t next;
    struct log_limit reports;
};

/* The caller frees *password, which is NULL without a file. */
static bool read_password(const struct publisher_settings *settings, char **password, struct error *err)
{
    struct buffer file = {0};
    const bool ok = !settings->password_file || file_read(settings->password_file, 4096, &file, err);
    const char *text = buffer_text(&file);
    *password = ok && settings->password_file ? text_printf("%.*s", (int)strcspn(text, "\r\n"), text) : NULL;
    buffer_free(&file);
    return ok;
}

bool publisher_check(const struct publisher_settings *settings, struct error *err)
{
    if (!settings->broker)
        return !(settings->user || settings->password_file || settings->ca_file) ||
               FAIL_USAGE(err, "--mqtt-user, --mqtt-password-file and --mqtt-ca need --mqtt HOST:PORT");
    struct address broker;
    if (!address_parse(settings->broker, &broker, err))
        return FAIL_WITHIN(err, "--mqtt");
    if (!broker.host[0])
        return FAIL_USAGE(err, "--mqtt needs a host, as in localhost:1883");
    const char *prefix = settings->prefix;
    if (!*prefix || *prefix == '$' || strlen(prefix) > 1000 || mosquitto_pub_topic_check(prefix) ||
        mosquitto_validate_utf8(prefix, (int)strlen(prefix)))
        return FAIL_USAGE(err, "--mqtt-prefix must be a topic without + or #, such as weather/slipcast");
    if (settings->password_file && !settings->user)
        return FAIL_USAGE(err, "--mqtt-password-file needs --mqtt-user");
    if (settings->ca_file && access(settings->ca_file, R_OK))
        return FAIL(err, "cannot read %s: %s", settings->ca_file, strerror(errno));
    char *password;
    const bool ok = read_password(settings, &password, err);
    free(password);
    return ok;
}

static void publish(struct publisher *publisher, const char *topic, const char *text)
{
    mosquitto_publish(publisher->client, NULL, topic, (int)strlen(text), text, 0, true);
}

static void on_connect(struct mosquitto *client, void *context, int refusal)
{
    (void)client;
    struct publisher *publisher = context;
    publisher->refusal = refusal;
    if (refusal)
        return;
    publisher->health->mqtt_connected = publisher->connected = true;
    log_limited(&publisher->reports, LOG_LEVEL_INFO, "publishing forecasts to MQTT at %s:%s",
                publisher->broker.host, publisher->broker.port);
    publish(publisher, publisher->status_topic, "online");
}

static void publish_station(struct publisher *publisher, const char *name)
{
    const struct station *station = fleet_find(publisher->fleet, name);
    struct buffer json = {0};
    if (forecast_json(station, wall_clock_s(), fleet_stale_after_s(publisher->fleet), NULL, &json)) {
        char *topic = text_printf("%s/%s/forecast", publisher->prefix, name);
        publish(publisher, topic, buffer_text(&json));
        free(topic);
    }
    buffer_free(&json);
    station_release(station);
}

static void end_round(struct publisher *publisher, uint64_t revision)
{
    free(publisher->roster.names);
    publisher->roster = (struct roster){0};
    publisher->next = 0;
    publisher->revision = revision;
}

/* Only while the socket takes it, so that nothing piles up in the library. */
static void publish_changes(struct publisher *publisher)
{
    struct roster *roster = &publisher->roster;
    if (!roster->names && fleet_revision(publisher->fleet) != publisher->revision)
        *roster = fleet_roster(publisher->fleet, publisher->revision);
    if (!roster->names)
        return;
    while (publisher->next < roster->count && !mosquitto_want_write(publisher->client) &&
           !publisher->stopping)
        publish_station(publisher, roster->names[publisher->next++]);
    if (publisher->next == roster->count)
        end_round(publisher, roster->revision);
}

/* Runs one connection to its end, and returns the library's reason. */
static int converse(struct publisher *publisher)
{
    publisher->connected = false;
    publisher->refusal = 0;
    end_round(publisher, 0);
    int status = mosquitto_connect_async(publisher->client, publisher->broker.host,
                                         (int)strtol(publisher->broker.port, NULL, 10), KEEPALIVE_S);
    for (int64_t published_ms = 0; !status && !publisher->stopping;) {
        status = mosquitto_loop(publisher->client, POLL_MS, 1);
        if (status || !publisher->connected ||
            (!publisher->roster.names && monotonic_ms() - published_ms < POLL_MS / 2))
            continue;
        publish_changes(publisher);
        published_ms = monotonic_ms();
    }
    publisher->health->mqtt_connected = false;
    return status;
}

static void *run(void *context)
{
    struct publisher *publisher = context;
    for (int retry_ms = FIRST_RETRY_MS; !publisher->stopping; retry_ms = MIN(2 * retry_ms, LAST_RETRY_MS)) {
        const int status = converse(publisher);
        if (!status)
            break;
        if (publisher->connected)
            retry_ms = FIRST_RETRY_MS;
        if (retry_ms == FIRST_RETRY_MS || publisher->refusal)
            log_limited(&publisher->reports, LOG_LEVEL_WARNING,
                        "cannot publish to MQTT at %s:%s, and will keep trying: %s", publisher->broker.host,
                        publisher->broker.port,
                        publisher->refusal ? mosquitto_connack_string(publisher->refusal)
                                           : mosquitto_strerror(status));
        for (int waited_ms = 0; waited_ms < retry_ms && !publisher->stopping; waited_ms += POLL_MS)
            usleep(POLL_MS * 1000);
    }
    return NULL;
}

/* Closing the socket without a goodbye makes the broker publish the will, as it would after a crash. */
static void free_publisher(struct publisher *publisher)
{
    mosquitto_destroy(publisher->client);
    mosquitto_lib_cleanup();
    free(publisher->roster.names);
    free(publisher->prefix);
    free(publisher->status_topic);
    free(publisher);
}

static bool configure(struct publisher *publisher, const struct publisher_settings *settings,
                      struct error *err)
{
    char *password;
    if (!address_parse(settings->broker, &publisher->broker, err) || !read_password(settings, &password, err))
        return false;
    publisher->client = mosquitto_new(NULL, true, publisher);
    int status = publisher->client ? MOSQ_ERR_SUCCESS : MOSQ_ERR_ERRNO;
    if (!status)
        status = mosquitto_will_set(publisher->client, publisher->status_topic, (int)strlen("offline"),
                                    "offline", 1, true);
    if (!status && settings->user)
        status = mosquitto_username_pw_set(publisher->client, settings->user, password);
    if (!status && settings->ca_file)
        status = mosquitto_tls_set(publisher->client, settings->ca_file, NULL, NULL, NULL, NULL);
    free(password);
    if (status)
        return FAIL(err, "cannot set up MQTT: %s", mosquitto_strerror(status));
    mosquitto_connect_callback_set(publisher->client, on_connect);
    return true;
}

struct publisher *publisher_start(const struct publisher_settings *settings, struct fleet *fleet,
                                  struct health *health, struct error *err)
{
    mosquitto_lib_init();
    struct publisher *publisher = allocate(1, sizeof *publisher);
    publisher->fleet = fleet;
    publisher->health = health;
    publisher->prefix = duplicate_text(settings->prefix);
    publisher->status_topic = text_printf("%s/status", settings->prefix);
    if (configure(publisher, settings, err) && (!pthread_create(&publisher->thread, NULL, run, publisher) ||
                                                FAIL(err, "cannot start a thread for MQTT"))) {
        health->mqtt_wanted = true;
        return publisher;
    }
    free_publisher(publisher);
    return NULL;
}

void publisher_stop(struct publisher *publisher)
{
    if (!publisher)
        return;
    publisher->stopping = true;
    pthread_join(publisher->thread, NULL);
    publisher->health->mqtt_wanted = false;
    free_publisher(publisher);
}
