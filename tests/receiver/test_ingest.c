#include "rig.h"

#include "receiver/archive.h"

#include <stdio.h>
#include <unistd.h>

#define assert_verdict(rig, name) assert_int_equal((rig)->answer.verdict, SLIPCAST__ANSWER__VERDICT__##name)

static void rewind_to(struct rig *rig, struct position position)
{
    rig->position = position;
    rig_connect(rig);
}

static void run_sql(struct rig *rig, const char *sql)
{
    struct error err;
    database_run(ingest_database(rig->ingest), sql, NULL);
    assert_ok(database_check(ingest_database(rig->ingest), &err), &err);
}

/* Makes blocks that never arrive, and has the sender join after them. */
static void lose_blocks(struct rig *rig, size_t count, size_t readings)
{
    const size_t kept = rig->expected.size;
    for (size_t i = 0; i < count; i++) {
        struct buffer block = rig_make_block(rig, readings);
        buffer_free(&block);
    }
    buffer_truncate(&rig->expected, kept);
    rig->position.sequence += count;
    rig->needs_start = rig->joins = true;
    sending_request_key(rig->sending);
}

static struct gap only_gap(struct rig *rig)
{
    struct gap_list list;
    struct error err;
    assert_ok(archive_read_gaps(ingest_database(rig->ingest), rig_station(rig), 10, &list, &err), &err);
    assert_int_equal(list.count, 1);
    const struct gap gap = list.gaps[0];
    free(list.gaps);
    return gap;
}

TEST(nothing_is_answered_or_shown_before_its_commit)
{
    struct rig *rig = *state;
    struct buffer first = rig_make_block(rig, 4), second = rig_make_block(rig, 4);
    rig_offer(rig, &first);
    ingest_begin_commit(rig->ingest);
    rig_offer(rig, &second);
    ingest_write_commit(rig->ingest);
    assert_int_equal(rig->answers, 0);
    assert_int_equal(rig_station(rig)->total.readings, 0);

    struct error err;
    assert_int_equal(ingest_end_commit(rig->ingest, &err), 1);
    assert_int_equal(rig->answers, 1);
    assert_int_equal(rig->answer.sequence, 1);
    assert_int_equal(rig_station(rig)->total.readings, 4);
    rig_commit(rig);
    assert_int_equal(rig->answer.sequence, 2);
    assert_int_equal(ingest_pending_bytes(rig->ingest), 0);
    rig_assert_history(rig);
    buffer_free(&first);
    buffer_free(&second);
}

TEST(a_block_sent_twice_is_stored_once)
{
    struct rig *rig = *state;
    rig_deliver(rig, 2, 3);
    const struct position before = rig->position;
    struct buffer block = rig_make_block(rig, 3);
    rig_offer(rig, &block);
    rewind_to(rig, before);
    rig_offer(rig, &block);
    rig_commit(rig);
    assert_verdict(rig, ELSEWHERE);
    assert_int_equal(rig->answer.sequence, 3);
    rig_assert_history(rig);
    buffer_free(&block);
}

static int disk_full(void *context)
{
    (void)context;
    return SQLITE_FULL;
}

TEST(a_failed_commit_answers_nobody_and_keeps_the_bill)
{
    struct rig *rig = *state;
    rig_deliver(rig, 2, 30);
    const struct position before = rig->position;
    struct buffer first = rig_make_block(rig, 30), second = rig_make_block(rig, 30);
    rig_offer(rig, &first);
    ingest_count(rig->session, (struct traffic){100, 300}, rig->now_s);
    database_inject(ingest_database(rig->ingest), disk_full, NULL);
    ingest_begin_commit(rig->ingest);
    rig_offer(rig, &second);
    ingest_write_commit(rig->ingest);
    struct error err;
    assert_fails(ingest_end_commit(rig->ingest, &err) >= 0, &err, "full");
    assert_fails(ingest_commit(rig->ingest, &err), &err, "full");
    assert_int_equal(rig->answers, 2);
    assert_int_equal(rig->drops, 1);
    assert_false(rig_station(rig)->connected);
    assert_int_equal(rig_station(rig)->total.readings, 60);

    database_inject(ingest_database(rig->ingest), NULL, NULL);
    rewind_to(rig, before);
    rig_offer(rig, &first);
    rig_offer(rig, &second);
    rig_commit(rig);
    assert_verdict(rig, ACCEPTED);
    assert_int_equal(rig_station(rig)->total.traffic.billed_bytes, 300);
    rig_assert_history(rig);
    buffer_free(&first);
    buffer_free(&second);
}

TEST(a_restart_needs_neither_the_history_nor_the_model_file)
{
    struct rig *rig = *state;
    rig_deliver(rig, 600, 1);
    ingest_count(rig->session, (struct traffic){100, 300}, rig->now_s);
    rig_commit(rig);
    const struct tally total = rig_station(rig)->total;
    assert_true(rig_station(rig)->segment_number >= 2);
    run_sql(rig, "UPDATE segment SET station = -station");
    rig_stop(rig);
    unlink(scratch_path(rig->scratch, "models/first"));
    rig_start(rig);
    assert_memory_equal(&rig_station(rig)->total, &total, sizeof total);
    rig_deliver(rig, 3, 1);
    assert_verdict(rig, ACCEPTED);
    run_sql(rig, "UPDATE segment SET station = abs(station)");
    rig_assert_history(rig);
}

TEST(a_new_connection_evicts_the_old)
{
    struct rig *rig = *state;
    struct ingest_session *old = rig->session;
    rig->session = NULL;
    rig_connect(rig);
    assert_int_equal(rig->drops, 1);
    ingest_disconnect(old);
    rig_deliver(rig, 1, 2);
    assert_true(rig_station(rig)->connected);
    assert_int_equal(rig_station(rig)->connections, 2);
}

TEST(a_reinstalled_sender_repeats_nothing_and_the_forecast_never_goes_back)
{
    struct rig *rig = *state;
    rig_deliver(rig, 5, 4);
    const size_t kept = rig->expected.size;
    rig_install_sender(rig, rig->model, 200);
    rig_deliver(rig, 2, 8);
    rig_stop(rig);
    rig_start(rig);
    assert_int_equal(serving_time_s(rig_station(rig)->newest.state), reading_time(19));
    rig_deliver(rig, 2, 8);

    const char *fresh = strstr(buffer_text(&rig->expected) + kept, "\n2020-01-01T20:00:00Z") + 1;
    const size_t fresh_size = strlen(fresh);
    memmove(rig->expected.bytes + kept, fresh, fresh_size);
    buffer_truncate(&rig->expected, kept + fresh_size);
    rig_assert_history(rig);
    assert_int_equal(rig_station(rig)->total.readings, 32);
    assert_int_equal(rig_station(rig)->gaps, 0);
}

TEST(lost_blocks_are_a_counted_gap)
{
    struct rig *rig = *state;
    rig_deliver(rig, 2, 5);
    lose_blocks(rig, 3, 5);
    rig_deliver(rig, 1, 5);
    const struct gap gap = only_gap(rig);
    assert_int_equal(gap.start_s, reading_time(9));
    assert_int_equal(gap.end_s, reading_time(25));
    assert_int_equal(rig_station(rig)->lost_blocks, 3);
    rig_assert_history(rig);
}

TEST(a_new_epoch_is_a_gap_only_if_it_skips_readings)
{
    struct rig *rig = *state;
    rig_deliver(rig, 1, 5);
    rig_install_sender(rig, rig->model, 200);
    rig->next_reading = 5;
    rig_deliver(rig, 1, 5);
    rig_install_sender(rig, rig->model, 300);
    rig->next_reading = 11;
    rig_deliver(rig, 1, 5);
    assert_int_equal(only_gap(rig).end_s, reading_time(11));
}

TEST(a_block_that_does_not_decode_is_refused_and_changes_nothing)
{
    struct rig *rig = *state;
    rig_deliver(rig, 1, 5);
    struct buffer block = {0};
    memset(buffer_extend(&block, 3000), 0x11, 3000);
    rig_offer(rig, &block);
    rig_commit(rig);
    assert_verdict(rig, UNDECODABLE);
    rig_assert_history(rig);
    buffer_free(&block);
}

TEST(blocks_wait_for_a_missing_or_revoked_model)
{
    struct rig *rig = *state;
    struct model *second = rig_model(SMALL_FORECAST, 1);
    rig_install_sender(rig, second, 200);
    const struct position start = rig->position;
    struct buffer block = rig_make_block(rig, 4);
    rig_offer(rig, &block);
    rig_commit(rig);
    assert_verdict(rig, MODEL_MISSING);
    assert_int_equal(rig_station(rig)->missing_model, second->id);

    rig_install_model(rig, second, "models/second");
    rig->now_s++;
    rewind_to(rig, start);
    rig_offer(rig, &block);
    rig_commit(rig);
    assert_verdict(rig, ACCEPTED);
    assert_int_equal(rig_station(rig)->missing_model, 0);

    rename(scratch_path(rig->scratch, "models/second"), scratch_path(rig->scratch, "models/second.revoked"));
    ingest_rescan_models(rig->ingest, true);
    const size_t kept = rig->expected.size;
    rig_deliver(rig, 1, 4);
    assert_verdict(rig, MODEL_MISSING);
    buffer_truncate(&rig->expected, kept);
    rig_assert_history(rig);
    buffer_free(&block);
}

TEST(a_corrupt_store_is_set_aside_and_what_it_held_is_a_gap)
{
    struct rig *rig = *state;
    rig_deliver(rig, 3, 5);
    rig_stop(rig);
    scratch_write(rig->scratch, "receiver.db",
                  "this was once a database, and it is long enough to be taken for one");
    rig_start(rig);
    assert_contains(scratch_read(rig->scratch, "receiver.db.corrupt"), "once a database");
    buffer_truncate(&rig->expected, 0);
    lose_blocks(rig, 0, 0);
    rig_deliver(rig, 1, 5);
    assert_false(only_gap(rig).has_start);
    assert_int_equal(only_gap(rig).lost_blocks, 3);
    rig_assert_history(rig);
}

TEST(a_damaged_station_is_rebuilt_without_duplicates)
{
    struct rig *rig = *state;
    rig_deliver(rig, 400, 1);
    run_sql(rig, "UPDATE station SET checksum = checksum + 1");
    rig_stop(rig);
    rig_start(rig);
    assert_between((double)rig_station(rig)->total.readings, 1, 399);
    buffer_truncate(&rig->expected, 0);
    rig_install_sender(rig, rig->model, 200);
    rig_deliver(rig, 400, 1);
    assert_int_equal(rig_station(rig)->total.readings, 400);
    rig_assert_history(rig);
}

TEST(days_hold_readings_by_their_time_and_bytes_by_arrival)
{
    struct rig *rig = *state;
    rig_deliver(rig, 1, 60);
    const struct score_report report = {2,          1.5, 3, .scored = 64, .skipped_lines = 2, .dead_count = 1,
                                        .dead = {1}};
    score_pack(rig->model, &report, &rig->summary);
    ingest_count(rig->session, (struct traffic){100, 300}, rig->now_s);
    rig_deliver(rig, 1, 6);
    const struct station *earlier = station_hold(rig_station(rig));
    rig_deliver(rig, 1, 48);

    struct day_list list;
    struct error err;
    assert_ok(archive_read_days(ingest_database(rig->ingest), earlier, 0, INT64_MAX, 3, &list, &err), &err);
    assert_int_equal(list.count, 3);
    assert_int_equal(list.days[0].day, STATION_START_S / DAY_S + 1);
    assert_int_equal(list.days[0].readings, 24);
    assert_int_equal(list.days[1].readings, 18);
    assert_int_equal(list.days[1].skipped_lines, 2);
    assert_near(list.days[1].served_error, 2, 0.05);
    assert_int_equal(list.days[2].day, rig->now_s / DAY_S);
    assert_int_equal(list.days[2].traffic.billed_bytes, 300);
    assert_int_equal(earlier->report.dead_count, 1);
    free(list.days);
    station_release(earlier);
}

TEST(pruning_deletes_only_what_is_older)
{
    struct rig *rig = *state;
    rig_deliver(rig, 1000, 1);
    assert_int_equal(ingest_prune(rig->ingest, reading_time(600), 0, 10), 0);
    rig_commit(rig);
    const char *csv = rig_csv(rig, PLAYBACK_DECODED, INT64_MIN, INT64_MAX);
    assert_lacks(csv, format_time(reading_time(300)).text);
    assert_contains(csv, strstr(buffer_text(&rig->expected), format_time(reading_time(600)).text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(nothing_is_answered_or_shown_before_its_commit),
        RIG_TEST(a_block_sent_twice_is_stored_once),
        RIG_TEST(a_failed_commit_answers_nobody_and_keeps_the_bill),
        RIG_TEST(a_restart_needs_neither_the_history_nor_the_model_file),
        RIG_TEST(a_new_connection_evicts_the_old),
        RIG_TEST(a_reinstalled_sender_repeats_nothing_and_the_forecast_never_goes_back),
        RIG_TEST(lost_blocks_are_a_counted_gap),
        RIG_TEST(a_new_epoch_is_a_gap_only_if_it_skips_readings),
        RIG_TEST(a_block_that_does_not_decode_is_refused_and_changes_nothing),
        RIG_TEST(blocks_wait_for_a_missing_or_revoked_model),
        RIG_TEST(a_corrupt_store_is_set_aside_and_what_it_held_is_a_gap),
        RIG_TEST(a_damaged_station_is_rebuilt_without_duplicates),
        RIG_TEST(days_hold_readings_by_their_time_and_bytes_by_arrival),
        RIG_TEST(pruning_deletes_only_what_is_older),
    };
    return cmocka_run_group_tests(tests, NULL, rig_free_models);
}
