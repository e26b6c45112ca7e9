#include "report/evaluation.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "stream/replay.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

struct run {
    const struct trial *trial;
    struct evaluation *evaluation;
    struct serving *receiver;
    struct buffer block;
    size_t decoded_rows;
    double payload_bits, distortion;
    float *outputs;
};

static void score_decoded(void *context, const struct serving *state, const struct block_summary *block)
{
    (void)block;
    struct run *run = context;
    const struct trial *trial = run->trial;
    size_t at = run->decoded_rows++ * trial->model->output_count;
    serving_predict(state, run->outputs);
    marks_add(&run->evaluation->decoded, run->outputs, trial->truth + at);
    run->distortion += bound_distortion(trial->model, trial->noiseless + at, run->outputs);
}

static struct block_summary transmit(void *context, struct sending *sending)
{
    struct run *run = context;
    buffer_truncate(&run->block, 0);
    struct block_summary summary = sending_close(sending, &run->block);
    struct error err;
    bool decoded =
        serving_decode(run->receiver, run->block.bytes, run->block.size, score_decoded, run, NULL, &err);
    assert(decoded);
    (void)decoded;
    run->payload_bits += summary.payload_bits;
    run->evaluation->blocks++;
    return summary;
}

static void score_served(struct run *run, size_t row, float *served_outputs)
{
    const struct trial *trial = run->trial;
    size_t count = trial->model->output_count;
    float *outputs = served_outputs ? served_outputs + row * count : run->outputs;
    if (trial->model->cadence_s && serving_started(run->receiver)) {
        serving_forecast(run->receiver, trial->table->times_s[row], outputs, NULL);
        marks_add(&run->evaluation->served, outputs, trial->truth + row * count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        outputs[i] = NAN;
}

static double error_without_look_ahead(const struct trial *trial, const struct evaluation *evaluation)
{
    double plain = marks_error(&evaluation->decoded);
    if (!trial->model->cadence_s || isnan(plain))
        return plain;
    struct error_sum charged = trial->unquantized.total;
    charged.sum += charged.count * evaluation->distortion;
    return fmax(plain, model_error(trial->model, charged));
}

struct evaluation evaluate(const struct trial *trial, const struct rule *rule, float *served_outputs)
{
    const struct model *model = trial->model;
    struct evaluation result = {*rule, trial->rows, .decoded = marks_create(model),
                                .served = marks_create(model), .bound = {NAN, NAN, NULL}};
    struct run run = {trial, &result, serving_create(model),
                      .outputs = allocate(model->output_count, sizeof(float))};
    struct sending *sending = sending_create(model);
    struct replay *replay = replay_create(model, rule, sending, transmit, &run);
    for (size_t row = 0; row < trial->rows; row++) {
        replay_add(replay, trial->table->times_s[row], table_row(trial->table, row));
        score_served(&run, row, served_outputs);
    }
    replay_finish(replay);

    result.cost = replay_cost(replay);
    result.billed_bytes_per_month = link_cost_total(result.cost) / trial->months;
    result.payload_bits = run.payload_bits / (double)trial->rows;
    result.distortion = run.distortion / (double)trial->rows;
    result.error = error_without_look_ahead(trial, &result);
    result.accuracy = marks_accuracy(&result.decoded);
    result.served_error = marks_error(&result.served);
    result.served_accuracy = marks_accuracy(&result.served);

    replay_free(replay);
    sending_free(sending);
    serving_free(run.receiver);
    buffer_free(&run.block);
    free(run.outputs);
    return result;
}

void evaluation_add_bound(struct evaluation *evaluation, const struct trial *trial)
{
    evaluation->bound = bound_at_distortion(trial->model, trial->rows, trial->table->times_s, trial->messages,
                                            evaluation->distortion);
}

struct batch_of_rules {
    const struct trial *trial;
    const struct rule *rules;
    struct evaluation *evaluations;
};

static void evaluate_one(void *context, size_t index)
{
    struct batch_of_rules *batch = context;
    batch->evaluations[index] = evaluate(batch->trial, &batch->rules[index], NULL);
    evaluation_add_bound(&batch->evaluations[index], batch->trial);
}

void evaluate_with_bounds(const struct trial *trial, const struct rule *rules, size_t count,
                          struct evaluation *evaluations)
{
    parallel_run(count, evaluate_one, &(struct batch_of_rules){trial, rules, evaluations});
}

void evaluation_free(struct evaluation *evaluation)
{
    marks_free(&evaluation->decoded);
    marks_free(&evaluation->served);
}

void usual_rules(enum link_mode link, struct rule rules[RATING_LENGTHS])
{
    static const size_t lengths[RATING_LENGTHS] = {1, 16, 1024};
    for (size_t i = 0; i < RATING_LENGTHS; i++)
        rules[i] = (struct rule){.block = lengths[i], .billing_day = 1, .link = link};
}
