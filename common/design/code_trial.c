#include "design/code_trial.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "codec/trellis.h"
#include "design/bound.h"
#include "stream/quantizer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_JOBS = 8 };

struct trial {
    const struct model *model;
    const struct code *code;
    const struct code_sample *sample;
    size_t length, jobs;
    struct code_trace *trace;
    struct cost *run_costs; /* sums */
};

struct code_trace code_trace_create(size_t rows, size_t dimensions)
{
    const size_t stride = 1 + dimensions;
    return (struct code_trace){
        .stride = stride,
        .symbols = allocate(rows * stride, sizeof(int32_t)),

        .trellises = allocate(rows, sizeof(uint32_t)),
        .predicted = allocate(rows * dimensions, sizeof(float)),
        .aims = allocate(rows * dimensions, sizeof(float)),
        .reached = allocate(rows * dimensions, sizeof(float)),
    };
}

void code_trace_free(struct code_trace *trace)
{
    void *owned[] = {trace->symbols, trace->trellises, trace->predicted, trace->aims, trace->reached};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
}

static void record_before(const struct trial *trial, size_t row, struct state *state, const int32_t *symbols,
                          const float *aim)
{
    const struct code *code = trial->code;
    const size_t d = code->dimensions, stages = code->tables->tiers[code_tier(code, trial->length)]->n_stages;
    struct code_trace *trace = trial->trace;
    state_advance(code, state, trial->sample->slots[row]);
    state_point(code, state, trace->predicted + row * d);
    memcpy(trace->symbols + row * trace->stride, symbols, stages * sizeof *symbols);
    if (aim)
        memcpy(trace->aims + row * d, aim, d * sizeof *aim);

    trace->trellises[row] = state->trellis;
}

static double distortion_at(const struct trial *trial, size_t row, const struct state *state)
{
    float message[CODE_MAX_DIMENSIONS], outputs[MODEL_MAX_OUTPUTS];
    state_message(trial->code, state, message);
    model_decode(trial->model, message, trial->sample->times_s[row], outputs);
    return bound_distortion(trial->model, trial->sample->noiseless + row * trial->model->output_count,
                            outputs);
}

static struct cost try_run(const struct trial *trial, struct quantizer *quantizer, size_t first, size_t end)
{
    const struct code *code = trial->code;
    const struct code_sample *sample = trial->sample;
    const size_t d = code->dimensions, tier = code_tier(code, trial->length);
    /* As in mid-stream. State 0 holds for as long as the indices are zero, which flatters a low rate. */
    struct state state = {.trellis = TRELLIS_FEEDBACK,
                          .activity = code->tables->tiers[tier]->activity_steps[1]};
    float point[CODE_MAX_DIMENSIONS];
    code_point(code, sample->slots[first], sample->messages + first * d, point);
    state_place(code, &state, sample->slots[first] - 1, point);
    struct buffer bytes = {0};
    struct range_coder coder = range_writer(&bytes);
    struct cost sum = {0};
    double unsettled_bits = 0;
    for (size_t start = first; start < end; start += trial->length) {
        const size_t readings = MIN(trial->length, end - start);
        int32_t *symbols = quantizer_choose(quantizer, &state, trial->length, readings,
                                            sample->times_s + start, sample->messages + start * d);
        for (size_t row = start; row < start + readings; row++, symbols += state_symbol_count(code, tier)) {
            if (trial->trace)
                record_before(trial, row, &state, symbols,
                              code->tables->by_divergence ? NULL : quantizer_aim(quantizer, row - start));
            state_step(code, &state, tier, sample->slots[row], &coder, symbols);
            if (trial->trace)
                state_point(code, &state, trial->trace->reached + row * d);
            if (sample->counted[row])
                sum.distortion += distortion_at(trial, row, &state);
            else
                unsettled_bits = range_bits(&coder);
        }
    }
    sum.bits = range_bits(&coder) - unsettled_bits;
    buffer_free(&bytes);
    return sum;
}

static void try_runs(void *context, size_t job)
{
    const struct trial *trial = context;
    const size_t *starts = trial->sample->run_starts;
    struct quantizer *quantizer = quantizer_create(trial->model, trial->code);
    for (size_t run = 0; run < trial->sample->run_count; run++)
        if ((starts[run] + starts[run + 1] - 1) / 2 * trial->jobs / trial->sample->rows == job)
            trial->run_costs[run] = try_run(trial, quantizer, starts[run], starts[run + 1]);
    quantizer_free(quantizer);
}

struct cost code_trial(const struct model *model, const struct code *code, const struct code_sample *sample,
                       size_t length, struct code_trace *trace)
{
    /* Runs are independent and are added up in order, so the number of jobs changes nothing. */
    struct trial trial = {model,
                          code,
                          sample,
                          length,
                          MIN(parallel_threads(), MOST_JOBS),
                          trace,
                          allocate(sample->run_count, sizeof(struct cost))};
    parallel_run(trial.jobs, try_runs, &trial);
    size_t counted = 0;
    for (size_t row = 0; row < sample->rows; row++)
        counted += sample->counted[row];
    struct cost mean = {0};
    for (size_t run = 0; run < sample->run_count; run++) {
        mean.bits += trial.run_costs[run].bits / (double)counted;
        mean.distortion += trial.run_costs[run].distortion / (double)counted;
    }
    free(trial.run_costs);
    return mean;
}

double demand_ratio(struct demand demand, struct cost cost)
{
    return isnan(demand.bits) ? demand.distortion / MAX(cost.distortion, 1e-300) : cost.bits / demand.bits;
}
