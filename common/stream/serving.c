#include "stream/serving.h"

#include "base/memory.h"
#include "stream/block_format.h"

#include <stdlib.h>

enum { CHECKPOINT_VERSION = 1 };

struct serving *serving_create(const struct model *model)
{
    struct serving *serving = allocate(1, sizeof *serving);
    serving->model = model;
    return serving;
}

void serving_free(struct serving *serving)
{
    free(serving);
}

void serving_copy(struct serving *to, const struct serving *from)
{
    *to = *from;
}

bool serving_decode(struct serving *serving, const uint8_t *bytes, size_t size, serving_visitor *visit,
                    void *context, struct block_summary *summary, struct error *err)
{
    struct serving next = *serving;
    struct range_coder coder = range_reader(bytes, size);
    struct block_summary unwanted;
    if (!block_read(&next, &coder, visit, context, summary ? summary : &unwanted, err))
        return false;
    if (!range_finish(&coder))
        return FAIL(err, "a block is damaged: it is longer than its readings");
    *serving = next;
    return true;
}

bool serving_started(const struct serving *serving)
{
    return serving->started;
}

int64_t serving_time_s(const struct serving *serving)
{
    return serving->time_s;
}

static void predict(const struct model *model, const struct state *state, int64_t time_s, float *outputs)
{
    float message[CODE_MAX_DIMENSIONS];
    state_message(model->code, state, message);
    model_decode(model, message, time_s, outputs);
}

void serving_predict(const struct serving *serving, float *outputs)
{
    predict(serving->model, &serving->state, serving->time_s, outputs);
}

int64_t serving_forecast(const struct serving *serving, int64_t now_s, float *outputs, float *half_widths)
{
    const struct model *model = serving->model;
    const int64_t age =
        model->cadence_s && now_s > serving->time_s ? (now_s - serving->time_s) / model->cadence_s : 0;
    const int64_t time_s = serving->time_s + age * model->cadence_s;
    struct state rolled = serving->state;
    state_advance(model->code, &rolled, rolled.slot + age);
    predict(model, &rolled, time_s, outputs);
    if (half_widths)
        rating_half_widths(&model->rating, model->output_count, age, half_widths);
    return time_s;
}

static void transfer_chance(const struct serving *serving, struct range_coder *coder, uint16_t *chance)
{
    *chance = (uint16_t)range_code_bits(coder, 16, *chance);
    coder->damaged |= serving->started && !*chance;
}

/* False for another version or model. */
static bool transfer(struct serving *serving, struct range_coder *coder)
{
    if (range_code_bits(coder, 8, CHECKPOINT_VERSION) != CHECKPOINT_VERSION ||
        range_code_bits(coder, 64, serving->model->id) != serving->model->id)
        return false;
    block_transfer_state(serving, coder);
    struct habits *habits = &serving->habits;
    habits->readings = (uint32_t)range_code_bits(coder, 17, habits->readings);
    coder->damaged |= habits->readings > BLOCK_MAX_READINGS || (serving->started && !habits->readings);
    uint16_t *chances[] = {&habits->resized, &habits->off_beat, &habits->whole_beats, &habits->sharpened};
    for (size_t i = 0; i < COUNT_OF(chances); i++)
        transfer_chance(serving, coder, chances[i]);
    for (size_t i = 0; i < LENGTH_CHANCES; i++)
        transfer_chance(serving, coder, &habits->longer[i]);
    /* A checkpoint that was cut short reads as zeros from there on. */
    return range_code_bits(coder, 16, UINT16_MAX) == UINT16_MAX;
}

void serving_save(const struct serving *serving, struct buffer *out)
{
    struct serving copy = *serving;
    struct range_coder coder = range_writer(out);
    transfer(&copy, &coder);
    range_finish(&coder);
}

bool serving_restore(struct serving *serving, const uint8_t *bytes, size_t size, struct error *err)
{
    struct serving restored = {.model = serving->model};
    struct range_coder coder = range_reader(bytes, size);
    if (!transfer(&restored, &coder) || !range_finish(&coder))
        return FAIL(err, "the saved codec state is damaged, or is that of another model or a later version");
    *serving = restored;
    return true;
}
