#include "stream/link_cost.h"

#include <math.h>
#include <string.h>

enum {
    SEGMENT_HEADER_BYTES = 52, /* IPv4, TCP and its timestamps */
    SEGMENT_ROOM_BYTES = 1448,
    SYN_OPTION_BYTES = 8, /* beyond the timestamps */
    RECORD_BYTES = 22,
    RECORD_ROOM_BYTES = 16384,
    TLS_HANDSHAKE_BYTES = 432, /* with a station name of 7 letters */
    START_BYTES = 19,
    FLAG_BYTES = 2, /* `confirm` or `last` */
    ANSWER_BYTES = 4,
    CONNECTION_SEGMENTS = 7, /* beside the two that carry the block and its answer */
    BLOCKS_PER_ANSWER = 64,  /* on an open connection */
};

static double varint_bytes(double value)
{
    return value < 128 ? 1 : value < 16384 ? 2 : 3;
}

/* A length, a field's tag and the field's length. */
static double frame_bytes(double block_bytes)
{
    double field = 1 + varint_bytes(block_bytes);
    return varint_bytes(field + block_bytes) + field;
}

struct link_cost link_cost_of_connection(void)
{
    double stream = TLS_HANDSHAKE_BYTES + START_BYTES;
    double headers = CONNECTION_SEGMENTS * SEGMENT_HEADER_BYTES + 2 * SYN_OPTION_BYTES;
    return (struct link_cost){.bytes[COST_HANDSHAKES] = stream + headers, .stream_bytes = stream};
}

static void add_answers(struct link_cost *cost, double answers, int segments_each)
{
    double stream = answers * (FLAG_BYTES + ANSWER_BYTES + RECORD_BYTES);
    cost->bytes[COST_ACKNOWLEDGEMENTS] += stream + answers * segments_each * SEGMENT_HEADER_BYTES;
    cost->stream_bytes += stream;
}

struct link_cost link_cost_of_block(enum link_mode mode, const struct block_summary *block)
{
    struct link_cost cost = {0};
    double block_bytes = block ? ceil((block->payload_bits + block->header_bits) / 8) : 0;
    cost.bytes[COST_PAYLOAD] = block ? block->payload_bits / 8 : 0;
    cost.bytes[COST_PADDING] = block_bytes - cost.bytes[COST_PAYLOAD];
    cost.bytes[COST_FRAMING] = frame_bytes(block_bytes);

    double plain_bytes = block_bytes + cost.bytes[COST_FRAMING];
    cost.bytes[COST_TLS] = RECORD_BYTES * ceil(plain_bytes / RECORD_ROOM_BYTES);
    cost.stream_bytes = plain_bytes + cost.bytes[COST_TLS];

    double segments = ceil(cost.stream_bytes / SEGMENT_ROOM_BYTES);
    cost.bytes[COST_TCP_IP] = segments * SEGMENT_HEADER_BYTES;
    /* TCP acknowledges every second segment. An answer carries the last acknowledgement. */
    cost.bytes[COST_ACKNOWLEDGEMENTS] =
        (ceil(segments / 2) - (mode == LINK_RECONNECT)) * SEGMENT_HEADER_BYTES;
    if (mode == LINK_RECONNECT) {
        add_answers(&cost, 1, 1);
        link_cost_add(&cost, link_cost_of_connection());
    } else {
        add_answers(&cost, 1.0 / BLOCKS_PER_ANSWER, 2);
    }
    return cost;
}

struct link_cost link_cost_of_score(size_t report_bytes)
{
    double bytes = (double)report_bytes + 2;
    return (struct link_cost){.bytes[COST_FRAMING] = bytes, .stream_bytes = bytes};
}

void link_cost_add(struct link_cost *sum, struct link_cost more)
{
    for (int part = 0; part < COST_PARTS; part++)
        sum->bytes[part] += more.bytes[part];
    sum->stream_bytes += more.stream_bytes;
}

double link_cost_total(struct link_cost cost)
{
    double total = 0;
    for (int part = 0; part < COST_PARTS; part++)
        total += cost.bytes[part];
    return total;
}

static const struct {
    const char *title, *key;
} part_names[COST_PARTS] = {
    [COST_PAYLOAD] = {"payload", "payload"},
    [COST_PADDING] = {"times and padding", "padding"},
    [COST_FRAMING] = {"framing", "framing"},
    [COST_TLS] = {"TLS", "tls"},
    [COST_TCP_IP] = {"TCP/IP", "tcp_ip"},
    [COST_ACKNOWLEDGEMENTS] = {"acknowledgements", "acknowledgements"},
    [COST_HANDSHAKES] = {"handshakes", "handshakes"},
};

const char *cost_part_title(enum cost_part part)
{
    return part_names[part].title;
}

const char *cost_part_key(enum cost_part part)
{
    return part_names[part].key;
}

const char *link_mode_name(enum link_mode mode)
{
    return mode == LINK_OPEN ? "open" : "reconnect";
}

bool link_mode_parse(const char *text, enum link_mode *mode, struct error *err)
{
    *mode = strcmp(text, link_mode_name(LINK_OPEN)) == 0 ? LINK_OPEN : LINK_RECONNECT;
    if (strcmp(text, link_mode_name(*mode)) != 0)
        return FAIL_USAGE(err, "--link is reconnect or open, not '%s'", text);
    return true;
}
