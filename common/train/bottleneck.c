#include "train/bottleneck.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum { USUAL_MESSAGE_SIZE = 10, USUAL_STATE_SIZE = 32, ROWS_TO_SEE = 1500000 };
/* Fresh networks would rather fall silent than learn, if the penalty came at once or the noise began low. */
#define STARTING_NOISE 1.0
#define WARM_UP_SHARE 0.15

struct network_shape bottleneck_shape(const struct dataset *data, const struct widths *widths, size_t inputs,
                                      size_t outputs)
{
    const bool timed = data->model->cadence_s > 0;
    struct network_shape shape = {
        .inputs = inputs,
        .outputs = outputs,
        .hidden_count = widths->count,
        .activation = timed ? ACTIVATION_SILU : ACTIVATION_RELU,
        .skip = timed && widths->count,
    };
    memcpy(shape.hidden, widths->hidden, sizeof shape.hidden);
    return shape;
}

struct network_shape bottleneck_encoder_shape(const struct trainer *trainer, struct widths usual,
                                              size_t message_size)
{
    const struct widths *asked = &trainer->options.encoder;
    return bottleneck_shape(trainer->data, asked->given ? asked : &usual, trainer->data->feature_count,
                            message_size);
}

struct network_shape bottleneck_decoder_shape(const struct trainer *trainer, struct widths usual,
                                              size_t message_size)
{
    const struct train_options *options = &trainer->options;
    const struct model *model = trainer->data->model;
    if (options->recurrent)
        usual = (struct widths){.hidden = {USUAL_STATE_SIZE}, .count = 1};
    struct network_shape shape =
        bottleneck_shape(trainer->data, options->decoder.given ? &options->decoder : &usual,
                         message_size + model_clock_size(model), model->output_count);
    if (options->recurrent) {
        shape.activation = ACTIVATION_TANH;
        shape.skip = false;
        shape.steps = options->steps ? options->steps : model->horizon_count;
        shape.step_run = options->steps ? model->output_count / options->steps : model->targets[0].width;
    }
    return shape;
}

bool bottleneck_check(const struct trainer *trainer, struct error *err)
{
    const struct train_options *options = &trainer->options;
    const struct model *model = trainer->data->model;
    if (options->steps && (!options->recurrent || model->horizon_count > 1))
        return FAIL_USAGE(err, "--steps goes with --recurrent, where there are no horizons to step through");
    if (options->recurrent && !options->steps && model->horizon_count < 2)
        return FAIL_USAGE(err, "--recurrent needs several horizons, or --steps");
    if (options->steps && model->output_count % options->steps)
        return FAIL_USAGE(err, "the %zu outputs cannot be cut into %zu equal --steps", model->output_count,
                          options->steps);
    if (options->recurrent && options->decoder.given && !options->decoder.count)
        return FAIL_USAGE(err, "--recurrent needs a state: give --decoder a width");
    const struct network_shape encoder =
        bottleneck_encoder_shape(trainer, (struct widths){0}, CODE_MAX_DIMENSIONS);
    const struct network_shape decoder =
        bottleneck_decoder_shape(trainer, (struct widths){0}, CODE_MAX_DIMENSIONS);
    return (network_shape_check(&encoder, err) || FAIL_WITHIN(err, "--encoder")) &&
           (network_shape_check(&decoder, err) || FAIL_WITHIN(err, "--decoder"));
}

struct slip_options bottleneck_penalty(const struct dataset *data, enum penalty_choice penalty, double alpha)
{
    const struct model *model = data->model;
    /* Classes form clusters, which suit the kernel bound; only the variational one can use earlier messages.
     */
    const bool kernel =
        penalty == PENALTY_DEFAULT ? model->class_count && !model->cadence_s : penalty == PENALTY_KERNEL;
    return (struct slip_options){
        .bound = kernel ? SLIP_KERNEL : SLIP_VARIATIONAL,
        /* The paper sums a log-likelihood over the outputs, of unit variance for numbers. Descent takes
           means. */
        .alpha = alpha * (model->class_count ? (double)model->class_count : 2 * M_LN2) /
                 (double)model->output_count,
        .warm_up_share = WARM_UP_SHARE,
        .side = model_clock_size(model) ? data->clock : NULL,
        .previous = data->previous,
    };
}

struct slip_options bottleneck_options(const struct trainer *trainer, double alpha, uint64_t seed)
{
    const struct train_options *asked = &trainer->options;
    struct slip_options options = bottleneck_penalty(trainer->data, asked->penalty, alpha);
    options.descent = (struct descent_options){
        .epochs = asked->epochs,
        .batch = asked->batch,
        .seed = seed,
        .batch_threshold = asked->dynamic_batch ? DESCENT_BATCH_THRESHOLD : 0,
    };
    return options;
}

static struct network *random_network(struct network_shape shape, struct random *rng)
{
    struct network *network = network_create(&shape);
    network_randomise(network, rng);
    return network;
}

void bottleneck_from_scratch(struct model *model, const struct trainer *trainer, double alpha, uint64_t seed,
                             struct stage *stage)
{
    const struct dataset *data = trainer->data;
    const bool timed = model->cadence_s > 0;
    const struct widths narrow = {.hidden = {64}, .count = 1}, wide = {.hidden = {128}, .count = 1},
                        deep = {.hidden = {128, 128}, .count = 2};
    struct random rng = {seed};
    model->message_size = trainer->options.latent ? trainer->options.latent : USUAL_MESSAGE_SIZE;
    model->encoder =
        random_network(bottleneck_encoder_shape(trainer, timed ? narrow : deep, model->message_size), &rng);
    model->decoder =
        random_network(bottleneck_decoder_shape(trainer, timed ? narrow : wide, model->message_size), &rng);

    struct slip_options options = bottleneck_options(trainer, alpha, random_next(&rng));
    options.descent.weight_decay = timed ? 0.1 : 0;
    if (!options.descent.epochs) {
        options.descent.epochs = CLAMP(ROWS_TO_SEE / data->training_count, 3, 200);
        options.descent.patience = options.descent.epochs;
    }
    struct watch watch = {stage, 1, data, &model->slip_curve, 1, 0};
    watch_attach(&watch, &options.descent);
    struct slip slip = {model->encoder, model->decoder, STARTING_NOISE};
    const struct examples examples = dataset_examples(data);
    slip_fit(&slip, &examples, &options);
    model->noise = slip.noise;
}
