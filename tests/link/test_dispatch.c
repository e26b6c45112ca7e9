/* The two halves of the protocol against each other, on blocks of one reading that hold just their time. */
#include "link/dispatch.h"
#include "link/intake.h"

#include "support/check.h"

enum { MOST = 1000, NOW_S = 1000000, WILD_S = 900000000 };

struct sender {
    struct queue queue;
    struct dispatch dispatch;
    struct queued_block blocks[MOST];
};

struct receiver {
    struct position position;
    struct intake intake;
    int64_t times_s[MOST], undecodable_s;
    size_t count, taken, answers;
    uint64_t lost_blocks;
};

static const struct queued_block *fetch(void *context, uint64_t sequence)
{
    return &((struct sender *)context)->blocks[sequence];
}

static void install(struct sender *sender, uint64_t epoch)
{
    *sender = (struct sender){.queue = {.epoch = epoch, .fetch = fetch, .context = sender}};
}

static void produce(struct sender *sender, int64_t from_s, int64_t to_s)
{
    struct queue *queue = &sender->queue;
    for (int64_t time_s = from_s; time_s <= to_s; time_s++) {
        struct queued_block *block = &sender->blocks[queue->next];
        *block = (struct queued_block){
            .chain = queue->chain, .key = queue_needs_key(queue), .last_time_s = time_s};
        block->bytes = (struct buffer){.bytes = (uint8_t *)&block->last_time_s, .size = sizeof time_s};
        queue->chain = chain_extend(queue->chain, block->bytes.bytes, block->bytes.size);
        queue->key_wanted = false;
        queue->next++;
    }
}

static struct intake_step receive(struct receiver *receiver, const Slipcast__Upstream *message)
{
    struct intake_step step = intake_message(&receiver->intake, &receiver->position, message);
    if (!step.take)
        return step;
    int64_t time_s;
    assert_non_null(message->block.data);
    memcpy(&time_s, message->block.data, sizeof time_s);
    if (time_s == receiver->undecodable_s) {
        intake_refuse(&receiver->intake, &step, SLIPCAST__ANSWER__VERDICT__UNDECODABLE, 0);
        return step;
    }
    intake_begin(&receiver->intake, &step, &receiver->position);
    if (intake_reading(&receiver->position, time_s, NOW_S))
        receiver->times_s[receiver->count++] = time_s;
    intake_taken(&receiver->intake, &receiver->position, message->block.data, message->block.len);
    receiver->taken++;
    receiver->lost_blocks += step.lost_blocks;
    return step;
}

static void exchange(struct sender *sender, struct receiver *receiver)
{
    struct frame_reader reader = {.max_bytes = FRAME_MAX_UPSTREAM_BYTES};
    const struct dispatch_wish wish = {.max_bytes = SIZE_MAX};
    while (dispatch_write(&sender->dispatch, &sender->queue, wish, &reader.held) == DISPATCH_WRITTEN) {
        ProtobufCMessage *message;
        struct error err;
        while (frame_next(&reader, &slipcast__upstream__descriptor, &message, &err) == FRAME_READY) {
            struct intake_step step = receive(receiver, (Slipcast__Upstream *)message);
            protobuf_c_message_free_unpacked(message, NULL);
            receiver->answers += step.answer;
            if (step.answer)
                assert_true(dispatch_answer(&sender->dispatch, &sender->queue, &step.reply,
                                            dispatch_draw_epoch()) < DISPATCH_MODEL_MISSING);
        }
    }
}

static void call(struct sender *sender, struct receiver *receiver)
{
    sender->dispatch = (struct dispatch){0};
    receiver->intake = (struct intake){0};
    exchange(sender, receiver);
}

static void assert_has_up_to(const struct receiver *receiver, size_t count)
{
    assert_int_equal(receiver->count, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(receiver->times_s[i], i + 1);
}

static struct sender sender;
static struct receiver receiver;

static int start(void **state)
{
    (void)state;
    install(&sender, 1);
    receiver = (struct receiver){0};
    return 0;
}

TEST(answers_are_rare_and_a_call_takes_one_round_trip)
{
    for (int64_t time_s = 1; time_s <= 200; time_s++) {
        produce(&sender, time_s, time_s);
        exchange(&sender, &receiver);
    }
    assert_int_equal(receiver.answers, 4);
    produce(&sender, 201, 201);
    call(&sender, &receiver);
    assert_int_equal(receiver.answers, 5);
    assert_int_equal(receiver.taken, 201);
    assert_has_up_to(&receiver, 201);
}

TEST(a_reinstalled_sender_repeats_little_and_adds_no_duplicate)
{
    produce(&sender, 1, 700);
    call(&sender, &receiver);
    install(&sender, 2);
    produce(&sender, 1, 710);
    call(&sender, &receiver);
    assert_has_up_to(&receiver, 710);
    assert_in_range(receiver.taken, 710, 710 + DISPATCH_BLOCKS_PER_KEY);
}

TEST(a_sender_restored_from_an_image_is_noticed_by_its_chain)
{
    produce(&sender, 1, 10);
    call(&sender, &receiver);
    struct queue image = sender.queue;
    produce(&sender, 11, 15);
    call(&sender, &receiver);
    sender.queue = image;
    produce(&sender, 16, 30); /* under numbers that the receiver has already used */
    call(&sender, &receiver);
    assert_has_up_to(&receiver, 30);
}

TEST(blocks_no_longer_kept_are_counted_as_lost)
{
    produce(&sender, 1, 10);
    call(&sender, &receiver);
    produce(&sender, 11, 140);
    sender.queue.first = sender.queue.acknowledged = sender.queue.sent = DISPATCH_BLOCKS_PER_KEY;
    call(&sender, &receiver);
    assert_int_equal(receiver.lost_blocks, 118);
    assert_int_equal(receiver.count, 22);
}

TEST(an_undecodable_block_costs_a_gap_up_to_a_key_block_made_for_it)
{
    receiver.undecodable_s = 5;
    produce(&sender, 1, 8);
    call(&sender, &receiver);
    assert_true(queue_needs_key(&sender.queue));
    produce(&sender, 9, 10);
    call(&sender, &receiver);
    assert_int_equal(receiver.lost_blocks, 4);
    assert_int_equal(receiver.times_s[4], 9);
}

TEST(a_wild_time_neither_blocks_nor_doubles_a_reinstalled_senders_readings)
{
    produce(&sender, 1, 3);
    produce(&sender, WILD_S, WILD_S);
    produce(&sender, 4, 5);
    produce(&sender, WILD_S + 1, WILD_S + 1);
    call(&sender, &receiver);
    install(&sender, 2);
    produce(&sender, 1, 3);
    produce(&sender, WILD_S, WILD_S);
    produce(&sender, 4, 7);
    call(&sender, &receiver);
    assert_int_equal(receiver.count, 9);
    assert_int_equal(receiver.times_s[7], 6);
}

TEST(a_history_dated_wholly_in_the_future_does_the_same)
{
    for (uint64_t epoch = 1; epoch <= 2; epoch++) {
        install(&sender, epoch);
        produce(&sender, WILD_S, WILD_S + 4);
        call(&sender, &receiver);
    }
    assert_int_equal(receiver.count, 5);
    install(&sender, 3);
    produce(&sender, 1, 200);
    call(&sender, &receiver);
    assert_int_equal(receiver.count, 205);
}

TEST(row_numbers_of_another_input_hide_nothing)
{
    for (uint32_t origin = 1; origin <= 2; origin++) {
        install(&sender, origin);
        sender.queue.origin = origin;
        produce(&sender, 1, 200);
        call(&sender, &receiver);
    }
    assert_int_equal(receiver.count, 400);
}

TEST(a_write_keeps_within_what_the_budget_allows)
{
    struct buffer out = {0};
    produce(&sender, 1, 50);
    assert_int_equal(
        dispatch_write(&sender.dispatch, &sender.queue, (struct dispatch_wish){.max_bytes = 5}, &out),
        DISPATCH_TOO_LARGE);
    assert_int_equal(out.size, 0);
    assert_int_equal(
        dispatch_write(&sender.dispatch, &sender.queue, (struct dispatch_wish){.max_bytes = 100}, &out),
        DISPATCH_WRITTEN);
    assert_in_range(out.size, 50, 100);
    buffer_free(&out);
}

TEST(a_later_version_or_a_missing_start_closes_the_connection)
{
    Slipcast__Upstream message = SLIPCAST__UPSTREAM__INIT;
    assert_true(receive(&receiver, &message).close);
    Slipcast__Start later = SLIPCAST__START__INIT;
    later.version = PROTOCOL_VERSION + 1;
    message.start = &later;
    struct intake_step step = receive(&receiver, &message);
    assert_true(step.close && step.answer);
    assert_int_equal(dispatch_answer(&sender.dispatch, &sender.queue, &step.reply, 2), DISPATCH_TOO_NEW);
}

#define PAIR_TEST(name) cmocka_unit_test_setup(name, start)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PAIR_TEST(answers_are_rare_and_a_call_takes_one_round_trip),
        PAIR_TEST(a_reinstalled_sender_repeats_little_and_adds_no_duplicate),
        PAIR_TEST(a_sender_restored_from_an_image_is_noticed_by_its_chain),
        PAIR_TEST(blocks_no_longer_kept_are_counted_as_lost),
        PAIR_TEST(an_undecodable_block_costs_a_gap_up_to_a_key_block_made_for_it),
        PAIR_TEST(a_wild_time_neither_blocks_nor_doubles_a_reinstalled_senders_readings),
        PAIR_TEST(a_history_dated_wholly_in_the_future_does_the_same),
        PAIR_TEST(row_numbers_of_another_input_hide_nothing),
        PAIR_TEST(a_write_keeps_within_what_the_budget_allows),
        PAIR_TEST(a_later_version_or_a_missing_start_closes_the_connection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
