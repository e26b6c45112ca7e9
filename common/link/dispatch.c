#include "link/dispatch.h"

#include "base/memory.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_REDIRECTIONS = 8, /* in a row; a sound receiver needs two at most */
    FRAMING_BYTES = 8,    /* about the most that goes around a block */
};

bool queue_needs_key(const struct queue *queue)
{
    return queue->key_wanted || queue->next % DISPATCH_BLOCKS_PER_KEY == 0;
}

static const struct queued_block *fetch(const struct queue *queue, uint64_t sequence)
{
    return queue->fetch(queue->context, sequence);
}

static bool chain_before(const struct queue *queue, uint64_t sequence, uint32_t *chain)
{
    const struct queued_block *block = sequence < queue->next ? fetch(queue, sequence) : NULL;
    *chain = block ? block->chain : queue->chain;
    return block || sequence == queue->next;
}

static void seek(struct queue *queue, uint64_t sequence)
{
    queue->acknowledged = queue->sent = sequence;
}

static bool skip_to_key(struct queue *queue)
{
    for (; queue->sent < queue->next; seek(queue, queue->sent + 1)) {
        const struct queued_block *block = fetch(queue, queue->sent);
        if (!block || block->key)
            return block != NULL;
    }
    queue->key_wanted = true;
    return true;
}

/* How many blocks the next write holds. One block may exceed the window, but not on a guess. */
static enum dispatch_written plan(const struct dispatch *dispatch, const struct queue *queue,
                                  size_t max_bytes, uint64_t *count)
{
    size_t window = dispatch->informed ? DISPATCH_WINDOW_BYTES : DISPATCH_FIRST_BYTES, total = 0;
    for (*count = 0; queue->sent + *count < queue->next; ++*count) {
        const struct queued_block *block = fetch(queue, queue->sent + *count);
        if (!block)
            return DISPATCH_UNREADABLE;
        total += block->bytes.size + block->summary.size + FRAMING_BYTES;
        if (total > max_bytes)
            return *count > 0 ? DISPATCH_WRITTEN : DISPATCH_TOO_LARGE;
        if (total > window && (*count > 0 || !dispatch->informed))
            break;
    }
    return DISPATCH_WRITTEN;
}

static bool describe_start(const struct dispatch *dispatch, const struct queue *queue, Slipcast__Start *start)
{
    slipcast__start__init(start);
    start->has_epoch = true;
    start->epoch = queue->epoch;
    start->has_sequence = start->has_chain = queue->sent > 0;
    start->sequence = queue->sent;
    start->has_join = start->join = dispatch->joining;
    start->has_origin = queue->origin != 0 && (dispatch->joining || queue->sent == 0);
    start->origin = queue->origin;
    return chain_before(queue, queue->sent, &start->chain);
}

static void attach_block(Slipcast__Upstream *message, const struct queued_block *block)
{
    static uint8_t none[1];
    message->has_block = true;
    message->block =
        (ProtobufCBinaryData){block->bytes.size, block->bytes.size > 0 ? block->bytes.bytes : none};
    message->has_summary = block->summary.size > 0;
    message->summary = (ProtobufCBinaryData){block->summary.size, block->summary.bytes};
}

static bool write_frames(struct dispatch *dispatch, struct queue *queue, struct dispatch_wish wish,
                         uint64_t count, struct buffer *out)
{
    Slipcast__Start start;
    if (!dispatch->started && !describe_start(dispatch, queue, &start))
        return false;
    uint64_t frames = MAX(count, 1), end = queue->sent + count;
    bool last = wish.last && end == queue->next;
    bool confirm = wish.confirm || !dispatch->started || end < queue->next ||
                   end - queue->acknowledged >= DISPATCH_BLOCKS_PER_ANSWER;
    for (uint64_t i = 0; i < frames; i++) {
        Slipcast__Upstream message = SLIPCAST__UPSTREAM__INIT;
        if (i == 0 && !dispatch->started) {
            message.start = &start;
            message.has_unseen_bytes = wish.unseen_bytes > 0;
            message.unseen_bytes = wish.unseen_bytes;
        }
        if (count > 0) {
            const struct queued_block *block = fetch(queue, queue->sent + i);
            if (!block)
                return false;
            attach_block(&message, block);
        }
        message.has_last = message.last = i + 1 == frames && last;
        message.has_confirm = message.confirm = i + 1 == frames && confirm && !last;
        frame_append(out, &message.base);
    }
    dispatch->started = true;
    dispatch->joining = false;
    dispatch->awaiting = confirm || last;
    dispatch->closing = last;
    dispatch->last_write = queue->sent;
    queue->sent = end;
    return true;
}

enum dispatch_written dispatch_write(struct dispatch *dispatch, struct queue *queue,
                                     struct dispatch_wish wish, struct buffer *out)
{
    if (dispatch->awaiting)
        return DISPATCH_NOTHING;
    if (dispatch->joining && !skip_to_key(queue))
        return DISPATCH_UNREADABLE;
    if (queue->sent == 0 && queue->next > 0)
        dispatch->started = false; /* a Start from before the first reading could not name the origin */
    bool wanted = wish.confirm || !dispatch->started || (wish.last && queue->acknowledged < queue->sent);
    if (queue->sent == queue->next && (dispatch->joining || !wanted))
        return DISPATCH_NOTHING;

    uint64_t count;
    enum dispatch_written planned = plan(dispatch, queue, wish.max_bytes, &count);
    if (planned != DISPATCH_WRITTEN)
        return planned;
    return write_frames(dispatch, queue, wish, count, out) ? DISPATCH_WRITTEN : DISPATCH_UNREADABLE;
}

/* The last key block from which every reading after the receiver's last one can be decoded. */
static uint64_t join_point(const struct queue *queue, const Slipcast__Answer *answer)
{
    uint64_t key = queue->first;
    if (!answer->has_last_time_s || answer->origin != queue->origin)
        return key;
    for (uint64_t sequence = queue->first; sequence < queue->next; sequence++) {
        const struct queued_block *block = fetch(queue, sequence);
        if (block && block->key)
            key = sequence;
        if (!block || block->last_time_s > answer->last_time_s)
            break;
    }
    return key;
}

static enum dispatch_outcome relocate(struct dispatch *dispatch, struct queue *queue,
                                      const Slipcast__Answer *answer, uint64_t fresh_epoch)
{
    bool ours = answer->epoch == queue->epoch;
    if (answer->epoch == 0 || (ours && answer->sequence < queue->first)) {
        dispatch->joining = true;
        seek(queue, queue->first);
        return queue->first > 0 ? DISPATCH_GAP : DISPATCH_RESUMED;
    }
    if (ours && answer->sequence <= queue->next) {
        uint32_t chain;
        if (!chain_before(queue, answer->sequence, &chain))
            return DISPATCH_NONSENSE;
        if (chain == answer->chain) {
            seek(queue, answer->sequence);
            return DISPATCH_RESUMED;
        }
    }
    /* The receiver may hold other blocks under this epoch's numbers, so the epoch is not used again. */
    queue->epoch = fresh_epoch;
    dispatch->joining = true;
    seek(queue, join_point(queue, answer));
    return DISPATCH_REJOINED;
}

enum dispatch_outcome dispatch_answer(struct dispatch *dispatch, struct queue *queue,
                                      const Slipcast__Answer *answer, uint64_t fresh_epoch)
{
    bool awaited = dispatch->awaiting, started = dispatch->started;
    dispatch->awaiting = false;
    dispatch->informed = true;
    if (answer->verdict == SLIPCAST__ANSWER__VERDICT__ACCEPTED) {
        if (!awaited || answer->sequence != queue->sent)
            return DISPATCH_NONSENSE;
        dispatch->redirections = 0;
        queue->acknowledged = queue->sent;
        return DISPATCH_ACCEPTED;
    }

    dispatch->started = dispatch->closing = false;
    if (answer->verdict == SLIPCAST__ANSWER__VERDICT__TOO_NEW)
        return DISPATCH_TOO_NEW;
    if (!started || ++dispatch->redirections > MAX_REDIRECTIONS)
        return DISPATCH_NONSENSE;
    if (answer->verdict == SLIPCAST__ANSWER__VERDICT__ELSEWHERE)
        return relocate(dispatch, queue, answer, fresh_epoch);
    if (answer->sequence < queue->first || answer->sequence >= queue->sent)
        return DISPATCH_NONSENSE;
    if (answer->verdict == SLIPCAST__ANSWER__VERDICT__MODEL_MISSING) {
        seek(queue, answer->sequence);
        return DISPATCH_MODEL_MISSING;
    }
    if (answer->verdict != SLIPCAST__ANSWER__VERDICT__UNDECODABLE)
        return DISPATCH_NONSENSE;
    dispatch->joining = true;
    seek(queue, answer->sequence + 1);
    return DISPATCH_SKIPPED;
}

void dispatch_lost(const struct dispatch *dispatch, struct queue *queue)
{
    if (dispatch->started)
        queue->sent = CLAMP(dispatch->last_write, queue->acknowledged, queue->sent);
}

uint64_t dispatch_draw_epoch(void)
{
    uint64_t epoch = 0;
    while (epoch == 0)
        if (getentropy(&epoch, sizeof epoch) != 0)
            abort(); /* a kernel that cannot do this cannot run TLS either */
    return epoch;
}
