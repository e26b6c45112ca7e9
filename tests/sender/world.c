#include "world.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "receiver/playback.h"
#include "support/check.h"

#include <stdio.h>
#include <unistd.h>

enum { SETTLING_ROUNDS = 200 };

static int fail_by_chance(struct world *world, double chance)
{
    if (random_uniform(&world->rng) >= chance)
        return SQLITE_OK;
    world->failed_writes++;
    return random_below(&world->rng, 2) ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

static int fail_sender_write(void *context)
{
    return fail_by_chance(context, ((struct world *)context)->sender_write_failures);
}

static int fail_receiver_write(void *context)
{
    return fail_by_chance(context, ((struct world *)context)->receiver_write_failures);
}

static struct queue *queue_of(struct world *world)
{
    return outbox_queue(producer_outbox(world->producer));
}

static void write_file(const char *path, const char *mode, const void *bytes, size_t size)
{
    FILE *file = fopen(path, mode);
    assert_non_null(file);
    assert_int_equal(size > 0 ? fwrite(bytes, 1, size, file) : 0, size);
    assert_int_equal(fclose(file), 0);
}

static void start_sender(struct world *world)
{
    struct error err;
    world->inlet = inlet_open(scratch_path(world->scratch, "log-*.csv"), false, &err);
    struct producer_setup setup = {scratch_path(world->scratch, "sender"),
                                   DATABASE_UNSYNCED,
                                   world->model,
                                   world->model_file,
                                   world->rule,
                                   NULL,
                                   world->inlet};
    world->producer = producer_open(&setup, world->now_s, &err);
    assert_ok(world->producer, &err);
}

static void stop_sender(struct world *world)
{
    world_cut(world);
    predictions_of_queue(&world->produced, queue_of(world), (const struct model *[]){world->model, NULL});
    producer_close(world->producer);
    inlet_close(world->inlet);
}

static void start_receiver(struct world *world)
{
    struct error err;
    world->ingest = ingest_open(scratch_path(world->scratch, "receiver"),
                                scratch_path(world->scratch, "models"), DATABASE_UNSYNCED, &err);
    assert_ok(world->ingest, &err);
    database_inject(ingest_database(world->ingest), fail_receiver_write, world);
}

static void clear_wire(struct wire *wire)
{
    if (wire->session)
        ingest_disconnect(wire->session);
    buffer_free(&wire->up);
    buffer_free(&wire->down);
    frame_reader_free(&wire->at_receiver);
    frame_reader_free(&wire->at_sender);
    *wire = (struct wire){.at_receiver.max_bytes = FRAME_MAX_UPSTREAM_BYTES,
                          .at_sender.max_bytes = FRAME_MAX_ANSWER_BYTES};
}

static void stop_receiver(struct world *world)
{
    for (size_t i = 0; i < COUNT_OF(world->wires); i++) {
        world->wires[i].session = NULL;
        world->wires[i].receiver_open = false;
    }
    ingest_close(world->ingest);
}

void world_start(struct world *world)
{
    struct error err;
    world->scratch = scratch_create();
    static const char *const folders[] = {"sender", "receiver", "models"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        assert_ok(folder_make(scratch_path(world->scratch, folders[i]), 0700, &err), &err);
    world->log_path = text_printf("%s/log-0.csv", scratch_path(world->scratch, ""));
    world->wire = world->wires;
    start_sender(world);
    start_receiver(world);
}

void world_end(struct world *world)
{
    stop_sender(world);
    stop_receiver(world);
    for (size_t i = 0; i < COUNT_OF(world->wires); i++)
        clear_wire(&world->wires[i]);
    free(world->log_path);
    scratch_destroy(world->scratch);
}

void world_log(struct world *world, size_t bytes)
{
    size_t size = strnlen(world->text + world->written, bytes);
    write_file(world->log_path, "a", world->text + world->written, size);
    world->written += size;
}

void world_log_to_new_file(struct world *world)
{
    world_log(world, strcspn(world->text + world->written, "\n") + 1);
    free(world->log_path);
    world->log_path = text_printf("%s/log-%zu.csv", scratch_path(world->scratch, ""), ++world->files);
    write_file(world->log_path, "w", world->text, strcspn(world->text, "\n") + 1);
}

void world_install_model(struct world *world)
{
    write_file(scratch_path(world->scratch, "models/roof.model"), "w", world->model_file->bytes,
               world->model_file->size);
    ingest_rescan_models(world->ingest, true);
}

void world_read_input(struct world *world)
{
    struct error err;
    struct outbox *outbox = producer_outbox(world->producer);
    if (outbox_is_corrupt(outbox)) {
        world_cut(world);
        assert_ok(producer_rebuild(world->producer, world->now_s, &err), &err);
    }
    if (outbox_database(outbox))
        database_inject(outbox_database(outbox), fail_sender_write, world);
    while (producer_run(world->producer, world->now_s, &err) == PRODUCER_BUSY)
        ;
}

static void on_answer(void *context, const struct buffer *frames, bool close)
{
    struct wire *wire = context;
    buffer_append(&wire->down, frames->bytes, frames->size);
    wire->receiver_open &= !close;
}

static void on_drop(void *context)
{
    ((struct wire *)context)->receiver_open = false;
}

void world_connect(struct world *world)
{
    static const struct ingest_link link = {on_answer, on_drop};
    if (world->wire->sender_open)
        return;
    world->wire = world->wires + (world->wire == world->wires);
    clear_wire(world->wire);
    world->wire->sender_open = world->wire->receiver_open = true;
    world->wire->session = ingest_connect(world->ingest, "roof", &link, world->wire, world->now_s);
    world->dispatch = (struct dispatch){0};
}

void world_cut(struct world *world)
{
    /* The daemon's guess at what was lost may be wrong either way. */
    if (world->wire->sender_open && random_below(&world->rng, 2))
        dispatch_lost(&world->dispatch, queue_of(world));
    world->wire->sender_open = false;
}

void world_write(struct world *world, struct dispatch_wish wish)
{
    if (world->wire->sender_open &&
        dispatch_write(&world->dispatch, queue_of(world), wish, &world->wire->up) == DISPATCH_UNREADABLE)
        world_cut(world);
}

static void carry(struct buffer *from, struct frame_reader *to, size_t bytes)
{
    size_t size = MIN(bytes, from->size);
    if (size == 0)
        return;
    frame_reader_add(to, from->bytes, size);
    memmove(from->bytes, from->bytes + size, from->size - size);
    buffer_truncate(from, from->size - size);
}

void world_carry_up(struct world *world, struct wire *wire, size_t bytes)
{
    if (!wire->session)
        return;
    carry(&wire->up, &wire->at_receiver, bytes);
    ProtobufCMessage *message;
    struct error err;
    while (frame_next(&wire->at_receiver, &slipcast__upstream__descriptor, &message, &err) == FRAME_READY) {
        ingest_message(wire->session, (const Slipcast__Upstream *)message, world->now_s);
        protobuf_c_message_free_unpacked(message, NULL);
    }
}

void world_commit_receiver(struct world *world)
{
    struct error ignored;
    ingest_commit(world->ingest, &ignored);
}

/* Nothing is acknowledged that the receiver has not committed. */
static void check_committed(struct world *world)
{
    const struct queue *queue = queue_of(world);
    if (!world->wire->session || queue->acknowledged == 0)
        return;
    const struct station *station = fleet_find(ingest_fleet(world->ingest), "roof");
    assert_non_null(station);
    assert_int_equal(station->position.epoch, queue->epoch);
    assert_int_equal(station->position.sequence, queue->acknowledged);
    station_release(station);
}

void world_carry_down(struct world *world, size_t bytes)
{
    struct wire *wire = world->wire;
    carry(&wire->down, &wire->at_sender, bytes);
    ProtobufCMessage *message;
    struct error err;
    while (wire->sender_open &&
           frame_next(&wire->at_sender, &slipcast__answer__descriptor, &message, &err) == FRAME_READY) {
        enum dispatch_outcome outcome = dispatch_answer(
            &world->dispatch, queue_of(world), (Slipcast__Answer *)message, random_next(&world->rng) | 1);
        protobuf_c_message_free_unpacked(message, NULL);
        world->outcomes[outcome]++;
        assert_int_not_equal(outcome, DISPATCH_SKIPPED);
        assert_true(outcome != DISPATCH_NONSENSE || outbox_is_corrupt(producer_outbox(world->producer)));
        if (outcome == DISPATCH_ACCEPTED)
            check_committed(world);
        if (outcome >= DISPATCH_MODEL_MISSING || world->dispatch.closing)
            world_cut(world);
    }
    if (!wire->receiver_open && wire->down.size == 0)
        world_cut(world);
}

void world_kill_sender(struct world *world, world_meddler *meddle)
{
    stop_sender(world);
    if (meddle)
        meddle(world, scratch_path(world->scratch, "sender/sender.db"));
    start_sender(world);
}

void world_kill_receiver(struct world *world, world_meddler *meddle)
{
    stop_receiver(world);
    if (meddle)
        meddle(world, scratch_path(world->scratch, "receiver/receiver.db"));
    start_receiver(world);
}

static void copy_file(const char *from, const char *to)
{
    struct buffer content = {0};
    struct error err;
    if (file_read(from, SIZE_MAX, &content, &err))
        write_file(to, "w", content.bytes, content.size);
    buffer_free(&content);
}

void world_back_up(struct world *world, const char *store)
{
    copy_file(store, scratch_path(world->scratch, path_name(store)));
}

void world_restore(struct world *world, const char *store)
{
    copy_file(scratch_path(world->scratch, path_name(store)), store);
}

void world_erase(struct world *world, const char *store)
{
    (void)world;
    unlink(store);
}

/* Anywhere but in the version, which would make it a store from the future. */
void world_corrupt(struct world *world, const char *store)
{
    enum { HEADER_BYTES = 100, SMEARS = 6, SMEAR_BYTES = 300 };
    world->corrupted = true;
    struct buffer content = {0};
    struct error err;
    if (file_read(store, SIZE_MAX, &content, &err) && content.size > HEADER_BYTES) {
        for (size_t smears = 1 + random_below(&world->rng, SMEARS); smears > 0; smears--) {
            size_t at = HEADER_BYTES + random_below(&world->rng, content.size - HEADER_BYTES);
            for (size_t left = 1 + random_below(&world->rng, SMEAR_BYTES); left > 0 && at < content.size;
                 left--)
                content.bytes[at++] = (uint8_t)random_next(&world->rng);
        }
        write_file(store, "w", content.bytes, content.size);
    }
    buffer_free(&content);
}

void world_settle(struct world *world)
{
    world->sender_write_failures = world->receiver_write_failures = 0;
    world_log(world, SIZE_MAX);
    world_install_model(world);
    world_cut(world);
    for (int round = 0; round < SETTLING_ROUNDS; round++) {
        size_t accepted = world->outcomes[DISPATCH_ACCEPTED];
        world_read_input(world);
        producer_flush(world->producer, world->now_s);
        world_connect(world);
        world_write(world, (struct dispatch_wish){.last = true, .max_bytes = SIZE_MAX});
        world_carry_up(world, world->wire, SIZE_MAX);
        world_commit_receiver(world);
        world_carry_down(world, SIZE_MAX);
        if (world->outcomes[DISPATCH_ACCEPTED] > accepted &&
            queue_of(world)->acknowledged == queue_of(world)->next &&
            !outbox_is_corrupt(producer_outbox(world->producer)))
            return;
    }
    fail_test("the queue does not drain");
}

uint64_t world_received(struct world *world, struct predictions *received)
{
    world_kill_receiver(world, NULL);
    struct error err;
    const struct station *station = fleet_find(ingest_fleet(world->ingest), "roof");
    assert_non_null(station);
    struct playback *playback =
        playback_open(ingest_database(world->ingest), station, PLAYBACK_DECODED, INT64_MIN, INT64_MAX, &err);
    assert_ok(playback, &err);
    struct playback_row row;
    for (enum playback_step step; (step = playback_next(playback, &row, &err)) != PLAYBACK_END;) {
        assert_ok(step != PLAYBACK_FAILED, &err);
        if (step == PLAYBACK_ROW)
            predictions_add(received, row.model, row.time_s, row.known_at_s, row.outputs);
    }
    playback_close(playback);
    assert_int_equal(station->total.readings, received->count);
    uint64_t gaps = station->gaps;
    station_release(station);
    return gaps;
}
