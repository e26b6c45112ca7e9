#include "stream/budget.h"

#include "base/memory.h"
#include "base/units.h"
#include "support/check.h"
#include "support/models.h"

enum { CAP_BYTES = 120000, MONTHS = 3, ROWS = 91 * 24 /* January to March */ };

static struct model *model;
static struct table *readings;

/* A sender on a link that charges `delivery_bytes`, or `failure_bytes` for each attempt while it is down. */
struct station {
    struct rule rule;
    struct sending *sending;
    struct budget *budget;
    double delivery_bytes, failure_bytes;
    size_t queued, blocks;
    int64_t heard_s, longest_silence_s;
    double billed[MONTHS];
};

static struct station station_create(struct rule rule, double delivery_bytes)
{
    return (struct station){rule, sending_create(model), budget_create(model, &rule), delivery_bytes,
                            .heard_s = STATION_START_S};
}

static void station_free(struct station *station)
{
    sending_free(station->sending);
    budget_free(station->budget);
}

static void attempt(struct station *station, int64_t now_s)
{
    double bytes = station->failure_bytes > 0 ? station->failure_bytes : station->delivery_bytes;
    if (!budget_may_connect(station->budget, now_s) || budget_allowance(station->budget, now_s) < bytes)
        return;
    budget_spend(station->budget, bytes, now_s);
    station->billed[date_from_days(now_s / DAY_S).month - 1] += bytes;
    if (station->failure_bytes > 0)
        return;
    budget_delivered(station->budget, now_s);
    station->longest_silence_s = MAX(station->longest_silence_s, now_s - station->heard_s);
    station->heard_s = now_s;
    station->queued = 0;
}

static void take(struct station *station, size_t row, bool backlog, int64_t now_s)
{
    sending_add(station->sending, readings->times_s[row], table_row(readings, row));
    if (budget_reading(station->budget, station->sending, readings->times_s[row], backlog, now_s)) {
        struct buffer block = {0};
        sending_close(station->sending, &block);
        buffer_free(&block);
        budget_closed(station->budget, now_s);
        station->queued++;
        station->blocks++;
    }
    for (int tries = 0; tries < 20 && station->queued; tries++)
        attempt(station, now_s);
}

static void run(struct station *station, size_t first, size_t end)
{
    for (size_t row = first; row < end; row++)
        take(station, row, false, readings->times_s[row]);
}

static void restart(struct station *station)
{
    struct buffer saved = {0};
    struct error err;
    budget_save(station->budget, &saved);
    budget_free(station->budget);
    station->budget = budget_create(model, &station->rule);
    for (size_t size = 0; size < saved.size; size++)
        assert_fails(budget_restore(station->budget, saved.bytes, size, &err), &err, "damaged");
    assert_ok(budget_restore(station->budget, saved.bytes, saved.size, &err), &err);
    buffer_free(&saved);
}

TEST(options_are_checked)
{
    struct rule rule;
    struct error err;
    assert_ok(rule_parse(&rule, &(struct rule_options){.budget = "1.5MB/month"}, &err), &err);
    assert_near(rule.cap_bytes, 1500000, 0);
    assert_fails(rule_parse(&rule, &(struct rule_options){0}, &err), &err, "--block N");
    assert_fails(rule_parse(&rule, &(struct rule_options){4, "1MB/month"}, &err), &err, "not both");
    assert_fails(rule_parse(&rule, &(struct rule_options){.budget = "1MB/day"}, &err), &err, "150kB/month");
    assert_fails(rule_parse(&rule, &(struct rule_options){4, .link = "up"}, &err), &err, "reconnect or open");
    assert_int_equal(err.status, STATUS_USAGE);
}

TEST(the_least_budget_is_named_and_allows_a_daily_call)
{
    struct rule rule;
    struct error err;
    assert_ok(rule_parse(&rule, &(struct rule_options){.budget = "0B/month"}, &err), &err);
    assert_fails(rule_check(&rule, model, &err), &err, "the least is ");
    char least[32] = {0};
    strncpy(least, strrchr(err.message, ' ') + 1, sizeof least - 1);
    assert_ok(rule_parse(&rule, &(struct rule_options){.budget = least}, &err), &err);
    assert_ok(rule_check(&rule, model, &err), &err);
    struct station station = station_create(rule, rule_delivery_bytes(LINK_RECONNECT));
    run(&station, 0, ROWS);
    assert_int_equal(station.longest_silence_s, DAY_S);
    station_free(&station);
}

TEST(every_month_is_spent_and_none_overspent_whatever_the_link_costs)
{
    for (int bytes = 400; bytes < 4000; bytes *= 2) {
        struct station station = station_create((struct rule){.cap_bytes = CAP_BYTES}, bytes);
        run(&station, 0, ROWS / 6);
        assert_between(station.billed[0], 0.3 * CAP_BYTES, 0.65 * CAP_BYTES);
        run(&station, ROWS / 6, ROWS);
        for (size_t month = 0; month < MONTHS; month++)
            assert_between(station.billed[month], 0.85 * CAP_BYTES, CAP_BYTES);
        assert_true(station.longest_silence_s <= DAY_S);
        station_free(&station);
    }
}

TEST(a_link_too_dear_for_daily_calls_gets_evenly_spread_ones)
{
    struct station station = station_create((struct rule){.cap_bytes = CAP_BYTES}, 10000);
    run(&station, 0, ROWS);
    assert_between(station.billed[2], 0.8 * CAP_BYTES, CAP_BYTES);
    assert_true(station.longest_silence_s <= 6 * DAY_S);
    station_free(&station);
}

TEST(an_outage_does_not_eat_the_month)
{
    struct station station = station_create((struct rule){.cap_bytes = CAP_BYTES}, 1000);
    station.failure_bytes = 400;
    run(&station, 0, 240);
    assert_between(station.billed[0], 0.2 * CAP_BYTES, 0.4 * CAP_BYTES);
    station.failure_bytes = 0;
    run(&station, 240, 246);
    assert_int_equal(station.queued, 0);
    station_free(&station);
}

TEST(at_the_cap_blocks_wait_for_the_next_cycle)
{
    struct station station = station_create((struct rule){.cap_bytes = CAP_BYTES, .billing_day = 10}, 1000);
    budget_spend(station.budget, CAP_BYTES - 500, STATION_START_S);
    restart(&station);
    run(&station, 0, 9 * 24);
    assert_near(station.billed[0], 0, 0);
    assert_true(station.queued > 0);
    run(&station, 9 * 24, 9 * 24 + 1);
    assert_int_equal(station.queued, 0);
    station_free(&station);
}

TEST(a_backlog_at_speed_costs_a_few_deliveries)
{
    for (int told = 0; told < 2; told++) {
        struct station station = station_create((struct rule){.cap_bytes = CAP_BYTES}, 1000);
        for (size_t row = 0; row < ROWS; row++)
            take(&station, row, told && row + 1 < ROWS, STATION_START_S + (int64_t)row / 20);
        assert_between(station.billed[0], 1000, 3000);
        station_free(&station);
    }
}

TEST(restarts_change_no_decision)
{
    struct rule rule = {.cap_bytes = CAP_BYTES};
    struct station steady = station_create(rule, 1000), shaky = station_create(rule, 1000);
    for (size_t row = 0; row < 1000; row += 10) {
        run(&steady, row, row + 10);
        run(&shaky, row, row + 10);
        restart(&shaky);
        assert_int_equal(shaky.heard_s, steady.heard_s);
    }
    station_free(&steady);
    station_free(&shaky);
}

TEST(a_delay_limit_holds_if_the_budget_can_pay_and_else_gives_a_timetable)
{
    struct station rich =
        station_create((struct rule){.cap_bytes = CAP_BYTES, .max_delay_s = 9 * HOUR_S}, 1000);
    struct station poor = station_create((struct rule){.cap_bytes = CAP_BYTES, .max_delay_s = HOUR_S}, 1000);
    run(&rich, 0, ROWS);
    run(&poor, 0, ROWS);
    assert_int_equal(rich.longest_silence_s, 10 * HOUR_S);
    assert_true(poor.longest_silence_s <= 9 * HOUR_S);
    assert_between(poor.billed[1], 0.8 * CAP_BYTES, CAP_BYTES);
    station_free(&rich);
    station_free(&poor);
}

TEST(timers_fire_when_no_reading_comes)
{
    struct station station = station_create((struct rule){.block = 8, .max_delay_s = 600}, 1000);
    run(&station, 0, 1);
    assert_int_equal(budget_wake_s(station.budget, STATION_START_S + 100), 500);
    assert_false(budget_overdue(station.budget, station.sending, STATION_START_S + 599));
    assert_true(budget_overdue(station.budget, station.sending, STATION_START_S + 600));
    assert_false(budget_call_due(station.budget, STATION_START_S + 2 * DAY_S));
    station_free(&station);

    station = station_create((struct rule){.cap_bytes = CAP_BYTES}, 1000);
    run(&station, 0, 1);
    assert_false(budget_call_due(station.budget, STATION_START_S + DAY_S - 1));
    assert_true(budget_call_due(station.budget, STATION_START_S + DAY_S));
    station_free(&station);
}

int main(void)
{
    model = small_model(SMALL_FORECAST, 1);
    readings = small_model_readings(model, ROWS, 2);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_are_checked),
        cmocka_unit_test(the_least_budget_is_named_and_allows_a_daily_call),
        cmocka_unit_test(every_month_is_spent_and_none_overspent_whatever_the_link_costs),
        cmocka_unit_test(a_link_too_dear_for_daily_calls_gets_evenly_spread_ones),
        cmocka_unit_test(an_outage_does_not_eat_the_month),
        cmocka_unit_test(at_the_cap_blocks_wait_for_the_next_cycle),
        cmocka_unit_test(a_backlog_at_speed_costs_a_few_deliveries),
        cmocka_unit_test(restarts_change_no_decision),
        cmocka_unit_test(a_delay_limit_holds_if_the_budget_can_pay_and_else_gives_a_timetable),
        cmocka_unit_test(timers_fire_when_no_reading_comes),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    table_free(readings);
    model_free(model);
    return failures;
}
