/* Each reading draws a few predictions (one target at one horizon) at random, and keeps them until the
 * reading that settles them. The number drawn is such that the table never fills. */
#include "stream/score.h"

#include "base/memory.h"
#include "base/units.h"
#include "model/truth.h"
#include "stream/vitals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SCORER_VERSION = 1, TABLE_VALUES = 256, LEAST_TABLE_SIZE = 8 };

enum contender { SERVED, MODEL, PERSISTENCE, CONTENDERS };

struct bet {
    int64_t due_slot;
    size_t first_output;
};

struct scorer {
    const struct model *model;
    size_t width;    /* outputs in a prediction: 1, or the number of classes */
    size_t capacity; /* of the table */
    struct truth *truth;
    struct vital *vitals;

    struct bet *bets;
    float *stakes; /* for each bet, CONTENDERS × width values; NaN where a contender had none */
    size_t bet_count;
    double credit; /* bets that may be drawn */

    struct error_sum errors[CONTENDERS];
    uint64_t scored, skipped_lines;
    int64_t slot, covered_slots; /* the newest reading's, and how many have passed since the last report */

    float *scratch; /* (CONTENDERS + 2) × outputs */
};

struct scorer *scorer_create(const struct model *model)
{
    struct scorer *scorer = allocate(1, sizeof *scorer);
    scorer->model = model;
    scorer->width = MAX(model->class_count, 1);
    scorer->capacity = MAX(TABLE_VALUES / scorer->width, LEAST_TABLE_SIZE);
    scorer->truth = truth_create(model);
    scorer->vitals = allocate(model->schema->column_count, sizeof(struct vital));
    scorer->bets = allocate(scorer->capacity, sizeof(struct bet));
    scorer->stakes = allocate(scorer->capacity * CONTENDERS * scorer->width, sizeof(float));
    scorer->scratch = allocate((CONTENDERS + 2) * model->output_count, sizeof(float));
    return scorer;
}

void scorer_free(struct scorer *scorer)
{
    if (!scorer)
        return;
    truth_free(scorer->truth);
    free(scorer->vitals);
    free(scorer->bets);
    free(scorer->stakes);
    free(scorer->scratch);
    free(scorer);
}

static float *stakes_of(const struct scorer *scorer, size_t bet)
{
    return scorer->stakes + bet * CONTENDERS * scorer->width;
}

static int64_t slots_in(const struct model *model, int64_t duration_s)
{
    return model->cadence_s ? (duration_s + model->cadence_s / 2) / model->cadence_s : 0;
}

static void fill_unknown(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
}

/* Leaves each contender's predictions in the scratch space. */
static void predict(struct scorer *scorer, const struct sending *sending, int64_t time_s)
{
    const struct model *model = scorer->model;
    size_t outputs = model->output_count;
    fill_unknown(scorer->scratch, CONTENDERS * outputs);
    /* Without times, an earlier row's prediction says nothing of this one. */
    if (serving_started(sending_mirror(sending)) && (model->cadence_s || sending_pending(sending) == 0))
        serving_forecast(sending_mirror(sending), time_s, scorer->scratch + SERVED * outputs, NULL);
    model_decode(model, sending_message(sending), time_s, scorer->scratch + MODEL * outputs);
    if (!model->class_count)
        truth_persistence(scorer->truth, scorer->scratch + PERSISTENCE * outputs);
}

static void place_bets(struct scorer *scorer, const struct sending *sending, int64_t time_s)
{
    const struct model *model = scorer->model;
    size_t choices = model->output_count / scorer->width;
    double longest = (double)slots_in(model, truth_wait_s(model));
    scorer->credit += fmin((double)choices, (double)(scorer->capacity - 1) / (longest + 1));
    size_t count = (size_t)scorer->credit;
    scorer->credit -= (double)count;
    if (count == 0)
        return;

    predict(scorer, sending, time_s);
    struct random rng = {(uint64_t)scorer->slot};
    size_t start = random_below(&rng, choices);
    for (size_t i = 0; i < count && scorer->bet_count < scorer->capacity; i++) {
        size_t first = (start + i * choices / count) % choices * scorer->width;
        for (size_t who = 0; who < CONTENDERS; who++)
            memcpy(stakes_of(scorer, scorer->bet_count) + who * scorer->width,
                   scorer->scratch + who * model->output_count + first, scorer->width * sizeof(float));
        int64_t due_slot = scorer->slot + slots_in(model, model->outputs[first].horizon_s);
        scorer->bets[scorer->bet_count++] = (struct bet){due_slot, first};
    }
}

static void drop_bet(struct scorer *scorer, size_t bet)
{
    size_t last = --scorer->bet_count;
    scorer->bets[bet] = scorer->bets[last];
    memmove(stakes_of(scorer, bet), stakes_of(scorer, last), CONTENDERS * scorer->width * sizeof(float));
}

static void settle_bets(struct scorer *scorer)
{
    const struct model *model = scorer->model;
    size_t outputs = model->output_count;
    float *due = scorer->scratch, *truth = due + CONTENDERS * outputs, *staked_truth = truth + outputs;
    fill_unknown(due, CONTENDERS * outputs);
    truth_of_newest(scorer->truth, truth);

    for (size_t i = scorer->bet_count; i-- > 0;) {
        struct bet bet = scorer->bets[i];
        if (bet.due_slot > scorer->slot)
            continue;
        if (bet.due_slot == scorer->slot && !isnan(truth[bet.first_output])) {
            for (size_t who = 0; who < CONTENDERS; who++)
                memcpy(due + who * outputs + bet.first_output, stakes_of(scorer, i) + who * scorer->width,
                       scorer->width * sizeof(float));
            scorer->scored++;
        }
        drop_bet(scorer, i);
    }
    for (size_t who = 0; who < CONTENDERS; who++) {
        for (size_t i = 0; i < outputs; i++)
            staked_truth[i] = isnan(due[who * outputs + i]) ? NAN : truth[i];
        model_add_error(model, due + who * outputs, staked_truth, &scorer->errors[who]);
    }
}

static int64_t slots_a_day(const struct model *model)
{
    return model->cadence_s ? MAX(slots_in(model, DAY_S), 1) : SCORE_UNTIMED_DAY;
}

void scorer_add(struct scorer *scorer, const struct sending *sending, int64_t time_s, const double *values)
{
    int64_t slot = model_slot(scorer->model, time_s), day = slots_a_day(scorer->model);
    if (slot < scorer->slot)
        scorer->bet_count = 0;
    int64_t step = scorer->covered_slots ? CLAMP(slot - scorer->slot, 0, day) : 1;
    scorer->covered_slots = MIN(scorer->covered_slots + step, 2 * day);
    scorer->slot = slot;

    vitals_add(scorer->vitals, scorer->model, values);
    truth_add(scorer->truth, time_s, values);
    place_bets(scorer, sending, time_s);
    settle_bets(scorer);
}

void scorer_skip_lines(struct scorer *scorer, uint64_t count)
{
    scorer->skipped_lines += count;
}

static double error_of(const struct scorer *scorer, enum contender who)
{
    return scorer->errors[who].count > 0 ? model_error(scorer->model, scorer->errors[who]) : NAN;
}

bool scorer_take_report(struct scorer *scorer, struct buffer *out)
{
    if (scorer->covered_slots < slots_a_day(scorer->model))
        return false;
    struct score_report report = {error_of(scorer, SERVED), error_of(scorer, MODEL),
                                  error_of(scorer, PERSISTENCE), .scored = scorer->scored,
                                  .skipped_lines = scorer->skipped_lines};
    vitals_report(scorer->vitals, scorer->model, &report);
    score_pack(scorer->model, &report, out);
    memset(scorer->errors, 0, sizeof scorer->errors);
    scorer->scored = scorer->skipped_lines = 0;
    scorer->covered_slots = 0;
    return true;
}

void scorer_save(const struct scorer *scorer, struct buffer *out)
{
    buffer_put_varint(out, SCORER_VERSION);
    buffer_put_varint(out, scorer->model->id);
    buffer_put_signed(out, scorer->slot);
    buffer_put_signed(out, scorer->covered_slots);
    buffer_put_varint(out, scorer->scored);
    buffer_put_varint(out, scorer->skipped_lines);
    buffer_put_double(out, scorer->credit);
    for (size_t who = 0; who < CONTENDERS; who++) {
        buffer_put_double(out, scorer->errors[who].sum);
        buffer_put_double(out, scorer->errors[who].count);
    }
    buffer_put_varint(out, scorer->bet_count);
    for (size_t i = 0; i < scorer->bet_count; i++) {
        buffer_put_varint(out, (uint64_t)(scorer->bets[i].due_slot - scorer->slot));
        buffer_put_varint(out, scorer->bets[i].first_output / scorer->width);
    }
    buffer_put_floats(out, scorer->stakes, scorer->bet_count * CONTENDERS * scorer->width);
    vitals_save(scorer->vitals, scorer->model, out);
    truth_save(scorer->truth, out);
}

static bool restore_bets(struct scorer *scorer, struct cursor *in)
{
    uint64_t count = cursor_varint(in);
    if (count > scorer->capacity)
        return false;
    scorer->bet_count = (size_t)count;
    for (size_t i = 0; i < scorer->bet_count; i++) {
        uint64_t wait = cursor_varint(in), choice = cursor_varint(in);
        if (wait > TARGET_MAX_STEPS || choice >= scorer->model->output_count / scorer->width)
            return false;
        scorer->bets[i] = (struct bet){scorer->slot + (int64_t)wait, (size_t)choice * scorer->width};
    }
    cursor_floats(in, scorer->stakes, scorer->bet_count * CONTENDERS * scorer->width);
    return true;
}

static bool restore_into(struct scorer *scorer, struct cursor *in)
{
    const int64_t slot_limit = INT64_C(1) << 48;
    scorer->slot = cursor_signed(in);
    scorer->covered_slots = cursor_signed(in);
    scorer->scored = cursor_varint(in);
    scorer->skipped_lines = cursor_varint(in);
    scorer->credit = cursor_double(in);
    bool sound = scorer->slot > -slot_limit && scorer->slot < slot_limit && scorer->covered_slots >= 0 &&
                 scorer->covered_slots < slot_limit && scorer->credit >= 0 && scorer->credit < 1;
    for (size_t who = 0; who < CONTENDERS; who++) {
        scorer->errors[who].sum = cursor_double(in);
        scorer->errors[who].count = cursor_double(in);
    }
    if (!sound || !restore_bets(scorer, in))
        return false;
    vitals_restore(scorer->vitals, scorer->model, in);
    return truth_restore(scorer->truth, in) && !in->failed && in->left == 0;
}

bool scorer_restore(struct scorer *scorer, const uint8_t *bytes, size_t size, struct error *err)
{
    struct cursor in = {bytes, size, false};
    if (cursor_varint(&in) > SCORER_VERSION)
        return FAIL(err, "the saved score is from a later version of Slipcast; upgrade this one");
    if (cursor_varint(&in) != scorer->model->id && !in.failed)
        return FAIL(err, "the saved score is of another model");
    struct scorer *other = scorer_create(scorer->model);
    bool ok = restore_into(other, &in);
    if (ok) {
        struct scorer old = *scorer;
        *scorer = *other;
        *other = old;
    }
    scorer_free(other);
    return ok || FAIL(err, "the saved score is damaged");
}
