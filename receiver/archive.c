#include "receiver/archive.h"

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

static const struct database_schema schema = {
    .name = "receiver's store",
    .application_id = 0x534c5052, /* SLPR */
    .version = 1,
    .create_sql =
        "CREATE TABLE station (id INTEGER PRIMARY KEY, name TEXT NOT NULL, state BLOB NOT NULL,"
        "  checksum INTEGER NOT NULL);"
        "CREATE TABLE model (id INTEGER PRIMARY KEY, file BLOB NOT NULL);"
        "CREATE TABLE segment (station INTEGER NOT NULL, number INTEGER NOT NULL, model INTEGER NOT NULL,"
        "  readings INTEGER NOT NULL, low_s INTEGER NOT NULL, high_s INTEGER NOT NULL,"
        "  served_s INTEGER NOT NULL, dated_s INTEGER NOT NULL, bytes BLOB NOT NULL, checksum INTEGER NOT "
        "NULL);"
        /* Searches read this alone. Times need not rise, so they filter and do not order. */
        "CREATE INDEX segment_search ON segment (station, number, low_s, high_s, served_s, dated_s, model);"
        /* A day may have several rows, which add up. The serial keeps a snapshot from counting one of its
         * open days again once that is written. */
        "CREATE TABLE day (station INTEGER NOT NULL, day INTEGER NOT NULL, serial INTEGER NOT NULL,"
        "  tally BLOB NOT NULL, PRIMARY KEY (station, day, serial)) WITHOUT ROWID;"
        "CREATE TABLE gap (station INTEGER NOT NULL, start_s INTEGER, end_s INTEGER NOT NULL,"
        "  lost_blocks INTEGER NOT NULL, noticed_s INTEGER NOT NULL);"
        "CREATE INDEX gap_search ON gap (station);",
};

char *archive_path(const char *state_folder)
{
    return path_join(state_folder, "receiver.db");
}

struct database *archive_open_file(const char *path, enum database_mode mode, enum database_fault *fault,
                                   struct error *err)
{
    return database_open(path, &schema, mode, fault, err);
}

struct database *archive_open(const char *state_folder, enum database_mode mode, enum database_fault *fault,
                              struct error *err)
{
    char *path = archive_path(state_folder);
    struct database *db = archive_open_file(path, mode, fault, err);
    free(path);
    return db;
}

static int64_t checksum(const uint8_t *bytes, size_t size)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256(bytes, size, digest);
    int32_t head;
    memcpy(&head, digest, sizeof head);
    return head;
}

/* The bytes of a column that the next column is the checksum of; `failed` if they do not match. */
static struct cursor checked_column(sqlite3_stmt *row, int column)
{
    struct cursor in = database_column_bytes(row, column);
    in.failed = checksum(in.bytes, in.left) != sqlite3_column_int64(row, column + 1);
    return in;
}

static void write_station(struct database *db, const struct station *station, struct buffer *scratch)
{
    station_save(station, scratch);
    database_run(db,
                 "INSERT INTO station VALUES (?, ?, ?, ?)"
                 " ON CONFLICT DO UPDATE SET state = excluded.state, checksum = excluded.checksum",
                 VALUES(sql_integer(station->id), sql_text(station->name),
                        sql_blob(scratch->bytes, scratch->size),
                        sql_integer(checksum(scratch->bytes, scratch->size))));
}

static void write_segment(struct database *db, const struct batch_item *item)
{
    const struct segment *segment = &item->sealed.segment;
    database_run(db, "INSERT INTO segment VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 VALUES(sql_integer(item->station_id), sql_integer(item->sealed.number),
                        sql_integer((int64_t)segment->model_id), sql_integer((int64_t)segment->readings),
                        sql_integer(segment->low_s), sql_integer(segment->high_s),
                        sql_integer(segment->first_served_s), sql_integer(item->sealed.dated_s),
                        sql_blob(segment->bytes.bytes, segment->bytes.size),
                        sql_integer(checksum(segment->bytes.bytes, segment->bytes.size))));
}

static void prune(struct database *db, int64_t station_id, int64_t before_s)
{
    database_run(db, "DELETE FROM segment WHERE station = ? AND dated_s < ?",
                 VALUES(sql_integer(station_id), sql_integer(before_s)));
    database_run(db, "DELETE FROM day WHERE station = ? AND day < ?",
                 VALUES(sql_integer(station_id), sql_integer(floor_divide(before_s, DAY_S))));
    database_run(db, "DELETE FROM gap WHERE station = ? AND noticed_s < ?",
                 VALUES(sql_integer(station_id), sql_integer(before_s)));
}

static void write_item(struct database *db, const struct batch_item *item, struct buffer *scratch)
{
    const struct sql_value station = sql_integer(item->station_id);
    buffer_truncate(scratch, 0);
    switch (item->kind) {
    case BATCH_STATION:
        write_station(db, item->station, scratch);
        break;
    case BATCH_SEGMENT:
        write_segment(db, item);
        break;
    case BATCH_DAY:
        tally_save(&item->closed.tally, scratch);
        database_run(db, "INSERT OR REPLACE INTO day VALUES (?, ?, ?, ?)",
                     VALUES(station, sql_integer(item->closed.tally.day), sql_integer(item->closed.serial),
                            sql_blob(scratch->bytes, scratch->size)));
        break;
    case BATCH_GAP:
        database_run(db, "INSERT INTO gap VALUES (?, ?, ?, ?, ?)",
                     VALUES(station, item->gap.has_start ? sql_integer(item->gap.start_s) : sql_null(),
                            sql_integer(item->gap.end_s), sql_integer((int64_t)item->gap.lost_blocks),
                            sql_integer(item->gap.noticed_s)));
        break;
    case BATCH_MODEL:
        database_run(db, "INSERT OR REPLACE INTO model VALUES (?, ?)",
                     VALUES(sql_integer((int64_t)item->model.id),
                            sql_blob(item->model.file->bytes, item->model.file->size)));
        break;
    case BATCH_PRUNE:
        prune(db, item->station_id, item->prune_before_s);
        break;
    }
}

bool archive_write(struct database *db, const struct batch *batch, struct error *err)
{
    struct buffer scratch = {0};
    database_begin(db);
    for (size_t i = 0; i < batch->count; i++)
        write_item(db, &batch->items[i], &scratch);
    buffer_free(&scratch);
    return database_commit(db, err);
}

bool archive_forget(struct database *db, const char *name, struct error *err)
{
    const int64_t id =
        database_integer(db, "SELECT id FROM station WHERE name = ?", VALUES(sql_text(name)), 0);
    if (!id)
        return database_check(db, err) && FAIL(err, "the store has no station named '%s'", name);
    database_begin(db);
    prune(db, id, INT64_MAX);
    database_run(db, "DELETE FROM station WHERE id = ?", VALUES(sql_integer(id)));
    return database_commit(db, err);
}

/* The position is in no epoch that a sender has, so the sender joins afresh at its time. */
static struct station *rebuild_station(struct database *db, const char *name, int64_t id)
{
    struct station *station = station_create(name, id);
    sqlite3_stmt *row = database_query(db,
                                       "SELECT max(number) + 1, sum(readings), max(high_s) FILTER (WHERE "
                                       "high_s <= ?) FROM segment WHERE station = ?",
                                       VALUES(sql_integer(wall_clock_s() + DAY_S), sql_integer(id)));
    while (database_next(db, row)) {
        station->segment_number = sqlite3_column_int64(row, 0);
        station->total.readings = (uint64_t)sqlite3_column_int64(row, 1);
        if (sqlite3_column_type(row, 2) != SQLITE_NULL)
            station->position =
                (struct position){.epoch = 1, .has_time = true, .last_time_s = sqlite3_column_int64(row, 2)};
    }
    station->closed_days =
        database_integer(db, "SELECT max(serial) + 1 FROM day WHERE station = ?", VALUES(sql_integer(id)), 0);
    return station;
}

static struct station *load_station(struct database *db, sqlite3_stmt *row, model_finder *find, void *context,
                                    struct error *err)
{
    const int64_t id = sqlite3_column_int64(row, 0);
    const char *name = (const char *)sqlite3_column_text(row, 1);
    if (!name || !station_name_check(name, err) || id < 1 || id > ARCHIVE_MAX_STATIONS) {
        log_error("ignoring a station whose name or number is damaged in the store");
        return NULL;
    }
    struct station *station = station_create(name, id);
    struct cursor in = checked_column(row, 2);
    if (in.failed ? FAIL(err, "its checksum is wrong") : station_restore(station, &in, find, context, err))
        return station;
    log_error("%s: the station's state in the store is damaged, and its sender will supply it again (%s)",
              name, err->message);
    station_release(station);
    return rebuild_station(db, name, id);
}

bool archive_load_stations(struct database *db, model_finder *find,
                           void (*take)(void *context, struct station *station), void *context,
                           struct error *err)
{
    sqlite3_stmt *row = database_query(db, "SELECT id, name, state, checksum FROM station ORDER BY id", NULL);
    while (database_next(db, row)) {
        struct station *station = load_station(db, row, find, context, err);
        if (station)
            take(context, station);
    }
    return database_check(db, err);
}

bool archive_read_model(struct database *db, uint64_t id, struct buffer *file, struct error *err)
{
    sqlite3_stmt *row =
        database_query(db, "SELECT file FROM model WHERE id = ?", VALUES(sql_integer((int64_t)id)));
    while (database_next(db, row)) {
        const struct cursor in = database_column_bytes(row, 0);
        buffer_append(file, in.bytes, in.left);
    }
    return database_check(db, err);
}

#define SEARCH_SQL                                                                                           \
    " FROM segment WHERE station = ? AND number >= ? AND number < ? AND high_s >= ? AND low_s <= ?"
#define SEARCH_VALUES(search)                                                                                \
    VALUES(sql_integer((search)->station->id), sql_integer((search)->number),                                \
           sql_integer((search)->station->segment_number), sql_integer((search)->from_s),                    \
           sql_integer((search)->to_s))

bool archive_read_segment(struct database *db, struct segment_search *search, struct segment *segment,
                          struct error *err)
{
    sqlite3_stmt *row = database_query(
        db, "SELECT number, model, bytes, checksum, low_s, high_s" SEARCH_SQL " ORDER BY number LIMIT 1",
        SEARCH_VALUES(search));
    search->number = search->station->segment_number;
    struct cursor in = {0};
    while (database_next(db, row)) {
        search->number = sqlite3_column_int64(row, 0);
        segment->model_id = (uint64_t)sqlite3_column_int64(row, 1);
        in = checked_column(row, 2);
        segment->low_s = sqlite3_column_int64(row, 4);
        segment->high_s = sqlite3_column_int64(row, 5);
        buffer_truncate(&segment->bytes, 0);
        buffer_append(&segment->bytes, in.bytes, in.left);
    }
    if (!database_check(db, err))
        return false;
    return !in.failed ||
           FAIL(err,
                "the history from %s to %s is damaged in the store; ask for other times, or restore a backup",
                format_time(segment->low_s).text, format_time(segment->high_s).text);
}

bool archive_list_models(struct database *db, const struct segment_search *search, struct buffer *ids,
                         struct error *err)
{
    sqlite3_stmt *row = database_query(db, "SELECT DISTINCT model" SEARCH_SQL, SEARCH_VALUES(search));
    while (database_next(db, row)) {
        const uint64_t id = (uint64_t)sqlite3_column_int64(row, 0);
        buffer_append(ids, &id, sizeof id);
    }
    return database_check(db, err);
}

int64_t archive_segment_served_at(struct database *db, const struct station *station, int64_t time_s)
{
    return database_integer(
        db,
        "SELECT number FROM segment WHERE station = ? AND number < ? AND served_s <= ? ORDER BY number DESC "
        "LIMIT 1",
        VALUES(sql_integer(station->id), sql_integer(station->segment_number), sql_integer(time_s)), 0);
}

/* Into a list that is newest first and has room for one more. */
static void merge_day(struct day_list *list, const struct tally *day)
{
    size_t place = list->count;
    while (place && list->days[place - 1].day <= day->day)
        place--;
    if (place == list->count || list->days[place].day != day->day) {
        for (size_t i = list->count++; i > place; i--)
            list->days[i] = list->days[i - 1];
        list->days[place] = (struct tally){.day = day->day};
    }
    tally_add(&list->days[place], day);
}

bool archive_read_days(struct database *db, const struct station *station, int64_t first_day,
                       int64_t last_day, size_t limit, struct day_list *list, struct error *err)
{
    *list = (struct day_list){allocate(limit + 3, sizeof *list->days), 0};
    sqlite3_stmt *row = database_query(
        db,
        "SELECT tally FROM day WHERE station = ? AND day BETWEEN ? AND ? AND serial < ? ORDER BY day DESC",
        VALUES(sql_integer(station->id), sql_integer(first_day), sql_integer(last_day),
               sql_integer(station->closed_days)));
    while (database_next(db, row)) {
        struct cursor in = database_column_bytes(row, 0);
        struct tally day;
        tally_restore(&day, &in);
        merge_day(list, &day);
        if (list->count > limit) {
            database_done(row);
            break;
        }
    }
    const struct tally *open_days[] = {&station->reading_day, &station->traffic_day};
    for (size_t i = 0; i < COUNT_OF(open_days); i++)
        if (!tally_is_empty(open_days[i]) && open_days[i]->day >= first_day && open_days[i]->day <= last_day)
            merge_day(list, open_days[i]);
    list->count = MIN(list->count, limit);
    for (size_t i = 0; i < list->count / 2; i++) {
        const struct tally newer = list->days[i];
        list->days[i] = list->days[list->count - 1 - i];
        list->days[list->count - 1 - i] = newer;
    }
    return database_check(db, err);
}

bool archive_read_gaps(struct database *db, const struct station *station, size_t limit,
                       struct gap_list *list, struct error *err)
{
    limit = (size_t)MIN(limit, station->gaps);
    *list = (struct gap_list){allocate(limit + 1, sizeof *list->gaps), 0};
    sqlite3_stmt *row = database_query(db,
                                       "SELECT start_s, end_s, lost_blocks, noticed_s FROM gap WHERE station "
                                       "= ? ORDER BY rowid DESC LIMIT ?",
                                       VALUES(sql_integer(station->id), sql_integer((int64_t)limit)));
    while (database_next(db, row))
        list->gaps[list->count++] = (struct gap){
            .has_start = sqlite3_column_type(row, 0) != SQLITE_NULL,
            .start_s = sqlite3_column_int64(row, 0),
            .end_s = sqlite3_column_int64(row, 1),
            .lost_blocks = (uint64_t)sqlite3_column_int64(row, 2),
            .noticed_s = sqlite3_column_int64(row, 3),
        };
    return database_check(db, err);
}
