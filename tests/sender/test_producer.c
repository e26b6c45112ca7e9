/* From a logger's file to the queue, through what goes wrong at stations. */
#include "queue_decoding.h"

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "sender/producer.h"
#include "support/check.h"
#include "support/models.h"
#include "support/scratch.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK = 8, ROWS = 60 };

#define NOW_S (STATION_START_S + 400 * (int64_t)DAY_S)

static struct {
    struct model *models[3];
    struct buffer files[2], text;
} shared;

struct fixture {
    struct scratch *scratch;
    struct producer_setup setup;
    struct table_options reading;
    struct producer *producer;
    const char *input;
    int failure, commits;
};

static int meddle(void *context)
{
    struct fixture *f = context;
    f->commits++;
    return f->failure;
}

static void kill_and_start(struct fixture *f)
{
    struct error err;
    producer_close(f->producer);
    inlet_close(f->setup.inlet);
    f->setup.inlet = inlet_open(f->input, false, &err);
    f->producer = producer_open(&f->setup, NOW_S, &err);
    assert_ok(f->producer, &err);
    if (outbox_database(producer_outbox(f->producer)))
        database_inject(outbox_database(producer_outbox(f->producer)), meddle, f);
}

static enum producer_state run(struct fixture *f, struct error *err)
{
    enum producer_state state;
    while ((state = producer_run(f->producer, NOW_S, err)) == PRODUCER_BUSY)
        ;
    return state;
}

static void log_text(struct fixture *f, const char *text)
{
    FILE *file = fopen(f->input, "a");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    struct error err;
    run(f, &err);
}

/* Line 0 is the header. Valid until the next call. */
static const char *lines(size_t from, size_t to)
{
    static char text[1 << 14];
    const char *start = buffer_text(&shared.text), *end = start;
    for (size_t line = 0; line < to; line++) {
        end = strchr(end, '\n') + 1;
        start = line < from ? end : start;
    }
    snprintf(text, sizeof text, "%.*s", (int)(end - start), start);
    return text;
}

static const struct totals *totals(struct fixture *f)
{
    return producer_meter(f->producer)->totals;
}

static struct predictions queued(struct fixture *f)
{
    struct predictions list = {0};
    producer_flush(f->producer, NOW_S);
    predictions_of_queue(&list, outbox_queue(producer_outbox(f->producer)),
                         (const struct model **)shared.models);
    return list;
}

static void assert_queue_is(struct fixture *f, struct predictions expected)
{
    struct predictions list = queued(f);
    assert_int_equal(list.count, expected.count);
    assert_true(predictions_equal(&list, &expected));
    free(list.items);
    free(expected.items);
}

static void assert_encodes(struct fixture *f, const char *clean_text)
{
    struct predictions expected = {0};
    predictions_of_text(&expected, shared.models[0], clean_text, BLOCK);
    assert_queue_is(f, expected);
}

TEST(a_kill_after_every_line_changes_no_prediction)
{
    for (size_t line = 0; line <= ROWS; line++) {
        log_text(*state, lines(line, line + 1));
        kill_and_start(*state);
    }
    log_text(*state, "");
    assert_encodes(*state, lines(0, ROWS + 1));
}

TEST(bad_repeated_and_wild_rows_are_counted_and_change_nothing)
{
    log_text(*state, lines(0, 20));
    log_text(*state,
             "the logger says hello\n2020-01-01T19:00:00Z,3.\n2099-01-01T00:00:00Z,1,50,1000,0,1,180\n");
    assert_true(producer_commit(((struct fixture *)*state)->producer, NOW_S));
    kill_and_start(*state);
    log_text(*state, lines(15, ROWS + 1));
    assert_encodes(*state, lines(0, ROWS + 1));
    assert_int_equal(totals(*state)->bad_lines, 2);
    assert_int_equal(totals(*state)->repeated_rows, 5);
    assert_int_equal(totals(*state)->wild_rows, 1);
}

TEST(fill_values_stay_missing)
{
    log_text(*state, lines(0, 1));
    log_text(*state, "2020-01-01T00:00:00Z,-9999,NAN,INF,0,7999,180\n");
    assert_encodes(*state,
                   "time,temp,humidity,pressure,rain,wind_speed,wind_dir\n2020-01-01T00:00:00Z,,,,0,,180\n");
}

TEST(a_rotated_file_may_order_its_columns_anew)
{
    struct fixture *f = *state;
    log_text(f, lines(0, 1));
    log_text(f, "2020-01-01T00:00:00Z,1,50,1000,0,2,180\n");
    rename(f->input, scratch_path(f->scratch, "log.csv.1"));
    kill_and_start(f);
    log_text(
        f, "wind_dir,wind_speed,rain,pressure,humidity,temp,time\n170,3,0,1001,55,4,2020-01-01T01:00:00Z\n");
    assert_encodes(
        f, "time,temp,humidity,pressure,rain,wind_speed,wind_dir\n2020-01-01T00:00:00Z,1,50,1000,0,2,180\n"
           "2020-01-01T01:00:00Z,4,55,1001,0,3,170\n");
}

TEST(local_times_wait_for_a_zone_and_file_order_settles_the_repeated_hour)
{
    struct fixture *f = *state;
    struct error err;
    log_text(f, lines(0, 1));
    log_text(f, "2020-11-01 00:00:00,1,50,1000,0,2,180\n2020-11-01 01:00:00,2,50,1000,0,2,180\n");
    assert_int_equal(run(f, &err), PRODUCER_UNREADABLE);
    assert_contains(err.message, "--timezone");
    assert_true(producer_commit(f->producer, NOW_S));

    f->reading.timezone = "America/New_York";
    kill_and_start(f);
    log_text(f, "");
    assert_true(producer_commit(f->producer, NOW_S));
    kill_and_start(f);
    log_text(f, "2020-11-01 01:00:00,3,50,1000,0,2,180\n2020-11-01 02:00:00,4,50,1000,0,2,180\n");
    struct predictions list = queued(f);
    assert_int_equal(list.count, 4);
    for (size_t i = 0; i < list.count; i++)
        assert_int_equal(list.items[i].time_s,
                         days_from_date((struct date){2020, 11, 1}) * DAY_S + (4 + (int64_t)i) * HOUR_S);
    free(list.items);
}

TEST(a_file_is_committed_once_a_block_and_never_while_idle)
{
    struct fixture *f = *state;
    log_text(f, lines(0, 1 + BLOCK));
    f->commits = 0;
    for (size_t line = 1 + BLOCK; line < 2 * (size_t)BLOCK; line++)
        log_text(f, lines(line, line + 1));
    assert_int_equal(f->commits, 0);
    log_text(f, lines(2 * (size_t)BLOCK, 2 * BLOCK + 1));
    assert_int_equal(f->commits, 3); /* the block, the state and the commit itself */
    struct error err;
    producer_run(f->producer, NOW_S + DAY_S, &err);
    assert_true(producer_commit(f->producer, NOW_S + DAY_S));
    assert_int_equal(f->commits, 3);
}

TEST(what_came_down_a_pipe_survives_a_kill)
{
    struct fixture *f = *state;
    assert_int_equal(mkfifo(f->input, 0600), 0);
    for (size_t line = 0; line <= ROWS; line++) {
        kill_and_start(f);
        log_text(f, lines(line, line + 1));
    }
    assert_encodes(f, lines(0, ROWS + 1));
}

TEST(a_full_disk_keeps_blocks_deliverable_until_there_is_room)
{
    struct fixture *f = *state;
    log_text(f, lines(0, 20));
    f->failure = SQLITE_FULL;
    log_text(f, lines(20, ROWS + 1));
    assert_contains(producer_trouble(f->producer), "the disk is full");
    assert_encodes(f, lines(0, ROWS + 1));
    f->failure = SQLITE_OK;
    struct error err;
    producer_run(f->producer, NOW_S + MINUTE_S, &err);
    assert_null(producer_trouble(f->producer));
    unlink(f->input);
    kill_and_start(f);
    assert_encodes(f, lines(0, ROWS + 1));
}

TEST(a_flipped_bit_in_a_block_is_noticed_and_rebuilt_from_the_input)
{
    struct fixture *f = *state;
    log_text(f, lines(0, ROWS + 1));
    struct outbox *outbox = producer_outbox(f->producer);
    database_run(outbox_database(outbox), "UPDATE block SET bytes = x'55' WHERE sequence = 2", NULL);
    const struct queue *queue = outbox_queue(outbox);
    uint64_t epoch = queue->epoch;
    assert_null(queue->fetch(queue->context, 2));
    assert_true(outbox_is_corrupt(outbox));
    struct error err;
    assert_ok(producer_rebuild(f->producer, NOW_S, &err), &err);
    log_text(f, "");
    assert_int_not_equal(queue->epoch, epoch);
    assert_encodes(f, lines(0, ROWS + 1));
    assert_true(file_exists(scratch_path(f->scratch, "sender.db.corrupt")));
}

TEST(the_old_model_closes_its_open_block_when_a_new_one_comes)
{
    struct fixture *f = *state;
    log_text(f, lines(0, 21));
    assert_true(producer_commit(f->producer, NOW_S));
    f->setup.model = shared.models[1];
    f->setup.model_file = &shared.files[1];
    kill_and_start(f);
    kill_and_start(f);
    log_text(f, lines(21, ROWS + 1));
    kill_and_start(f);
    log_text(f, "");

    struct predictions expected = {0};
    struct buffer rest = {0};
    predictions_of_text(&expected, shared.models[0], lines(0, 21), BLOCK);
    buffer_append_text(&rest, lines(0, 1));
    buffer_append_text(&rest, lines(21, ROWS + 1));
    predictions_of_text(&expected, shared.models[1], buffer_text(&rest), BLOCK);
    assert_queue_is(f, expected);
    buffer_free(&rest);
}

static double spent(struct fixture *f)
{
    return budget_status(producer_meter(f->producer)->budget, NOW_S).spent_bytes;
}

TEST(neither_a_kill_nor_a_corrupt_store_reopens_the_cap)
{
    struct fixture *f = *state;
    f->setup.rule = (struct rule){.cap_bytes = 100000, .billing_day = 1};
    kill_and_start(f);
    assert_true(producer_reserve(f->producer, 2500, NOW_S));
    meter_spend(producer_meter(f->producer), (struct traffic){.billed_bytes = 1000}, NOW_S);
    kill_and_start(f);
    assert_near(spent(f), 2500, 0);

    producer_close(f->producer);
    f->producer = NULL;
    scratch_write(f->scratch, "sender.db", "What the card made of it.");
    kill_and_start(f);
    assert_near(spent(f), 2500, 0);
    assert_true(producer_commit(f->producer, NOW_S));

    kill_and_start(f);
    f->failure = SQLITE_FULL;
    assert_false(producer_reserve(f->producer, 2500, NOW_S));
}

TEST(a_budget_cuts_a_backlog_into_blocks_that_can_be_joined)
{
    struct fixture *f = *state;
    struct buffer text = {0};
    station_csv(2500, 5, &text);
    f->setup.rule = (struct rule){.cap_bytes = 100000, .billing_day = 1};
    kill_and_start(f);
    log_text(f, buffer_text(&text));
    struct outbox *outbox = producer_outbox(f->producer);
    const struct queue *queue = outbox_queue(outbox);
    assert_true(queue->next >= 2 && queue->fetch(queue->context, 1)->key);
    assert_int_equal(outbox_readings_from(outbox, 0), 2500); /* the newest forecast does not wait */
    buffer_free(&text);
}

TEST(setting_the_clock_does_not_age_acknowledged_blocks)
{
    struct fixture *f = *state;
    struct queue *queue = outbox_queue(producer_outbox(f->producer));
    log_text(f, lines(0, 1 + BLOCK));
    queue->key_wanted = true;
    log_text(f, lines(1 + BLOCK, 1 + 3 * BLOCK));
    static const int64_t clocks_s[] = {100, NOW_S, NOW_S + OUTBOX_KEEP_S - 1, NOW_S + OUTBOX_KEEP_S};
    queue->acknowledged = queue->sent = queue->next;
    for (size_t i = 0; i < COUNT_OF(clocks_s); i++) {
        assert_int_equal(queue->first, 0);
        producer_meter(f->producer)->totals->billed_bytes++;
        assert_true(producer_commit(f->producer, clocks_s[i]));
    }
    assert_int_equal(queue->first, 1);
}

static int start(void **state)
{
    struct fixture *f = *state = allocate(1, sizeof *f);
    f->scratch = scratch_create();
    f->input = scratch_path(f->scratch, "log.csv");
    f->setup = (struct producer_setup){scratch_path(f->scratch, ""),
                                       DATABASE_UNSYNCED,
                                       shared.models[0],
                                       &shared.files[0],
                                       {.block = BLOCK, .billing_day = 1},
                                       &f->reading,
                                       NULL};
    kill_and_start(f);
    return 0;
}

static int finish(void **state)
{
    struct fixture *f = *state;
    producer_close(f->producer);
    inlet_close(f->setup.inlet);
    scratch_destroy(f->scratch);
    free(f);
    return 0;
}

#define PRODUCER_TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
    log_start(LOG_LEVEL_ERROR);
    for (size_t i = 0; i < COUNT_OF(shared.files); i++) {
        shared.models[i] = small_model(i == 0 ? SMALL_FORECAST : SMALL_EVENT, 1);
        model_pack(shared.models[i], &shared.files[i]);
    }
    station_csv(ROWS, 5, &shared.text);
    const struct CMUnitTest tests[] = {
        PRODUCER_TEST(a_kill_after_every_line_changes_no_prediction),
        PRODUCER_TEST(bad_repeated_and_wild_rows_are_counted_and_change_nothing),
        PRODUCER_TEST(fill_values_stay_missing),
        PRODUCER_TEST(a_rotated_file_may_order_its_columns_anew),
        PRODUCER_TEST(local_times_wait_for_a_zone_and_file_order_settles_the_repeated_hour),
        PRODUCER_TEST(a_file_is_committed_once_a_block_and_never_while_idle),
        PRODUCER_TEST(what_came_down_a_pipe_survives_a_kill),
        PRODUCER_TEST(a_full_disk_keeps_blocks_deliverable_until_there_is_room),
        PRODUCER_TEST(a_flipped_bit_in_a_block_is_noticed_and_rebuilt_from_the_input),
        PRODUCER_TEST(the_old_model_closes_its_open_block_when_a_new_one_comes),
        PRODUCER_TEST(neither_a_kill_nor_a_corrupt_store_reopens_the_cap),
        PRODUCER_TEST(a_budget_cuts_a_backlog_into_blocks_that_can_be_joined),
        PRODUCER_TEST(setting_the_clock_does_not_age_acknowledged_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
