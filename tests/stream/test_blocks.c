#include "support/check.h"
#include "support/models.h"

#include "base/crc32.h"
#include "base/memory.h"
#include "base/random.h"
#include "design/bound.h"
#include "stream/stream_file.h"

enum { ROWS = 700, KINDS = 4, MOST_OUTPUTS = 8, MOST_COLUMNS = 8 };

static struct model *models[KINDS];
static struct table *tables[KINDS];

static int train_models(void **state)
{
    (void)state;
    for (int kind = 0; kind < KINDS; kind++) {
        models[kind] = small_model((enum small_model)kind, 1);
        tables[kind] = small_model_readings(models[kind], ROWS, 2);
    }
    return 0;
}

static int free_models(void **state)
{
    (void)state;
    for (int kind = 0; kind < KINDS; kind++) {
        table_free(tables[kind]);
        model_free(models[kind]);
    }
    return 0;
}

struct received {
    size_t count;
    int64_t times_s[ROWS];
    float outputs[ROWS][MOST_OUTPUTS];
};

static void receive(void *context, const struct serving *serving, const struct block_summary *block)
{
    (void)block;
    struct received *received = context;
    assert_true(received->count < ROWS);
    received->times_s[received->count] = serving_time_s(serving);
    serving_predict(serving, received->outputs[received->count++]);
}

static void deliver(struct sending *sending, struct serving *serving, struct received *received)
{
    struct buffer block = {0};
    struct block_summary sent = sending_close(sending, &block), got;
    struct error err;
    assert_ok(serving_decode(serving, block.bytes, block.size, receive, received, &got, &err), &err);
    assert_int_equal(got.readings, sent.readings);
    assert_near(got.payload_bits, sent.payload_bits, 1e-9);
    assert_between(8 * (double)block.size, 0, sent.payload_bits + sent.header_bits + 8);
    buffer_free(&block);
}

static struct sending *restarted(const struct model *model, struct sending *sending)
{
    struct buffer saved = {0};
    struct error err;
    sending_save(sending, &saved);
    sending_free(sending);
    sending = sending_create(model);
    assert_ok(sending_restore(sending, saved.bytes, saved.size, &err), &err);
    buffer_free(&saved);
    return sending;
}

/* Replaces the receiver by one from a checkpoint, or by a new one that joins at a key block. */
static struct serving *replaced(const struct model *model, struct serving *serving, struct sending *sending,
                                bool by_key)
{
    struct serving *next = serving_create(model);
    struct buffer saved = {0};
    struct error err;
    serving_save(serving, &saved);
    if (by_key)
        sending_request_key(sending);
    else
        assert_ok(serving_restore(next, saved.bytes, saved.size, &err), &err);
    buffer_free(&saved);
    serving_free(serving);
    return next;
}

/* Blocks have the same seeded lengths in every call. */
static struct received *transmit(const struct model *model, const struct table *table, const int64_t *times_s,
                                 bool upsets)
{
    struct received *received = allocate(1, sizeof *received);
    struct sending *sending = sending_create(model);
    struct serving *serving = serving_create(model);
    struct random lengths = {1}, chance = {2};
    for (size_t row = 0; row < ROWS; row++) {
        sending_add(sending, times_s[row], table_row(table, row));
        if (upsets && !random_below(&chance, 20))
            sending = restarted(model, sending);
        if (random_below(&lengths, 6) && row + 1 < ROWS)
            continue;
        deliver(sending, serving, received);
        if (upsets && !random_below(&chance, 3))
            serving = replaced(model, serving, sending, random_below(&chance, 2));
    }
    sending_free(sending);
    serving_free(serving);
    return received;
}

TEST(restarts_checkpoints_and_key_blocks_change_no_prediction)
{
    for (int kind = 0; kind < KINDS; kind++) {
        struct received *calm = transmit(models[kind], tables[kind], tables[kind]->times_s, false);
        struct received *upset = transmit(models[kind], tables[kind], tables[kind]->times_s, true);
        assert_int_equal(calm->count, ROWS);
        assert_memory_equal(calm, upset, sizeof *calm);
        free(calm);
        free(upset);
    }
}

TEST(any_times_come_back_exactly)
{
    static const int64_t steps_s[] = {3600, 3600, 3601, 3590, 7200, 1, 0, -3600, -17, 34560000, -33696000};
    int64_t times_s[ROWS] = {STATION_START_S};
    struct random rng = {3};
    for (size_t row = 1; row < ROWS; row++)
        times_s[row] = times_s[row - 1] + steps_s[random_below(&rng, COUNT_OF(steps_s))];
    times_s[300] = INT64_C(253402300799);
    times_s[301] = INT64_C(-62135596800);
    struct received *received = transmit(models[SMALL_FORECAST], tables[SMALL_FORECAST], times_s, true);
    assert_memory_equal(received->times_s, times_s, sizeof times_s);
    free(received);
}

enum trouble { NONE, WILD_VALUES, DEAD_SENSORS, WEEKS_GAP, FASTER_CADENCE, TROUBLES };
enum { TROUBLE_START = 300, TROUBLE_END = 312 };

/* The mean distortion over a day that starts three readings after the trouble. */
static double distortion_after(enum trouble trouble, size_t length)
{
    const struct model *model = models[SMALL_FORECAST];
    const struct table *table = tables[SMALL_FORECAST];
    struct received *received = allocate(2, sizeof *received), *exact = received + 1;
    struct sending *sending = sending_create(model);
    struct serving *serving = serving_create(model);
    int64_t time_s = STATION_START_S;
    for (size_t row = 0; row < 400; row++) {
        const enum trouble now = row >= TROUBLE_START && row < TROUBLE_END ? trouble : NONE;
        double values[MOST_COLUMNS];
        for (size_t i = 0; i < model->schema->column_count; i++)
            values[i] = now == WILD_VALUES    ? pow(-1e25, (double)(row % 12))
                        : now == DEAD_SENSORS ? NAN
                                              : table_row(table, row)[i];
        time_s += now == WEEKS_GAP ? 7 * 86400 : now == FASTER_CADENCE ? 600 : 3600;
        sending_add(sending, time_s, values);
        model_decode(model, sending_message(sending), time_s, exact->outputs[row]);
        if ((row + 1) % length == 0)
            deliver(sending, serving, received);
    }
    double sum = 0;
    for (size_t row = TROUBLE_END + 3; row < TROUBLE_END + 27; row++)
        sum += bound_distortion(model, exact->outputs[row], received->outputs[row]);
    sending_free(sending);
    serving_free(serving);
    free(received);
    return sum / 24;
}

TEST(the_codec_recovers_within_three_readings_of_any_trouble)
{
    static const size_t lengths[] = {1, 4, 100};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const double usual = distortion_after(NONE, lengths[i]);
        for (enum trouble trouble = WILD_VALUES; trouble < TROUBLES; trouble++)
            assert_between(distortion_after(trouble, lengths[i]), 0, 6 * usual);
    }
}

TEST(sharpening_leaves_the_receiver_nearly_exact)
{
    const struct model *model = models[SMALL_FORECAST];
    struct sending *sending = sending_create(model);
    struct serving *preview = serving_create(model);
    struct buffer blocks = {0};
    double distortions[2] = {0};
    for (size_t row = 0; row < 200; row++) {
        float exact[MOST_OUTPUTS], served[MOST_OUTPUTS];
        sending_add(sending, tables[SMALL_FORECAST]->times_s[row], table_row(tables[SMALL_FORECAST], row));
        sending_preview(sending, preview);
        serving_predict(preview, exact);
        if (row >= 100)
            sending_sharpen(sending);
        assert_int_equal(sending_close(sending, &blocks).sharp_bits > 0, row >= 100);
        serving_predict(sending_mirror(sending), served);
        distortions[row >= 100] += bound_distortion(model, exact, served);
    }
    assert_between(distortions[1], 0, distortions[0] / 20);
    buffer_free(&blocks);
    serving_free(preview);
    sending_free(sending);
}

static struct buffer stream_of(enum small_model kind, size_t rows, size_t length, double *header_bits)
{
    struct buffer stream = {0};
    struct sending *sending = sending_create(models[kind]);
    struct stream_writer *writer = stream_writer_create(&stream);
    for (size_t row = 0; row < rows; row++) {
        sending_add(sending, tables[kind]->times_s[row], table_row(tables[kind], row));
        if ((row + 1) % length == 0)
            *header_bits += stream_writer_close_block(writer, sending).header_bits;
    }
    stream_writer_finish(writer);
    sending_free(sending);
    return stream;
}

TEST(a_steady_cadence_and_block_length_cost_next_to_nothing)
{
    double header_bits = 0;
    struct buffer stream = stream_of(SMALL_FORECAST, ROWS, 1, &header_bits);
    assert_between(header_bits, 64, 120 + 0.06 * ROWS);
    buffer_free(&stream);
}

TEST(a_cut_or_changed_stream_or_another_model_gives_no_prediction)
{
    struct buffer stream = stream_of(SMALL_FORECAST, 100, 10, &(double){0});
    struct received *received = allocate(1, sizeof *received);
    const struct model *model = models[SMALL_FORECAST];
    struct error err;
    for (size_t size = 3; size < stream.size; size++)
        assert_fails(stream_file_decode(model, stream.bytes, size, receive, received, &err), &err,
                     "cut short");
    for (size_t bit = 0; bit < 8 * stream.size; bit++) {
        stream.bytes[bit / 8] ^= 1 << bit % 8;
        assert_false(stream_file_decode(model, stream.bytes, stream.size, receive, received, &err));
        stream.bytes[bit / 8] ^= 1 << bit % 8;
    }
    assert_fails(stream_file_decode(models[SMALL_EVENT], stream.bytes, stream.size, receive, received, &err),
                 &err, "use the model that encoded it");
    assert_int_equal(received->count, 0);
    assert_ok(stream_file_decode(model, stream.bytes, stream.size, receive, received, &err), &err);
    assert_int_equal(received->count, 100);

    stream.bytes[3] = 2;
    const uint32_t crc = crc32_extend(0, stream.bytes, stream.size - 4);
    memcpy(stream.bytes + stream.size - 4, &crc, sizeof crc);
    assert_fails(stream_file_decode(model, stream.bytes, stream.size, NULL, NULL, &err), &err, "upgrade");
    free(received);
    buffer_free(&stream);
}

TEST(saved_state_that_is_cut_or_foreign_is_refused)
{
    struct sending *sending = sending_create(models[SMALL_FORECAST]),
                   *other = sending_create(models[SMALL_EVENT]);
    struct buffer saved = {0};
    struct error err;
    sending_add(sending, STATION_START_S, table_row(tables[SMALL_FORECAST], 0));
    sending_save(sending, &saved);
    assert_fails(sending_restore(other, saved.bytes, saved.size, &err), &err, "another model");
    for (size_t size = 0; size < saved.size; size++) {
        assert_false(sending_restore(sending, saved.bytes, size, &err));
        assert_int_equal(sending_pending(sending), 0);
    }
    buffer_free(&saved);
    sending_free(sending);
    sending_free(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(restarts_checkpoints_and_key_blocks_change_no_prediction),
        cmocka_unit_test(any_times_come_back_exactly),
        cmocka_unit_test(the_codec_recovers_within_three_readings_of_any_trouble),
        cmocka_unit_test(sharpening_leaves_the_receiver_nearly_exact),
        cmocka_unit_test(a_steady_cadence_and_block_length_cost_next_to_nothing),
        cmocka_unit_test(a_cut_or_changed_stream_or_another_model_gives_no_prediction),
        cmocka_unit_test(saved_state_that_is_cut_or_foreign_is_refused),
    };
    return cmocka_run_group_tests(tests, train_models, free_models);
}
