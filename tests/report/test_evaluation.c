#include "report/profile.h"

#include "base/memory.h"
#include "base/units.h"
#include "report/summary.h"
#include "support/check.h"
#include "support/models.h"

static struct model *model;
static struct table *readings;
static struct trial *trial;

TEST(the_parts_of_a_bill_add_up_and_grow_with_the_block)
{
    struct block_summary small = {.payload_bits = 19, .header_bits = 2}, large = {.payload_bits = 8 * 3000};
    struct link_cost open = link_cost_of_block(LINK_OPEN, &small);
    assert_near(open.bytes[COST_PAYLOAD] + open.bytes[COST_PADDING], 3, 1e-9);
    assert_near(open.bytes[COST_HANDSHAKES], 0, 0);
    assert_near(link_cost_total(open), 3 + 3 + 22 + 2 * 52, 3);
    assert_near(link_cost_of_block(LINK_OPEN, &large).bytes[COST_TCP_IP], 3 * 52, 0);
    assert_between(link_cost_total(link_cost_of_block(LINK_RECONNECT, &small)), 900, 1100);
}

TEST(served_error_pays_for_the_wait_and_look_ahead_earns_nothing)
{
    struct evaluation single = evaluate(trial, &(struct rule){.block = 1}, NULL);
    struct evaluation daily = evaluate(trial, &(struct rule){.block = 24}, NULL);
    assert_near(single.served_error, marks_error(&single.decoded), 1e-9);
    assert_true(daily.served_error > 1.1 * single.served_error);
    assert_true(daily.error > marks_error(&trial->unquantized));
    assert_true(daily.error >= marks_error(&daily.decoded));
    assert_int_equal(daily.blocks, 90);
    assert_near(daily.billed_bytes_per_month, 30 * rule_delivery_bytes(LINK_RECONNECT), 600);
    evaluation_free(&single);
    evaluation_free(&daily);
}

TEST(a_budget_beats_the_timetable_that_costs_as_much)
{
    for (enum link_mode link = LINK_RECONNECT; link <= LINK_OPEN; link++) {
        struct evaluation timetable = evaluate(trial, &(struct rule){.block = 6, .link = link}, NULL);
        struct rule rule = {.cap_bytes = timetable.billed_bytes_per_month, .link = link};
        struct evaluation budget = evaluate(trial, &rule, NULL);
        assert_between(budget.billed_bytes_per_month, 0.85 * rule.cap_bytes, rule.cap_bytes);
        assert_true(budget.served_error < timetable.served_error);
        evaluation_free(&timetable);
        evaluation_free(&budget);
    }
}

TEST(a_silent_logger_is_billed_for_its_daily_calls_and_a_wild_time_for_no_centuries)
{
    struct table *table = small_model_readings(model, 3, 2);
    table->times_s[1] += 10 * DAY_S;
    table->times_s[2] += INT64_C(36500) * DAY_S;
    struct trial *gappy = trial_create(model, table);
    struct evaluation evaluation = evaluate(gappy, &(struct rule){.cap_bytes = 100000}, NULL);
    assert_near(evaluation.billed_bytes_per_month / rule_delivery_bytes(LINK_RECONNECT), 30, 2);
    evaluation_free(&evaluation);
    trial_free(gappy);
    table_free(table);
}

TEST(the_advised_budget_is_the_least_that_keeps_the_error)
{
    struct profile *profile = profile_create(trial, &(struct rule){0});
    const struct evaluation *dearest = cost_curve_dearest(&profile->budgets[LINK_RECONNECT]);
    assert_int_equal(dearest->blocks, trial->rows);
    double allowed = (1 + PROFILE_SERVED_EXCESS) * dearest->served_error;
    assert_true(profile->advised && profile->chosen.served_error <= allowed);
    const struct cost_curve *budgets = &profile->budgets[LINK_RECONNECT];
    assert_true(budgets->points[0].rule.cap_bytes < profile->chosen.rule.cap_bytes);
    for (size_t i = 0; budgets->points[i].rule.cap_bytes < profile->chosen.rule.cap_bytes; i++)
        assert_true(budgets->points[i].served_error > allowed);
    assert_string_equal(model->schema->columns[profile->reliance.inputs[0].column].name, "temp");
    profile_free(profile);
}

TEST(the_summary_has_only_the_rows_that_apply)
{
    struct buffer text = {0};
    struct summary summary = summary_measure(model, readings, &(struct rule){.block = 8}, 1);
    summary.columns[0].stream_bytes = 4.25;
    summary.columns[0].counted = true;
    summary_format(&summary, &text);
    assert_contains(buffer_text(&text), "given earlier messages");
    assert_contains(buffer_text(&text), "counted 4.25");
    assert_lacks(buffer_text(&text), "Accuracy");

    struct model *classifier = small_model(SMALL_CLASSIFIER, 1);
    struct table *samples = small_model_readings(classifier, 200, 2);
    summary = summary_measure(classifier, samples, &(struct rule){.block = 8}, 1);
    buffer_truncate(&text, 0);
    summary_format(&summary, &text);
    assert_contains(buffer_text(&text), "Accuracy");
    assert_lacks(buffer_text(&text), "a month");
    assert_lacks(buffer_text(&text), "served");
    buffer_free(&text);
    table_free(samples);
    model_free(classifier);
}

int main(void)
{
    model = small_model(SMALL_FORECAST, 1);
    readings = small_model_readings(model, 90 * 24, 2);
    trial = trial_create(model, readings);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_parts_of_a_bill_add_up_and_grow_with_the_block),
        cmocka_unit_test(served_error_pays_for_the_wait_and_look_ahead_earns_nothing),
        cmocka_unit_test(a_budget_beats_the_timetable_that_costs_as_much),
        cmocka_unit_test(a_silent_logger_is_billed_for_its_daily_calls_and_a_wild_time_for_no_centuries),
        cmocka_unit_test(the_advised_budget_is_the_least_that_keeps_the_error),
        cmocka_unit_test(the_summary_has_only_the_rows_that_apply),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    trial_free(trial);
    table_free(readings);
    model_free(model);
    return failures;
}
