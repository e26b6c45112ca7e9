#include "stream/block_format.h"

#include "base/memory.h"

#include <stdlib.h>

enum { KEY_CHANCE = 64, RARE = 1024, EVEN = 32768, SHIFT_BITS = 5, MOST_SHIFT = 29, SHORT_BLOCK = 32 };

static struct habits first_habits(void)
{
    struct habits habits = {.resized = EVEN, .off_beat = RARE, .whole_beats = EVEN, .sharpened = RARE};
    for (size_t i = 0; i < LENGTH_CHANCES; i++)
        habits.longer[i] = EVEN;
    return habits;
}

static int64_t checked_time(struct range_coder *coder, int64_t time_s)
{
    coder->damaged |= llabs(time_s) > TIME_LIMIT_S;
    return CLAMP(time_s, -TIME_LIMIT_S, TIME_LIMIT_S);
}

static int64_t beat_s(const struct model *model)
{
    return MAX(model->cadence_s, 1);
}

void block_transfer_state(struct serving *serving, struct range_coder *coder)
{
    serving->started = range_code_bits(coder, 1, serving->started);
    serving->time_s = checked_time(coder, range_code_large(coder, serving->time_s));
    if (serving->started)
        state_transfer(serving->model->code, &serving->state, coder);
    else
        serving->state = (struct state){0};
    serving->state.slot = model_slot(serving->model, serving->time_s);
}

static bool code_key(struct range_coder *coder, bool key, uint64_t *model_id)
{
    key = range_code_flag(coder, KEY_CHANCE, key);
    if (key)
        *model_id = range_code_bits(coder, 64, *model_id);
    return key;
}

bool block_read_key(struct range_coder *coder, uint64_t *model_id)
{
    *model_id = 0;
    return code_key(coder, false, model_id);
}

bool block_is_key(const uint8_t *bytes, size_t size, uint64_t *model_id)
{
    struct range_coder coder = range_reader(bytes, size);
    return block_read_key(&coder, model_id);
}

static size_t code_count(struct serving *serving, struct range_coder *coder, bool key, size_t readings)
{
    struct habits *habits = &serving->habits;
    if (key) {
        block_transfer_state(serving, coder);
        *habits = first_habits();
    }
    if (key || range_code_adaptive(coder, &habits->resized, readings != habits->readings)) {
        const int64_t count = range_code_large(coder, (int64_t)readings);
        coder->damaged |= count < 1 || count > BLOCK_MAX_READINGS;
        habits->readings = (uint32_t)CLAMP(count, 1, BLOCK_MAX_READINGS);
    }
    return habits->readings;
}

static int64_t code_time(struct serving *serving, struct range_coder *coder, int64_t before_s, int64_t time_s)
{
    struct habits *habits = &serving->habits;
    const int64_t beat = beat_s(serving->model), due_s = before_s + beat;
    int64_t late_s = time_s - due_s;
    if (!range_code_adaptive(coder, &habits->off_beat, late_s != 0))
        late_s = 0;
    else if (!range_code_adaptive(coder, &habits->whole_beats, late_s % beat == 0))
        late_s = range_code_usual(coder, habits->longer, late_s);
    else if (__builtin_mul_overflow(range_code_small(coder, late_s / beat), beat, &late_s) ||
             late_s < -4 * TIME_LIMIT_S || late_s > 4 * TIME_LIMIT_S)
        late_s = 4 * TIME_LIMIT_S;
    return checked_time(coder, due_s + late_s);
}

/* Returns the bits that it took. */
static double code_sharpening(struct serving *serving, struct range_coder *coder, const float *point,
                              unsigned shift)
{
    if (!range_code_adaptive(coder, &serving->habits.sharpened, point != NULL))
        return 0;
    const double start = range_bits(coder);
    shift = (unsigned)range_code_bits(coder, SHIFT_BITS, shift);
    coder->damaged |= shift > MOST_SHIFT;
    const uint32_t size = UINT32_C(1) << MIN(shift, MOST_SHIFT);
    int32_t steps[CODE_MAX_DIMENSIONS] = {0};
    if (point)
        state_steps_to(serving->model->code, &serving->state, point, size, steps);
    state_jump(serving->model->code, &serving->state, size, coder, steps);
    return range_bits(coder) - start;
}

static void code_reading(struct serving *serving, struct range_coder *coder, size_t tier, int64_t time_s,
                         int32_t *symbols)
{
    state_step(serving->model->code, &serving->state, tier, model_slot(serving->model, time_s), coder,
               symbols);
    serving->time_s = time_s;
    serving->started = true;
}

struct block_summary block_write(struct serving *serving, struct range_coder *coder,
                                 const struct block_content *content)
{
    const struct code *code = serving->model->code;
    const size_t readings = content->readings, tier = code_tier(code, readings);
    const int64_t *times_s = content->times_s;
    const double start = range_bits(coder);
    uint64_t model_id = serving->model->id;
    if (!serving->started)
        serving->time_s = times_s[0] - beat_s(serving->model);
    code_key(coder, content->key, &model_id);
    code_count(serving, coder, content->key, readings);
    for (size_t i = 0; i < readings; i++)
        code_time(serving, coder, i ? times_s[i - 1] : serving->time_s, times_s[i]);
    const double header_end = range_bits(coder);
    for (size_t i = 0; i < readings; i++)
        code_reading(serving, coder, tier, times_s[i], content->symbols + i * state_symbol_count(code, tier));
    const double sharp_bits = code_sharpening(serving, coder, content->sharp_point, content->sharp_shift);
    return (struct block_summary){
        content->key, readings,          times_s[0], times_s[readings - 1], range_bits(coder) - header_end,
        sharp_bits,   header_end - start};
}

static bool check_key(const struct serving *serving, bool key, uint64_t model_id, struct error *err)
{
    if (!key && !serving->started)
        return FAIL(err, "the first block is not a key block, so the blocks before it are needed");
    if (!key || model_id == serving->model->id)
        return true;
    char theirs[MODEL_ID_TEXT], ours[MODEL_ID_TEXT];
    model_id_text(model_id, theirs);
    model_id_text(serving->model->id, ours);
    return FAIL(err, "it was encoded with model %s, not with this one (%s); use the model that encoded it",
                theirs, ours);
}

bool block_read(struct serving *serving, struct range_coder *coder, serving_visitor *visit, void *context,
                struct block_summary *summary, struct error *err)
{
    const double start = range_bits(coder);
    uint64_t model_id;
    const bool key = block_read_key(coder, &model_id);
    if (!check_key(serving, key, model_id, err))
        return false;
    const size_t readings = code_count(serving, coder, key, 0),
                 tier = code_tier(serving->model->code, readings);
    int64_t few[SHORT_BLOCK] = {0};
    int64_t *times_s = readings > SHORT_BLOCK ? allocate(readings, sizeof *times_s) : few;
    for (size_t i = 0; i < readings; i++)
        times_s[i] = code_time(serving, coder, i ? times_s[i - 1] : serving->time_s, 0);
    const double header_end = range_bits(coder);
    *summary =
        (struct block_summary){key, readings, times_s[0], times_s[readings - 1], 0, 0, header_end - start};
    int32_t symbols[STATE_MAX_SYMBOLS] = {0};
    for (size_t i = 0; i < readings && !coder->damaged; i++) {
        code_reading(serving, coder, tier, times_s[i], symbols);
        if (i + 1 == readings)
            summary->sharp_bits = code_sharpening(serving, coder, NULL, 0);
        if (visit && !coder->damaged)
            visit(context, serving, summary);
    }
    summary->payload_bits = range_bits(coder) - header_end;
    if (times_s != few)
        free(times_s);
    return !coder->damaged || FAIL(err, "a block is damaged");
}
