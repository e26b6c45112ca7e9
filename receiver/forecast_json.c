#include "receiver/forecast_json.h"

#include "base/memory.h"
#include "model/prediction_csv.h"
#include "receiver/forecast.h"
#include "receiver/json_text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MEMO_MAX_BYTES = 64 << 20 };

struct memo_entry {
    uint64_t readings; /* the station's count when it was made */
    int64_t made_s, until_s;
    char *text;
    size_t size;
};

static void put_value(struct buffer *out, const struct model *model, size_t output, float value)
{
    char text[PREDICTION_TEXT_MAX];
    if (isfinite(value))
        buffer_append(out, text, prediction_format(model, output, value, text));
    else
        JSON_PUT(out, "null");
}

static void put_number(struct buffer *out, const struct model *model, size_t output, float value,
                       float half_width)
{
    float low, high;
    forecast_interval(model, output, value, half_width, &low, &high);
    put_value(out, model, output, value);
    JSON_PUT(out, ",\"low\":");
    put_value(out, model, output, low);
    JSON_PUT(out, ",\"high\":");
    put_value(out, model, output, high);
}

/* The length of the expected unit vector says how sure the direction is. */
static void put_angle(struct buffer *out, const struct model *model, size_t output, const float *sine_cosine)
{
    const struct target *target = &model->targets[model->outputs[output].target];
    put_value(out, model, output, (float)target_angle(target, model->schema, sine_cosine));
    JSON_PUT(out, ",\"concentration\":");
    put_value(out, model, output, fminf(hypotf(sine_cosine[0], sine_cosine[1]), 1));
}

static void put_class(struct buffer *out, const struct model *model, size_t output,
                      const struct target *target, const float *probabilities)
{
    json_put_text(out, target->labels[target_likeliest(target, probabilities)]);
    JSON_PUT(out, ",\"probabilities\":");
    for (size_t part = 0; part < target->width; part++) {
        buffer_append(out, part ? "," : "{", 1);
        json_put_text(out, target->labels[part]);
        JSON_PUT(out, ":");
        put_value(out, model, output + part, probabilities[part]);
    }
    JSON_PUT(out, "}");
}

/* What all of a target's horizons begin with. */
static void put_target(struct buffer *out, const struct model *model, const struct target *target)
{
    JSON_PUT(out, "{\"target\":");
    json_put_text(out, target->name);
    const char *unit = target_unit(target, model->schema);
    JSON_PUT(out, ",\"unit\":");
    if (*unit)
        json_put_text(out, unit);
    else
        JSON_PUT(out, "null");
}

static void put_predictions(struct buffer *out, const struct model *model, int64_t from_s,
                            const float *outputs, const float *half_widths)
{
    struct buffer opening = {0};
    JSON_PUT(out, ",\"predictions\":");
    for (size_t i = 0; i < model->output_count; i += model->targets[model->outputs[i].target].width) {
        const struct output *output = &model->outputs[i];
        const struct target *target = &model->targets[output->target];
        if (!i || output->target != output[-1].target) {
            buffer_truncate(&opening, 0);
            put_target(&opening, model, target);
        }
        buffer_append(out, i ? "," : "[", 1);
        buffer_append(out, opening.bytes, opening.size);
        if (model->cadence_s) {
            JSON_PUT(out, ",\"horizon_s\":");
            json_put_integer(out, output->horizon_s);
            JSON_PUT(out, ",\"valid_at\":");
            json_put_time(out, from_s + output->horizon_s);
        }
        JSON_PUT(out, ",\"value\":");
        if (target->labels)
            put_class(out, model, i, target, outputs + i);
        else if (target->kind == TARGET_ANGLE)
            put_angle(out, model, i, outputs + i);
        else
            put_number(out, model, i, outputs[i], half_widths[i]);
        JSON_PUT(out, "}");
    }
    JSON_PUT(out, "]}");
    buffer_free(&opening);
}

static void put_reading(struct buffer *out, const struct model *model, int64_t time_s)
{
    if (model->cadence_s) {
        JSON_PUT(out, "\"time\":");
        json_put_time(out, time_s);
    } else {
        JSON_PUT(out, "\"row\":");
        json_put_integer(out, time_s);
    }
    char id[MODEL_ID_TEXT];
    model_id_text(model->id, id);
    JSON_PUT(out, ",\"model\":");
    json_put_text(out, id);
}

/* The part that changes only with a new reading or a step of the clock. */
static void put_outlook(struct buffer *out, const struct station *station, int64_t now_s)
{
    struct forecast forecast;
    forecast_make(&forecast, station, now_s, 0);
    const struct model *model = station->newest.model;
    put_reading(out, model, forecast.reading_s);
    JSON_PUT(out, ",\"received_at\":");
    json_put_time(out, station->received_s);
    if (model->cadence_s) {
        JSON_PUT(out, ",\"horizons_from\":");
        json_put_time(out, forecast.from_s);
    }
    put_predictions(out, model, forecast.from_s, forecast.outputs, forecast.half_widths);
}

static struct memo_entry *entry_of(struct forecast_memo *memo, const struct station *station)
{
    const size_t id = (size_t)station->id;
    if (id >= memo->count) {
        memo->entries = reallocate(memo->entries, 2 * id, sizeof *memo->entries);
        while (memo->count < 2 * id)
            memo->entries[memo->count++] = (struct memo_entry){0};
    }
    return &memo->entries[id];
}

static void recall_outlook(struct buffer *out, const struct station *station, int64_t now_s,
                           struct forecast_memo *memo)
{
    struct memo_entry *entry = entry_of(memo, station);
    if (entry->text && entry->readings == station->total.readings && entry->made_s <= now_s &&
        now_s < entry->until_s) {
        buffer_append(out, entry->text, entry->size);
        return;
    }
    const size_t start = out->size;
    put_outlook(out, station, now_s);
    const size_t size = out->size - start, bytes = memo->bytes - entry->size + size;
    if (bytes > MEMO_MAX_BYTES)
        return;
    memo->bytes = bytes;
    char *text = memcpy(reallocate(entry->text, size, 1), out->bytes + start, size);
    *entry = (struct memo_entry){station->total.readings, now_s, forecast_next_change_s(station, now_s, 0),
                                 text, size};
}

void forecast_memo_free(struct forecast_memo *memo)
{
    for (size_t i = 0; i < memo->count; i++)
        free(memo->entries[i].text);
    free(memo->entries);
    *memo = (struct forecast_memo){0};
}

bool forecast_json(const struct station *station, int64_t now_s, int64_t stale_after_s,
                   struct forecast_memo *memo, struct buffer *out)
{
    if (!station->newest.model)
        return false;
    const struct freshness freshness = forecast_freshness(station, now_s, stale_after_s);
    JSON_PUT(out, "{\"station\":");
    json_put_text(out, station->name);
    JSON_PUT(out, ",\"age_s\":");
    json_put_integer(out, freshness.age_s);
    buffer_append_text(out, freshness.stale ? ",\"stale\":true," : ",\"stale\":false,");
    if (memo)
        recall_outlook(out, station, now_s, memo);
    else
        put_outlook(out, station, now_s);
    return true;
}

void playback_row_json(const struct playback_row *row, enum playback_view view, struct buffer *out)
{
    JSON_PUT(out, "{");
    put_reading(out, row->model, row->time_s);
    if (row->model->cadence_s) {
        JSON_PUT(out, ",\"known_at\":");
        json_put_time(out, row->known_at_s);
    }
    if (view == PLAYBACK_SERVED)
        buffer_append_text(out, row->replayed ? ",\"replayed\":true" : ",\"replayed\":false");
    put_predictions(out, row->model, row->time_s, row->outputs, row->half_widths);
}
