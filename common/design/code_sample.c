#include "design/code_sample.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_RUN = 1024, SETTLING_ROWS = 16 };

static bool is_chosen(const struct code_examples *examples, enum row_choice choice, size_t row)
{
    return choice == ROWS_ALL || examples->held_out[row] == (choice == ROWS_HELD_OUT);
}

static void add_run(struct code_sample *sample, const struct model *model, size_t first, size_t count)
{
    const size_t settling = model->cadence_s ? MIN(SETTLING_ROWS, count / 8) : 0;
    for (size_t i = 0; i < count; i++) {
        sample->counted[sample->rows] = i >= settling;
        sample->sources[sample->rows++] = first + i;
    }
    sample->run_starts[++sample->run_count] = sample->rows;
}

static void choose_runs(struct code_sample *sample, const struct model *model,
                        const struct code_examples *examples, enum row_choice choice, size_t most_rows)
{
    size_t available = 0, passed = 0;
    for (size_t row = 0; row < examples->rows; row++)
        available += is_chosen(examples, choice, row);
    const size_t room = MIN(available, most_rows + LONGEST_RUN);
    sample->sources = allocate(room, sizeof *sample->sources);
    sample->counted = allocate(room, sizeof *sample->counted);
    sample->run_starts = allocate(room + 1, sizeof *sample->run_starts);
    for (size_t row = 0, count = 0; row < examples->rows; row += MAX(count, 1)) {
        for (count = 0;
             count < LONGEST_RUN && row + count < examples->rows && is_chosen(examples, choice, row + count);)
            count++;
        if (count && (double)sample->rows <= (double)passed * MIN(1, (double)most_rows / (double)available))
            add_run(sample, model, row, count);
        passed += count;
    }
}

/* Rows without times have no order, so scattered ones can be coded in long runs. */
static void join_runs(struct code_sample *sample)
{
    sample->run_count = (sample->rows + LONGEST_RUN - 1) / LONGEST_RUN;
    for (size_t run = 1; run <= sample->run_count; run++)
        sample->run_starts[run] = MIN(run * LONGEST_RUN, sample->rows);
}

struct code_sample code_sample_take(const struct model *model, const struct code_examples *examples,
                                    enum row_choice choice, size_t most_rows)
{
    const size_t d = model->message_size, outputs = model->output_count;
    struct code_sample sample = {0};
    choose_runs(&sample, model, examples, choice, most_rows);
    if (!model->cadence_s)
        join_runs(&sample);
    sample.times_s = allocate(sample.rows, sizeof *sample.times_s);
    sample.slots = allocate(sample.rows, sizeof *sample.slots);
    sample.messages = allocate(sample.rows * d, sizeof *sample.messages);
    sample.noiseless = allocate(sample.rows * outputs, sizeof *sample.noiseless);
    for (size_t i = 0; i < sample.rows; i++) {
        sample.times_s[i] = model->cadence_s ? examples->times_s[sample.sources[i]] : (int64_t)i + 1;
        sample.slots[i] = model_slot(model, sample.times_s[i]);
        memcpy(sample.messages + i * d, examples->messages + sample.sources[i] * d, d * sizeof(float));
        model_decode(model, sample.messages + i * d, sample.times_s[i], sample.noiseless + i * outputs);
    }
    return sample;
}

void code_sample_free(struct code_sample *sample)
{
    free(sample->run_starts);
    free(sample->sources);
    free(sample->counted);
    free(sample->times_s);
    free(sample->slots);
    free(sample->messages);
    free(sample->noiseless);
    *sample = (struct code_sample){0};
}

float *code_sample_points(const struct code_sample *sample, const struct code *code)
{
    const size_t d = code->dimensions;
    float *points = allocate(sample->rows * d, sizeof *points);
    for (size_t i = 0; i < sample->rows; i++)
        code_point(code, sample->slots[i], sample->messages + i * d, points + i * d);
    return points;
}
