#include "store/database.h"
#include "store/folder.h"

#include "base/file.h"
#include "support/check.h"
#include "support/scratch.h"

static const struct database_schema schema = {"test store", 42, 1, "CREATE TABLE item (bytes BLOB NOT NULL)",
                                              NULL};

static struct database *open_store(struct scratch *scratch, const char *name, enum database_mode mode)
{
    struct error err;
    struct database *db = database_open(scratch_path(scratch, name), &schema, mode, NULL, &err);
    assert_ok(db, &err);
    return db;
}

static bool add_items(struct database *db, int count, size_t size, struct error *err)
{
    static const uint8_t bytes[10000];
    database_begin(db);
    for (int i = 0; i < count; i++)
        database_run(db, "INSERT INTO item VALUES (?)", VALUES(sql_blob(size > 0 ? bytes : NULL, size)));
    return database_commit(db, err);
}

static int64_t count_items(struct database *db)
{
    return database_integer(db, "SELECT count(*) FROM item", NULL, -1);
}

static int fail_at_zero(void *countdown)
{
    return --*(int *)countdown == 0 ? SQLITE_IOERR : SQLITE_OK;
}

TEST(a_transaction_is_whole_or_nothing_wherever_it_fails)
{
    struct database *db = open_store(*state, "a.db", DATABASE_WRITE);
    struct error err;
    int countdown;
    database_inject(db, fail_at_zero, &countdown);
    for (int failing = 1; failing <= 4; failing++) {
        countdown = failing;
        assert_fails(add_items(db, 3, 0, &err), &err, "a.db");
        assert_int_equal(count_items(db), 0);
    }
    assert_ok(add_items(db, 3, 0, &err), &err);
    assert_int_equal(count_items(db), 3);
    assert_int_equal(database_integer(db, "PRAGMA synchronous", NULL, 0), 2);
    database_close(db);
}

TEST(a_full_store_says_so_and_recovers)
{
    struct database *db = open_store(*state, "a.db", DATABASE_UNSYNCED);
    struct error err;
    database_run(db, "PRAGMA max_page_count = 5", NULL);
    assert_fails(add_items(db, 9, 10000, &err), &err, "the disk is full");
    assert_int_equal(database_fault(db), DATABASE_FULL);
    database_run(db, "PRAGMA max_page_count = 1000", NULL);
    assert_ok(add_items(db, 9, 10000, &err), &err);
    database_close(db);
}

TEST(a_corrupt_store_is_told_from_a_later_one)
{
    const char *path = scratch_write(*state, "a.db", "This was a database until the power failed.");
    enum database_fault fault;
    struct error err;
    assert_null(database_open(path, &schema, DATABASE_VERIFY, &fault, &err));
    assert_int_equal(fault, DATABASE_CORRUPT);
    assert_ok(database_set_aside(path, &err), &err);
    assert_contains(scratch_read(*state, "a.db.corrupt"), "power");

    struct database_schema later = schema;
    later.version = 2;
    database_close(database_open(path, &later, DATABASE_UNSYNCED, NULL, &err));
    assert_fails(database_open(path, &schema, DATABASE_WRITE, &fault, &err), &err, "upgrade");
    assert_int_equal(fault, DATABASE_FAILED);
}

TEST(a_backup_beside_a_writer_holds_what_was_committed)
{
    struct database *writer = open_store(*state, "a.db", DATABASE_UNSYNCED);
    struct error err;
    assert_ok(add_items(writer, 2, 5, &err), &err);
    database_begin(writer);
    database_run(writer, "DELETE FROM item", NULL);
    struct database *reader = open_store(*state, "a.db", DATABASE_READ);
    assert_fails(database_backup(reader, scratch_path(*state, "a.db"), &err), &err, "the store itself");
    assert_ok(database_backup(reader, scratch_path(*state, "copy.db"), &err), &err);
    struct database *copy = open_store(*state, "copy.db", DATABASE_READ);
    assert_int_equal(count_items(copy), 2);
    database_close(copy);
    database_close(reader);
    database_close(writer);
}

TEST(a_folder_has_one_holder)
{
    const char *path = scratch_path(*state, "new/state");
    struct error err;
    struct folder_lock *lock = folder_lock(path, &err);
    assert_ok(lock, &err);
    assert_true(folder_is_locked(path));
    assert_fails(folder_lock(path, &err), &err, "in use by another daemon");
    folder_unlock(lock);
    assert_false(folder_is_locked(path));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_transaction_is_whole_or_nothing_wherever_it_fails),
        SCRATCH_TEST(a_full_store_says_so_and_recovers),
        SCRATCH_TEST(a_corrupt_store_is_told_from_a_later_one),
        SCRATCH_TEST(a_backup_beside_a_writer_holds_what_was_committed),
        SCRATCH_TEST(a_folder_has_one_holder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
