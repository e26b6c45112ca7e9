/* Exactly-once delivery under seeded schedules of faults.
 *
 *     sender-simulation [SCHEDULES [FIRST_SEED]]
 */
#include "world.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "support/check.h"
#include "support/models.h"

#include <stdio.h>
#include <unistd.h>

enum { MOVES = 400, USUAL_SCHEDULES = 60 };

#define NOW_S (STATION_START_S + 400 * (int64_t)DAY_S)

static struct {
    uint64_t schedules, first_seed, seed;
    struct model *timed, *untimed;
    struct buffer timed_file, untimed_file;
} run = {.schedules = USUAL_SCHEDULES, .first_seed = 1};

static bool one_in(struct world *world, size_t count)
{
    return random_below(&world->rng, count) == 0;
}

static size_t some_bytes(struct world *world)
{
    return one_in(world, 3) ? random_below(&world->rng, 40) : SIZE_MAX;
}

static void make_ordinary_move(struct world *world)
{
    switch (random_below(&world->rng, 9)) {
    case 0:
        world_log(world, random_below(&world->rng, strlen(world->text) / 20));
        world->now_s += (int64_t)random_below(&world->rng, HOUR_S);
        break;
    case 1:
        world_read_input(world);
        break;
    case 2:
        world_connect(world);
        break;
    case 3:
        world_write(world, (struct dispatch_wish){one_in(world, 4), one_in(world, 4),
                                                  one_in(world, 4) ? 100 : SIZE_MAX, 0});
        break;
    case 4:
        world_carry_up(world, one_in(world, 4) ? &world->wires[one_in(world, 2)] : world->wire,
                       some_bytes(world));
        break;
    case 5:
        world_commit_receiver(world);
        break;
    case 6:
        world_carry_down(world, some_bytes(world));
        break;
    case 7:
        world_read_input(world);
        world_connect(world);
        world_write(world, (struct dispatch_wish){.confirm = true, .max_bytes = SIZE_MAX});
        world_carry_up(world, world->wire, SIZE_MAX);
        world_commit_receiver(world);
        world_carry_down(world, SIZE_MAX);
        break;
    default:
        world_write(world, (struct dispatch_wish){.max_bytes = SIZE_MAX});
        world_carry_up(world, world->wire, SIZE_MAX);
        if (one_in(world, 4))
            producer_commit(world->producer, world->now_s);
    }
}

static void cause_fault(struct world *world)
{
    static world_meddler *const to_sender[] = {NULL,          NULL,          NULL,
                                               world_back_up, world_back_up, world_restore,
                                               world_restore, world_erase,   world_corrupt};
    static world_meddler *const to_receiver[] = {NULL,          NULL,          NULL,          world_back_up,
                                                 world_back_up, world_restore, world_restore, world_erase};
    static const double chances[] = {0, 0, 0.1, 1};
    switch (random_below(&world->rng, 10)) {
    case 0:
    case 1:
    case 2:
        world_kill_sender(world, to_sender[random_below(&world->rng, COUNT_OF(to_sender))]);
        break;
    case 3:
    case 4:
        world_kill_receiver(world, to_receiver[random_below(&world->rng, COUNT_OF(to_receiver))]);
        break;
    case 5:
        world->sender_write_failures = chances[random_below(&world->rng, COUNT_OF(chances))];
        break;
    case 6:
        world->receiver_write_failures = chances[random_below(&world->rng, COUNT_OF(chances))];
        break;
    case 7:
        if (world->written > strcspn(world->text, "\n"))
            world_log_to_new_file(world);
        break;
    default:
        world_cut(world);
    }
}

static void assert_produced(const struct world *world, struct prediction received)
{
    for (size_t i = 0; i < world->produced.count; i++)
        if (world->produced.items[i].time_s == received.time_s &&
            world->produced.items[i].digest == received.digest)
            return;
    fail_test("the receiver has a prediction for %lld that no sender made", (long long)received.time_s);
}

/* With --max-delay, blocks depend on timing, so a sender that starts over makes different ones. Then each
 * reading must still arrive once, with a prediction that some life of the sender made. */
static void run_schedule(uint64_t seed, size_t outcomes[], size_t *failed_writes)
{
    static const size_t blocks[] = {1, 1, 2, 3, 8, 24};
    struct world world = {.rng = {seed}, .now_s = NOW_S};
    bool timed = !one_in(&world, 5);
    struct buffer text = {0};
    (timed ? station_csv : samples_csv)(20 + random_below(&world.rng, 300), seed, &text);
    world.text = buffer_text(&text);
    world.model = timed ? run.timed : run.untimed;
    world.model_file = timed ? &run.timed_file : &run.untimed_file;
    world.rule = (struct rule){.block = blocks[random_below(&world.rng, COUNT_OF(blocks))], .billing_day = 1};
    world.rule.max_delay_s = one_in(&world, 3) ? HOUR_S / 2 : 0;
    size_t rarity = 6 + random_below(&world.rng, 40),
           model_comes = one_in(&world, 4) ? random_below(&world.rng, MOVES) : 0;

    world_start(&world);
    for (size_t move = 0; move < MOVES; move++) {
        if (move == model_comes)
            world_install_model(&world);
        (one_in(&world, rarity) ? cause_fault : make_ordinary_move)(&world);
    }
    world_settle(&world);
    struct predictions received = {0}, expected = {0};
    assert_int_equal(world_received(&world, &received), 0);
    world_end(&world);

    predictions_of_text(&expected, world.model, world.text, world.rule.block);
    assert_int_equal(received.count, expected.count);
    for (size_t i = 0; i < expected.count; i++)
        assert_int_equal(received.items[i].time_s, expected.items[i].time_s);
    for (size_t i = 0; world.rule.max_delay_s > 0 && !world.corrupted && i < expected.count; i++)
        assert_produced(&world, received.items[i]);
    assert_true(world.rule.max_delay_s > 0 || predictions_equal(&received, &expected));

    for (size_t i = 0; i < COUNT_OF(world.outcomes); i++)
        outcomes[i] += world.outcomes[i];
    *failed_writes += world.failed_writes;
    free(received.items);
    free(expected.items);
    free(world.produced.items);
    buffer_free(&text);
}

TEST(every_reading_arrives_exactly_once)
{
    size_t outcomes[DISPATCH_NONSENSE + 1] = {0}, failed_writes = 0;
    for (run.seed = run.first_seed; run.seed < run.first_seed + run.schedules; run.seed++)
        run_schedule(run.seed, outcomes, &failed_writes);
    print_message(
        "%llu schedules: %zu acknowledgements, %zu resumptions, %zu new epochs, %zu waits for the model, "
        "%zu failed writes\n",
        (unsigned long long)run.schedules, outcomes[DISPATCH_ACCEPTED], outcomes[DISPATCH_RESUMED],
        outcomes[DISPATCH_REJOINED], outcomes[DISPATCH_MODEL_MISSING], failed_writes);
    run.seed = 0;
    assert_true(run.schedules < USUAL_SCHEDULES ||
                (outcomes[DISPATCH_RESUMED] && outcomes[DISPATCH_REJOINED] &&
                 outcomes[DISPATCH_MODEL_MISSING] && failed_writes));
}

static void deliver_more(struct world *world, const char *text, size_t rows, int64_t days_later)
{
    static struct buffer so_far;
    const char *end = text;
    for (size_t line = 0; line <= rows; line++)
        end = strchr(end, '\n') + 1;
    buffer_truncate(&so_far, 0);
    buffer_append(&so_far, text, (size_t)(end - text));
    world->text = buffer_text(&so_far);
    world->now_s += days_later * DAY_S;
    world_settle(world);
}

/* Returns the gaps after restoring a backup that is `days` old, in steps of ten. */
static uint64_t restore_old_backup(size_t days, size_t *missing)
{
    enum { ROWS_A_STEP = 100 };
    struct buffer text = {0};
    size_t rows = ROWS_A_STEP * (1 + days / 10);
    station_csv(rows, 1, &text);
    struct world world = {.rng = {1},
                          .now_s = NOW_S,
                          .model = run.timed,
                          .model_file = &run.timed_file,
                          .rule = {.block = 1, .billing_day = 1}};
    world_start(&world);
    deliver_more(&world, buffer_text(&text), ROWS_A_STEP, 0);
    world_kill_receiver(&world, world_back_up);
    for (size_t so_far = 2 * (size_t)ROWS_A_STEP; so_far <= rows; so_far += ROWS_A_STEP)
        deliver_more(&world, buffer_text(&text), so_far, 10);
    world_kill_receiver(&world, world_restore);
    world_settle(&world);

    struct predictions received = {0}, expected = {0};
    uint64_t gaps = world_received(&world, &received);
    world_end(&world);
    predictions_of_text(&expected, run.timed, buffer_text(&text), 1);
    *missing = expected.count - received.count;
    for (size_t i = 0; i < received.count; i++)
        assert_memory_equal(&received.items[i], &expected.items[i < ROWS_A_STEP ? i : i + *missing],
                            sizeof *received.items);
    free(received.items);
    free(expected.items);
    free(world.produced.items);
    buffer_free(&text);
    return gaps;
}

TEST(a_backup_of_30_days_is_refilled_and_an_older_one_leaves_a_counted_gap)
{
    size_t missing;
    assert_int_equal(restore_old_backup(30, &missing), 0);
    assert_int_equal(missing, 0);
    assert_int_equal(restore_old_backup(120, &missing), 1);
    assert_between((double)missing, 1, 900); /* the last 30 days are 300 readings */
}

/* The daemons' log lines, which begin with the time, would bury the results of more than one schedule. */
static ssize_t write_all_but_logs(void *cookie, const char *text, size_t size)
{
    (void)cookie;
    bool wanted = run.schedules == 1 || size < TIME_TEXT_LENGTH || text[TIME_TEXT_LENGTH - 1] != 'Z';
    return wanted ? write(STDERR_FILENO, text, size) : (ssize_t)size;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        run.schedules = strtoull(argv[1], NULL, 10);
    if (argc > 2)
        run.first_seed = strtoull(argv[2], NULL, 10);
    if (access("/dev/shm", W_OK) == 0)
        setenv("TMPDIR", "/dev/shm", 1);
    run.timed = small_model(SMALL_FORECAST, 1);
    run.untimed = small_model(SMALL_REGRESSION, 1);
    model_pack(run.timed, &run.timed_file);
    model_pack(run.untimed, &run.untimed_file);

    log_start(LOG_LEVEL_INFO);
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_all_but_logs});
    setvbuf(stderr, NULL, _IOLBF, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_reading_arrives_exactly_once),
        cmocka_unit_test(a_backup_of_30_days_is_refilled_and_an_older_one_leaves_a_counted_gap),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (run.seed != 0)
        printf("to see the failing schedule's log: %s 1 %llu\n", argv[0], (unsigned long long)run.seed);
    return failures;
}
