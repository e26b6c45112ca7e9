#include "link/frame.h"

#include "support/check.h"

static enum frame_result next(struct frame_reader *reader, size_t *block_size, struct error *err)
{
    ProtobufCMessage *message;
    enum frame_result result = frame_next(reader, &slipcast__upstream__descriptor, &message, err);
    if (result == FRAME_READY) {
        *block_size = ((Slipcast__Upstream *)message)->block.len;
        protobuf_c_message_free_unpacked(message, NULL);
    }
    return result;
}

static void append_block(struct buffer *out, size_t size)
{
    static uint8_t bytes[20000];
    Slipcast__Upstream message = SLIPCAST__UPSTREAM__INIT;
    message.has_block = true;
    message.block = (ProtobufCBinaryData){size, bytes};
    frame_append(out, &message.base);
}

TEST(a_small_block_costs_three_bytes_of_framing)
{
    struct buffer out = {0};
    append_block(&out, 125);
    assert_int_equal(out.size, 128);
    buffer_free(&out);
}

TEST(frames_survive_being_cut_into_any_pieces)
{
    static const size_t sizes[] = {0, 1, 126, 20000, 3};
    struct buffer stream = {0};
    for (size_t i = 0; i < 5; i++)
        append_block(&stream, sizes[i]);
    for (size_t piece = 1; piece < stream.size; piece *= 3) {
        struct frame_reader reader = {.max_bytes = FRAME_MAX_UPSTREAM_BYTES};
        size_t count = 0, size = 0;
        struct error err;
        for (size_t at = 0; at < stream.size; at += piece) {
            frame_reader_add(&reader, stream.bytes + at, at + piece < stream.size ? piece : stream.size - at);
            while (next(&reader, &size, &err) == FRAME_READY && count < 5)
                assert_int_equal(size, sizes[count++]);
        }
        assert_int_equal(count, 5);
        assert_null(reader.held.bytes);
    }
    buffer_free(&stream);
}

static void assert_invalid(const char *bytes, size_t size, const char *reason)
{
    struct frame_reader reader = {.max_bytes = 1000};
    struct error err;
    frame_reader_add(&reader, (const uint8_t *)bytes, size);
    assert_int_equal(next(&reader, &size, &err), FRAME_INVALID);
    assert_contains(err.message, reason);
    frame_reader_free(&reader);
}

TEST(a_long_or_malformed_frame_is_refused_at_once)
{
    assert_invalid("\xe9\x07", 2, "limit of 1000");
    assert_invalid("\x80\x80\x80\x80", 4, "limit");
    assert_invalid("\x02\x0a\x05", 3, "malformed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_block_costs_three_bytes_of_framing),
        cmocka_unit_test(frames_survive_being_cut_into_any_pieces),
        cmocka_unit_test(a_long_or_malformed_frame_is_refused_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
