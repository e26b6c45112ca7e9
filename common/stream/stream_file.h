/* What `encode` writes and `decode` reads: a signature and version, the blocks through one range coder with
 * no padding between them, and one checksum. */
#pragma once

#include "stream/sending.h"
#include "stream/serving.h"

enum { STREAM_FILE_MAX_BYTES = 1 << 30 };

bool stream_file_recognise(const uint8_t *bytes, size_t size);

struct stream_writer;

/* Appends to `out`, which is a whole file once stream_writer_finish() has freed the writer. */
struct stream_writer *stream_writer_create(struct buffer *out);

/* As sending_close(). */
struct block_summary stream_writer_close_block(struct stream_writer *writer, struct sending *sending);

void stream_writer_finish(struct stream_writer *writer);

/* Checks the version and the checksum, and gives the model that the stream needs. */
bool stream_file_check(const uint8_t *bytes, size_t size, uint64_t *model_id, struct error *err);

/* Checks, and only then visits every reading. */
bool stream_file_decode(const struct model *model, const uint8_t *bytes, size_t size, serving_visitor *visit,
                        void *context, struct error *err);
