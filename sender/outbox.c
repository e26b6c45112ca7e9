#include "sender/outbox.h"

#include "base/crc32.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { CLOCK_LEAP_S = 5 * 365 * DAY_S }; /* more is a clock being set, not time passing */

static const struct database_schema schema = {
    .name = "sender's store",
    .application_id = 0x536c7053,
    .version = 1,
    .opening_sql = "PRAGMA cache_size = 24; PRAGMA wal_autocheckpoint = 128",
    .create_sql =
        "CREATE TABLE state (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL, checksum INTEGER NOT NULL);"
        "CREATE TABLE model (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);"
        "CREATE TABLE block (sequence INTEGER PRIMARY KEY, chain INTEGER NOT NULL, is_key INTEGER NOT NULL,"
        " last_time_s INTEGER NOT NULL, readings INTEGER NOT NULL, bytes BLOB NOT NULL,"
        " summary BLOB NOT NULL, checksum INTEGER NOT NULL)",
};

struct fresh_block {
    struct queued_block block;
    int64_t readings;
};

/* The blocks before `sequence` were acknowledged by `since_s`. */
struct ageing {
    uint64_t sequence;
    int64_t since_s;
};

struct outbox {
    char *path;
    enum database_mode mode;
    struct database *db;
    bool corrupt;

    struct queue queue;
    struct ageing ageing;
    struct buffer parts[STATE_PARTS];
    const struct buffer *model_file; /* yet to be stored */

    struct fresh_block *fresh; /* the queue's last blocks, not yet committed */
    size_t fresh_count, fresh_bytes;
    struct queued_block fetched;
};

static uint32_t block_checksum(uint64_t sequence, const struct queued_block *block)
{
    uint32_t sum = block->chain ^ (uint32_t)(2 * sequence + block->key);
    sum = chain_extend(sum, block->bytes.bytes, block->bytes.size) ^ (uint32_t)block->last_time_s;
    return chain_extend(sum, block->summary.bytes, block->summary.size);
}

static void replace_bytes(struct buffer *buffer, struct cursor bytes)
{
    buffer_truncate(buffer, 0);
    buffer_append(buffer, bytes.bytes, bytes.left);
}

static uint64_t first_fresh(const struct outbox *outbox)
{
    return outbox->queue.next - outbox->fresh_count;
}

static const struct queued_block *fetch_block(void *context, uint64_t sequence)
{
    struct outbox *outbox = context;
    if (sequence >= first_fresh(outbox))
        return &outbox->fresh[sequence - first_fresh(outbox)].block;

    struct queued_block *block = &outbox->fetched;
    sqlite3_stmt *row = database_query(
        outbox->db,
        "SELECT chain, is_key, last_time_s, bytes, summary, checksum FROM block WHERE sequence = ?",
        VALUES(sql_integer((int64_t)sequence)));
    if (database_next(outbox->db, row)) {
        block->chain = (uint32_t)sqlite3_column_int64(row, 0);
        block->key = sqlite3_column_int(row, 1) != 0;
        block->last_time_s = sqlite3_column_int64(row, 2);
        replace_bytes(&block->bytes, database_column_bytes(row, 3));
        replace_bytes(&block->summary, database_column_bytes(row, 4));
        bool sound = sqlite3_column_int64(row, 5) == block_checksum(sequence, block);
        database_done(row);
        if (sound)
            return block;
    }
    struct error ignored;
    database_check(outbox->db, &ignored);
    outbox->corrupt = true; /* a block that cannot be read would otherwise hold up all the rest for good */
    return NULL;
}

static void put_state(const struct queue *queue, struct ageing ageing, const struct buffer parts[STATE_PARTS],
                      struct buffer *out)
{
    const uint64_t marks[] = {queue->epoch, queue->first, queue->acknowledged, queue->sent,
                              queue->next,  queue->chain, queue->origin,       ageing.sequence};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        buffer_put_varint(out, marks[i]);
    buffer_put_signed(out, ageing.since_s);
    for (size_t i = 0; i < STATE_PARTS; i++) {
        buffer_put_varint(out, parts[i].size);
        buffer_append(out, buffer_text(&parts[i]), parts[i].size);
    }
}

static bool take_state(struct outbox *outbox, struct cursor in)
{
    struct queue *queue = &outbox->queue;
    queue->epoch = cursor_varint(&in);
    queue->first = cursor_varint(&in);
    queue->acknowledged = cursor_varint(&in);
    queue->sent = cursor_varint(&in);
    queue->next = cursor_varint(&in);
    queue->chain = (uint32_t)cursor_varint(&in);
    queue->origin = (uint32_t)cursor_varint(&in);
    outbox->ageing.sequence = cursor_varint(&in);
    outbox->ageing.since_s = cursor_signed(&in);
    for (size_t i = 0; i < STATE_PARTS; i++) {
        size_t size = (size_t)cursor_varint(&in);
        const uint8_t *bytes = cursor_take(&in, size);
        if (bytes)
            buffer_append(&outbox->parts[i], bytes, size);
    }
    return !in.failed;
}

static bool load(struct outbox *outbox, struct error *err)
{
    struct database *db = outbox->db;
    bool sound = true;
    database_begin(db);
    sqlite3_stmt *row = database_query(db, "SELECT bytes, checksum FROM state", NULL);
    if (database_next(db, row)) {
        struct cursor state = database_column_bytes(row, 0);
        sound = sqlite3_column_int64(row, 1) == crc32_extend(0, state.bytes, state.left) &&
                take_state(outbox, state);
        database_done(row);
    }
    int64_t blocks = database_integer(db, "SELECT count(*) FROM block", NULL, 0);
    if (!database_commit(db, err))
        return false;
    return (sound && (uint64_t)blocks == outbox->queue.next - outbox->queue.first) ||
           FAIL(err, "%s: its content is damaged", outbox->path);
}

static void drop_fresh(struct outbox *outbox)
{
    for (size_t i = 0; i < outbox->fresh_count; i++) {
        buffer_free(&outbox->fresh[i].block.bytes);
        buffer_free(&outbox->fresh[i].block.summary);
    }
    free(outbox->fresh);
    outbox->fresh = NULL;
    outbox->fresh_count = outbox->fresh_bytes = 0;
}

static void reset(struct outbox *outbox)
{
    database_close(outbox->db);
    drop_fresh(outbox);
    for (size_t i = 0; i < STATE_PARTS; i++)
        buffer_free(&outbox->parts[i]);
    outbox->db = NULL;
    outbox->corrupt = false;
    outbox->ageing = (struct ageing){0};
    outbox->queue = (struct queue){.epoch = dispatch_draw_epoch(), .fetch = fetch_block, .context = outbox};
}

static bool has_content(const char *path)
{
    enum { EMPTY_DATABASE_BYTES = 4096 };
    struct stat status;
    return stat(path, &status) == 0 && status.st_size > EMPTY_DATABASE_BYTES;
}

static enum database_fault attach(struct outbox *outbox, struct error *err)
{
    enum database_fault fault;
    outbox->db = database_open(outbox->path, &schema, outbox->mode, &fault, err);
    if (fault == DATABASE_FULL && outbox->mode != DATABASE_READ)
        outbox->db = database_open(outbox->path, &schema, DATABASE_SOLE, &fault, err);
    if (outbox->db && !load(outbox, err))
        return database_fault(outbox->db) == DATABASE_FULL ? DATABASE_FULL : DATABASE_CORRUPT;
    return fault;
}

struct outbox *outbox_open(const char *folder, enum database_mode mode, struct error *err)
{
    struct outbox *outbox = allocate(1, sizeof *outbox);
    outbox->path = path_join(folder, "sender.db");
    outbox->mode = mode;
    reset(outbox);
    enum database_fault fault = attach(outbox, err);
    bool ok = fault == DATABASE_SOUND;
    if (mode != DATABASE_READ && fault == DATABASE_CORRUPT) {
        log_error("%s", err->message);
        ok = outbox_replace(outbox, err);
    } else if (mode != DATABASE_READ && fault == DATABASE_FULL && !has_content(outbox->path)) {
        reset(outbox); /* each commit tries again to make the store */
        ok = true;
    }
    if (ok)
        return outbox;
    outbox_close(outbox);
    return NULL;
}

void outbox_close(struct outbox *outbox)
{
    if (!outbox)
        return;
    reset(outbox);
    buffer_free(&outbox->fetched.bytes);
    buffer_free(&outbox->fetched.summary);
    free(outbox->path);
    free(outbox);
}

bool outbox_replace(struct outbox *outbox, struct error *err)
{
    reset(outbox);
    if (!database_set_aside(outbox->path, err))
        return false;
    log_error("the store is corrupt and was moved to %s.corrupt; rebuilding from the input and the "
              "receiver's position",
              outbox->path);
    return true;
}

bool outbox_is_corrupt(const struct outbox *outbox)
{
    return outbox->corrupt;
}

struct queue *outbox_queue(struct outbox *outbox)
{
    return &outbox->queue;
}

struct database *outbox_database(struct outbox *outbox)
{
    return outbox->db;
}

struct cursor outbox_part(const struct outbox *outbox, enum state_part part)
{
    return (struct cursor){(const uint8_t *)buffer_text(&outbox->parts[part]), outbox->parts[part].size,
                           false};
}

bool outbox_read_model(struct outbox *outbox, struct buffer *file)
{
    sqlite3_stmt *row = database_query(outbox->db, "SELECT bytes FROM model", NULL);
    if (database_next(outbox->db, row)) {
        replace_bytes(file, database_column_bytes(row, 0));
        database_done(row);
    }
    struct error ignored;
    return database_check(outbox->db, &ignored) && file->size > 0;
}

void outbox_set_model(struct outbox *outbox, const struct buffer *file)
{
    outbox->model_file = file;
}

void outbox_push(struct outbox *outbox, const struct block_summary *block, struct buffer *bytes,
                 struct buffer *summary)
{
    struct queue *queue = &outbox->queue;
    if ((outbox->fresh_count & (outbox->fresh_count - 1)) == 0)
        outbox->fresh = reallocate(outbox->fresh, MAX(2 * outbox->fresh_count, 1), sizeof *outbox->fresh);
    outbox->fresh[outbox->fresh_count++] = (struct fresh_block){
        {queue->chain, block->key, block->last_time_s, *bytes, *summary}, (int64_t)block->readings};
    outbox->fresh_bytes += sizeof *outbox->fresh + bytes->capacity + summary->capacity;
    queue->chain = chain_extend(queue->chain, bytes->bytes, bytes->size);
    queue->next++;
    queue->key_wanted &= !block->key;
    *bytes = *summary = (struct buffer){0};
}

bool outbox_has_uncommitted(const struct outbox *outbox)
{
    return outbox->fresh_count > 0;
}

bool outbox_is_full(const struct outbox *outbox)
{
    return outbox->fresh_bytes >= OUTBOX_MEMORY_BYTES;
}

static void insert_fresh(struct outbox *outbox)
{
    for (size_t i = 0; i < outbox->fresh_count; i++) {
        const struct queued_block *block = &outbox->fresh[i].block;
        uint64_t sequence = first_fresh(outbox) + i;
        /* A commit that reported failure may have reached the disk all the same. */
        database_run(outbox->db, "REPLACE INTO block VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                     VALUES(sql_integer((int64_t)sequence), sql_integer(block->chain),
                            sql_integer(block->key), sql_integer(block->last_time_s),
                            sql_integer(outbox->fresh[i].readings),
                            sql_blob(block->bytes.bytes, block->bytes.size),
                            sql_blob(block->summary.bytes, block->summary.size),
                            sql_integer(block_checksum(sequence, block))));
    }
}

/* Deletes up to a key block, so that what is left can be joined. */
static void retire_blocks(struct database *db, struct queue *queue, struct ageing *ageing, int64_t now_s)
{
    int64_t age_s = now_s - ageing->since_s;
    ageing->sequence = MIN(ageing->sequence, queue->acknowledged);
    if (age_s >= 0 && age_s < OUTBOX_KEEP_S)
        return;
    if (age_s >= 0 && age_s < CLOCK_LEAP_S) {
        queue->first = (uint64_t)database_integer(
            db, "SELECT sequence FROM block WHERE sequence <= ? AND is_key ORDER BY sequence DESC LIMIT 1",
            VALUES(sql_integer((int64_t)ageing->sequence)), (int64_t)queue->first);
        database_run(db, "DELETE FROM block WHERE sequence < ?", VALUES(sql_integer((int64_t)queue->first)));
    }
    *ageing = (struct ageing){queue->acknowledged, now_s};
}

static bool create_store(struct outbox *outbox, struct error *err)
{
    struct outbox made = {.path = outbox->path, .mode = outbox->mode};
    bool ok = attach(&made, err) == DATABASE_SOUND;
    if (ok && made.queue.epoch != 0)
        ok = FAIL(err, "%s was not readable at the start, but holds a queue: restart the sender",
                  outbox->path);
    if (ok) {
        outbox->db = made.db;
        made.db = NULL;
    }
    reset(&made);
    return ok;
}

bool outbox_commit(struct outbox *outbox, const struct buffer parts[STATE_PARTS], int64_t now_s,
                   struct error *err)
{
    if (!outbox->db && !create_store(outbox, err))
        return false;
    struct database *db = outbox->db;
    struct queue queue = outbox->queue;
    struct ageing ageing = outbox->ageing;
    struct buffer state = {0};

    database_begin(db);
    insert_fresh(outbox);
    retire_blocks(db, &queue, &ageing, now_s);
    if (outbox->model_file)
        database_run(db, "REPLACE INTO model VALUES (1, ?)",
                     VALUES(sql_blob(outbox->model_file->bytes, outbox->model_file->size)));
    put_state(&queue, ageing, parts, &state);
    database_run(
        db, "REPLACE INTO state VALUES (1, ?, ?)",
        VALUES(sql_blob(state.bytes, state.size), sql_integer(crc32_extend(0, state.bytes, state.size))));
    buffer_free(&state);
    if (!database_commit(db, err)) {
        outbox->corrupt |= database_fault(db) == DATABASE_CORRUPT;
        if (database_fault(db) == DATABASE_FULL)
            database_shrink_log(db);
        return false;
    }
    outbox->queue = queue;
    outbox->ageing = ageing;
    outbox->model_file = NULL;
    drop_fresh(outbox);
    return true;
}

int64_t outbox_readings_from(struct outbox *outbox, uint64_t sequence)
{
    int64_t readings = 0;
    if (outbox->db) {
        struct error ignored;
        readings = database_integer(outbox->db, "SELECT sum(readings) FROM block WHERE sequence >= ?",
                                    VALUES(sql_integer((int64_t)sequence)), 0);
        database_check(outbox->db, &ignored);
    }
    for (size_t i = 0; i < outbox->fresh_count; i++)
        readings += first_fresh(outbox) + i >= sequence ? outbox->fresh[i].readings : 0;
    return readings;
}
