/* A fleet of stations that loads a receiver, or an MQTT broker, on loopback. bench_receiver.py runs it.
 *
 * Both get the same blocks of one reading through the same TLS, with the same number unacknowledged at most.
 * Once connected it takes commands on standard input, one a line:
 *
 *     COUNT BLOCKS_A_RECORD RECORDS_A_WRITE RATE
 *
 * Each station is to send COUNT blocks, and all together RATE a second, or with 0 as fast as the server
 * answers. It encrypts them first, so as to leave the processor to the server, and prints "ready". When the
 * last is acknowledged it prints the blocks a second. */
#include "base/memory.h"
#include "base/options.h"
#include "base/units.h"
#include "link/frame.h"
#include "link/tls.h"
#include "stream/sending.h"
#include "table/table.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

/* A sender asks for an answer every 64 blocks. */
enum { CONFIRM_EVERY = 64, WINDOW = 1024, PATIENCE_MS = 20000, MQTT_ACK_BYTES = 4 };

struct settings {
    const char *key, *prefix;
    size_t port, stations, blocks, behind;
    bool mqtt;
};

struct command {
    size_t count, blocks_a_record, records_a_write, rate;
};

/* Bytes for one send(). */
struct piece {
    size_t size, blocks;
};

struct client {
    int fd;
    char name[STATION_NAME_MAX + 1];
    struct tls_role *role;
    struct tls *tls;
    struct frame_reader answers;
    size_t prepared, sent, acknowledged, mqtt_bytes;
    struct buffer script; /* pieces, each followed by its bytes */
    size_t played;
};

struct load {
    struct settings settings;
    struct buffer *blocks;
    struct client *clients;
    int epoll;
    size_t sent, acknowledged;
    struct buffer plain, wire;
};

static void require(bool holds, const char *failure)
{
    if (holds)
        return;
    fprintf(stderr, "bench_fleet: %s\n", failure);
    exit(STATUS_FAILED);
}

/* The file's readings, over and over, at the model's cadence. */
static void make_blocks(struct load *load, const char *model_path, const char *data_path)
{
    struct error err;
    struct model *model = model_read(model_path, &err);
    require(model, err.message);
    struct table *table = table_load_as(model->schema, &data_path, 1, NULL, &err);
    require(table, err.message);
    struct sending *sending = sending_create(model);
    load->blocks = allocate(load->settings.blocks, sizeof *load->blocks);
    const int64_t first_slot = wall_clock_s() / model->cadence_s - (int64_t)load->settings.behind;
    for (size_t i = 0; i < load->settings.blocks; i++) {
        sending_add(sending, (first_slot + (int64_t)i) * model->cadence_s,
                    table_row(table, i % table->row_count));
        sending_close(sending, &load->blocks[i]);
    }
    sending_free(sending);
    table_free(table);
    model_free(model);
}

static void encrypt(struct load *load, struct client *client)
{
    struct error err;
    require(!load->plain.size || tls_send(client->tls, load->plain.bytes, load->plain.size, &err),
            err.message);
    tls_take_output(client->tls, &load->wire);
    buffer_truncate(&load->plain, 0);
}

static void send_all(const struct client *client, const uint8_t *bytes, size_t size)
{
    require(send(client->fd, bytes, size, MSG_NOSIGNAL) == (ssize_t)size, "a write failed");
}

static void transmit(struct load *load, struct client *client)
{
    encrypt(load, client);
    send_all(client, load->wire.bytes, load->wire.size);
    buffer_truncate(&load->wire, 0);
}

static void receive(struct load *load, struct client *client)
{
    uint8_t bytes[16384];
    const ssize_t size = recv(client->fd, bytes, sizeof bytes, 0);
    require(size > 0, "the server closed a connection, or is silent");
    struct error err;
    require(tls_receive(client->tls, bytes, (size_t)size, &load->plain, &err) == TLS_OK, err.message);
    size_t acknowledged = client->acknowledged;
    if (load->settings.mqtt) {
        /* A CONNACK, then a PUBACK a message. */
        client->mqtt_bytes += load->plain.size;
        acknowledged = MAX(client->mqtt_bytes / MQTT_ACK_BYTES, 1) - 1;
    } else {
        frame_reader_add(&client->answers, load->plain.bytes, load->plain.size);
        for (ProtobufCMessage *message;
             frame_next(&client->answers, &slipcast__answer__descriptor, &message, &err) == FRAME_READY;) {
            const Slipcast__Answer *answer = (const Slipcast__Answer *)message;
            require(answer->verdict == SLIPCAST__ANSWER__VERDICT__ACCEPTED, "the receiver refused a block");
            acknowledged = (size_t)answer->sequence;
            protobuf_c_message_free_unpacked(message, NULL);
        }
    }
    load->acknowledged += acknowledged - client->acknowledged;
    client->acknowledged = acknowledged;
    buffer_truncate(&load->plain, 0);
}

static void take_answers(struct load *load, int wait_ms)
{
    struct epoll_event events[256];
    const int count = epoll_wait(load->epoll, events, (int)COUNT_OF(events), wait_ms);
    require(count > 0 || wait_ms < PATIENCE_MS, "the server stopped answering");
    for (int i = 0; i < count; i++)
        receive(load, events[i].data.ptr);
}

static void put_mqtt_number(struct buffer *out, size_t number)
{
    buffer_append(out, (uint8_t[]){(uint8_t)(number >> 8), (uint8_t)number}, 2);
}

/* MQTT 3.1.1, with a clean session and no keepalive to speak of. */
static void put_mqtt_connect(struct buffer *out, const char *name)
{
    static const uint8_t head[] = {0, 4, 'M', 'Q', 'T', 'T', 4, 2, 0xff, 0xff};
    buffer_append(out, "\x10", 1);
    buffer_put_varint(out, sizeof head + 2 + strlen(name));
    buffer_append(out, head, sizeof head);
    put_mqtt_number(out, strlen(name));
    buffer_append_text(out, name);
}

static void put_mqtt_publish(struct buffer *out, const struct client *client, const struct buffer *block)
{
    buffer_append(out, "\x32", 1); /* QoS 1 */
    buffer_put_varint(out, 4 + strlen(client->name) + block->size);
    put_mqtt_number(out, strlen(client->name));
    buffer_append_text(out, client->name);
    put_mqtt_number(out, client->prepared % UINT16_MAX + 1);
    buffer_append(out, block->bytes, block->size);
}

static void put_upstream(struct buffer *out, const struct client *client, const struct buffer *block,
                         bool last)
{
    Slipcast__Start start = SLIPCAST__START__INIT;
    start.has_epoch = start.epoch = 1;
    Slipcast__Upstream message = SLIPCAST__UPSTREAM__INIT;
    message.start = client->prepared ? NULL : &start;
    message.has_confirm = message.confirm = last || client->prepared % CONFIRM_EVERY == 0;
    message.has_block = true;
    message.block = (ProtobufCBinaryData){block->size, block->bytes};
    frame_append(out, &message.base);
}

static void prepare(struct load *load, struct client *client, const struct command *command)
{
    require(client->prepared + command->count <= load->settings.blocks, "raise --blocks");
    buffer_truncate(&client->script, client->played = 0);
    for (size_t done = 1, held = 1; done <= command->count; done++, held++, client->prepared++) {
        const bool last = done == command->count;
        if (load->settings.mqtt)
            put_mqtt_publish(&load->plain, client, &load->blocks[client->prepared]);
        else
            put_upstream(&load->plain, client, &load->blocks[client->prepared], last);
        if (last || done % command->blocks_a_record == 0)
            encrypt(load, client);
        if (!last && held < command->blocks_a_record * command->records_a_write)
            continue;
        buffer_append(&client->script, &(struct piece){load->wire.size, held}, sizeof(struct piece));
        buffer_append(&client->script, load->wire.bytes, load->wire.size);
        buffer_truncate(&load->wire, held = 0);
    }
}

/* False if the client must wait for answers, or has sent everything. */
static bool send_piece(struct load *load, struct client *client)
{
    if (client->sent == client->prepared || client->sent - client->acknowledged >= WINDOW)
        return false;
    struct piece piece;
    memcpy(&piece, client->script.bytes + client->played, sizeof piece);
    send_all(client, client->script.bytes + client->played + sizeof piece, piece.size);
    client->played += sizeof piece + piece.size;
    client->sent += piece.blocks;
    load->sent += piece.blocks;
    return true;
}

static void await_answers(struct load *load)
{
    while (load->acknowledged < load->sent)
        take_answers(load, PATIENCE_MS);
}

static void begin_handshake(struct load *load, struct client *client, const struct key *key)
{
    struct error err;
    const struct sockaddr_in server = {
        AF_INET, htons((uint16_t)load->settings.port), {htonl(INADDR_LOOPBACK)}, {0}};
    const struct timeval patience = {PATIENCE_MS / 1000, 0};
    client->fd = socket(AF_INET, SOCK_STREAM, 0);
    const bool connected =
        client->fd >= 0 && !connect(client->fd, (const struct sockaddr *)&server, sizeof server);
    require(connected, strerror(errno));
    setsockopt(client->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(client->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    epoll_ctl(load->epoll, EPOLL_CTL_ADD, client->fd, &(struct epoll_event){EPOLLIN, {.ptr = client}});
    client->role = tls_role_sender(client->name, key, &err);
    require(client->role, err.message);
    client->tls = tls_create(client->role);
    client->answers.max_bytes = FRAME_MAX_ANSWER_BYTES;
    tls_receive(client->tls, (const uint8_t *)"", 0, &load->plain, &err);
    transmit(load, client);
}

static void end_handshake(struct load *load, struct client *client)
{
    while (!tls_established(client->tls))
        receive(load, client);
    if (load->settings.mqtt)
        put_mqtt_connect(&load->plain, client->name);
    prepare(load, client, &(struct command){1, 1, 1, 0});
    send_piece(load, client);
}

/* Each handshake overlaps the next, and ends with the station's first block. */
static void connect_all(struct load *load)
{
    struct key key;
    struct error err;
    require(key_read(load->settings.key, &key, &err), err.message);
    const size_t count = load->settings.stations;
    load->epoll = epoll_create1(0);
    load->clients = allocate(count, sizeof *load->clients);
    for (size_t i = 0; i < count; i++) {
        snprintf(load->clients[i].name, sizeof load->clients[i].name, "%s%zu", load->settings.prefix, i);
        begin_handshake(load, &load->clients[i], &key);
        if (i)
            end_handshake(load, &load->clients[i - 1]);
    }
    end_handshake(load, &load->clients[count - 1]);
    await_answers(load);
}

/* Round after round of the stations. */
static void obey(struct load *load, const struct command *command)
{
    const size_t stations = load->settings.stations, before = load->sent, total = stations * command->count;
    for (size_t i = 0; i < stations; i++)
        prepare(load, &load->clients[i], command);
    puts("ready");
    const double start_s = monotonic_s();
    for (size_t turn = 0, waiting = 0; load->sent - before < total; turn++) {
        if (command->rate &&
            (double)(load->sent - before) > (monotonic_s() - start_s) * (double)command->rate)
            usleep(1000);
        waiting = send_piece(load, &load->clients[turn % stations]) ? 0 : waiting + 1;
        if (waiting >= stations || turn % 128 == 0)
            take_answers(load, waiting >= stations ? PATIENCE_MS : 0);
        waiting %= stations;
    }
    await_answers(load);
    printf("%.1f\n", (double)total / (monotonic_s() - start_s));
}

static bool read_command(struct command *command)
{
    char line[200], *rest = line;
    if (!fgets(line, sizeof line, stdin))
        return false;
    size_t *const fields[] = {&command->count, &command->blocks_a_record, &command->records_a_write,
                              &command->rate};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = strtoul(rest, &rest, 10);
    require(command->blocks_a_record && command->records_a_write,
            "a command is COUNT BLOCKS_A_RECORD RECORDS_A_WRITE RATE");
    return true;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec specs[] = {
    {"port", OPTION_SIZE, FIELD(port), "N", "the server's, on 127.0.0.1", .required = true},
    {"key", OPTION_TEXT, FIELD(key), "FILE", "which all the stations share", .required = true},
    {"mqtt", OPTION_FLAG, FIELD(mqtt), .help = "the server is an MQTT broker"},
    {"stations", OPTION_SIZE, FIELD(stations), "N", "how many (default: 100)", .min = 1, .max = 50000},
    {"prefix", OPTION_TEXT, FIELD(prefix), "TEXT", .help = "of their names, before a number (default: s)"},
    {"blocks", OPTION_SIZE, FIELD(blocks), "N", "the most that each sends (default: 2000)", .min = 1,
     .max = 1e7},
    {"behind", OPTION_SIZE, FIELD(behind), "N", .help = "the first reading's age in cadences (default: 100)"},
    {0},
};

int main(int argc, char **argv)
{
    static const struct usage usage = {"bench_fleet",
                                       "MODEL DATA --port N --key FILE",
                                       "Load a server on loopback with many stations.",
                                       "echo 1000 1 1 0 | bench_fleet m.slip d.csv --port 7700 --key s0.key",
                                       specs,
                                       .min_operands = 2,
                                       .max_operands = 2};
    struct load load = {.settings = {.prefix = "s", .stations = 100, .blocks = 2000, .behind = 100}};
    struct options options;
    struct error err;
    if (!options_parse(&options, &usage, &load.settings, argc, argv, &err))
        return options_exit_status(usage.name, false, &err);
    make_blocks(&load, options.operands.items[0], options.operands.items[1]);
    setvbuf(stdout, NULL, _IOLBF, 0);
    connect_all(&load);
    for (struct command command; read_command(&command);)
        obey(&load, &command);
    _exit(STATUS_OK); /* the kernel closes ten thousand connections faster than we could */
}
