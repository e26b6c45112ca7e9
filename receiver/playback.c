#include "receiver/playback.h"

#include "base/memory.h"
#include "base/units.h"
#include "receiver/archive.h"
#include "receiver/forecast.h"

#include <inttypes.h>
#include <stdlib.h>

/* A block decodes in one go, but rows leave one at a time. So the states after this many of its readings are
 * kept, and a longer block is decoded again for each further run. */
enum { WINDOW_READINGS = 2048 };

/* A way through the stored blocks. */
struct track {
    struct segment_search search; /* `number` is the next segment to look at */
    struct segment sealed;
    struct segment_reader reader;
    struct decoding decoding; /* before the next block */
    bool ended;
};

struct playback {
    struct database *db;
    const struct station *station;
    enum playback_view view;
    int64_t from_s, to_s;
    const struct model **models; /* all but the station's own are loaded here */
    size_t model_count;

    struct track readings;
    struct stored_block block;
    size_t block_done, block_seen; /* readings that earlier runs dealt with, and that this one has passed */
    bool block_open;
    int64_t known_at_s;
    struct decoding window[WINDOW_READINGS];
    size_t window_count, window_next;

    /* For the served view: a second track, which trails as far as delivery did. */
    struct track told;
    struct stored_block awaited; /* its next block, if `awaiting` */
    bool awaiting;
    struct decoding shown;
    int shown_widening;

    float outputs[MODEL_MAX_OUTPUTS], half_widths[MODEL_MAX_OUTPUTS];
};

static const struct model *listed_model(const struct playback *playback, uint64_t id)
{
    for (size_t i = 0; i < playback->model_count; i++)
        if (playback->models[i]->id == id)
            return playback->models[i];
    return NULL;
}

static const struct model *load_model(struct playback *playback, uint64_t id, struct error *err)
{
    const struct model *model = playback->station->newest.model;
    if (model && model->id == id)
        return model;
    struct buffer file = {0};
    model =
        archive_read_model(playback->db, id, &file, err) ? model_unpack(file.bytes, file.size, err) : NULL;
    buffer_free(&file);
    if (!model)
        error_prefix(err, "the store's copy of model %016" PRIx64, id);
    return model;
}

static bool open_segment_matches(const struct segment_search *search)
{
    const struct segment *open = &search->station->segment;
    return open->readings && open->high_s >= search->from_s && open->low_s <= search->to_s;
}

static bool load_models(struct playback *playback, const struct segment_search *search, struct error *err)
{
    const struct station *station = playback->station;
    struct buffer list = {0};
    bool ok = archive_list_models(playback->db, search, &list, err);
    if (open_segment_matches(search))
        buffer_append(&list, &station->segment.model_id, sizeof(uint64_t));
    if (!list.size && station->newest.model)
        buffer_append(&list, &station->newest.model->id, sizeof(uint64_t));
    const uint64_t *ids = (const uint64_t *)list.bytes;
    const size_t count = list.size / sizeof *ids;
    playback->models = allocate(count + 1, sizeof(const struct model *));
    for (size_t i = 0; ok && i < count; i++) {
        if (listed_model(playback, ids[i]))
            continue;
        const struct model *model = load_model(playback, ids[i], err);
        ok = model != NULL;
        if (ok)
            playback->models[playback->model_count++] = model;
    }
    buffer_free(&list);
    return ok;
}

struct playback *playback_open(struct database *db, const struct station *station, enum playback_view view,
                               int64_t from_s, int64_t to_s, struct error *err)
{
    struct playback *playback = allocate(1, sizeof *playback);
    playback->db = db;
    playback->station = station_hold(station);
    playback->view = view;
    playback->from_s = from_s;
    playback->to_s = to_s;
    playback->readings.search = (struct segment_search){station, 0, from_s, to_s};
    const struct segment_search *rows_from = &playback->readings.search;
    if (view == PLAYBACK_SERVED) {
        playback->told.search = (struct segment_search){
            station, archive_segment_served_at(db, station, from_s), INT64_MIN, INT64_MAX};
        rows_from = &playback->told.search;
    }
    if (load_models(playback, rows_from, err))
        return playback;
    playback_close(playback);
    return NULL;
}

static void track_free(struct track *track)
{
    buffer_free(&track->sealed.bytes);
    decoding_free(&track->decoding);
}

void playback_close(struct playback *playback)
{
    if (!playback)
        return;
    track_free(&playback->readings);
    track_free(&playback->told);
    decoding_free(&playback->shown);
    for (size_t i = 0; i < WINDOW_READINGS; i++)
        decoding_free(&playback->window[i]);
    for (size_t i = 0; i < playback->model_count; i++)
        if (playback->models[i] != playback->station->newest.model)
            model_free((struct model *)playback->models[i]);
    free(playback->models);
    station_release(playback->station);
    free(playback);
}

const struct model *const *playback_models(const struct playback *playback, size_t *count)
{
    *count = playback->model_count;
    return playback->models;
}

static bool next_segment(struct playback *playback, struct track *track, struct error *err)
{
    const struct station *station = playback->station;
    track->ended = track->search.number > station->segment_number;
    if (track->ended)
        return true;
    if (!archive_read_segment(playback->db, &track->search, &track->sealed, err))
        return false;
    const bool open = track->search.number++ == station->segment_number;
    if (open && !open_segment_matches(&track->search))
        return true;
    const struct segment *segment = open ? &station->segment : &track->sealed;
    const struct model *model = listed_model(playback, segment->model_id);
    /* The served view takes only the times from the first track, whose models may be older than its own. */
    if (!model) {
        model = load_model(playback, segment->model_id, err);
        if (!model)
            return false;
        playback->models =
            reallocate(playback->models, playback->model_count + 1, sizeof(const struct model *));
        playback->models[playback->model_count++] = model;
    }
    decoding_free(&track->decoding);
    track->decoding = (struct decoding){model, serving_create(model)};
    return segment_read(&track->reader, &segment->bytes, track->decoding.state, err);
}

static void decoding_set(struct decoding *to, const struct decoding *from)
{
    if (to->model == from->model) {
        serving_copy(to->state, from->state);
        return;
    }
    decoding_free(to);
    *to = decoding_copy(from);
}

static void keep_state(void *context, const struct serving *state, const struct block_summary *block)
{
    struct playback *playback = context;
    if (playback->block_seen++ < playback->block_done || playback->window_count == WINDOW_READINGS)
        return;
    playback->block_done++;
    playback->known_at_s = block->last_time_s;
    const int64_t time_s = serving_time_s(state);
    if (time_s >= playback->from_s && time_s <= playback->to_s)
        decoding_set(&playback->window[playback->window_count++],
                     &(struct decoding){playback->readings.decoding.model, (struct serving *)state});
}

/* One step towards a window with readings in it. */
static bool refill(struct playback *playback, struct error *err)
{
    struct track *track = &playback->readings;
    playback->window_count = playback->window_next = 0;
    if (!playback->block_open) {
        if (!segment_next(&track->reader, &playback->block))
            return next_segment(playback, track, err);
        playback->block_done = playback->block.hidden;
    }
    struct decoding after = decoding_copy(&track->decoding);
    playback->block_seen = 0;
    const bool ok = serving_decode(after.state, playback->block.bytes, playback->block.size, keep_state,
                                   playback, NULL, err);
    playback->block_open = playback->block_done < playback->block_seen;
    if (!playback->block_open)
        decoding_set(&track->decoding, &after);
    decoding_free(&after);
    return ok;
}

/* One step towards `shown` being what clients had at that time; PLAYBACK_ROW once it is. */
static enum playback_step catch_up(struct playback *playback, int64_t time_s, struct error *err)
{
    struct track *track = &playback->told;
    if (track->ended)
        return PLAYBACK_ROW;
    if (!playback->awaiting && !segment_next(&track->reader, &playback->awaited))
        return next_segment(playback, track, err) ? PLAYBACK_WORKING : PLAYBACK_FAILED;
    const struct stored_block *block = &playback->awaited;
    playback->awaiting = block->served_s > time_s;
    if (playback->awaiting)
        return PLAYBACK_ROW;
    struct block_summary summary;
    if (!serving_decode(track->decoding.state, block->bytes, block->size, NULL, NULL, &summary, err))
        return PLAYBACK_FAILED;
    if (summary.readings > block->hidden) {
        decoding_set(&playback->shown, &track->decoding);
        playback->shown_widening = block->widening;
    }
    return PLAYBACK_WORKING;
}

static enum playback_step served_row(struct playback *playback, struct playback_row *row, struct error *err)
{
    const int64_t time_s = serving_time_s(playback->window[playback->window_next].state);
    /* A reading dated in the future was never asked about, and must not draw the second track along. */
    if (station_has_times(playback->station) && time_s > playback->station->received_s + DAY_S) {
        playback->window_next++;
        return PLAYBACK_WORKING;
    }
    const enum playback_step step = catch_up(playback, time_s, err);
    if (step != PLAYBACK_ROW)
        return step;
    playback->window_next++;
    const struct decoding *shown = &playback->shown;
    if (!shown->model || (shown->model->cadence_s && !forecast_rolls(shown, time_s)))
        return PLAYBACK_WORKING;
    serving_forecast(shown->state, time_s, playback->outputs, playback->half_widths);
    forecast_widen(shown->model, playback->shown_widening, playback->half_widths);
    *row = (struct playback_row){shown->model,
                                 time_s,
                                 serving_time_s(shown->state),
                                 time_s + shown->model->cadence_s / 2 < playback->station->first_seen_s,
                                 playback->outputs,
                                 playback->half_widths};
    return PLAYBACK_ROW;
}

enum playback_step playback_next(struct playback *playback, struct playback_row *row, struct error *err)
{
    if (playback->window_next == playback->window_count) {
        if (playback->readings.ended)
            return PLAYBACK_END;
        return refill(playback, err) ? PLAYBACK_WORKING : PLAYBACK_FAILED;
    }
    if (playback->view == PLAYBACK_SERVED)
        return served_row(playback, row, err);
    const struct decoding *reading = &playback->window[playback->window_next++];
    const int64_t time_s = serving_time_s(reading->state);
    serving_forecast(reading->state, time_s, playback->outputs, playback->half_widths);
    forecast_widen(reading->model, playback->block.widening, playback->half_widths);
    *row = (struct playback_row){reading->model,       time_s, playback->known_at_s, false, playback->outputs,
                                 playback->half_widths};
    return PLAYBACK_ROW;
}
