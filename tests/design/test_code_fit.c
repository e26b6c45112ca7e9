#include "support/check.h"
#include "support/models.h"
#include "support/tasks.h"

#include "base/memory.h"
#include "base/random.h"
#include "codec/code_check.h"
#include "design/bound.h"
#include "design/class_clusters.h"
#include "design/code_trial.h"

static struct trainer *trainer_for(struct buffer *csv, struct wish wish)
{
    struct train_options options = options_of_wish(&wish);
    options.quick = true;
    struct error err;
    struct table *table = table_of_text(buffer_text(csv), NULL);
    struct trainer *trainer = trainer_prepare(table, &options, NULL, &err);
    assert_ok(trainer, &err);
    table_free(table);
    buffer_free(csv);
    return trainer;
}

static struct model *model_for(const struct trainer *trainer, enum goal_kind kind, double value)
{
    struct error err;
    struct model *model = trainer_make_model(trainer, (struct goal){kind, value}, 1, NULL, &err);
    assert_ok(model, &err);
    return model;
}

/* Two independent unit Gaussians, each seen through noise. */
static struct trainer *gaussian_trainer(size_t rows)
{
    struct buffer csv = {0};
    struct random rng = {1};
    buffer_append_text(&csv, "a,b,y,z\n");
    for (size_t row = 0; row < rows; row++) {
        const double a = random_normal(&rng), b = random_normal(&rng);
        buffer_printf(&csv, "%.4f,%.4f,%.4f,", a, b, a + 0.3 * random_normal(&rng));
        buffer_printf(&csv, "%.4f\n", b + 0.3 * random_normal(&rng));
    }
    return trainer_for(&csv, (struct wish){.target = "y,z"});
}

/* The cost on new readings. */
static struct cost cost_on(const struct model *model, const struct table *table, size_t length,
                           struct bound *bound)
{
    float *messages = allocate(table->row_count * model->message_size, sizeof *messages);
    struct history *history = history_create(model);
    for (size_t row = 0; row < table->row_count; row++) {
        history_add(history, table->times_s[row], table_row(table, row));
        model_encode(model, history, messages + row * model->message_size);
    }
    const struct code_examples examples = {
        .rows = table->row_count, .times_s = table->times_s, .messages = messages};
    struct code_sample sample = code_sample_take(model, &examples, ROWS_ALL, examples.rows);
    const struct cost cost = code_trial(model, model->code, &sample, length, NULL);
    if (bound)
        *bound = bound_at_distortion(model, examples.rows, examples.times_s, messages, cost.distortion);
    code_sample_free(&sample);
    history_free(history);
    free(messages);
    return cost;
}

TEST(gaussian_rows_are_coded_near_their_exact_bound)
{
    struct trainer *trainer = gaussian_trainer(5000);
    struct model *model = model_for(trainer, GOAL_BITS, 5);
    struct buffer csv = {0};
    struct random rng = {2};
    buffer_append_text(&csv, "a,b\n");
    for (size_t i = 0; i < 8000; i++)
        buffer_printf(&csv, "%.4f%c", random_normal(&rng), i % 2 ? '\n' : ',');
    struct table *fresh = table_of_text(buffer_text(&csv), model);
    struct bound bound;
    const struct cost block = cost_on(model, fresh, 1024, &bound), single = cost_on(model, fresh, 1, NULL);
    const double exact_bits = -log2(block.distortion);
    assert_near(block.bits, 5, 0.2);
    assert_near(bound.bits, exact_bits, 0.12);
    assert_near(bound.independent_bits, bound.bits, 1e-3);
    /* A scalar quantizer would be 0.5 over. */
    assert_between(block.bits - exact_bits, -0.08, 0.22);
    assert_near(single.bits, 5, 0.2);
    assert_between(single.distortion / block.distortion, 1.1, 1.7);
    table_free(fresh);
    buffer_free(&csv);
    model_free(model);
    trainer_free(trainer);
}

TEST(bits_beyond_any_use_are_not_spent)
{
    struct trainer *trainer = gaussian_trainer(1000);
    struct model *lavish = model_for(trainer, GOAL_BITS, 64), *frugal = model_for(trainer, GOAL_BITS, 0.2);
    assert_true(lavish->rating.saturated);
    assert_between(lavish->rating.blocks[2].payload_bits, 12, 20);
    assert_near(lavish->rating.blocks[2].error / lavish->rating.uncompressed_error, 1, 0.005);
    assert_false(frugal->rating.saturated);
    assert_near(frugal->rating.blocks[2].payload_bits, 0.2, 0.04);
    model_free(lavish);
    model_free(frugal);
    trainer_free(trainer);
}

TEST(an_extra_error_holds_at_every_block_length)
{
    struct buffer csv = {0};
    station_csv(4000, 1, &csv);
    struct trainer *trainer = trainer_for(&csv, (struct wish){.target = "temp", .horizon = "1h..6h"});
    struct model *model = model_for(trainer, GOAL_EXTRA_ERROR, 0.1);
    const struct rating *rating = &model->rating;
    for (size_t i = 0; i < RATING_LENGTHS; i++)
        assert_between(rating->blocks[i].error / rating->uncompressed_error, 1.085, 1.105);
    assert_true(rating->blocks[0].payload_bits > 1.15 * rating->blocks[2].payload_bits);
    assert_true(rating->blocks[2].independent_bound_bits > 1.5 * rating->blocks[2].bound_bits);

    struct table *fresh = small_model_readings(model, 3000, 5);
    const double allowed = (1.1 * 1.1 - 1) * rating->uncompressed_error * rating->uncompressed_error;
    static const size_t lengths[] = {1, 2, 3, 7, 8, 40, 1024};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        assert_between(cost_on(model, fresh, lengths[i], NULL).distortion / allowed, 0.6, 1.3);
    table_free(fresh);
    model_free(model);
    trainer_free(trainer);
}

TEST(sure_classes_are_merged_without_wasting_bits)
{
    enum { ROWS = 2000, CLASSES = 8 };
    float *probabilities = allocate((size_t)ROWS * CLASSES, sizeof *probabilities);
    for (size_t i = 0; i < (size_t)ROWS * CLASSES; i++)
        probabilities[i] = i % CLASSES == i / CLASSES % CLASSES ? 0.9993F : 0.0001F;
    struct class_clusters clusters =
        class_clusters_find(probabilities, ROWS, CLASSES, 1, (struct demand){1.99, NAN}, 1);
    /* Each bit of a partition of the classes is a bit about the class. */
    double bits = 0, left = 0;
    for (size_t k = 0; k < clusters.count; k++) {
        bits -= clusters.shares[k] * log2(clusters.shares[k]);
        for (size_t j = 0; j < CLASSES; j++)
            left -=
                clusters.shares[k] * clusters.means[k * CLASSES + j] * log2(clusters.means[k * CLASSES + j]);
    }
    assert_near(bits, 1.99, 1.99 * CLUSTERS_TOLERANCE);
    assert_near(3 - left, bits, 0.02);
    class_clusters_free(&clusters);
    free(probabilities);
}

TEST(a_code_with_any_table_short_or_out_of_range_is_refused)
{
    struct model *model = small_model(SMALL_FORECAST, 1);
    Slipcast__Code *code = model->code->tables;
    Slipcast__Tier *tier = code->tiers[code->n_tiers - 1];
    Slipcast__Stage *stage = tier->stages[tier->n_stages - 1];
    struct error err;
    size_t *counts[] = {&code->n_predictor,    &code->n_to_point,       &code->n_to_message,
                        &code->n_centres,      &tier->n_activity_steps, &tier->guide->n_metric,
                        &tier->guide->n_slack, &tier->guide->n_pull,    &stage->n_energy,
                        &stage->n_by_phase,    &stage->n_by_activity,   &stage->n_by_grid,
                        &stage->n_vectors};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        --*counts[i];
        assert_fails(code_check(code, model->message_size, &err), &err, "incomplete");
        ++*counts[i];
    }
    uint32_t *values[] = {&code->phases,
                          &tier->least_readings,
                          &tier->escape_step,
                          &tier->guide->beam,
                          stage->energy,
                          stage->by_phase,
                          stage->by_activity,
                          stage->by_grid,
                          (uint32_t *)stage->vectors,
                          (uint32_t *)code->predictor};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        const uint32_t was = *values[i];
        *values[i] = INT32_MAX;
        assert_false(code_check(code, model->message_size, &err));
        *values[i] = was;
    }
    assert_ok(code_check(code, model->message_size, &err), &err);
    model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gaussian_rows_are_coded_near_their_exact_bound),
        cmocka_unit_test(bits_beyond_any_use_are_not_spent),
        cmocka_unit_test(an_extra_error_holds_at_every_block_length),
        cmocka_unit_test(sure_classes_are_merged_without_wasting_bits),
        cmocka_unit_test(a_code_with_any_table_short_or_out_of_range_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
