/* `slipcast demo`: the main job from end to end. It trains on the first three quarters of the bundled
 * station, then has real senders deliver the last quarter to a real receiver, once for each length of block.
 */
#include "commands.h"

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"
#include "base/units.h"
#include "child.h"
#include "link/key.h"
#include "report/summary.h"
#include "report/wording.h"
#include "train/train.h"

#include <jansson.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEMO_BITS 1.5

enum { STATION_COUNT = 3, EXAMPLE_LIMIT_BYTES = 1 << 24, POLL_US = 20000, LABEL_WIDTH = 32, CELL_WIDTH = 15 };

static const struct rule rules[STATION_COUNT] = {{.block = 1}, {.block = 16}, {.block = 1024}};

struct settings {
    bool once;
    int64_t port;
};

static const struct option_spec specs[] = {
    {"once", OPTION_FLAG, offsetof(struct settings, once), NULL,
     "exit after the report, instead of keeping the dashboard up"},
    {"port", OPTION_INTEGER, offsetof(struct settings, port), "N",
     "the dashboard's port on 127.0.0.1 (default: any free one)", .max = UINT16_MAX},
    {0},
};

static const struct usage usage = {
    .name = "slipcast demo",
    .synopsis = "[--once]",
    .summary =
        "Train on the bundled station and run both daemons on loopback.\n\n"
        "It learns to forecast the temperature at JFK airport from nine months of 2013, delivers the other "
        "three over TLS, and prints the bits and bytes sent beside the forecast's error. It works in a "
        "temporary folder, which it removes.",
    .example = "slipcast demo --once",
    .specs = specs,
};

struct demo {
    char *example, *sender_program, *receiver_program;
    char *folder;
    struct buffer earlier, later; /* CSV: the first three quarters, and the last */
    struct model *model;
    struct child receiver;
    int station_port, http_port;
};

/* What the receiver says of each station. */
struct counts {
    struct short_text readings[STATION_COUNT], payload_bytes[STATION_COUNT], stream_bytes[STATION_COUNT];
};

static volatile sig_atomic_t interrupted;

static bool find_parts(struct demo *demo, struct error *err)
{
    /* Installed, or in the build folder. */
    demo->example = find_beside_program(
        (const char *[]){"../share/slipcast/jfk-2013.csv", "../deploy/jfk-2013.csv", NULL});
    demo->sender_program =
        find_beside_program((const char *[]){"slipcast-sender", "../sender/slipcast-sender", NULL});
    demo->receiver_program =
        find_beside_program((const char *[]){"slipcast-receiver", "../receiver/slipcast-receiver", NULL});
    if (!demo->sender_program || !demo->receiver_program)
        return FAIL(err,
                    "the demo needs slipcast-sender and slipcast-receiver; install them beside slipcast");
    return demo->example || FAIL(err, "share/slipcast/jfk-2013.csv is missing; install slipcast again");
}

static bool split_example(struct demo *demo, struct error *err)
{
    struct buffer *whole = &demo->earlier;
    if (!file_read(demo->example, EXAMPLE_LIMIT_BYTES, whole, err))
        return false;
    const char *text = buffer_text(whole);
    const size_t header_size = strcspn(text, "\n") + 1;
    size_t rows = 0, cut = header_size;
    for (size_t i = header_size; i < whole->size; i++)
        rows += text[i] == '\n';
    if (rows == 0)
        return FAIL(err, "%s has no readings", demo->example);
    for (size_t row = 0; row < rows * 3 / 4; row++)
        cut += strcspn(text + cut, "\n") + 1;
    buffer_append(&demo->later, text, header_size);
    buffer_append_text(&demo->later, text + cut);
    buffer_truncate(whole, cut);
    return true;
}

/* Through a file in memory, so that Ctrl-C during training leaves nothing behind. `schema` may be NULL. */
static struct table *load_readings(const struct buffer *csv, const struct schema *schema, struct error *err)
{
    const int fd = memfd_create("readings", MFD_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    const char *paths[] = {path};
    struct table *table = NULL;
    if (write(fd, csv->bytes, csv->size) != (ssize_t)csv->size)
        error_set(err, STATUS_FAILED, "cannot hold the example in memory");
    else
        table = schema ? table_load_as(schema, paths, 1, NULL, err) : table_load(paths, 1, NULL, err);
    close(fd);
    return table;
}

static bool train(struct demo *demo, struct error *err)
{
    struct table *table = load_readings(&demo->earlier, NULL, err);
    if (!table)
        return false;
    log_info("Training on %s hourly readings from JFK airport, to forecast temp 1 to 24 hours ahead",
             format_count((int64_t)table->row_count).text);
    struct train_options options = TRAIN_OPTIONS_DEFAULT;
    options.task.targets = (struct text_list){(const char *[]){"temp"}, 1};
    options.task.horizon = "1h..24h";
    struct progress progress = {0};
    struct trainer *trainer = trainer_prepare(table, &options, &progress, err);
    if (trainer) {
        demo->model =
            trainer_make_model(trainer, (struct goal){GOAL_BITS, DEMO_BITS}, options.seed, &progress, err);
        trainer_free(trainer);
    }
    progress_clear(&progress);
    table_free(table);
    return demo->model != NULL;
}

static struct short_text station_name(size_t station)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "jfk-blocks-of-%zu", rules[station].block);
    return name;
}

static void note_interruption(int signal_number)
{
    interrupted = signal_number;
}

/* Fills a new folder with later.csv, jfk.slip and NAME.key for each station. */
static bool make_folder(struct demo *demo, struct error *err)
{
    const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        signal(stop_signals[i], note_interruption);
    demo->folder = folder_make_temporary(err);
    if (!demo->folder)
        return false;
    char *readings = path_join(demo->folder, "later.csv"), *models = path_join(demo->folder, "models");
    char *model = path_join(models, "jfk.slip");
    bool ok = file_write(readings, demo->later.bytes, demo->later.size, err) &&
              folder_make(models, 0700, err) && model_write(demo->model, model, err);
    for (size_t i = 0; ok && i < STATION_COUNT; i++) {
        struct key key;
        char *path = text_printf("%s/%s.key", demo->folder, station_name(i).text);
        ok = key_generate(&key, err) && key_write(path, &key, err);
        free(path);
    }
    free(readings);
    free(models);
    free(model);
    return ok;
}

/* False once the user has had enough, or the receiver has gone. */
static bool wait_a_moment(struct demo *demo, struct error *err)
{
    usleep(POLL_US);
    if (interrupted)
        return FAIL(err, "interrupted");
    return child_is_running(&demo->receiver) || child_fail(&demo->receiver, err);
}

static bool start_receiver(struct demo *demo, int64_t http_port, struct error *err)
{
    char http[32];
    snprintf(http, sizeof http, "127.0.0.1:%d", (int)http_port);
    const char *arguments[] = {demo->receiver_program, "--models=models", "--keys=.", "--state=receiver",
                               "--listen=127.0.0.1:0", "--http",          http,       NULL};
    bool ok = child_start(&demo->receiver, demo->folder, "receiver", arguments, err);
    while (ok && !(demo->station_port && demo->http_port)) {
        ok = wait_a_moment(demo, err);
        demo->station_port = child_logged_number(&demo->receiver, "listening for stations on 127.0.0.1:");
        demo->http_port = child_logged_number(&demo->receiver, "serving HTTP on http://127.0.0.1:");
    }
    return ok;
}

static bool start_sender(const struct demo *demo, size_t station, struct child *sender, struct error *err)
{
    const struct short_text name = station_name(station);
    char key[64], block[32], connect[32];
    snprintf(key, sizeof key, "--key=%s.key", name.text);
    snprintf(block, sizeof block, "--block=%zu", rules[station].block);
    snprintf(connect, sizeof connect, "--connect=127.0.0.1:%d", demo->station_port);
    const char *arguments[] = {demo->sender_program,
                               "--model=models/jfk.slip",
                               "--input=later.csv",
                               "--station",
                               name.text,
                               "--state",
                               name.text,
                               key,
                               block,
                               connect,
                               "--once",
                               NULL};
    return child_start(sender, demo->folder, name.text, arguments, err);
}

static bool deliver(struct demo *demo, struct error *err)
{
    log_info("Sending the last quarter of the year to a receiver on 127.0.0.1:%d, as three stations",
             demo->station_port);
    struct child senders[STATION_COUNT] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < STATION_COUNT; i++)
        ok = start_sender(demo, i, &senders[i], err);
    for (size_t i = 0; i < STATION_COUNT; i++) {
        while (ok && child_is_running(&senders[i]))
            ok = wait_a_moment(demo, err);
        ok = ok && (senders[i].status == 0 || child_fail(&senders[i], err));
        child_stop(&senders[i]);
    }
    return ok;
}

/* GET /v1/stations/NAME, or NULL. */
static json_t *ask_receiver(const struct demo *demo, size_t station)
{
    const struct sockaddr_in address = {AF_INET, htons(demo->http_port), {htonl(INADDR_LOOPBACK)}};
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return NULL;
    struct buffer reply = {0};
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0) {
        dprintf(fd, "GET /v1/stations/%s HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n", station_name(station).text);
        char chunk[4096];
        for (ssize_t size; (size = read(fd, chunk, sizeof chunk)) > 0;)
            buffer_append(&reply, chunk, (size_t)size);
    }
    close(fd);
    const char *body = strstr(buffer_text(&reply), "\r\n\r\n");
    json_t *answer = body ? json_loads(body, 0, NULL) : NULL;
    buffer_free(&reply);
    return answer;
}

/* Also puts the bits that really arrived in the summary. */
static bool count_station(const struct demo *demo, size_t station, struct summary *summary,
                          struct counts *counts, struct error *err)
{
    json_t *answer = ask_receiver(demo, station);
    double readings = 0, payload_bits = 0, stream_bytes = 0;
    json_unpack(answer, "{s:F, s:F, s:F}", "readings", &readings, "payload_bits", &payload_bits,
                "stream_bytes", &stream_bytes);
    json_decref(answer);
    if (readings == 0)
        return FAIL(err, "the receiver has no readings from %s", station_name(station).text);
    summary->columns[station].payload_bits = payload_bits / readings;
    counts->readings[station] = format_count((int64_t)readings);
    counts->payload_bytes[station] = format_bytes(payload_bits / 8);
    counts->stream_bytes[station] = format_bytes(stream_bytes);
    return true;
}

static void print_report(const struct demo *demo, const struct summary *summary, const struct counts *counts)
{
    struct buffer out = {0};
    buffer_append_text(&out, "\n");
    summary_format(summary, &out);
    buffer_printf(&out, "\nCounted by the receiver, for %s of CSV delivered as a backlog\n",
                  format_bytes((double)demo->later.size).text);
    append_row(&out, "  readings", LABEL_WIDTH, counts->readings, STATION_COUNT, CELL_WIDTH);
    append_row(&out, "  payload", LABEL_WIDTH, counts->payload_bytes, STATION_COUNT, CELL_WIDTH);
    append_row(&out, "  TCP stream, TLS included", LABEL_WIDTH, counts->stream_bytes, STATION_COUNT,
               CELL_WIDTH);
    fputs(buffer_text(&out), stdout);
    fflush(stdout);
    buffer_free(&out);
}

static bool report(const struct demo *demo, struct error *err)
{
    struct table *table = load_readings(&demo->later, demo->model->schema, err);
    if (!table)
        return false;
    struct summary summary = summary_measure(demo->model, table, rules, STATION_COUNT);
    table_free(table);
    struct counts counts;
    for (size_t i = 0; i < STATION_COUNT; i++)
        if (!count_station(demo, i, &summary, &counts, err))
            return false;
    print_report(demo, &summary, &counts);
    return true;
}

static bool keep_dashboard_up(struct demo *demo, struct error *err)
{
    log_info("The dashboard is at http://127.0.0.1:%d/ until you press Ctrl-C", demo->http_port);
    while (wait_a_moment(demo, err))
        continue;
    return interrupted != 0;
}

bool command_demo(int argc, char **argv, struct error *err)
{
    struct settings settings = {0};
    struct options options;
    if (!options_parse(&options, &usage, &settings, argc, argv, err))
        return false;
    options_free(&options);

    struct demo demo = {0};
    const bool ok = find_parts(&demo, err) && split_example(&demo, err) && train(&demo, err) &&
                    make_folder(&demo, err) && start_receiver(&demo, settings.port, err) &&
                    deliver(&demo, err) && report(&demo, err) &&
                    (settings.once || keep_dashboard_up(&demo, err));
    child_stop(&demo.receiver);
    if (demo.folder)
        folder_remove(demo.folder);
    model_free(demo.model);
    buffer_free(&demo.earlier);
    buffer_free(&demo.later);
    free(demo.folder);
    free(demo.example);
    free(demo.sender_program);
    free(demo.receiver_program);
    return ok;
}
