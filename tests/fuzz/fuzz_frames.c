/* Any bytes from a peer: as a sender's messages, as a receiver's answers, and as either side of a handshake.
 */
#include "fuzz/fuzz.h"

#include "base/memory.h"
#include "link/dispatch.h"
#include "link/intake.h"
#include "link/tls.h"

#include <stdlib.h>

enum { EPOCH = 7, FIRST_BLOCK = 4, BLOCKS = 300 };

static void require(bool holds)
{
    if (!holds)
        abort();
}

typedef void message_taker(void *context, const ProtobufCMessage *message);

static void read_frames(struct frame_reader reader, const ProtobufCMessageDescriptor *type, size_t piece,
                        struct cursor in, message_taker *take, void *context)
{
    for (enum frame_result result = FRAME_INCOMPLETE; result != FRAME_INVALID && in.left > 0;) {
        size_t size = MIN(piece, in.left);
        frame_reader_add(&reader, cursor_take(&in, size), size);
        ProtobufCMessage *message;
        struct error err;
        while ((result = frame_next(&reader, type, &message, &err)) == FRAME_READY) {
            take(context, message);
            protobuf_c_message_free_unpacked(message, NULL);
        }
    }
    frame_reader_free(&reader);
}

struct receiving {
    struct intake intake;
    struct position position;
};

/* Within an epoch, no block may be taken twice. */
static void take_upstream(void *context, const ProtobufCMessage *base)
{
    struct receiving *end = context;
    const Slipcast__Upstream *message = (const Slipcast__Upstream *)base;
    struct intake_step step = intake_message(&end->intake, &end->position, message);
    if (step.take && message->block.len == 1) {
        intake_refuse(&end->intake, &step, SLIPCAST__ANSWER__VERDICT__UNDECODABLE, 0);
    } else if (step.take) {
        require(step.new_epoch || step.sequence == end->position.sequence + step.lost_blocks);
        require(step.new_epoch || step.sequence >= end->position.sequence);
        intake_begin(&end->intake, &step, &end->position);
        intake_reading(&end->position, (int64_t)message->block.len << 15, 0);
        intake_taken(&end->intake, &end->position, message->block.data, message->block.len);
        require(end->position.epoch == step.epoch && end->position.sequence == step.sequence + 1);
    }
    struct buffer out = {0};
    if (step.answer)
        frame_append(&out, &step.reply.base);
    require(out.size <= FRAME_MAX_ANSWER_BYTES);
    buffer_free(&out);
}

struct sending_end {
    struct dispatch dispatch;
    struct queue queue;
    struct queued_block block;
};

static const struct queued_block *fetch(void *context, uint64_t sequence)
{
    struct sending_end *end = context;
    require(sequence >= end->queue.first && sequence < end->queue.next);
    end->block.key = sequence % 100 == FIRST_BLOCK;
    end->block.last_time_s = (int64_t)sequence;
    return &end->block;
}

static void write_more(struct sending_end *end)
{
    struct buffer out = {0};
    dispatch_write(&end->dispatch, &end->queue, (struct dispatch_wish){.max_bytes = 500}, &out);
    buffer_free(&out);
    const struct queue *queue = &end->queue;
    require(queue->first <= queue->acknowledged && queue->acknowledged <= queue->sent &&
            queue->sent <= queue->next);
}

static void take_answer(void *context, const ProtobufCMessage *message)
{
    struct sending_end *end = context;
    if (dispatch_answer(&end->dispatch, &end->queue, (const Slipcast__Answer *)message, EPOCH + 1) >=
        DISPATCH_MODEL_MISSING) {
        dispatch_lost(&end->dispatch, &end->queue);
        end->dispatch = (struct dispatch){0};
    }
    write_more(end);
}

static bool find_key(void *context, const char *station, struct key *key)
{
    (void)context;
    struct error err;
    require(station_name_check(station, &err));
    *key = (struct key){{1}};
    return station[0] == 'r';
}

/* Recorded or invented bytes can never finish a handshake, whose keys are new each time. */
static void shake_hands(bool as_sender, size_t piece, struct cursor in)
{
    static struct tls_role *roles[2];
    struct error err;
    if (!roles[0]) {
        roles[0] = tls_role_receiver(find_key, NULL, &err);
        roles[1] = tls_role_sender("roof", &(struct key){{1}}, &err);
    }
    struct tls *tls = tls_create(roles[as_sender]);
    struct buffer plain = {0};
    enum tls_result result = tls_receive(tls, in.bytes, 0, &plain, &err);
    while (result == TLS_OK && in.left > 0) {
        size_t size = MIN(piece, in.left);
        result = tls_receive(tls, cursor_take(&in, size), size, &plain, &err);
    }
    require(!tls_established(tls) && plain.size == 0);
    tls_free(tls);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return 0;
    struct cursor in = {bytes + 1, size - 1, false};
    size_t use = bytes[0] % 4, piece = bytes[0] < 4 ? SIZE_MAX : bytes[0] / 4U;
    if (use == 0) {
        struct receiving end = {0};
        read_frames((struct frame_reader){.max_bytes = FRAME_MAX_UPSTREAM_BYTES},
                    &slipcast__upstream__descriptor, piece, in, take_upstream, &end);
    } else if (use == 1) {
        struct sending_end end = {
            .queue = {EPOCH, FIRST_BLOCK, FIRST_BLOCK, FIRST_BLOCK, BLOCKS, .fetch = fetch, .context = &end}};
        write_more(&end);
        read_frames((struct frame_reader){.max_bytes = FRAME_MAX_ANSWER_BYTES}, &slipcast__answer__descriptor,
                    piece, in, take_answer, &end);
    } else {
        shake_hands(use == 3, piece, in);
    }
    return 0;
}
