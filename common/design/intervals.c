#include "design/intervals.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "codec/state.h"
#include "design/code_trial.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ROWS = 6000, MOST_STEPS = 400000 };
#define COVERAGE 0.8

struct measuring {
    const struct model *model;
    const struct code_examples *examples;
    const struct code_sample *judged;

    const float *reached; /* the judged rows' points, coded with no look-ahead */
    float *half_widths;
};

/* The receiver's state at a judged row, had it heard nothing for `age` slots. False if there was no reading
 * so early. */
static bool state_after_wait(const struct measuring *job, size_t row, int64_t age, struct state *state)
{
    const struct model *model = job->model;
    const struct code_sample *judged = job->judged;
    const size_t d = model->message_size, now = judged->sources[row];
    const int64_t now_slot = model_slot(model, job->examples->times_s[now]);
    size_t back = MIN((size_t)age, now);
    while (back && now_slot - model_slot(model, job->examples->times_s[now - back + 1]) >= age)
        back--;
    const int64_t slot = model_slot(model, job->examples->times_s[now - back]);
    if (now_slot - slot < age)
        return false;
    float exact[CODE_MAX_DIMENSIONS];
    code_point(model->code, slot, job->examples->messages + (now - back) * d, exact);
    /* Before the judged run nothing was coded; after so long a wait the quantizer hardly matters. */
    const bool coded = back <= row && judged->sources[row - back] == now - back;
    state_place(model->code, state, slot, coded ? job->reached + (row - back) * d : exact);
    state_advance(model->code, state, now_slot);
    return true;
}

static int by_size(const void *a, const void *b)
{
    const float x = *(const float *)a, y = *(const float *)b;
    return (x > y) - (x < y);
}

static void measure_age(void *context, size_t index)
{
    const struct measuring *job = context;
    const struct model *model = job->model;
    const struct code_examples *examples = job->examples;
    const size_t outputs = model->output_count;
    const int64_t age = index ? INT64_C(1) << (index - 1) : 0;
    /* Odd, and no multiple of three, so that it meets every hour of the day. */
    size_t stride = job->judged->rows / MIN(MOST_ROWS, MOST_STEPS / (size_t)(age + 1)) + 1;
    while (stride % 2 == 0 || stride % 3 == 0)
        stride++;
    const size_t room = job->judged->rows / stride + 1;
    float *misses = allocate(outputs * room, sizeof *misses);
    size_t *counts = allocate(outputs, sizeof *counts);
    for (size_t row = 0; row < job->judged->rows; row += stride) {
        struct state state = {0};
        if (!state_after_wait(job, row, age, &state))
            continue;
        float message[CODE_MAX_DIMENSIONS], served[MODEL_MAX_OUTPUTS];
        state_message(model->code, &state, message);
        model_decode(model, message, job->judged->times_s[row], served);
        for (size_t j = 0, at = job->judged->sources[row] * outputs; j < outputs; j++, at++) {
            const float miss = fabsf(served[j] - examples->truth[at]);
            if (isfinite(miss))
                misses[j * room + counts[j]++] = miss;
        }
    }
    for (size_t j = 0; j < outputs; j++) {
        qsort(misses + j * room, counts[j], sizeof *misses, by_size);
        job->half_widths[index * outputs + j] = misses[j * room + (size_t)(COVERAGE * (double)counts[j])];
    }
    free(misses);
    free(counts);
}

float *intervals_measure(const struct model *model, const struct code_examples *examples,
                         const struct code_sample *judged)
{
    const size_t outputs = model->output_count;
    float *half_widths = allocate(RATING_AGES * outputs, sizeof *half_widths);
    if (model->class_count)
        return half_widths;
    struct code_trace trace = code_trace_create(judged->rows, model->message_size);
    code_trial(model, model->code, judged, 1, &trace);
    struct measuring job = {model, examples, judged, trace.reached, half_widths};
    parallel_run(model->cadence_s ? RATING_AGES : 1, measure_age, &job);
    code_trace_free(&trace);
    for (size_t i = outputs; i < RATING_AGES * outputs; i++)
        half_widths[i] = MAX(half_widths[i], half_widths[i - outputs]);
    return half_widths;
}
