#include "receiver/station.h"

#include "base/memory.h"
#include "base/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct decoding decoding_copy(const struct decoding *decoding)
{
    if (!decoding->model)
        return (struct decoding){0};
    const struct decoding copy = {decoding->model, serving_create(decoding->model)};
    serving_copy(copy.state, decoding->state);
    return copy;
}

void decoding_free(struct decoding *decoding)
{
    serving_free(decoding->state);
    *decoding = (struct decoding){0};
}

struct station *station_create(const char *name, int64_t id)
{
    struct station *station = allocate(1, sizeof *station);
    snprintf(station->name, sizeof station->name, "%s", name);
    station->id = id;
    atomic_init(&station->references, 1);
    return station;
}

struct station *station_copy(const struct station *station)
{
    /* Other threads may be changing the count of references, so it is not read. */
    struct station *copy = reallocate(NULL, 1, sizeof *copy);
    memcpy(copy, station, offsetof(struct station, references));
    atomic_init(&copy->references, 1);
    copy->newest = decoding_copy(&station->newest);
    copy->behind = decoding_copy(&station->behind);
    copy->segment.bytes = (struct buffer){0};
    buffer_append(&copy->segment.bytes, station->segment.bytes.bytes, station->segment.bytes.size);
    return copy;
}

const struct station *station_hold(const struct station *station)
{
    atomic_fetch_add(&((struct station *)station)->references, 1);
    return station;
}

void station_release(const struct station *station)
{
    struct station *last = (struct station *)station;
    if (!last || atomic_fetch_sub(&last->references, 1) > 1)
        return;
    decoding_free(&last->newest);
    decoding_free(&last->behind);
    buffer_free(&last->segment.bytes);
    free(last);
}

bool station_has_times(const struct station *station)
{
    return !station->newest.model || station->newest.model->cadence_s > 0;
}

static struct tally count(struct station *station, struct tally *open_day, const struct tally *part)
{
    struct tally ended = {0};
    if (open_day->day != part->day) {
        ended = *open_day;
        *open_day = (struct tally){.day = part->day};
    }
    tally_add(open_day, part);
    tally_add(&station->total, part);
    return ended;
}

struct tally station_count_traffic(struct station *station, struct traffic traffic, int64_t now_s)
{
    const struct tally part = {.day = floor_divide(now_s, DAY_S), .traffic = traffic};
    return count(station, &station->traffic_day, &part);
}

struct tally station_count_readings(struct station *station, const struct tally *part)
{
    return count(station, &station->reading_day, part);
}

static void save_decoding(const struct decoding *decoding, struct buffer *out)
{
    buffer_put_varint(out, decoding->model != NULL);
    if (!decoding->model)
        return;
    buffer_put_varint(out, decoding->model->id);
    checkpoint_save(decoding->state, out);
}

static bool restore_decoding(struct decoding *decoding, struct cursor *in, model_finder *find, void *context,
                             struct error *err)
{
    if (!cursor_varint(in))
        return true;
    decoding->model = find(context, cursor_varint(in), err);
    if (!decoding->model)
        return false;
    decoding->state = serving_create(decoding->model);
    return checkpoint_restore(decoding->state, in, err);
}

static void save_report(const struct station *station, struct buffer *out)
{
    buffer_put_varint(out, station->report.dead_count);
    for (size_t i = 0; i < MIN(station->report.dead_count, SCORE_MAX_DEAD); i++)
        buffer_put_varint(out, station->report.dead[i]);
}

static void restore_report(struct station *station, struct cursor *in)
{
    station->report.dead_count = (size_t)cursor_varint(in);
    for (size_t i = 0; i < MIN(station->report.dead_count, SCORE_MAX_DEAD); i++)
        station->report.dead[i] = (size_t)cursor_varint(in);
}

void station_save(const struct station *station, struct buffer *out)
{
    save_decoding(&station->newest, out);
    save_decoding(&station->behind, out);
    position_save(&station->position, out);
    buffer_put_signed(out, station->first_seen_s);
    buffer_put_signed(out, station->last_seen_s);
    buffer_put_signed(out, station->received_s);
    buffer_put_varint(out, station->missing_model);
    tally_save(&station->total, out);
    buffer_put_varint(out, station->blocks);
    buffer_put_varint(out, station->connections);
    buffer_put_varint(out, station->gaps);
    buffer_put_varint(out, station->lost_blocks);
    score_trend_save(&station->trend, out);
    save_report(station, out);
    tally_save(&station->reading_day, out);
    tally_save(&station->traffic_day, out);
    buffer_put_signed(out, station->closed_days);
    segment_save(&station->segment, out);
    buffer_put_signed(out, station->segment_number);
}

bool station_restore(struct station *station, struct cursor *in, model_finder *find, void *context,
                     struct error *err)
{
    if (!restore_decoding(&station->newest, in, find, context, err) ||
        !restore_decoding(&station->behind, in, find, context, err))
        return false;
    bool sound = position_restore(&station->position, in);
    station->first_seen_s = cursor_signed(in);
    station->last_seen_s = cursor_signed(in);
    station->received_s = cursor_signed(in);
    station->missing_model = cursor_varint(in);
    tally_restore(&station->total, in);
    station->blocks = cursor_varint(in);
    station->connections = cursor_varint(in);
    station->gaps = cursor_varint(in);
    station->lost_blocks = cursor_varint(in);
    sound &= score_trend_restore(&station->trend, in);
    restore_report(station, in);
    tally_restore(&station->reading_day, in);
    tally_restore(&station->traffic_day, in);
    station->closed_days = cursor_signed(in);
    segment_restore(&station->segment, in);
    station->segment_number = cursor_signed(in);
    return (sound && !in->failed && !in->left) || FAIL(err, "its saved state is malformed");
}
