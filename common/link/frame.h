/* Messages on a byte stream: each is a protobuf message after its length, a varint. */
#pragma once

#include "base/buffer.h"

#include "wire.pb-c.h"

enum {
    PROTOCOL_VERSION = 1,
    FRAME_MAX_UPSTREAM_BYTES = (1 << 24) + (1 << 16), /* the largest block with everything beside it */
    FRAME_MAX_ANSWER_BYTES = 1024,
};

void frame_append(struct buffer *out, const ProtobufCMessage *message);

/* Gathers frames from bytes that arrive in any pieces. Zero-initialise and set `max_bytes`. */
struct frame_reader {
    size_t max_bytes;
    struct buffer held;
    size_t taken;
};

void frame_reader_free(struct frame_reader *reader);
void frame_reader_add(struct frame_reader *reader, const uint8_t *bytes, size_t size);

enum frame_result { FRAME_READY, FRAME_INCOMPLETE, FRAME_INVALID };

/* Unpacks the next frame as a `type`; release it with protobuf_c_message_free_unpacked(message, NULL). A
 * length over the limit is invalid as soon as it is read. */
enum frame_result frame_next(struct frame_reader *reader, const ProtobufCMessageDescriptor *type,
                             ProtobufCMessage **message, struct error *err);
