#include "model/truth.h"

#include "base/memory.h"
#include "model/calendar.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NO_SLOT INT64_MIN

/* A target's outcome is its number, its angle, or the index of its class. */
struct truth {
    const struct model *model;
    int64_t *steps; /* each horizon in slots */
    size_t window;  /* in slots, at least 1 */
    size_t depth;
    int64_t *slots;   /* depth: the slot that each row of the next two holds */
    double *readings; /* depth × targets: the outcome of the slot alone */
    double *outcomes; /* depth × targets: that of the window that ends there */
    double *last_outcomes, *totals_before, *totals_now; /* one a target */
    int64_t time_s, slot;                               /* of the newest reading */
    int64_t offset_s; /* how far the reading that counts in this slot is from the slot's time */
};

int64_t truth_wait_s(const struct model *model)
{
    return model->horizons_s[model->horizon_count - 1];
}

static void fill_unknown(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
}

static void forget(struct truth *truth)
{
    truth->slot = NO_SLOT;
    for (size_t i = 0; i < truth->depth; i++)
        truth->slots[i] = NO_SLOT;
    fill_unknown(truth->last_outcomes, 3 * truth->model->target_count);
}

struct truth *truth_create(const struct model *model)
{
    const int64_t cadence_s = MAX(model->cadence_s, 1);
    const size_t targets = model->target_count;
    struct truth *truth = allocate(1, sizeof *truth);
    truth->model = model;
    truth->steps = allocate(model->horizon_count, sizeof(int64_t));
    for (size_t h = 0; h < model->horizon_count; h++)
        truth->steps[h] = model->horizons_s[h] / cadence_s;
    truth->window = (size_t)MAX(model->window_s / cadence_s, 1);
    /* A power of two, so that a slot's row is its low bits. */
    for (truth->depth = 1; truth->depth < MAX((size_t)(truth_wait_s(model) / cadence_s) + 1, truth->window);)
        truth->depth *= 2;
    truth->slots = allocate(truth->depth, sizeof(int64_t));
    truth->readings = allocate(truth->depth * targets, sizeof(double));
    truth->outcomes = allocate(truth->depth * targets, sizeof(double));
    truth->last_outcomes = allocate(3 * targets, sizeof(double));
    truth->totals_before = truth->last_outcomes + targets;
    truth->totals_now = truth->totals_before + targets;
    forget(truth);
    return truth;
}

void truth_free(struct truth *truth)
{
    if (!truth)
        return;
    free(truth->steps);
    free(truth->slots);
    free(truth->readings);
    free(truth->outcomes);
    free(truth->last_outcomes);
    free(truth);
}

static size_t row_of(const struct truth *truth, int64_t slot)
{
    return (size_t)((uint64_t)slot & (truth->depth - 1));
}

/* From `readings` or `outcomes`. */
static double look_up(const struct truth *truth, const double *ring, int64_t slot, size_t target)
{
    const size_t row = row_of(truth, slot);
    return truth->slots[row] == slot ? ring[row * truth->model->target_count + target] : NAN;
}

static bool event_holds(const struct target *target, double value)
{
    switch (target->comparison) {
    case ABOVE:
        return value > target->threshold;
    case AT_LEAST:
        return value >= target->threshold;
    case BELOW:
        return value < target->threshold;
    case AT_MOST:
        return value <= target->threshold;
    default:
        return value == target->threshold;
    }
}

static double class_index(const struct target *target, double value)
{
    for (size_t i = 0; i < target->width; i++)
        if (target->classes[i] == value)
            return (double)i;
    return NAN;
}

static double outcome_of_reading(struct truth *truth, size_t t, const double *values)
{
    const struct model *model = truth->model;
    const struct target *target = &model->targets[t];
    double value = values[target->column];
    if (model->cadence_s && target->kind != TARGET_CLASS &&
        model->schema->columns[target->column].kind == COLUMN_COUNTER) {
        truth->totals_now[t] = value;
        value = counter_increase(truth->totals_before[t], value);
    }
    if (!(fabs(value) <= TARGET_MAX_SIZE))
        return NAN;
    if (target->kind == TARGET_EVENT)
        return event_holds(target, value);
    return target->kind == TARGET_CLASS ? class_index(target, value) : value;
}

/* A total needs every reading of its window. An event may do with three quarters of them, whether it happened
 * or not: counting it whenever it was seen would make it look more common than it is. */
static double outcome_of_window(const struct truth *truth, size_t t)
{
    const enum target_kind kind = truth->model->targets[t].kind;
    if (truth->window == 1 || (kind != TARGET_EVENT && kind != TARGET_INCREASE))
        return look_up(truth, truth->readings, truth->slot, t);
    double sum = 0;
    size_t known = 0;
    for (size_t back = 0; back < truth->window; back++) {
        const double outcome = look_up(truth, truth->readings, truth->slot - (int64_t)back, t);
        if (!isnan(outcome)) {
            sum += outcome;
            known++;
        }
    }
    if (kind == TARGET_EVENT)
        return 4 * known >= 3 * truth->window ? (double)(sum > 0) : NAN;
    return known == truth->window ? sum : NAN;
}

static void open_slot(struct truth *truth, int64_t slot)
{
    const size_t targets = truth->model->target_count;
    if (truth->slot + 1 == slot)
        memcpy(truth->totals_before, truth->totals_now, targets * sizeof(double));
    else
        fill_unknown(truth->totals_before, targets);
    fill_unknown(truth->totals_now, targets);
    truth->slots[row_of(truth, slot)] = truth->slot = slot;
}

void truth_add(struct truth *truth, int64_t time_s, const double *values)
{
    const struct model *model = truth->model;
    const int64_t slot = model_slot(model, time_s);
    const int64_t offset_s = model->forecasts ? llabs(time_s - slot * model->cadence_s - model->phase_s) : 0;
    if (time_s < truth->time_s)
        forget(truth);
    truth->time_s = time_s;
    if (slot != truth->slot)
        open_slot(truth, slot);
    else if (offset_s > truth->offset_s)
        return;
    truth->offset_s = offset_s;
    const size_t first = row_of(truth, slot) * model->target_count;
    for (size_t t = 0; t < model->target_count; t++) {
        truth->readings[first + t] = outcome_of_reading(truth, t, values);
        truth->outcomes[first + t] = outcome_of_window(truth, t);
        if (!isnan(truth->outcomes[first + t]))
            truth->last_outcomes[t] = truth->outcomes[first + t];
    }
}

static float *put_outcome(const struct model *model, const struct target *target, double outcome,
                          float *outputs)
{
    if (target->width == 1) {
        outputs[0] = (float)outcome;
    } else if (target->kind == TARGET_ANGLE) {
        const struct phasor angle = phasor_at(outcome / model->schema->columns[target->column].full_turn);
        outputs[0] = angle.sine;
        outputs[1] = angle.cosine;
    } else {
        for (size_t i = 0; i < target->width; i++)
            outputs[i] = isnan(outcome) ? NAN : (float)(outcome == (double)i);
    }
    return outputs + target->width;
}

void truth_at(const struct truth *truth, int64_t time_s, float *outputs)
{
    const struct model *model = truth->model;
    const int64_t slot = model_slot(model, time_s);
    for (size_t t = 0; t < model->target_count; t++)
        for (size_t h = 0; h < model->horizon_count; h++)
            outputs = put_outcome(model, &model->targets[t],
                                  look_up(truth, truth->outcomes, slot + truth->steps[h], t), outputs);
}

void truth_of_newest(const struct truth *truth, float *outputs)
{
    const struct model *model = truth->model;
    for (size_t t = 0; t < model->target_count; t++) {
        const double outcome = truth->slot == NO_SLOT ? NAN : look_up(truth, truth->outcomes, truth->slot, t);
        for (size_t h = 0; h < model->horizon_count; h++)
            outputs = put_outcome(model, &model->targets[t], outcome, outputs);
    }
}

void truth_persistence(const struct truth *truth, float *outputs)
{
    const struct model *model = truth->model;
    for (size_t t = 0; t < model->target_count; t++)
        for (size_t h = 0; h < model->horizon_count; h++)
            outputs = put_outcome(model, &model->targets[t], model->forecasts ? truth->last_outcomes[t] : NAN,
                                  outputs);
}

void truth_save(const struct truth *truth, struct buffer *out)
{
    const size_t targets = truth->model->target_count;
    buffer_put_varint(out, truth->slot != NO_SLOT);
    if (truth->slot == NO_SLOT)
        return;
    buffer_put_signed(out, truth->time_s);
    buffer_put_signed(out, truth->offset_s);
    for (size_t i = 0; i < 3 * targets; i++)
        buffer_put_double(out, truth->last_outcomes[i]);
    for (int64_t slot = truth->slot; slot > truth->slot - (int64_t)truth->depth; slot--) {
        for (size_t t = 0; t < targets; t++) {
            buffer_put_double(out, look_up(truth, truth->readings, slot, t));
            buffer_put_double(out, look_up(truth, truth->outcomes, slot, t));
        }
    }
}

bool truth_restore(struct truth *truth, struct cursor *in)
{
    const size_t targets = truth->model->target_count;
    forget(truth);
    if (!cursor_varint(in))
        return !in->failed;
    truth->time_s = cursor_signed(in);
    truth->offset_s = cursor_signed(in);
    truth->slot = model_slot(truth->model, truth->time_s);
    for (size_t i = 0; i < 3 * targets; i++)
        truth->last_outcomes[i] = cursor_double(in);
    for (int64_t slot = truth->slot; slot > truth->slot - (int64_t)truth->depth; slot--) {
        const size_t row = row_of(truth, slot);
        truth->slots[row] = slot;
        for (size_t t = 0; t < targets; t++) {
            truth->readings[row * targets + t] = cursor_double(in);
            truth->outcomes[row * targets + t] = cursor_double(in);
        }
    }
    if (in->failed)
        forget(truth);
    return !in->failed;
}

/* Whether the reading at `next_s` can tell nothing more about the prediction made at `made_s`. */
static bool is_settled(const struct model *model, int64_t made_s, int64_t next_s)
{
    return !model->forecasts || model_slot(model, made_s + truth_wait_s(model)) < model_slot(model, next_s);
}

void truth_of_rows(const struct model *model, size_t rows, const int64_t *times_s, const double *values,
                   float *outputs, float *persistence)
{
    struct truth *truth = truth_create(model);
    for (size_t row = 0, settled = 0; row < rows; row++) {
        truth_add(truth, times_s[row], values + row * model->schema->column_count);
        if (persistence)
            truth_persistence(truth, persistence + row * model->output_count);
        for (; outputs && settled <= row &&
               (row + 1 == rows || is_settled(model, times_s[settled], times_s[row + 1]));
             settled++)
            truth_at(truth, times_s[settled], outputs + settled * model->output_count);
    }
    truth_free(truth);
}
