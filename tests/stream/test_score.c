#include "stream/score.h"

#include "base/memory.h"
#include "report/evaluation.h"
#include "support/check.h"
#include "support/models.h"

enum { DAYS = 30, ROWS = DAYS * 24, BLOCK = 6 };

static struct model *forecaster;

struct outcome {
    struct score_trend trend;
    struct score_report last;
    struct error_sum served, persistence; /* over all the reports, with nothing fading */
    struct buffer bytes;
    size_t reports;
};

static void receive(struct outcome *outcome, const struct model *model, size_t from)
{
    struct error err;
    struct score_report *report = &outcome->last;
    assert_ok(score_unpack(model, outcome->bytes.bytes + from, outcome->bytes.size - from, report, &err),
              &err);
    score_trend_add_report(&outcome->trend, model, report);
    double weight = (double)report->scored, power = model->class_count ? 1 : 2;
    outcome->served.sum += weight * pow(report->served_error, power);
    outcome->persistence.sum += weight * pow(report->persistence_error, power);
    outcome->persistence.count = outcome->served.count += weight;
    outcome->reports++;
}

static struct scorer *restarted(struct scorer *scorer, const struct model *model)
{
    struct buffer saved = {0};
    struct error err;
    scorer_save(scorer, &saved);
    scorer_free(scorer);
    scorer = scorer_create(model);
    assert_fails(scorer_restore(scorer, saved.bytes, saved.size - 1, &err), &err, "damaged");
    assert_ok(scorer_restore(scorer, saved.bytes, saved.size, &err), &err);
    buffer_free(&saved);
    return scorer;
}

static struct outcome run(const struct model *model, const struct table *table, bool restarts)
{
    struct outcome outcome = {0};
    struct sending *sending = sending_create(model);
    struct scorer *scorer = scorer_create(model);
    struct buffer block = {0};
    for (size_t row = 0; row < table->row_count; row++) {
        sending_add(sending, table->times_s[row], table_row(table, row));
        bool closes = sending_pending(sending) == BLOCK;
        if (closes) {
            struct block_summary summary = sending_close(sending, &block);
            score_trend_add_block(&outcome.trend, model, &summary);
        }
        scorer_add(scorer, sending, table->times_s[row], table_row(table, row));
        size_t from = outcome.bytes.size;
        if (closes && scorer_take_report(scorer, &outcome.bytes))
            receive(&outcome, model, from);
        if (restarts)
            scorer = restarted(scorer, model);
    }
    buffer_free(&block);
    scorer_free(scorer);
    sending_free(sending);
    return outcome;
}

static size_t column_named(const char *name)
{
    size_t column;
    struct error err;
    assert_ok(schema_find(forecaster->schema, name, &column, &err), &err);
    return column;
}

static void check_against_eval(const struct model *model)
{
    struct table *table = small_model_readings(model, ROWS, 2);
    struct outcome outcome = run(model, table, false);
    struct trial *trial = trial_create(model, table);
    struct evaluation evaluation = evaluate(trial, &(struct rule){.block = BLOCK}, NULL);
    assert_int_equal(outcome.reports, DAYS);
    assert_int_equal(outcome.bytes.size, DAYS * SCORE_USUAL_BYTES);
    assert_near(model_error(model, outcome.served) / evaluation.served_error, 1, 0.04);
    if (!model->class_count)
        assert_near(model_error(model, outcome.persistence) / trial_persistence_error(trial), 1, 0.04);
    assert_int_equal(score_judge(&outcome.trend, model).error_drift, DRIFT_NONE);
    evaluation_free(&evaluation);
    trial_free(trial);
    buffer_free(&outcome.bytes);
    table_free(table);
}

TEST(four_bytes_a_day_give_the_served_error_that_eval_measures)
{
    check_against_eval(forecaster);
    struct model *event = small_model(SMALL_EVENT, 1);
    check_against_eval(event);
    model_free(event);
}

TEST(restarts_change_no_report)
{
    struct table *table = small_model_readings(forecaster, 100, 2);
    struct outcome steady = run(forecaster, table, false), shaky = run(forecaster, table, true);
    assert_int_equal(shaky.bytes.size, steady.bytes.size);
    assert_memory_equal(shaky.bytes.bytes, steady.bytes.bytes, steady.bytes.size);
    buffer_free(&steady.bytes);
    buffer_free(&shaky.bytes);
    table_free(table);
}

TEST(a_missing_or_stuck_sensor_is_named)
{
    const double faults[] = {NAN, 12.5};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct table *table = small_model_readings(forecaster, 240, 2);
        for (size_t row = 160; row < table->row_count; row++)
            table->values[row * table->schema->column_count + column_named("temp")] = faults[i];
        struct outcome outcome = run(forecaster, table, false);
        assert_int_equal(outcome.last.dead_count, 1);
        assert_int_equal(outcome.last.dead[0], column_named("temp"));
        buffer_free(&outcome.bytes);
        table_free(table);
    }
}

TEST(a_noisy_sensor_is_flagged_as_drift)
{
    struct table *table = small_model_readings(forecaster, ROWS, 2);
    struct random rng = {1};
    for (size_t row = 0; row < ROWS; row++)
        table->values[row * table->schema->column_count + column_named("temp")] += 8 * random_normal(&rng);
    struct outcome outcome = run(forecaster, table, false);
    assert_int_equal(score_judge(&outcome.trend, forecaster).error_drift, DRIFT_HIGH);
    buffer_free(&outcome.bytes);
    table_free(table);
}

TEST(bits_are_judged_against_the_rating)
{
    const double shares[] = {1, 4, 0.05};
    const enum drift verdicts[] = {DRIFT_NONE, DRIFT_HIGH, DRIFT_LOW};
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        struct score_trend trend = {0};
        struct block_summary block = {
            .readings = 16, .payload_bits = 16 * shares[i] * forecaster->rating.blocks[1].payload_bits};
        score_trend_add_block(&trend, forecaster, &block);
        assert_int_equal(score_judge(&trend, forecaster).bits_drift, DRIFT_UNKNOWN);
        for (int n = 0; n < 10; n++)
            score_trend_add_block(&trend, forecaster, &block);
        assert_int_equal(score_judge(&trend, forecaster).bits_drift, verdicts[i]);
    }
}

TEST(a_report_survives_packing_and_damage_is_refused)
{
    struct score_report sent = {1.7, 0.9, NAN, 250, 70000, 2, {0, 1}}, got;
    struct buffer bytes = {0};
    struct error err;
    score_pack(forecaster, &sent, &bytes);
    assert_ok(score_unpack(forecaster, bytes.bytes, bytes.size, &got, &err), &err);
    assert_near(got.served_error / sent.served_error, 1, 0.02);
    assert_true(isnan(got.persistence_error));
    assert_int_equal(got.skipped_lines, 70000);
    assert_int_equal(got.dead[1], 1);

    for (size_t size = 0; size < bytes.size; size++)
        assert_fails(score_unpack(forecaster, bytes.bytes, size, &got, &err), &err, "damaged");
    bytes.bytes[bytes.size - 1] = 100;
    assert_fails(score_unpack(forecaster, bytes.bytes, bytes.size, &got, &err), &err, "damaged");
    bytes.bytes[0] |= 0x80;
    assert_fails(score_unpack(forecaster, bytes.bytes, bytes.size, &got, &err), &err, "later version");
    buffer_free(&bytes);
}

int main(void)
{
    forecaster = small_model(SMALL_FORECAST, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(four_bytes_a_day_give_the_served_error_that_eval_measures),
        cmocka_unit_test(restarts_change_no_report),
        cmocka_unit_test(a_missing_or_stuck_sensor_is_named),
        cmocka_unit_test(a_noisy_sensor_is_flagged_as_drift),
        cmocka_unit_test(bits_are_judged_against_the_rating),
        cmocka_unit_test(a_report_survives_packing_and_damage_is_refused),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    model_free(forecaster);
    return failures;
}
