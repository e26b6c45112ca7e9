/* The receiver without sockets, threads or clocks: messages in, commits and answers out.
 *
 * Messages change each station's private copy at once. A commit stores all that changed, publishes the new
 * snapshots to the fleet, and only then releases the answers. If it fails, the stations concerned go back to
 * what is committed and their sessions are dropped unanswered; the senders come again.
 *
 * One thread calls everything here, except ingest_write_commit(). */
#pragma once

#include "link/frame.h"
#include "receiver/fleet.h"
#include "store/database.h"

struct ingest;

/* The state folder must exist; locking it is the caller's job. A corrupt store is set aside. */
struct ingest *ingest_open(const char *state_folder, const char *models_folder, enum database_mode mode,
                           struct error *err);

/* For a store that turned out corrupt while it was open. Close it first. */
bool ingest_set_store_aside(const char *state_folder, const char *reason, struct error *err);

/* Commits nothing, and frees any sessions that are left. Release every snapshot first. */
void ingest_close(struct ingest *ingest);

struct fleet *ingest_fleet(struct ingest *ingest);

/* The writing connection. Do not use it while a commit is being written. */
struct database *ingest_database(struct ingest *ingest);

/* Looks for added, replaced and revoked models. Unless forced, only if the folder has changed. */
void ingest_rescan_models(struct ingest *ingest, bool force);

/* How a session reaches its sender. Neither may call back into ingest. */
struct ingest_link {
    /* Whole frames of Slipcast__Answer. After `close`, or drop(), the session ignores messages. */
    void (*answer)(void *context, const struct buffer *frames, bool close);
    /* The session was evicted, or its commit failed: cut the connection. */
    void (*drop)(void *context);
};

struct ingest_session;

/* For an authenticated connection. Drops the station's older session. `link` must outlive the session. */
struct ingest_session *ingest_connect(struct ingest *ingest, const char *name, const struct ingest_link *link,
                                      void *context, int64_t now_s);

void ingest_message(struct ingest_session *session, const Slipcast__Upstream *message, int64_t now_s);

/* Adds bytes that the connection has cost. */
void ingest_count(struct ingest_session *session, struct traffic traffic, int64_t now_s);

/* Frees the session, however the connection ended. */
void ingest_disconnect(struct ingest_session *session);

/* Has the next commit delete the history before a time, for at most `count` stations after `id`.
 * Returns the id to go on from, or 0 after the last. */
int64_t ingest_prune(struct ingest *ingest, int64_t before_s, int64_t id, size_t count);

/* Roughly the memory that waits for the next commit; 0 if there is nothing to commit. */
size_t ingest_pending_bytes(const struct ingest *ingest);

/* A commit in three steps, one commit at a time. The middle one may run on another thread while this one goes
 * on taking messages. The last returns the number of blocks committed, or -1 with the error. */
void ingest_begin_commit(struct ingest *ingest);
void ingest_write_commit(struct ingest *ingest);
int64_t ingest_end_commit(struct ingest *ingest, struct error *err);

/* The three in one. */
bool ingest_commit(struct ingest *ingest, struct error *err);
