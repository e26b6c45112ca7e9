#include "store/database.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUSY_TIMEOUT_MS = 5000 };

struct statement {
    const char *sql;
    sqlite3_stmt *prepared;
};

struct database {
    sqlite3 *handle;
    char *path;
    struct statement *statements;
    size_t statement_count;
    bool failed; /* and not yet reported */
    enum database_fault fault;
    struct error failure;
    database_injector *inject;
    void *inject_context;
};

static enum database_fault fault_of(const struct database *db, int code)
{
    int primary = code & 0xff, cause = sqlite3_system_errno(db->handle);
    /* Nothing stored comes near SQLite's limit, so only a garbled length is too big. */
    if (primary == SQLITE_TOOBIG || primary == SQLITE_CORRUPT || primary == SQLITE_NOTADB ||
        code == SQLITE_IOERR_CORRUPTFS)
        return DATABASE_CORRUPT;
    bool no_room = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    if (primary == SQLITE_FULL || code == SQLITE_IOERR_SHMSIZE ||
        (no_room && (primary == SQLITE_IOERR || primary == SQLITE_CANTOPEN)))
        return DATABASE_FULL;
    return DATABASE_FAILED;
}

/* Keeps the first failure. Returns whether `code` is a success. */
static bool note(struct database *db, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return true;
    if (db->failed)
        return false;
    db->failed = true;
    db->fault = fault_of(db, code);
    const char *reason =
        code == sqlite3_extended_errcode(db->handle) ? sqlite3_errmsg(db->handle) : sqlite3_errstr(code);
    if (db->fault == DATABASE_FULL)
        reason = "the disk is full";
    else if ((code & 0xff) == SQLITE_CANTOPEN && sqlite3_system_errno(db->handle) != 0)
        reason = strerror(sqlite3_system_errno(db->handle));
    error_set(&db->failure, STATUS_FAILED, "%s: %s", db->path, reason);
    return false;
}

static void execute(struct database *db, const char *script)
{
    if (!db->failed)
        note(db, sqlite3_exec(db->handle, script, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(struct database *db, const char *sql)
{
    for (size_t i = 0; i < db->statement_count; i++)
        if (db->statements[i].sql == sql)
            return db->statements[i].prepared;
    sqlite3_stmt *prepared;
    if (!note(db, sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &prepared, NULL)))
        return NULL;
    db->statements = reallocate(db->statements, db->statement_count + 1, sizeof *db->statements);
    db->statements[db->statement_count++] = (struct statement){sql, prepared};
    return prepared;
}

static int bind(sqlite3_stmt *statement, int index, const struct sql_value *value)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, index, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, index, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, index, value->bytes, -1, SQLITE_STATIC);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, index, value->bytes, value->size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

struct sql_value sql_integer(int64_t value)
{
    return (struct sql_value){SQLITE_INTEGER, .integer = value};
}

struct sql_value sql_text(const char *text)
{
    return (struct sql_value){SQLITE_TEXT, .bytes = text};
}

struct sql_value sql_blob(const void *bytes, size_t size)
{
    /* SQLite takes a null pointer for NULL, and an empty blob is not that. */
    return (struct sql_value){SQLITE_BLOB, .bytes = size > 0 ? bytes : "", .size = size};
}

struct sql_value sql_null(void)
{
    return (struct sql_value){.type = SQLITE_NULL};
}

sqlite3_stmt *database_query(struct database *db, const char *sql, const struct sql_value *values)
{
    sqlite3_stmt *statement = db->failed ? NULL : prepare(db, sql);
    if (!statement)
        return NULL;
    sqlite3_reset(statement);
    if (db->inject && !sqlite3_stmt_readonly(statement) && !note(db, db->inject(db->inject_context)))
        return NULL;
    for (int i = 0; values && values[i].type != 0; i++)
        if (!note(db, bind(statement, i + 1, &values[i])))
            return NULL;
    return statement;
}

bool database_next(struct database *db, sqlite3_stmt *row)
{
    int code = row && !db->failed ? sqlite3_step(row) : SQLITE_DONE;
    if (code == SQLITE_ROW)
        return true;
    note(db, code);
    database_done(row);
    return false;
}

void database_done(sqlite3_stmt *row)
{
    sqlite3_reset(row);
}

void database_run(struct database *db, const char *sql, const struct sql_value *values)
{
    sqlite3_stmt *statement = database_query(db, sql, values);
    while (database_next(db, statement))
        ;
}

int64_t database_integer(struct database *db, const char *sql, const struct sql_value *values,
                         int64_t otherwise)
{
    sqlite3_stmt *row = database_query(db, sql, values);
    if (!database_next(db, row))
        return otherwise;
    int64_t value = sqlite3_column_type(row, 0) == SQLITE_NULL ? otherwise : sqlite3_column_int64(row, 0);
    database_done(row);
    return value;
}

struct cursor database_column_bytes(sqlite3_stmt *row, int column)
{
    const uint8_t *bytes = sqlite3_column_blob(row, column);
    if (!bytes)
        return (struct cursor){.bytes = (const uint8_t *)""};
    return (struct cursor){.bytes = bytes, .left = (size_t)sqlite3_column_bytes(row, column)};
}

void database_begin(struct database *db)
{
    database_run(db, "BEGIN", NULL);
}

bool database_commit(struct database *db, struct error *err)
{
    if (db->inject && !db->failed)
        note(db, db->inject(db->inject_context));
    database_run(db, "COMMIT", NULL);
    if (database_check(db, err))
        return true;
    database_roll_back(db);
    return false;
}

void database_roll_back(struct database *db)
{
    for (size_t i = 0; i < db->statement_count; i++)
        sqlite3_reset(db->statements[i].prepared);
    if (!sqlite3_get_autocommit(db->handle))
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    db->failed = false;
}

bool database_check(struct database *db, struct error *err)
{
    if (!db->failed)
        return true;
    *err = db->failure;
    db->failed = false;
    return false;
}

enum database_fault database_fault(const struct database *db)
{
    return db->fault;
}

void database_shrink_log(struct database *db)
{
    sqlite3_busy_timeout(db->handle, 0); /* a long read is no reason to stall */
    sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(db->handle, BUSY_TIMEOUT_MS);
}

void database_inject(struct database *db, database_injector *inject, void *context)
{
    db->inject = inject;
    db->inject_context = context;
}

static bool check_structure(struct database *db, struct error *err)
{
    sqlite3_stmt *row = database_query(db, "PRAGMA quick_check(1)", NULL);
    if (database_next(db, row)) {
        const char *finding = (const char *)sqlite3_column_text(row, 0);
        if (!finding || strcmp(finding, "ok") != 0)
            note(db, SQLITE_CORRUPT);
        database_done(row);
    }
    if (db->failed && sqlite3_errcode(db->handle) == SQLITE_ERROR)
        db->fault = DATABASE_CORRUPT; /* a garbled table definition that still parses */
    return database_check(db, err);
}

static bool create_schema(struct database *db, const struct database_schema *schema, struct error *err)
{
    char *stamp = text_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                              (int)schema->application_id, schema->version);
    database_begin(db);
    execute(db, schema->create_sql);
    execute(db, stamp);
    free(stamp);
    return database_commit(db, err);
}

static bool set_up(struct database *db, const struct database_schema *schema, enum database_mode mode,
                   struct error *err)
{
    sqlite3_extended_result_codes(db->handle, 1);
    sqlite3_busy_timeout(db->handle, BUSY_TIMEOUT_MS);
    if (mode == DATABASE_SOLE)
        execute(db, "PRAGMA locking_mode = EXCLUSIVE");
    execute(db, mode == DATABASE_UNSYNCED ? "PRAGMA synchronous = OFF" : "PRAGMA synchronous = FULL");
    if (schema->opening_sql)
        execute(db, schema->opening_sql);
    int64_t application_id = database_integer(db, "PRAGMA application_id", NULL, 0);
    int64_t version = database_integer(db, "PRAGMA user_version", NULL, 0);
    bool empty = database_integer(db, "SELECT count(*) FROM sqlite_schema", NULL, 0) == 0;
    if (!database_check(db, err))
        return false;

    bool foreign = !empty && application_id != schema->application_id;
    db->fault = foreign ? DATABASE_CORRUPT : DATABASE_FAILED;
    if (foreign || (empty && mode == DATABASE_READ))
        return FAIL(err, "%s is not a %s", db->path, schema->name);
    if (!empty && version != schema->version)
        return FAIL(err, "%s has version %lld of the %s, and this program reads version %d: upgrade Slipcast",
                    db->path, (long long)version, schema->name, schema->version);
    if (mode == DATABASE_READ)
        return true;
    if (!empty && (mode == DATABASE_VERIFY || mode == DATABASE_SOLE) && !check_structure(db, err))
        return false;
    if (sqlite3_db_readonly(db->handle, "main"))
        return FAIL(err, "cannot write to %s: check its owner and permissions", db->path);
    execute(db,
            "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216; PRAGMA temp_store = MEMORY");
    return empty ? create_schema(db, schema, err) : database_check(db, err);
}

/* Takes a failure to open as the first sticky one. */
static struct database *attach(const char *path, int flags)
{
    struct database *db = allocate(1, sizeof *db);
    db->path = duplicate_text(path);
    /* SQLite would read a relative path that starts with "file:" as a URI. */
    char *plain = text_printf("%s%s", path[0] == '/' ? "" : "./", path);
    note(db, sqlite3_open_v2(plain, &db->handle, flags | SQLITE_OPEN_NOMUTEX, NULL));
    free(plain);
    return db;
}

struct database *database_open(const char *path, const struct database_schema *schema,
                               enum database_mode mode, enum database_fault *fault, struct error *err)
{
    struct database *db = attach(path, mode == DATABASE_READ ? SQLITE_OPEN_READONLY
                                                             : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    bool ok = database_check(db, err) && set_up(db, schema, mode, err);
    if (ok)
        db->fault = DATABASE_SOUND;
    if (fault)
        *fault = db->fault;
    if (ok)
        return db;
    database_close(db);
    return NULL;
}

void database_close(struct database *db)
{
    if (!db)
        return;
    for (size_t i = 0; i < db->statement_count; i++)
        sqlite3_finalize(db->statements[i].prepared);
    sqlite3_close(db->handle);
    free(db->statements);
    free(db->path);
    free(db);
}

bool database_move(const char *from, const char *to, struct error *err)
{
    /* The log goes first: left behind by a power cut, it would be replayed into the next file of that name.
     */
    static const char *const suffixes[] = {"-shm", "-wal", ""};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(suffixes); i++) {
        char *old_path = text_printf("%s%s", from, suffixes[i]),
             *new_path = text_printf("%s%s", to, suffixes[i]);
        if (suffixes[i][0])
            unlink(new_path);
        if (rename(old_path, new_path) != 0 && errno != ENOENT)
            ok = FAIL(err, "cannot move %s to %s: %s", old_path, new_path, strerror(errno));
        free(old_path);
        free(new_path);
    }
    return ok;
}

bool database_set_aside(const char *path, struct error *err)
{
    char *aside = text_printf("%s.corrupt", path);
    bool ok = database_move(path, aside, err);
    free(aside);
    return ok;
}

static bool copy_into(struct database *db, const char *path, struct error *err)
{
    struct database *copy = attach(path, SQLITE_OPEN_READWRITE);
    execute(copy, "PRAGMA synchronous = FULL");
    sqlite3_backup *backup =
        copy->failed ? NULL : sqlite3_backup_init(copy->handle, "main", db->handle, "main");
    /* One step reads one snapshot, however busy the writer is. */
    note(copy, backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR);
    note(copy, sqlite3_backup_finish(backup));
    execute(copy, "PRAGMA journal_mode = DELETE");
    bool ok = database_check(copy, err);
    database_close(copy);
    return ok;
}

static void sync_folder_of(const char *path)
{
    char *folder = text_printf("%.*s.", (int)(path_name(path) - path), path);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
    free(folder);
}

bool database_backup(struct database *db, const char *path, struct error *err)
{
    if (file_same(path, db->path))
        return FAIL(err, "%s is the store itself: name another file", path);
    char *partial = text_printf("%s.XXXXXX", path);
    int fd = mkostemp(partial, O_CLOEXEC);
    bool ok = fd >= 0 || FAIL(err, "cannot write %s: %s", path, strerror(errno));
    if (ok) {
        close(fd);
        ok = copy_into(db, partial, err) &&
             (rename(partial, path) == 0 || FAIL(err, "cannot write %s: %s", path, strerror(errno)));
        if (ok)
            sync_folder_of(path);
        else
            unlink(partial);
    }
    free(partial);
    return ok;
}
