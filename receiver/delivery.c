#include "receiver/delivery.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "receiver/forecast.h"

#include <inttypes.h>
#include <math.h>

/* What decoding finds out about a block's new readings. */
struct arrival {
    struct position position;
    int64_t now_s;
    bool timed;
    size_t hidden, readings;
    int64_t first_s, low_s, high_s;
    struct day_run {
        int64_t day;
        size_t readings;
    } run;                 /* the last readings, which share a day */
    struct buffer earlier; /* of struct day_run */
};

static void note_reading(void *context, const struct serving *state, const struct block_summary *block)
{
    (void)block;
    struct arrival *arrival = context;
    const int64_t time_s = serving_time_s(state);
    if (!intake_reading(&arrival->position, time_s, arrival->now_s)) {
        arrival->hidden++;
        return;
    }
    if (!arrival->readings++)
        arrival->first_s = arrival->low_s = arrival->high_s = time_s;
    arrival->low_s = MIN(arrival->low_s, time_s);
    arrival->high_s = MAX(arrival->high_s, time_s);

    const int64_t day = floor_divide(arrival->timed ? time_s : arrival->now_s, DAY_S);
    if (arrival->run.readings && arrival->run.day != day) {
        buffer_append(&arrival->earlier, &arrival->run, sizeof arrival->run);
        arrival->run.readings = 0;
    }
    arrival->run.day = day;
    arrival->run.readings++;
}

static bool refuse(const struct delivery *delivery, Slipcast__Answer__Verdict verdict, uint64_t model_id)
{
    intake_refuse(delivery->intake, delivery->step, verdict, model_id);
    delivery->station->missing_model = model_id;
    return false;
}

static bool refuse_damaged(const struct delivery *delivery, struct error *err)
{
    error_prefix(err, "refused block %" PRIu64 ", and the sender will skip to its next key block",
                 delivery->step->sequence);
    return refuse(delivery, SLIPCAST__ANSWER__VERDICT__UNDECODABLE, 0);
}

/* The state that the next block continues. */
static struct decoding *head_of(struct station *station)
{
    return station->behind.model ? &station->behind : &station->newest;
}

static const struct model *choose_model(const struct delivery *delivery, struct catalogue *catalogue,
                                        struct error *err)
{
    const struct model *model = head_of(delivery->station)->model;
    uint64_t id;
    const bool key = block_is_key(delivery->message->block.data, delivery->message->block.len, &id);
    if (!key && (delivery->step->needs_key || !model)) {
        error_set(err, STATUS_FAILED, "it is no key block, and does not follow the one before");
        refuse_damaged(delivery, err);
        return NULL;
    }
    if (!key)
        id = model->id;
    if (model && model->id == id && !catalogue_has_revoked(catalogue))
        return model;
    model = catalogue_find(catalogue, id, delivery->now_s, err);
    if (!model) {
        error_prefix(err, "its blocks wait");
        refuse(delivery, SLIPCAST__ANSWER__VERDICT__MODEL_MISSING, id);
    }
    return model;
}

static void seal_segment(const struct delivery *delivery)
{
    struct station *station = delivery->station;
    if (station->segment.readings) {
        const int64_t dated_s = station_has_times(station) ? station->segment.high_s : station->received_s;
        batch_add(delivery->batch,
                  (struct batch_item){BATCH_SEGMENT, station->id,
                                      .sealed = {station->segment, station->segment_number++, dated_s}});
        station->segment.bytes = (struct buffer){0};
    }
    buffer_free(&station->segment.bytes);
    station->segment = (struct segment){0};
}

/* A block counts as served from half a cadence before it came, so that one sent the moment its reading was
 * taken belongs to that reading's time. One from before the first connection counts from when it closed. */
static int64_t served_from_s(const struct delivery *delivery, const struct model *model, int64_t closed_s)
{
    if (!model->cadence_s || closed_s < delivery->station->first_seen_s)
        return closed_s;
    return delivery->now_s - model->cadence_s / 2;
}

/* Before the station takes the new state. */
static void choose_segment(const struct delivery *delivery, const struct model *model, bool key)
{
    struct station *station = delivery->station;
    if (station->segment.model_id != model->id || segment_full(&station->segment)) {
        seal_segment(delivery);
        segment_begin(&station->segment, model, key ? NULL : head_of(station)->state);
    }
}

static void store_block(const struct delivery *delivery, const struct model *model,
                        const struct block_summary *summary, const struct arrival *arrival)
{
    struct station *station = delivery->station;
    const struct stored_block block = {delivery->message->block.data, delivery->message->block.len,
                                       arrival->hidden, served_from_s(delivery, model, summary->last_time_s),
                                       forecast_widening(station)};
    segment_add(&station->segment, &block, arrival->readings, arrival->low_s, arrival->high_s);
}

static void adopt_state(struct station *station, struct decoding next, bool has_new_readings)
{
    decoding_free(&station->behind);
    if (!has_new_readings && station->newest.model) {
        station->behind = next;
        return;
    }
    if (station->newest.model != next.model) {
        station->trend = (struct score_trend){0};
        station->report = (struct score_report){0};
    }
    decoding_free(&station->newest);
    station->newest = next;
}

/* A new epoch does not say what it skipped, so there the times decide. */
static void note_gap(const struct delivery *delivery, const struct model *model,
                     const struct arrival *arrival)
{
    struct station *station = delivery->station;
    const struct intake_step *step = delivery->step;
    const struct position *before = &station->position;
    if (arrival->hidden || !(step->lost_blocks || step->new_epoch))
        return;
    const bool comparable = before->has_time && before->origin == arrival->position.origin;
    const bool late =
        comparable && 2 * (arrival->first_s - before->last_time_s) > 3 * MAX(model->cadence_s, 1);
    /* A receiver that has nothing lacks all the blocks before the one that it is offered. */
    const uint64_t lost_blocks = before->epoch ? step->lost_blocks : step->sequence;
    if (!late && !lost_blocks)
        return;
    const struct gap gap = {before->has_time, before->last_time_s, arrival->first_s, lost_blocks,
                            delivery->now_s};
    batch_add(delivery->batch, (struct batch_item){BATCH_GAP, station->id, .gap = gap});
    station->gaps++;
    station->lost_blocks += gap.lost_blocks;
}

static void count_readings(const struct delivery *delivery, const struct block_summary *summary,
                           const struct arrival *arrival)
{
    struct station *station = delivery->station;
    const struct model *model = station->newest.model;
    const double bits = summary->payload_bits / (double)summary->readings;
    const double bound = rating_at(&model->rating, summary->readings).bound_bits;
    const struct day_run *earlier = (const struct day_run *)arrival->earlier.bytes;
    const size_t earlier_count = arrival->earlier.size / sizeof *earlier;
    for (size_t i = 0; i <= earlier_count; i++) {
        const struct day_run run = i < earlier_count ? earlier[i] : arrival->run;
        const struct tally part = {.day = run.day,
                                   .readings = run.readings,
                                   .payload_bits = bits * (double)run.readings,
                                   .bound_bits = bound * (double)run.readings};
        batch_add_day(delivery->batch, station, station_count_readings(station, &part));
    }
    score_trend_add_block(&station->trend, model, summary);
    station->received_s = delivery->now_s;
}

/* A summary that cannot be read is no reason to refuse the block that it came with. */
static void take_summary(const struct delivery *delivery)
{
    struct station *station = delivery->station;
    const ProtobufCBinaryData *summary = &delivery->message->summary;
    struct score_report report;
    struct error err;
    if (!score_unpack(station->newest.model, summary->data, summary->len, &report, &err)) {
        log_debug("%s: ignoring a summary: %s", station->name, err.message);
        return;
    }
    station->report = report;
    score_trend_add_report(&station->trend, station->newest.model, &report);
    const struct tally part = {
        .day = station->reading_day.day,
        .skipped_lines = report.skipped_lines,
        .scored = isnan(report.served_error) ? 0 : report.scored,
        .served_error = report.served_error,
        .model_error = report.model_error,
        .persistence_error = report.persistence_error,
    };
    station_count_readings(station, &part);
}

bool delivery_take(const struct delivery *delivery, struct catalogue *catalogue, struct error *err)
{
    struct station *station = delivery->station;
    const ProtobufCBinaryData *block = &delivery->message->block;
    const struct model *model = choose_model(delivery, catalogue, err);
    if (!model)
        return false;
    const struct decoding *head = head_of(station);
    struct decoding next =
        head->model == model ? decoding_copy(head) : (struct decoding){model, serving_create(model)};
    struct arrival arrival = {
        .position = station->position, .now_s = delivery->now_s, .timed = model->cadence_s > 0};
    struct block_summary summary;
    intake_begin(delivery->intake, delivery->step, &arrival.position);
    if (!serving_decode(next.state, block->data, block->len, note_reading, &arrival, &summary, err)) {
        decoding_free(&next);
        buffer_free(&arrival.earlier);
        return refuse_damaged(delivery, err);
    }
    intake_taken(delivery->intake, &arrival.position, block->data, block->len);

    note_gap(delivery, model, &arrival);
    choose_segment(delivery, model, summary.key);
    adopt_state(station, next, arrival.readings > 0);
    station->position = arrival.position;
    station->missing_model = 0;
    if (arrival.readings) {
        station->blocks++;
        count_readings(delivery, &summary, &arrival);
        if (delivery->message->has_summary)
            take_summary(delivery);
    }
    store_block(delivery, model, &summary, &arrival);
    buffer_free(&arrival.earlier);
    return true;
}
