#include "base/memory.h"
#include "support/check.h"
#include "support/tasks.h"
#include "train/bottleneck.h"
#include "train/line.h"

/* Frees the text. */
static struct trainer *prepare(struct buffer *text, const struct train_options *options)
{
    struct error err;
    struct table *table = table_of_text(buffer_text(text), NULL);
    struct trainer *trainer = trainer_prepare(table, options, NULL, &err);
    assert_ok(trainer, &err);
    table_free(table);
    buffer_free(text);
    return trainer;
}

static struct trainer *prepare_station(struct train_options options)
{
    struct buffer text = {0};
    station_csv(2500, 1, &text);
    options.quick = true;
    return prepare(&text, &options);
}

static const struct wish next_day = {.target = "temp", .horizon = "1h..24h"};

/* y = a·b + c/2 + noise, or without the product; d plays no part. */
static struct trainer *prepare_formula(bool product)
{
    struct buffer text = {0};
    struct random rng = {1};
    buffer_append_text(&text, "a,b,c,d,y\n");
    for (size_t row = 0; row < 2000; row++) {
        double x[5];
        for (size_t i = 0; i < COUNT_OF(x); i++)
            x[i] = random_normal(&rng);
        buffer_printf(&text, "%.3f,%.3f,%.3f,%.3f,%.3f\n", x[0], x[1], x[2], x[3],
                      (product ? x[0] * x[1] : 0) + x[2] / 2 + 0.2 * x[4]);
    }
    const struct wish wish = {.target = "y"};
    const struct train_options options = options_of_wish(&wish);
    return prepare(&text, &options);
}

/* The error of `predict`: the encoder and the decoder with nothing between them. */
static double noiseless_error(const struct model *model, const struct dataset *data)
{
    float *outputs = allocate(data->rows * model->output_count, sizeof *outputs),
          message[CODE_MAX_DIMENSIONS];
    for (size_t row = 0; row < data->rows; row++) {
        network_run(model->encoder, data->features + row * data->feature_count, message);
        model_decode(model, message, data->times_s[row], outputs + row * model->output_count);
    }
    const double error = dataset_error(data, outputs);
    free(outputs);
    return error;
}

static struct model *run_slip(const struct trainer *trainer, struct goal goal)
{
    struct model *model = model_copy(trainer->data->model);
    struct stage stage = {0};
    if (goal.kind == GOAL_CHANNEL)
        bottleneck_from_scratch(model, trainer, goal.value, 1, &stage);
    else
        bottleneck_distil(model, trainer, goal, 1, &stage);
    return model;
}

TEST(inputs_that_only_help_together_are_kept_and_noise_is_dropped)
{
    struct trainer *trainer = prepare_formula(true);
    assert_contains(buffer_text(&trainer->data->notes), ": d.\n");
    assert_int_equal(trainer->data->model->schema->column_count, 4);
    assert_between(dataset_error(trainer->data, trainer->rehearsal), 0.17, 0.26);
    trainer_free(trainer);
}

TEST(a_linear_task_gets_a_linear_model)
{
    struct trainer *trainer = prepare_formula(false);
    assert_int_equal(trainer->data->model->uncompressed->shape.hidden_count, 0);
    assert_between(dataset_error(trainer->data, trainer->rehearsal), 0.17, 0.22);
    trainer_free(trainer);
}

TEST(a_forecast_of_rain_is_never_negative)
{
    const struct wish wish = {.target = "rain,temp", .horizon = "2h"};
    struct trainer *trainer = prepare_station(options_of_wish(&wish));
    float least = INFINITY;
    for (size_t row = 0; row < trainer->data->rows; row++)
        least = MIN(least, trainer->uncompressed[2 * row]);
    assert_near(least, 0, 0);
    assert_false(trainer->data->model->targets[1].never_negative);
    trainer_free(trainer);
}

/* With so few spells of weather, the hold-out alone may favour a penalty that is not safe in another season.
 */
TEST(a_short_record_gets_a_firm_line_that_still_follows_the_target)
{
    struct dataset *data = station_dataset(800, (struct wish){.target = "temp", .horizon = "1h..24h"});
    struct examples examples = dataset_examples(data);
    examples.held_out = examples.training; /* judged on these, no penalty at all would be best */
    examples.held_out_count = examples.training_count;
    double penalty = 0;
    struct network *line = line_fit(data, &examples, &penalty);
    assert_between(penalty, 0.1, 1);
    float *predictions = dataset_predict(data, line);
    double squares = 0;
    for (size_t row = 0; row + 1 < data->rows; row++)
        squares += pow(predictions[24 * row] - data->truth[24 * row], 2) / (double)data->rows;
    assert_between(sqrt(squares), 0.15, 0.35);
    free(predictions);
    network_free(line);
    dataset_free(data);
}

TEST(a_short_message_loses_next_to_nothing_and_grows_with_the_bits)
{
    struct trainer *trainer = prepare_station(options_of_wish(&next_day));
    const double uncompressed = dataset_error(trainer->data, trainer->uncompressed);
    assert_true(dataset_error(trainer->data, trainer->rehearsal) < 0.8 * trainer->data->persistence_error);
    struct model *few = run_slip(trainer, (struct goal){GOAL_BITS, 1}),
                 *many = run_slip(trainer, (struct goal){GOAL_BITS, 48});
    assert_between((double)few->message_size, 2, 14);
    assert_true(many->message_size > few->message_size);
    assert_near(noiseless_error(few, trainer->data) / uncompressed, 1, 0.004);
    model_free(few);
    model_free(many);
    trainer_free(trainer);
}

TEST(shapes_and_epochs_are_as_asked)
{
    struct train_options options = options_of_wish(&next_day);
    struct error err;
    assert_ok(widths_parse("12,7", &options.encoder, &err), &err);
    assert_ok(widths_parse("9", &options.decoder, &err), &err);
    assert_fails(widths_parse("9,0", &(struct widths){0}, &err), &err, "128,128");
    options.latent = 3;
    options.epochs = 12;
    options.batch = 32;
    options.recurrent = true;
    struct trainer *trainer = prepare_station(options);
    struct model *model = run_slip(trainer, (struct goal){GOAL_CHANNEL, 0.05});
    assert_int_equal(model->encoder->shape.hidden[1], 7);
    assert_int_equal(model->message_size, 3);
    assert_int_equal(model->decoder->shape.hidden[0], 9);
    assert_int_equal(model->decoder->shape.steps, 24);
    assert_int_equal(model->slip_curve.count, 12);
    assert_true(noiseless_error(model, trainer->data) < trainer->data->persistence_error);
    model_free(model);
    trainer_free(trainer);
}

TEST(a_heavier_penalty_leaves_fewer_bits_in_the_channel)
{
    struct buffer text = {0};
    const struct wish wish = {.target = "y", .excluded = "label"};
    struct train_options options = options_of_wish(&wish);
    options.quick = true;
    options.epochs = 30;
    options.batch = 32;
    options.latent = 2;
    options.encoder = options.decoder = (struct widths){{16}, 1, true};
    samples_csv(1500, 1, &text);
    struct trainer *trainer = prepare(&text, &options);
    struct model *light = run_slip(trainer, (struct goal){GOAL_CHANNEL, 0.01}),
                 *heavy = run_slip(trainer, (struct goal){GOAL_CHANNEL, 0.4});
    assert_true(heavy->slip_curve.points[29].held_out_bits + 1 < light->slip_curve.points[29].held_out_bits);
    assert_true(heavy->slip_curve.points[29].held_out_error > light->slip_curve.points[29].held_out_error);
    model_free(light);
    model_free(heavy);
    trainer_free(trainer);
}

TEST(the_same_seed_gives_the_same_model)
{
    struct model *first = small_model(SMALL_CLASSIFIER, 1), *again = small_model(SMALL_CLASSIFIER, 1);
    assert_int_equal(first->id, again->id);
    assert_between(first->rating.uncompressed_error, 0.2, 0.8);
    model_free(first);
    model_free(again);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inputs_that_only_help_together_are_kept_and_noise_is_dropped),
        cmocka_unit_test(a_linear_task_gets_a_linear_model),
        cmocka_unit_test(a_forecast_of_rain_is_never_negative),
        cmocka_unit_test(a_short_record_gets_a_firm_line_that_still_follows_the_target),
        cmocka_unit_test(a_short_message_loses_next_to_nothing_and_grows_with_the_bits),
        cmocka_unit_test(shapes_and_epochs_are_as_asked),
        cmocka_unit_test(a_heavier_penalty_leaves_fewer_bits_in_the_channel),
        cmocka_unit_test(the_same_seed_gives_the_same_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
