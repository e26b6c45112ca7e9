/* What both daemons need of SQLite: a versioned file in WAL mode whose commits survive a power cut.
 *
 * Failures are sticky, so that a run of statements is checked once. After one fails the rest do nothing,
 * until database_commit() or database_check() reports it:
 *
 *     database_begin(db);
 *     database_run(db, "INSERT INTO block VALUES (?, ?)", VALUES(sql_integer(7), sql_blob(bytes, size)));
 *     if (!database_commit(db, err)) ...
 *
 * One thread at a time may use a database. A file has one writer and any number of readers. */
#pragma once

#include "base/buffer.h"

#include <sqlite3.h>

enum database_fault {
    DATABASE_SOUND,
    DATABASE_FULL,    /* try again later */
    DATABASE_CORRUPT, /* close it, database_set_aside(), and open a new one */
    DATABASE_FAILED,  /* anything else, such as permissions, an I/O error or a later version */
};

struct database_schema {
    const char *name;       /* for messages: "sender's store" */
    int32_t application_id; /* tells the daemons' files apart */
    int version;
    const char *create_sql;
    const char *opening_sql; /* pragmas for each connection, or NULL */
};

enum database_mode {
    DATABASE_WRITE,    /* creates the file when missing */
    DATABASE_VERIFY,   /* the same, after reading all of it to check its structure */
    DATABASE_SOLE,     /* as DATABASE_VERIFY, shutting readers out, and so able to open on a full disk */
    DATABASE_READ,     /* beside a writer, or without one */
    DATABASE_UNSYNCED, /* as DATABASE_WRITE with no fsync, for simulations */
};

struct database;

/* `fault`, unless NULL, says why it failed. A later version of the schema is refused. */
struct database *database_open(const char *path, const struct database_schema *schema,
                               enum database_mode mode, enum database_fault *fault, struct error *err);
void database_close(struct database *db);

/* Renames a closed file and its log, replacing what is there. The file need not exist. */
bool database_move(const char *from, const char *to, struct error *err);

/* Moves it to PATH.corrupt. */
bool database_set_aside(const char *path, struct error *err);

/* A consistent copy, written atomically, also while another process writes. */
bool database_backup(struct database *db, const char *path, struct error *err);

/* A statement's parameter. Text and bytes are not copied, and must last until the statement is done. */
struct sql_value {
    int type; /* SQLITE_INTEGER and so on; 0 ends a list */
    int64_t integer;
    double real;
    const void *bytes;
    size_t size;
};

struct sql_value sql_integer(int64_t value);
struct sql_value sql_text(const char *text); /* NULL gives SQL's NULL */
struct sql_value sql_blob(const void *bytes, size_t size);
struct sql_value sql_null(void);

#define VALUES(...) ((const struct sql_value[]){__VA_ARGS__, {0}})

/* `sql` is one statement and a string constant: it is prepared once and found again by its address. `values`
 * may be NULL. */
void database_run(struct database *db, const char *sql, const struct sql_value *values);

/* for (sqlite3_stmt *row = database_query(...); database_next(db, row);) reads with sqlite3_column_*().
 * Leaving before the end needs database_done(). A failure looks like no more rows. */
sqlite3_stmt *database_query(struct database *db, const char *sql, const struct sql_value *values);
bool database_next(struct database *db, sqlite3_stmt *row);
void database_done(sqlite3_stmt *row);

/* The first column of the first row, or `otherwise` if there is none or it is NULL. */
int64_t database_integer(struct database *db, const char *sql, const struct sql_value *values,
                         int64_t otherwise);

/* A blob column, valid until the next row. */
struct cursor database_column_bytes(sqlite3_stmt *row, int column);

/* On a reader, this holds one snapshot until the commit. */
void database_begin(struct database *db);

/* Either everything since database_begin() is on disk, or it is rolled back and this fails. */
bool database_commit(struct database *db, struct error *err);
void database_roll_back(struct database *db);

/* Reports and clears a failure outside a transaction. */
bool database_check(struct database *db, struct error *err);

/* The kind of the failure reported last. */
enum database_fault database_fault(const struct database *db);

/* Moves the log into the file and gives its space back, which may make room on a full disk. */
void database_shrink_log(struct database *db);

/* For tests. `inject` is asked before each write and each commit, and returns SQLITE_OK or the failure to
 * pretend, such as SQLITE_FULL. */
typedef int database_injector(void *context);
void database_inject(struct database *db, database_injector *inject, void *context);
