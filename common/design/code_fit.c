#include "design/code_fit.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "codec/code_check.h"
#include "design/bound.h"
#include "design/code_design.h"
#include "design/code_space.h"
#include "design/intervals.h"
#include "design/sensitivity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TRAINING_ROWS = 32000, JUDGED_ROWS = 12000 };

/* Bits that improve the error by less than this share are of no use. */
#define USELESS_SHARE 1e-4

/* A share of no error, as for a target that is also an input, would take any number of bits. So --extra-error
 * never asks to be nearer than this share of the predictions' spread. */
#define EXACT_SHARE 0.003

/* Errors are handled as losses, which add: the mean square, or the cross-entropy. */
static double loss_of(const struct model *model, double error)
{
    return model->class_count ? error : error * error;
}

static double error_of(const struct model *model, double loss)
{
    return model->class_count ? loss : sqrt(loss);
}

struct losses {
    double uncompressed,
        noiseless; /* of the uncompressed model, and of the networks with no code between them */
};

static struct losses measure_losses(const struct model *model, const struct code_examples *examples,
                                    const struct code_sample *judged)
{
    const size_t outputs = model->output_count;
    struct error_sum uncompressed = {0}, noiseless = {0};
    for (size_t row = 0; row < judged->rows; row++) {
        const size_t source = judged->sources[row];
        const float *unseen = examples->held_out[source] ? examples->rehearsal : examples->uncompressed;
        model_add_error(model, unseen + source * outputs, examples->truth + source * outputs, &uncompressed);
        model_add_error(model, judged->noiseless + row * outputs, examples->truth + source * outputs,
                        &noiseless);
    }
    return (struct losses){loss_of(model, model_error(model, uncompressed)),
                           loss_of(model, model_error(model, noiseless))};
}

/* Networks that were refitted on all the rows know the held-out ones too well: there their predictions are
 * better, and steadier by some 8% of the bits, than they will be on new readings. So each held-out message is
 * moved by what takes the refitted model's prediction to the rehearsal's. The caller frees the result. */
static float *unseen_messages(const struct model *model, const struct code_examples *examples,
                              const struct code_sample *training)
{
    const size_t d = model->message_size, outputs = model->output_count;
    float *messages = duplicate(examples->messages, examples->rows * d, sizeof *messages);
    double nudges[CODE_MAX_DIMENSIONS];
    code_space_spreads(training, d, nudges);
    for (size_t j = 0; j < d; j++)
        nudges[j] /= 4;
    for (size_t row = 0; row < examples->rows; row++) {
        const float *seen = examples->uncompressed + row * outputs,
                    *unseen = examples->rehearsal + row * outputs;
        if (examples->held_out[row] && memcmp(seen, unseen, outputs * sizeof *seen) != 0)
            sensitivity_follow(model, messages + row * d, examples->times_s[row], nudges, seen, unseen);
    }
    return messages;
}

/* What the noise that the networks were trained with does to their predictions. */
static double channel_distortion(const struct model *model, const struct code_sample *judged, uint64_t seed)
{
    struct random rng = {seed};
    double sum = 0;
    for (size_t row = 0; row < judged->rows; row++) {
        float message[CODE_MAX_DIMENSIONS], outputs[MODEL_MAX_OUTPUTS];
        for (size_t j = 0; j < model->message_size; j++)
            message[j] =
                judged->messages[row * model->message_size + j] + (float)(model->noise * random_normal(&rng));
        model_decode(model, message, judged->times_s[row], outputs);
        sum += bound_distortion(model, judged->noiseless + row * model->output_count, outputs);
    }
    return sum / (double)judged->rows;
}

/* The mean distortion between the predictions for unrelated rows, halved: for numbers, their variance. */
static double spread_of(const struct model *model, const struct code_sample *judged)
{
    struct random rng = {1};
    double sum = 0;
    for (size_t row = 0; row < judged->rows; row++)
        sum += bound_distortion(model, judged->noiseless + row * model->output_count,
                                judged->noiseless + random_below(&rng, judged->rows) * model->output_count);
    return sum / 2 / (double)judged->rows;
}

static struct demand demand_of(const struct code_brief *brief, struct goal goal, struct losses losses)
{
    const struct model *model = brief->model;
    if (goal.kind == GOAL_BITS)
        return (struct demand){goal.value, NAN};
    if (goal.kind == GOAL_CHANNEL)
        return (struct demand){
            NAN, MAX(channel_distortion(model, brief->judged, brief->seed), brief->least_distortion)};
    const double room =
        loss_of(model, error_of(model, losses.uncompressed) * (1 + goal.value)) - losses.uncompressed;
    /* If the networks alone use up the room, bits cannot win it back: add only a little to their loss. */
    const double allowed = CLAMP(losses.uncompressed + room - losses.noiseless, room / 10, room);
    return (struct demand){NAN, MAX(allowed, EXACT_SHARE * EXACT_SHARE * spread_of(model, brief->judged))};
}

struct rating_job {
    struct model *model;
    const struct code_sample *judged;
    double distortions[RATING_LENGTHS];
};

static void rate_bound(void *context, size_t index)
{
    struct rating_job *job = context;
    const struct code_sample *judged = job->judged;
    const struct bound bound = bound_at_distortion(job->model, judged->rows, judged->times_s,
                                                   judged->messages, job->distortions[index]);
    struct rating *rating = &job->model->rating;
    rating->blocks[index].bound_bits = bound.bits;
    rating->blocks[index].independent_bound_bits = bound.independent_bits;
    if (index + 1 == RATING_LENGTHS)
        rating->kernel_bound = strcmp(bound.estimator, "kernel") == 0;
}

static void rate_blocks(struct model *model, const struct code_sample *judged, struct losses losses)
{
    static const size_t lengths[RATING_LENGTHS] = {1, 16, 1024};
    struct rating_job job = {.model = model, .judged = judged};
    for (size_t i = 0; i < RATING_LENGTHS; i++) {
        const struct cost cost = code_trial(model, model->code, judged, lengths[i], NULL);
        job.distortions[i] = cost.distortion;
        model->rating.blocks[i] = (struct block_rating){
            lengths[i], cost.bits, error_of(model, losses.noiseless + cost.distortion), 0, 0};
    }
    parallel_run(RATING_LENGTHS, rate_bound, &job);
}

static bool design_and_rate(struct model *model, const struct code_examples *examples,
                            struct code_brief *brief, struct goal goal, struct error *err)
{
    const struct losses losses = measure_losses(model, examples, brief->judged);
    if (!isfinite(losses.uncompressed + losses.noiseless))
        return FAIL(err, "no held-out reading has a known target, so the error cannot be measured; train on "
                         "more data, or with --holdout 0");
    brief->least_distortion =
        loss_of(model, error_of(model, losses.noiseless) * (1 + USELESS_SHARE)) - losses.noiseless;
    brief->demand = demand_of(brief, goal, losses);
    struct code *code = code_design(brief);
    if (!code_check(code->tables, code->dimensions, err)) {
        code_free(code);
        return FAIL_WITHIN(err, "no code could be fitted to the encoder; try another --seed");
    }
    code_free(model->code);
    model->code = code;
    rating_free(&model->rating);
    struct rating *rating = &model->rating;
    rate_blocks(model, brief->judged, losses);
    rating->half_widths = intervals_measure(model, examples, brief->judged);
    rating->uncompressed_error = error_of(model, losses.uncompressed);
    rating->persistence_error = examples->persistence_error;
    const struct block_rating *longest = &rating->blocks[RATING_LENGTHS - 1];
    rating->saturated = goal.kind == GOAL_BITS && longest->payload_bits < 0.95 * goal.value;
    rating->out_of_reach = goal.kind == GOAL_EXTRA_ERROR &&
                           longest->error > rating->uncompressed_error * (1 + 1.05 * goal.value);
    return true;
}

bool code_fit(struct model *model, const struct code_examples *examples, struct goal goal, uint64_t seed,
              struct error *err)
{
    size_t held_out = 0;
    for (size_t row = 0; row < examples->rows; row++)
        held_out += examples->held_out[row];
    if (held_out == examples->rows)
        return FAIL(err, "no readings are left to fit the code on; use a smaller --holdout");
    struct code_sample training = code_sample_take(model, examples, ROWS_TRAINING, TRAINING_ROWS);
    struct code_examples unseen = *examples;
    float *moved = goal.kind == GOAL_CHANNEL ? NULL : unseen_messages(model, examples, &training);
    unseen.messages = moved ? moved : examples->messages;
    struct code_sample judged =
        code_sample_take(model, &unseen, held_out ? ROWS_HELD_OUT : ROWS_ALL, JUDGED_ROWS);
    struct code_brief brief = {.model = model,
                               .training = &training,
                               .judged = &judged,
                               .binding = goal.kind != GOAL_CHANNEL,
                               .seed = seed};
    const bool fitted = design_and_rate(model, &unseen, &brief, goal, err);
    code_sample_free(&training);
    code_sample_free(&judged);
    free(moved);
    return fitted;
}
