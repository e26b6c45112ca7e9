#include "rig.h"

#include "base/log.h"
#include "base/memory.h"
#include "model/prediction_csv.h"
#include "receiver/history_csv.h"

enum { DISTINCT_READINGS = 500, SEEDS = 2 };

static struct model *trained[SMALL_CLASSIFIER + 1][SEEDS];

int64_t reading_time(size_t reading)
{
    return STATION_START_S + (int64_t)reading * HOUR_S;
}

struct model *rig_model(enum small_model kind, uint64_t seed)
{
    if (!trained[kind][seed])
        trained[kind][seed] = small_model(kind, seed + 1);
    return trained[kind][seed];
}

int rig_free_models(void **state)
{
    (void)state;
    for (size_t kind = 0; kind < COUNT_OF(trained); kind++)
        for (size_t seed = 0; seed < SEEDS; seed++)
            model_free(trained[kind][seed]);
    return 0;
}

static void on_answer(void *context, const struct buffer *frames, bool close)
{
    (void)close;
    struct rig *rig = context;
    struct frame_reader reader = {.max_bytes = FRAME_MAX_ANSWER_BYTES};
    frame_reader_add(&reader, frames->bytes, frames->size);
    ProtobufCMessage *message;
    struct error err;
    while (frame_next(&reader, &slipcast__answer__descriptor, &message, &err) == FRAME_READY) {
        rig->answer = *(Slipcast__Answer *)message;
        rig->answers++;
        protobuf_c_message_free_unpacked(message, NULL);
    }
    frame_reader_free(&reader);
}

static void on_drop(void *context)
{
    ((struct rig *)context)->drops++;
}

void rig_connect(struct rig *rig)
{
    static const struct ingest_link link = {on_answer, on_drop};
    if (rig->session)
        ingest_disconnect(rig->session);
    rig->session = ingest_connect(rig->ingest, "roof", &link, rig, rig->now_s);
    rig->needs_start = true;
}

void rig_stop(struct rig *rig)
{
    station_release(rig->snapshot);
    ingest_close(rig->ingest);
    rig->snapshot = NULL;
    rig->ingest = NULL;
    rig->session = NULL;
}

void rig_start(struct rig *rig)
{
    struct error err;
    rig->ingest = ingest_open(scratch_path(rig->scratch, ""), scratch_path(rig->scratch, "models"),
                              DATABASE_UNSYNCED, &err);
    assert_ok(rig->ingest, &err);
    rig_connect(rig);
}

void rig_install_model(struct rig *rig, struct model *model, const char *name)
{
    struct buffer file = {0};
    model_pack(model, &file);
    scratch_write_bytes(rig->scratch, name, file.bytes, file.size);
    buffer_free(&file);
}

static void free_sender(struct rig *rig)
{
    if (!rig->sending)
        return;
    sending_free(rig->sending);
    table_free(rig->readings);
}

void rig_install_sender(struct rig *rig, const struct model *model, uint64_t epoch)
{
    free_sender(rig);
    rig->model = model;
    rig->sending = sending_create(model);
    rig->readings = small_model_readings(model, DISTINCT_READINGS, 7);
    rig->position = (struct position){.epoch = epoch, .origin = !model->cadence_s};
    rig->needs_start = rig->joins = true;
    rig->next_reading = 0;
}

int rig_setup(void **state)
{
    log_start(LOG_LEVEL_ERROR);
    struct rig *rig = *state = allocate(1, sizeof *rig);
    rig->scratch = scratch_create();
    rig->now_s = reading_time(20000);
    rig_install_model(rig, rig_model(SMALL_FORECAST, 0), "models/first");
    rig_install_sender(rig, rig_model(SMALL_FORECAST, 0), 100);
    rig_start(rig);
    return 0;
}

int rig_teardown(void **state)
{
    struct rig *rig = *state;
    rig_stop(rig);
    free_sender(rig);
    buffer_free(&rig->summary);
    buffer_free(&rig->expected);
    buffer_free(&rig->csv);
    scratch_destroy(rig->scratch);
    free(rig);
    return 0;
}

static void expect(void *context, const struct serving *state, const struct block_summary *block)
{
    struct rig *rig = context;
    float outputs[MODEL_MAX_OUTPUTS];
    serving_predict(state, outputs);
    prediction_csv_row(rig->model, serving_time_s(state), outputs,
                       rig->model->cadence_s ? &block->last_time_s : NULL, &rig->expected);
}

struct buffer rig_make_block(struct rig *rig, size_t readings)
{
    struct serving *before = serving_create(rig->model);
    serving_copy(before, sending_mirror(rig->sending));
    for (size_t i = 0; i < readings; i++, rig->next_reading++)
        sending_add(rig->sending,
                    rig->model->cadence_s ? reading_time(rig->next_reading) : (int64_t)rig->next_reading + 1,
                    table_row(rig->readings, rig->next_reading % DISTINCT_READINGS));
    struct buffer block = {0};
    sending_close(rig->sending, &block);
    struct error err;
    assert_ok(serving_decode(before, block.bytes, block.size, expect, rig, NULL, &err), &err);
    serving_free(before);
    return block;
}

void rig_offer(struct rig *rig, const struct buffer *block)
{
    Slipcast__Start start = SLIPCAST__START__INIT;
    start.epoch = rig->position.epoch;
    start.sequence = rig->position.sequence;
    start.chain = rig->position.chain;
    start.origin = rig->position.origin;
    start.join = rig->joins;
    Slipcast__Upstream message = SLIPCAST__UPSTREAM__INIT;
    message.start = rig->needs_start ? &start : NULL;
    message.has_block = message.confirm = true;
    message.block = (ProtobufCBinaryData){block->size, block->bytes};
    message.has_summary = rig->summary.size > 0;
    message.summary = (ProtobufCBinaryData){rig->summary.size, rig->summary.bytes};
    ingest_message(rig->session, &message, rig->now_s);
    buffer_truncate(&rig->summary, 0);
    rig->needs_start = rig->joins = false;
    rig->position.sequence++;
    rig->position.chain = chain_extend(rig->position.chain, block->bytes, block->size);
}

void rig_commit(struct rig *rig)
{
    struct error err;
    assert_ok(ingest_commit(rig->ingest, &err), &err);
}

void rig_deliver(struct rig *rig, size_t blocks, size_t readings_a_block)
{
    for (size_t i = 0; i < blocks; i++) {
        struct buffer block = rig_make_block(rig, readings_a_block);
        rig_offer(rig, &block);
        buffer_free(&block);
    }
    rig_commit(rig);
}

const struct station *rig_station(struct rig *rig)
{
    station_release(rig->snapshot);
    rig->snapshot = fleet_find(ingest_fleet(rig->ingest), "roof");
    assert_non_null(rig->snapshot);
    return rig->snapshot;
}

const char *rig_csv(struct rig *rig, enum playback_view view, int64_t from_s, int64_t to_s)
{
    struct error err;
    struct playback *playback =
        playback_open(ingest_database(rig->ingest), rig_station(rig), view, from_s, to_s, &err);
    assert_ok(playback, &err);
    buffer_truncate(&rig->csv, 0);
    struct history_csv *csv = history_csv_begin(playback, view, &rig->csv);
    struct playback_row row;
    for (enum playback_step step; (step = playback_next(playback, &row, &err)) != PLAYBACK_END;) {
        assert_ok(step != PLAYBACK_FAILED, &err);
        if (step == PLAYBACK_ROW)
            history_csv_row(csv, &row, &rig->csv);
    }
    history_csv_free(csv);
    playback_close(playback);
    return buffer_text(&rig->csv);
}

void rig_assert_history(struct rig *rig)
{
    const char *rows = strchr(rig_csv(rig, PLAYBACK_DECODED, INT64_MIN, INT64_MAX), '\n') + 1;
    assert_int_equal(strlen(rows), rig->expected.size);
    assert_true(!strcmp(rows, buffer_text(&rig->expected)));
}
