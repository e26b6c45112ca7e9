#include "receiver/ingest.h"

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "receiver/archive.h"
#include "receiver/delivery.h"

#include <stdlib.h>
#include <sys/queue.h>

/* A station's place here, found by its id. */
struct berth {
    struct station *working; /* NULL for an id that is not in use */
    struct ingest_session *session;
    bool changed; /* since the last commit began */
};

struct answers {
    struct buffer frames;
    bool close;
};

struct ingest_session {
    struct ingest *ingest;
    int64_t station_id;
    const struct ingest_link *link;
    void *context;
    struct intake intake;
    bool ended;                         /* it takes no more messages */
    struct answers waiting, committing; /* for the next commit, and for the one being written */
    LIST_ENTRY(ingest_session) all;
};

struct ingest {
    struct database *db;
    struct catalogue *catalogue;
    struct fleet *fleet;
    struct berth *berths; /* the first is unused */
    size_t berth_count, berth_capacity;
    LIST_HEAD(, ingest_session) sessions;
    int64_t now_s; /* as last told */

    struct buffer changed; /* station ids */
    struct batch next, committing;
    size_t pending_bytes;
    int64_t next_blocks, committing_blocks;
    bool written;
    struct error write_error;
    struct log_limit refusals, gaps;
};

static void add_station(void *context, struct station *station)
{
    struct ingest *ingest = context;
    const size_t id = (size_t)station->id;
    if (id >= ingest->berth_capacity) {
        ingest->berth_capacity = 2 * id;
        ingest->berths = reallocate(ingest->berths, ingest->berth_capacity, sizeof *ingest->berths);
    }
    while (ingest->berth_count <= id)
        ingest->berths[ingest->berth_count++] = (struct berth){0};
    ingest->berths[id].working = station_copy(station);
    fleet_publish(ingest->fleet, station);
    station_release(station);
}

static const struct model *find_model(void *context, uint64_t id, struct error *err)
{
    return catalogue_load(((struct ingest *)context)->catalogue, id, err);
}

static struct ingest *load(const char *state_folder, const char *models_folder, enum database_mode mode,
                           enum database_fault *fault, struct error *err)
{
    struct database *db = archive_open(state_folder, mode, fault, err);
    if (!db)
        return NULL;
    struct ingest *ingest = allocate(1, sizeof *ingest);
    ingest->db = db;
    ingest->catalogue = catalogue_create(models_folder, state_folder);
    ingest->fleet = fleet_create();
    if (archive_load_stations(db, find_model, add_station, ingest, err))
        return ingest;
    *fault = database_fault(db);
    ingest_close(ingest);
    return NULL;
}

bool ingest_set_store_aside(const char *state_folder, const char *reason, struct error *err)
{
    char *path = archive_path(state_folder);
    log_error(
        "%s; moving it to %s.corrupt and starting afresh. Senders will deliver the 30 days that they keep; "
        "for older history, restore a backup",
        reason, path);
    /* An earlier one may be the only copy of years of history. */
    char *aside = text_printf("%s.corrupt", path);
    char *earlier = text_printf("%s.%s", aside, format_time(wall_clock_s()).text);
    const bool moved =
        (!file_exists(aside) || database_move(aside, earlier, err)) && database_set_aside(path, err);
    free(earlier);
    free(aside);
    free(path);
    return moved;
}

struct ingest *ingest_open(const char *state_folder, const char *models_folder, enum database_mode mode,
                           struct error *err)
{
    enum database_fault fault = DATABASE_SOUND;
    struct ingest *ingest = load(state_folder, models_folder, mode, &fault, err);
    if (!ingest && fault == DATABASE_CORRUPT && ingest_set_store_aside(state_folder, err->message, err))
        ingest = load(state_folder, models_folder, mode, &fault, err);
    return ingest;
}

void ingest_close(struct ingest *ingest)
{
    if (!ingest)
        return;
    for (struct ingest_session *session = LIST_FIRST(&ingest->sessions), *next; session; session = next) {
        next = LIST_NEXT(session, all);
        ingest_disconnect(session);
    }
    for (size_t id = 0; id < ingest->berth_count; id++)
        station_release(ingest->berths[id].working);
    free(ingest->berths);
    buffer_free(&ingest->changed);
    batch_free(&ingest->next);
    batch_free(&ingest->committing);
    fleet_free(ingest->fleet);
    catalogue_free(ingest->catalogue);
    database_close(ingest->db);
    free(ingest);
}

struct fleet *ingest_fleet(struct ingest *ingest)
{
    return ingest->fleet;
}

struct database *ingest_database(struct ingest *ingest)
{
    return ingest->db;
}

void ingest_rescan_models(struct ingest *ingest, bool force)
{
    catalogue_rescan(ingest->catalogue, force);
}

/* The station's private copy, which the next commit will write. */
static struct station *change(struct ingest *ingest, int64_t id)
{
    struct berth *berth = &ingest->berths[id];
    if (!berth->changed) {
        berth->changed = true;
        buffer_append(&ingest->changed, &id, sizeof id);
    }
    return berth->working;
}

static void drop_session(struct berth *berth)
{
    struct ingest_session *session = berth->session;
    if (!session)
        return;
    berth->session = NULL;
    berth->working->connected = false;
    session->ended = true;
    session->link->drop(session->context);
}

static int64_t station_id(struct ingest *ingest, const char *name)
{
    const struct station *known = fleet_find(ingest->fleet, name);
    const int64_t id = known ? known->id : (int64_t)MAX(ingest->berth_count, 1);
    if (!known)
        add_station(ingest, station_create(name, id));
    station_release(known);
    return id;
}

struct ingest_session *ingest_connect(struct ingest *ingest, const char *name, const struct ingest_link *link,
                                      void *context, int64_t now_s)
{
    struct ingest_session *session = allocate(1, sizeof *session);
    const int64_t id = station_id(ingest, name);
    *session = (struct ingest_session){.ingest = ingest, .station_id = id, .link = link, .context = context};
    LIST_INSERT_HEAD(&ingest->sessions, session, all);
    drop_session(&ingest->berths[id]);
    ingest->berths[id].session = session;

    struct station *station = change(ingest, id);
    station->connected = true;
    station->connections++;
    station->last_seen_s = ingest->now_s = now_s;
    if (!station->first_seen_s)
        station->first_seen_s = now_s;
    return session;
}

static void take_block(struct ingest *ingest, const struct delivery *delivery)
{
    const struct station *station = delivery->station;
    const uint64_t gaps = station->gaps;
    struct error err;
    if (!delivery_take(delivery, ingest->catalogue, &err)) {
        log_limited(&ingest->refusals, LOG_LEVEL_WARNING, "%s: %s", station->name, err.message);
        return;
    }
    ingest->next_blocks++;
    ingest->pending_bytes += delivery->message->block.len + 8;
    if (station->gaps != gaps)
        log_limited(&ingest->gaps, LOG_LEVEL_WARNING,
                    "%s: some readings cannot be recovered; /v1/stations/%s/gaps says which", station->name,
                    station->name);
}

void ingest_message(struct ingest_session *session, const Slipcast__Upstream *message, int64_t now_s)
{
    if (session->ended)
        return;
    struct ingest *ingest = session->ingest;
    struct station *station = change(ingest, session->station_id);
    station->last_seen_s = ingest->now_s = now_s;
    struct intake_step step = intake_message(&session->intake, &station->position, message);
    if (step.take)
        take_block(ingest,
                   &(struct delivery){station, &session->intake, &step, message, now_s, &ingest->next});
    if (step.violation)
        log_limited(&ingest->refusals, LOG_LEVEL_WARNING, "%s: %s", station->name, step.violation);
    /* The sender repeats this figure until it is accepted, so it counts only beside an acceptance. */
    if (message->has_unseen_bytes && session->intake.following)
        ingest_count(session, (struct traffic){.billed_bytes = MIN(message->unseen_bytes, UINT32_MAX)},
                     now_s);
    if (step.answer) {
        frame_append(&session->waiting.frames, &step.reply.base);
        ingest->pending_bytes += sizeof step.reply;
    }
    if (step.close)
        session->ended = session->waiting.close = true;
}

static void count_traffic(struct ingest *ingest, int64_t id, struct traffic traffic)
{
    struct station *station = change(ingest, id);
    batch_add_day(&ingest->next, station, station_count_traffic(station, traffic, ingest->now_s));
}

void ingest_count(struct ingest_session *session, struct traffic traffic, int64_t now_s)
{
    session->ingest->now_s = now_s;
    if (traffic.stream_bytes || traffic.billed_bytes)
        count_traffic(session->ingest, session->station_id, traffic);
}

void ingest_disconnect(struct ingest_session *session)
{
    struct berth *berth = &session->ingest->berths[session->station_id];
    if (berth->session == session) {
        berth->session = NULL;
        change(session->ingest, session->station_id)->connected = false;
    }
    LIST_REMOVE(session, all);
    buffer_free(&session->waiting.frames);
    buffer_free(&session->committing.frames);
    free(session);
}

int64_t ingest_prune(struct ingest *ingest, int64_t before_s, int64_t id, size_t count)
{
    for (; count && (size_t)id + 1 < ingest->berth_count; count--)
        batch_add(&ingest->next, (struct batch_item){BATCH_PRUNE, ++id, .prune_before_s = before_s});
    return (size_t)id + 1 < ingest->berth_count ? id : 0;
}

size_t ingest_pending_bytes(const struct ingest *ingest)
{
    return ingest->pending_bytes + ingest->changed.size + ingest->next.count * sizeof(struct batch_item);
}

static int by_id(const void *a, const void *b)
{
    const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

void ingest_begin_commit(struct ingest *ingest)
{
    int64_t *ids = (int64_t *)ingest->changed.bytes;
    const size_t count = ingest->changed.size / sizeof *ids;
    /* In the table's order, so that each of its pages is visited once. */
    if (count)
        qsort(ids, count, sizeof *ids, by_id);
    for (size_t i = 0; i < count; i++) {
        struct berth *berth = &ingest->berths[ids[i]];
        berth->changed = false;
        batch_add(&ingest->next,
                  (struct batch_item){BATCH_STATION, ids[i], .station = station_copy(berth->working)});
        if (berth->session) {
            berth->session->committing = berth->session->waiting;
            berth->session->waiting = (struct answers){0};
        }
    }
    catalogue_add_unsaved(ingest->catalogue, &ingest->next);
    buffer_truncate(&ingest->changed, 0);
    ingest->committing = ingest->next;
    ingest->committing_blocks = ingest->next_blocks;
    ingest->next = (struct batch){0};
    ingest->next_blocks = 0;
    ingest->pending_bytes = 0;
}

void ingest_write_commit(struct ingest *ingest)
{
    ingest->written = archive_write(ingest->db, &ingest->committing, &ingest->write_error);
}

static void release_answers(struct ingest_session *session)
{
    struct answers *answers = &session->committing;
    if (answers->frames.size || answers->close)
        session->link->answer(session->context, &answers->frames, answers->close);
    buffer_free(&answers->frames);
    answers->close = false;
}

static void publish(struct ingest *ingest)
{
    for (size_t i = 0; i < ingest->committing.count; i++) {
        const struct batch_item *item = &ingest->committing.items[i];
        if (item->kind == BATCH_MODEL)
            catalogue_mark_saved(ingest->catalogue, item->model.id);
        if (item->kind != BATCH_STATION)
            continue;
        fleet_publish(ingest->fleet, item->station);
        if (ingest->berths[item->station_id].session)
            release_answers(ingest->berths[item->station_id].session);
    }
}

/* The bytes were spent and the station was heard, whatever became of its blocks. */
static void roll_back_station(struct ingest *ingest, int64_t id)
{
    struct berth *berth = &ingest->berths[id];
    drop_session(berth);
    struct station *lost = berth->working;
    const struct station *committed = fleet_find(ingest->fleet, lost->name);
    struct station *station = berth->working = station_copy(committed);
    station->connected = false;
    station->connections = lost->connections;
    station->first_seen_s = lost->first_seen_s;
    station->last_seen_s = lost->last_seen_s;
    struct station *shown = station_copy(station);
    fleet_publish(ingest->fleet, shown);
    count_traffic(ingest, id,
                  (struct traffic){lost->total.traffic.stream_bytes - shown->total.traffic.stream_bytes,
                                   lost->total.traffic.billed_bytes - shown->total.traffic.billed_bytes});
    station_release(shown);
    station_release(committed);
    station_release(lost);
}

/* What came while the commit was being written builds on it, and goes too. */
static void roll_back(struct ingest *ingest)
{
    for (size_t i = 0; i < ingest->committing.count; i++)
        if (ingest->committing.items[i].kind == BATCH_STATION)
            change(ingest, ingest->committing.items[i].station_id);
    batch_free(&ingest->next);
    ingest->next_blocks = 0;
    ingest->pending_bytes = 0;
    for (size_t i = 0; i < ingest->changed.size / sizeof(int64_t); i++)
        roll_back_station(ingest, ((const int64_t *)ingest->changed.bytes)[i]);
}

int64_t ingest_end_commit(struct ingest *ingest, struct error *err)
{
    if (ingest->written) {
        publish(ingest);
    } else {
        roll_back(ingest);
        *err = ingest->write_error;
    }
    batch_free(&ingest->committing);
    return ingest->written ? ingest->committing_blocks : -1;
}

bool ingest_commit(struct ingest *ingest, struct error *err)
{
    ingest_begin_commit(ingest);
    ingest_write_commit(ingest);
    return ingest_end_commit(ingest, err) >= 0;
}
