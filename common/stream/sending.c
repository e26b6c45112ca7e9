#include "stream/sending.h"

#include "base/memory.h"
#include "stream/block_format.h"
#include "stream/quantizer.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum { SAVED_VERSION = 1 };

struct sending {
    const struct model *model;
    struct history *history;
    struct quantizer *quantizer;
    struct serving mirror;
    bool key, sharpen;
    size_t pending, room;
    int64_t *times_s;
    float *messages;
    float newest[CODE_MAX_DIMENSIONS];
};

struct sending *sending_create(const struct model *model)
{
    struct sending *sending = allocate(1, sizeof *sending);
    sending->model = sending->mirror.model = model;
    sending->history = history_create(model);
    sending->quantizer = quantizer_create(model, model->code);
    return sending;
}

void sending_free(struct sending *sending)
{
    if (!sending)
        return;
    history_free(sending->history);
    quantizer_free(sending->quantizer);
    free(sending->times_s);
    free(sending->messages);
    free(sending);
}

/* Adds the newest message to the open block. */
static void hold(struct sending *sending, int64_t time_s)
{
    const size_t d = sending->model->message_size;
    if (sending->pending == sending->room) {
        sending->room = MAX(2 * sending->room, 16);
        sending->times_s = reallocate(sending->times_s, sending->room, sizeof *sending->times_s);
        sending->messages = reallocate(sending->messages, sending->room * d, sizeof *sending->messages);
    }
    for (size_t i = 0; i < d; i++)
        sending->messages[sending->pending * d + i] = sending->newest[i];
    sending->times_s[sending->pending++] = time_s;
}

void sending_add(struct sending *sending, int64_t time_s, const double *values)
{
    assert(!sending_full(sending));
    history_add(sending->history, time_s, values);
    model_encode(sending->model, sending->history, sending->newest);
    hold(sending, time_s);
}

size_t sending_pending(const struct sending *sending)
{
    return sending->pending;
}

bool sending_full(const struct sending *sending)
{
    /* The most that a reading can take: a wild time, and an escape and the longest index in every dimension.
     */
    const size_t worst_bytes = 32 + 14 * sending->model->message_size;
    return sending->pending >= BLOCK_MAX_READINGS || (sending->pending + 3) * worst_bytes > BLOCK_MAX_BYTES;
}

const float *sending_message(const struct sending *sending)
{
    return sending->newest;
}

static int64_t newest_point(const struct sending *sending, float *point)
{
    const int64_t slot = model_slot(sending->model, sending->times_s[sending->pending - 1]);
    code_point(sending->model->code, slot, sending->newest, point);
    return slot;
}

void sending_preview(const struct sending *sending, struct serving *preview)
{
    *preview = sending->mirror;
    if (!sending->pending)
        return;
    float point[CODE_MAX_DIMENSIONS];
    state_place(sending->model->code, &preview->state, newest_point(sending, point), point);
    preview->time_s = sending->times_s[sending->pending - 1];
    preview->started = true;
}

void sending_sharpen(struct sending *sending)
{
    sending->sharpen = true;
}

void sending_request_key(struct sending *sending)
{
    sending->key = true;
}

/* A step of an eighth of the price's root leaves under a hundredth of a bit's worth of distortion a
 * dimension. */
static unsigned sharp_shift(const struct code *code)
{
    const float step = sqrtf(code_price(code, 1)) / 8 * POINT_ONE;
    return (unsigned)ilogbf(CLAMP(step, 1, (float)POINT_ONE));
}

struct block_summary sending_write(struct sending *sending, struct range_coder *coder)
{
    assert(sending->pending);
    const size_t readings = sending->pending;
    struct block_content content = {
        .key = sending->key || !sending->mirror.started,
        .readings = readings,
        .times_s = sending->times_s,
        .symbols = quantizer_choose(sending->quantizer, &sending->mirror.state, readings, readings,
                                    sending->times_s, sending->messages),
    };
    float point[CODE_MAX_DIMENSIONS];
    if (sending->sharpen) {
        newest_point(sending, point);
        content.sharp_point = point;
        content.sharp_shift = sharp_shift(sending->model->code);
    }
    sending->pending = 0;
    sending->key = sending->sharpen = false;
    return block_write(&sending->mirror, coder, &content);
}

struct block_summary sending_close(struct sending *sending, struct buffer *out)
{
    struct range_coder coder = range_writer(out);
    const struct block_summary summary = sending_write(sending, &coder);
    range_finish(&coder);
    return summary;
}

const struct serving *sending_mirror(const struct sending *sending)
{
    return &sending->mirror;
}

void sending_save(const struct sending *sending, struct buffer *out)
{
    const size_t d = sending->model->message_size;
    struct buffer checkpoint = {0};
    serving_save(&sending->mirror, &checkpoint);
    buffer_put_varint(out, SAVED_VERSION);
    buffer_put_varint(out, checkpoint.size);
    buffer_append(out, checkpoint.bytes, checkpoint.size);
    buffer_free(&checkpoint);
    history_save(sending->history, out);
    buffer_put_varint(out, sending->key);
    buffer_put_varint(out, sending->sharpen);
    buffer_put_varint(out, sending->pending);
    for (size_t i = 0; i < sending->pending; i++) {
        buffer_put_signed(out, sending->times_s[i]);
        buffer_put_floats(out, sending->messages + i * d, d);
    }
    buffer_put_floats(out, sending->newest, d);
}

static bool restore_open_block(struct sending *sending, struct cursor *in)
{
    sending->key = cursor_varint(in);
    sending->sharpen = cursor_varint(in);
    const uint64_t pending = cursor_varint(in);
    in->failed |= pending > BLOCK_MAX_READINGS;
    while (sending->pending < pending && !in->failed) {
        const int64_t time_s = cursor_signed(in);
        in->failed |= time_s < -TIME_LIMIT_S || time_s > TIME_LIMIT_S;
        cursor_floats(in, sending->newest, sending->model->message_size);
        hold(sending, time_s);
    }
    cursor_floats(in, sending->newest, sending->model->message_size);
    return !in->failed && !in->left;
}

static bool restore(struct sending *sending, struct cursor *in, struct error *err)
{
    if (cursor_varint(in) != SAVED_VERSION)
        return FAIL(err, "the saved sending state is damaged, or was written by a later version");
    const size_t size = (size_t)cursor_varint(in);
    const uint8_t *checkpoint = cursor_take(in, size);
    if (!serving_restore(&sending->mirror, checkpoint, checkpoint ? size : 0, err))
        return false;
    return (history_restore(sending->history, in) && restore_open_block(sending, in)) ||
           FAIL(err, "the saved sending state is damaged");
}

static void start_afresh(struct sending *sending)
{
    history_free(sending->history);
    sending->history = history_create(sending->model);
    sending->mirror = (struct serving){.model = sending->model};
    sending->pending = 0;
    sending->key = sending->sharpen = false;
}

bool sending_restore(struct sending *sending, const uint8_t *bytes, size_t size, struct error *err)
{
    start_afresh(sending);
    if (restore(sending, &(struct cursor){bytes, size, false}, err))
        return true;
    start_afresh(sending);
    return false;
}
