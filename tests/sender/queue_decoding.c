#include "queue_decoding.h"

#include "base/crc32.h"
#include "base/memory.h"
#include "stream/sending.h"
#include "support/check.h"
#include "support/models.h"

struct decoder {
    struct predictions *list;
    const struct model *model;
    struct serving *serving;
};

void predictions_add(struct predictions *list, const struct model *model, int64_t time_s, int64_t known_at_s,
                     const float *outputs)
{
    if ((list->count & (list->count - 1)) == 0)
        list->items = reallocate(list->items, MAX(2 * list->count, 1), sizeof *list->items);
    uint64_t digest = crc32_extend(0, (const uint8_t *)outputs, model->output_count * sizeof *outputs);
    list->items[list->count++] = (struct prediction){time_s, digest ^ (uint64_t)known_at_s << 32};
}

bool predictions_equal(const struct predictions *one, const struct predictions *other)
{
    return one->count == other->count &&
           (one->count == 0 || memcmp(one->items, other->items, one->count * sizeof *one->items) == 0);
}

static void visit(void *context, const struct serving *state, const struct block_summary *block)
{
    struct decoder *decoder = context;
    float outputs[MODEL_MAX_OUTPUTS];
    serving_predict(state, outputs);
    predictions_add(decoder->list, decoder->model, serving_time_s(state), block->last_time_s, outputs);
}

static void decode(struct decoder *decoder, const struct buffer *block)
{
    struct block_summary summary;
    struct error err;
    assert_non_null(decoder->serving);
    assert_ok(serving_decode(decoder->serving, block->bytes, block->size, visit, decoder, &summary, &err),
              &err);
}

void predictions_of_queue(struct predictions *list, const struct queue *queue,
                          const struct model *const *models)
{
    struct decoder decoder = {.list = list};
    for (uint64_t sequence = queue->first; sequence < queue->next; sequence++) {
        const struct queued_block *block = queue->fetch(queue->context, sequence);
        if (!block)
            break;
        uint64_t id;
        assert_int_equal(block_is_key(block->bytes.bytes, block->bytes.size, &id), block->key);
        for (size_t i = 0; block->key && models[i]; i++) {
            if (models[i]->id == id) {
                serving_free(decoder.serving);
                decoder = (struct decoder){list, models[i], serving_create(models[i])};
            }
        }
        decode(&decoder, &block->bytes);
    }
    serving_free(decoder.serving);
}

void predictions_of_text(struct predictions *list, const struct model *model, const char *text, size_t block)
{
    struct table *table = table_of_text(text, model);
    struct sending *sending = sending_create(model);
    struct decoder decoder = {list, model, serving_create(model)};
    for (size_t row = 0; row < table->row_count; row++) {
        sending_add(sending, table->times_s[row], table_row(table, row));
        if (sending_pending(sending) < block && row + 1 < table->row_count)
            continue;
        struct buffer bytes = {0};
        sending_close(sending, &bytes);
        decode(&decoder, &bytes);
        buffer_free(&bytes);
    }
    serving_free(decoder.serving);
    sending_free(sending);
    table_free(table);
}
