/* bottleneck_distil(). The teacher is the uncompressed model, and a distance is measured between the
 * teacher's outputs and the decoder's, as a weighted sum of squares: the quantity whose axes are in axes.h.
 */
#include "train/bottleneck.h"

#include "base/memory.h"
#include "train/axes.h"
#include "train/held_out.h"
#include "train/ridge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SLIP_ROWS = 40000, SLIP_ROWS_TO_SEE = 60000, IMITATION_ROWS_TO_SEE = 1000000 };
#define TOLERATED_LOSS 1e-3 /* a share of the teacher's, so half as much of its RMSE */
#define GENTLE_RATE 5e-5

struct lesson {
    const struct trainer *trainer;
    const struct dataset *data;
    float *outputs;           /* the teacher's network's, for every row */
    struct examples examples; /* the features and the teacher's predictions */
    double loss_a_distance;   /* descent's loss for a unit of distance */
    uint64_t seed;
};

/* Near a prediction, cross-entropy grows with half the logits' squared distance times Σ p(1 - p) / (classes -
 * 1). */
static double find_loss_a_distance(const struct trainer *trainer)
{
    const struct model *model = trainer->data->model;
    const size_t count = trainer->data->rows * model->output_count;
    if (!model->class_count)
        return 1 / (double)model->output_count;
    double doubt = 1e-4;
    for (size_t i = 0; i < count; i++)
        doubt += trainer->uncompressed[i] * (1 - trainer->uncompressed[i]) / (double)count;
    const double classes = (double)model->class_count, runs = (double)model->output_count / classes;
    return doubt * classes / (classes - 1) / (2 * M_LN2 * runs);
}

static struct lesson lesson_start(const struct trainer *trainer, uint64_t seed)
{
    const struct dataset *data = trainer->data;
    struct lesson lesson = {trainer,
                            data,
                            allocate(data->rows * data->model->output_count, sizeof(float)),
                            dataset_examples(data),
                            find_loss_a_distance(trainer),
                            seed};
    descent_predict(data->model->uncompressed, data->features, NULL, data->rows, lesson.outputs);
    lesson.examples.targets = data->model->class_count ? trainer->uncompressed : lesson.outputs;
    /* The teacher has an answer also where the truth is unknown. */
    size_t *rows = allocate(data->rows, sizeof *rows), count = 0;
    for (size_t row = 0; row < data->rows; row++)
        if (!data->is_held_out[row])
            rows[count++] = row;
    random_shuffle(&(struct random){seed}, rows, count);
    lesson.examples.training = rows;
    lesson.examples.training_count = count;
    return lesson;
}

static void lesson_free(struct lesson *lesson)
{
    free(lesson->outputs);
    free((void *)lesson->examples.training);
}

/* The least distance that so many bits allow for independent Gaussian messages: reverse water-filling. */
static double distance_at_rate(const struct axes *axes, double bits)
{
    double log_sum = 0, rest = axes->total, distance = axes->total;
    for (size_t n = 1; n <= axes->count && axes->variances[n - 1] > 0; n++) {
        log_sum += log2(axes->variances[n - 1]);
        rest -= axes->variances[n - 1];
        const double level = exp2((log_sum - 2 * bits) / (double)n);
        if (level > axes->variances[n - 1])
            break;
        distance = (double)n * level + MAX(rest, 0);
    }
    return distance;
}

/* The distance that this stage may add: nothing to speak of beside the teacher's error, or beside the code's.
 */
static double tolerated_distance(const struct lesson *lesson, const struct axes *axes, struct goal goal)
{
    const struct model *model = lesson->data->model;
    const double error = dataset_error(lesson->data, lesson->trainer->rehearsal) / model->targets[0].scale;
    const double distance = (model->class_count ? error : error * error) / lesson->loss_a_distance;
    const double memory_gain = model->cadence_s ? 4 : 1; /* what predicting from earlier messages is worth */
    const double of_code =
        goal.kind == GOAL_BITS ? distance_at_rate(axes, memory_gain * goal.value) : 2 * goal.value * distance;
    return MAX(MIN(TOLERATED_LOSS * distance, of_code / 10), 1e-10 * axes->total + 1e-12);
}

static size_t choose_message_size(const struct model *model, const struct axes *axes, double tolerated)
{
    /* A rare class has little variance, yet without its logit it could not be told. */
    if (model->class_count == model->output_count)
        return MIN(model->class_count - 1, axes->count);
    size_t size = 0;
    for (double rest = axes->total; size < axes->count && (!size || rest > tolerated); size++)
        rest -= axes->variances[size];
    return size;
}

static void imitate(struct network *student, const struct examples *examples, uint64_t seed)
{
    descent_fit(student, examples,
                &(struct descent_options){
                    .epochs = CLAMP(IMITATION_ROWS_TO_SEE / MAX(examples->training_count, 1), 2, 200),
                    .learning_rate = 0.004,
                    .seed = seed});
}

/* Where there is a linear path it takes the least-squares fit, and the hidden layers start from adding
 * nothing. */
static struct network *start_student(struct network_shape shape, const struct ridge_problem *problem,
                                     uint64_t seed)
{
    struct network *student = network_create(&shape);
    network_randomise(student, &(struct random){seed});
    if ((shape.hidden_count && !shape.skip) || shape.inputs > RIDGE_MAX_INPUTS)
        return student;
    struct network *line = ridge_line(problem, 1e-12);
    memset(student->output->weights, 0, student->output->inputs * shape.outputs * sizeof(float));
    memcpy((shape.skip ? student->skip : student->output)->weights, line->output->weights,
           shape.inputs * shape.outputs * sizeof(float));
    memcpy(student->output->biases, line->output->biases, shape.outputs * sizeof(float));
    network_free(line);
    return student;
}

/* An encoder of another shape, which imitates this one and takes its place. */
static struct network *reshape_encoder(const struct lesson *lesson, struct network *encoder,
                                       struct network_shape shape)
{
    const struct dataset *data = lesson->data;
    float *messages = allocate(data->rows * shape.outputs, sizeof *messages);
    descent_predict(encoder, data->features, NULL, data->rows, messages);
    network_free(encoder);
    struct network *student = start_student(
        shape,
        &(struct ridge_problem){data->features, messages, shape.inputs, shape.outputs, NULL, data->rows},
        lesson->seed);
    imitate(student,
            &(struct examples){.inputs = data->features,
                               .targets = messages,
                               .training = lesson->examples.training,
                               .training_count = lesson->examples.training_count},
            lesson->seed);
    free(messages);
    return student;
}

/* Each row's noiseless message, then its clock. */
static float *decoder_inputs(const struct dataset *data, const struct network *encoder)
{
    const size_t size = encoder->shape.outputs, terms = model_clock_size(data->model);
    float *inputs = allocate(data->rows * (size + terms), sizeof *inputs);
    descent_predict(encoder, data->features, NULL, data->rows, inputs);
    for (size_t row = data->rows; row-- > 0;) {
        memmove(inputs + row * (size + terms), inputs + row * size, size * sizeof *inputs);
        memcpy(inputs + row * (size + terms) + size, data->clock + row * terms, terms * sizeof *inputs);
    }
    return inputs;
}

static struct network *fit_decoder(const struct lesson *lesson, const struct network *encoder)
{
    const struct network_shape shape =
        bottleneck_decoder_shape(lesson->trainer, (struct widths){0}, encoder->shape.outputs);
    struct examples examples = lesson->examples;
    float *inputs = decoder_inputs(lesson->data, encoder);
    examples.inputs = inputs;
    struct network *decoder = start_student(shape,
                                            &(struct ridge_problem){inputs, lesson->outputs, shape.inputs,
                                                                    shape.outputs, NULL, lesson->data->rows},
                                            lesson->seed);
    if (shape.hidden_count && !shape.skip)
        imitate(decoder, &examples, lesson->seed);
    free(inputs);
    return decoder;
}

/* Against the teacher, with no noise, on the held-out rows or else on a sample. */
static double noiseless_loss(const struct lesson *lesson, const struct slip *slip)
{
    struct examples judged = lesson->examples;
    if (!judged.held_out_count) {
        judged.held_out = judged.training;
        judged.held_out_count = MIN(judged.training_count, MOST_SLIP_ROWS);
    }
    const size_t width = slip->decoder->shape.outputs;
    float *inputs = decoder_inputs(lesson->data, slip->encoder);
    float *outputs = allocate(judged.held_out_count * width, sizeof *outputs);
    descent_predict(slip->decoder, inputs, judged.held_out, judged.held_out_count, outputs);
    const double loss = held_out_loss(&judged, outputs, width);
    free(outputs);
    free(inputs);
    return loss;
}

/* `level` is the distance that the noise should add along each axis. The penalty's slope there is 2 ln 2 ·
 * level a bit. */
static void train_slip(const struct lesson *lesson, struct slip *slip, double level, struct watch *watch)
{
    struct examples examples = lesson->examples;
    struct slip_options options = bottleneck_options(lesson->trainer, 0, lesson->seed);
    options.alpha = 2 * M_LN2 * level * lesson->loss_a_distance;
    options.warm_up_share = 0;
    options.descent.learning_rate = GENTLE_RATE;
    if (!options.descent.epochs) {
        examples.training_count = MIN(examples.training_count, MOST_SLIP_ROWS);
        options.descent.epochs = CLAMP(SLIP_ROWS_TO_SEE / MAX(examples.training_count, 1), 1,
                                       lesson->trainer->options.quick ? 1 : 8);
    }
    watch_attach(watch, &options.descent);
    slip_fit(slip, &examples, &options);
    /* Noise makes a decoder shrink its outputs. The code needs none of that: its codewords are means already.
     */
    if (!slip->decoder->shape.hidden_count) {
        network_free(slip->decoder);
        slip->decoder = fit_decoder(lesson, slip->encoder);
    }
}

void bottleneck_distil(struct model *model, const struct trainer *trainer, struct goal goal, uint64_t seed,
                       struct stage *stage)
{
    struct lesson lesson = lesson_start(trainer, seed);
    struct axes axes = axes_find(lesson.data, lesson.outputs);
    const double tolerated = tolerated_distance(&lesson, &axes, goal);
    const size_t size =
        trainer->options.latent ? trainer->options.latent : choose_message_size(model, &axes, tolerated);
    const double gain = axes.variances[0] > 1e-12 ? 1 / sqrt(axes.variances[0]) : 1,
                 level = 2 * tolerated / (double)size;
    struct slip start = {.encoder = axes_make_encoder(&axes, model, size, gain), .noise = gain * sqrt(level)};
    if (trainer->options.encoder.given)
        start.encoder = reshape_encoder(&lesson, start.encoder,
                                        bottleneck_encoder_shape(trainer, (struct widths){0}, size));
    start.decoder = fit_decoder(&lesson, start.encoder);

    struct slip trained = {network_copy(start.encoder), network_copy(start.decoder), start.noise};
    train_slip(&lesson, &trained, level, &(struct watch){stage, 1, lesson.data, &model->slip_curve, 1, 0});
    /* Early stopping: where descent's own jitter costs more than is tolerated, the starting point stands. */
    const bool harmed = !trainer->options.epochs &&
                        !(noiseless_loss(&lesson, &trained) <=
                          noiseless_loss(&lesson, &start) + tolerated * lesson.loss_a_distance / 2);
    const struct slip *kept = harmed ? &start : &trained, *other = harmed ? &trained : &start;
    model->message_size = size;
    model->encoder = kept->encoder;
    model->decoder = kept->decoder;
    model->noise = kept->noise;
    network_free(other->encoder);
    network_free(other->decoder);
    axes_free(&axes);
    lesson_free(&lesson);
}
