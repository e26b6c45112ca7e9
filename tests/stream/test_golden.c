/* Files in golden/ were written by format version 1, and must never be written again: they stand for what
 * users have stored. The models come from the bundled station, at 1 and at 24 bits a reading. expected.txt
 * has, for each stream, the readings and the CRC-32 of their times and points as
 * tests/system/reference_decoder.py finds them. */
#include "support/check.h"
#include "support/scratch.h"

#include "base/crc32.h"
#include "base/file.h"
#include "base/memory.h"
#include "stream/block_format.h"
#include "stream/stream_file.h"
#include "table/table.h"

static const char *const names[] = {"codebook", "trellis"};

static const char *golden_path(struct scratch *scratch, const char *name, const char *kind)
{
    struct buffer path = {0};
    buffer_printf(&path, "tests/stream/golden/%s.%s", name, kind);
    const char *whole = scratch_source_path(scratch, buffer_text(&path));
    buffer_free(&path);
    return whole;
}

static struct buffer golden_file(struct scratch *scratch, const char *name, const char *kind)
{
    struct buffer content = {0};
    struct error err;
    assert_ok(file_read(golden_path(scratch, name, kind), 1 << 20, &content, &err), &err);
    return content;
}

static struct model *golden_model(struct scratch *scratch, const char *name)
{
    struct error err;
    struct model *model = model_read(golden_path(scratch, name, "model"), &err);
    assert_ok(model, &err);
    return model;
}

struct digest {
    size_t readings;
    uint32_t crc;
};

static void digest_reading(void *context, const struct serving *serving, const struct block_summary *block)
{
    (void)block;
    struct digest *digest = context;
    digest->readings++;
    digest->crc = crc32_extend(digest->crc, (const uint8_t *)&serving->time_s, sizeof serving->time_s);
    digest->crc = crc32_extend(digest->crc, (const uint8_t *)serving->state.point,
                               serving->model->message_size * sizeof(int32_t));
}

TEST(golden_streams_decode_to_the_same_integers)
{
    struct buffer found = {0}, expected = golden_file(*state, "expected", "txt");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct model *model = golden_model(*state, names[i]);
        struct buffer stream = golden_file(*state, names[i], "stream");
        struct digest digest = {0};
        struct error err;
        assert_ok(stream_file_decode(model, stream.bytes, stream.size, digest_reading, &digest, &err), &err);
        buffer_printf(&found, "%s %zu %08x\n", names[i], digest.readings, (unsigned)digest.crc);
        buffer_free(&stream);
        model_free(model);
    }
    assert_string_equal(buffer_text(&found), buffer_text(&expected));
    buffer_free(&found);
    buffer_free(&expected);
}

/* Uses every part of the format: all tiers, jitter, gaps, a time that steps back, escapes, sharpening and key
 * blocks. */
static void encode_awkwardly(const struct model *model, const struct table *table, struct buffer *out)
{
    static const size_t lengths[] = {1, 1, 3, 7, 8, 150};
    struct sending *sending = sending_create(model);
    struct stream_writer *writer = stream_writer_create(out);
    for (size_t block = 0, row = 7000; block < 4 * COUNT_OF(lengths); block++) {
        for (size_t i = 0; i < lengths[block % COUNT_OF(lengths)]; i++) {
            row = block == 9 && i == 2 ? row + 170 : block == 16 && i == 4 ? row - 3000 : row + 1;
            sending_add(sending, table->times_s[row] + (block == 10 ? (int64_t)(i * i) - 9 : 0),
                        table_row(table, row));
        }
        if (block % 5 == 2)
            sending_sharpen(sending);
        if (block % 7 == 6)
            sending_request_key(sending);
        stream_writer_close_block(writer, sending);
    }
    stream_writer_finish(writer);
    sending_free(sending);
}

/* The format does not need this, but it makes what `encode` measures on a desk what a node sends. After a
 * deliberate change of the search or the features, give this test streams of its own. */
TEST(every_machine_chooses_the_same_symbols)
{
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct model *model = golden_model(*state, names[i]);
        const char *path = scratch_source_path(*state, "examples/jfk-2013.csv");
        struct error err;
        struct table *table = table_load_as(model->schema, &path, 1, NULL, &err);
        assert_ok(table, &err);
        struct buffer stream = {0};
        encode_awkwardly(model, table, &stream);
        struct buffer golden = golden_file(*state, names[i], "stream");
        assert_int_equal(stream.size, golden.size);
        assert_memory_equal(stream.bytes, golden.bytes, golden.size);
        buffer_free(&stream);
        buffer_free(&golden);
        table_free(table);
        model_free(model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(golden_streams_decode_to_the_same_integers),
        SCRATCH_TEST(every_machine_chooses_the_same_symbols),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
