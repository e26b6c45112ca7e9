#include "link/frame.h"

enum { LENGTH_MAX_BYTES = 4 };

void frame_append(struct buffer *out, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    buffer_put_varint(out, size);
    protobuf_c_message_pack(message, buffer_extend(out, size));
}

void frame_reader_free(struct frame_reader *reader)
{
    buffer_free(&reader->held);
    *reader = (struct frame_reader){.max_bytes = reader->max_bytes};
}

void frame_reader_add(struct frame_reader *reader, const uint8_t *bytes, size_t size)
{
    if (reader->taken > 0) {
        struct buffer rest = {0};
        buffer_append(&rest, reader->held.bytes + reader->taken, reader->held.size - reader->taken);
        frame_reader_free(reader);
        reader->held = rest;
    }
    if (size > 0)
        buffer_append(&reader->held, bytes, size);
}

enum frame_result frame_next(struct frame_reader *reader, const ProtobufCMessageDescriptor *type,
                             ProtobufCMessage **message, struct error *err)
{
    size_t left = reader->held.size - reader->taken;
    if (left == 0) {
        frame_reader_free(reader); /* an idle connection holds nothing */
        return FRAME_INCOMPLETE;
    }
    struct cursor in = {.bytes = reader->held.bytes + reader->taken, .left = left};
    uint64_t size = cursor_varint(&in);
    if (in.failed && left < LENGTH_MAX_BYTES)
        return FRAME_INCOMPLETE;
    if (in.failed || left - in.left > LENGTH_MAX_BYTES || size > reader->max_bytes) {
        error_set(err, STATUS_FAILED, "a message is longer than the limit of %zu bytes", reader->max_bytes);
        return FRAME_INVALID;
    }
    if (size > in.left)
        return FRAME_INCOMPLETE;

    *message = protobuf_c_message_unpack(type, NULL, size, in.bytes);
    if (!*message) {
        error_set(err, STATUS_FAILED, "a message is malformed");
        return FRAME_INVALID;
    }
    reader->taken += left - in.left + size;
    return FRAME_READY;
}
