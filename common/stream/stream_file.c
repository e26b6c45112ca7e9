#include "stream/stream_file.h"

#include "base/crc32.h"
#include "base/memory.h"
#include "stream/block_format.h"

#include <stdlib.h>
#include <string.h>

enum { VERSION = 1, SIGNATURE_BYTES = 3, HEAD_BYTES = 4, CHECKSUM_BYTES = 4, ANOTHER_CHANCE = 65535 };
static const uint8_t head[HEAD_BYTES] = {0x89, 'S', 'S', VERSION};

struct stream_writer {
    struct range_coder coder;
    size_t start;
};

bool stream_file_recognise(const uint8_t *bytes, size_t size)
{
    return size >= SIGNATURE_BYTES && memcmp(bytes, head, SIGNATURE_BYTES) == 0;
}

struct stream_writer *stream_writer_create(struct buffer *out)
{
    struct stream_writer *writer = allocate(1, sizeof *writer);
    writer->start = out->size;
    buffer_append(out, head, sizeof head);
    writer->coder = range_writer(out);
    return writer;
}

struct block_summary stream_writer_close_block(struct stream_writer *writer, struct sending *sending)
{
    range_code_flag(&writer->coder, ANOTHER_CHANCE, true);
    return sending_write(sending, &writer->coder);
}

void stream_writer_finish(struct stream_writer *writer)
{
    struct buffer *out = writer->coder.out;
    range_code_flag(&writer->coder, ANOTHER_CHANCE, false);
    range_finish(&writer->coder);
    const uint32_t crc = crc32_extend(0, out->bytes + writer->start, out->size - writer->start);
    buffer_append(out, &crc, sizeof crc);
    free(writer);
}

static struct range_coder body_reader(const uint8_t *bytes, size_t size)
{
    return range_reader(bytes + HEAD_BYTES, size - HEAD_BYTES - CHECKSUM_BYTES);
}

static bool is_whole(const uint8_t *bytes, size_t size)
{
    if (size < HEAD_BYTES + CHECKSUM_BYTES)
        return false;
    uint32_t stated;
    memcpy(&stated, bytes + size - CHECKSUM_BYTES, sizeof stated);
    return stated == crc32_extend(0, bytes, size - CHECKSUM_BYTES);
}

bool stream_file_check(const uint8_t *bytes, size_t size, uint64_t *model_id, struct error *err)
{
    if (!stream_file_recognise(bytes, size))
        return FAIL(err, "not a stream; `slipcast encode` makes one");
    if (!is_whole(bytes, size))
        return FAIL(err,
                    "the stream is damaged or cut short (its checksum is wrong); copy or encode it again");
    if (bytes[SIGNATURE_BYTES] != VERSION)
        return FAIL(err,
                    "the stream has format version %d and this program reads version %d; upgrade Slipcast",
                    bytes[SIGNATURE_BYTES], VERSION);
    struct range_coder coder = body_reader(bytes, size);
    return (range_code_flag(&coder, ANOTHER_CHANCE, false) && block_read_key(&coder, model_id)) ||
           FAIL(err, "the stream does not start with a key block; encode it again");
}

bool stream_file_decode(const struct model *model, const uint8_t *bytes, size_t size, serving_visitor *visit,
                        void *context, struct error *err)
{
    uint64_t model_id;
    if (!stream_file_check(bytes, size, &model_id, err))
        return false;
    struct range_coder coder = body_reader(bytes, size);
    struct serving serving = {.model = model};
    struct block_summary summary;
    while (range_code_flag(&coder, ANOTHER_CHANCE, false)) {
        if (coder.position > coder.in_size + 8)
            return FAIL(err, "the stream ends before its last block");
        if (!block_read(&serving, &coder, visit, context, &summary, err))
            return false;
    }
    return range_finish(&coder) || FAIL(err, "the stream goes on after its last block");
}
