/* The receiver's SQLite store: every statement that touches it is here.
 *
 * A commit rewrites one row a station, which holds its open segment and open days. The other tables only
 * grow, so the cost of a commit does not depend on how much history there is. Stations and segments carry a
 * checksum, so that damage is an error and never a wrong forecast. */
#pragma once

#include "receiver/batch.h"
#include "store/database.h"

enum { ARCHIVE_MAX_STATIONS = 1000000 };

/* The caller frees it. */
char *archive_path(const char *state_folder);

struct database *archive_open(const char *state_folder, enum database_mode mode, enum database_fault *fault,
                              struct error *err);

/* The same for a backup. */
struct database *archive_open_file(const char *path, enum database_mode mode, enum database_fault *fault,
                                   struct error *err);

/* All of it or nothing. */
bool archive_write(struct database *db, const struct batch *batch, struct error *err);

/* Deletes a station and its history. */
bool archive_forget(struct database *db, const char *name, struct error *err);

/* Gives `take` each station, with its reference. One whose row is damaged is rebuilt from its sealed history,
 * and its sender supplies the rest. */
bool archive_load_stations(struct database *db, model_finder *find,
                           void (*take)(void *context, struct station *station), void *context,
                           struct error *err);

/* Appends the model's file to `file`, which stays empty if the store has none. */
bool archive_read_model(struct database *db, uint64_t id, struct buffer *file, struct error *err);

/* Sealed segments from a number on, before the snapshot's open one, that have readings in a range of times.
 */
struct segment_search {
    const struct station *station;
    int64_t number;
    int64_t from_s, to_s; /* inclusive */
};

/* Reads the first one's model and bytes, and sets search->number to it: to the open segment's, leaving
 * `segment` alone, if there is none. */
bool archive_read_segment(struct database *db, struct segment_search *search, struct segment *segment,
                          struct error *err);

/* Appends their models' ids to `ids`, each once, as uint64_t. */
bool archive_list_models(struct database *db, const struct segment_search *search, struct buffer *ids,
                         struct error *err);

/* The number of the last sealed segment that clients had begun to get by `time_s`, or 0. */
int64_t archive_segment_served_at(struct database *db, const struct station *station, int64_t time_s);

/* The caller frees the arrays of both, also after a failure. */
struct day_list {
    struct tally *days; /* oldest first; days on which nothing happened are left out */
    size_t count;
};

struct gap_list {
    struct gap *gaps; /* newest first */
    size_t count;
};

/* The newest `limit` days from `first_day` to `last_day`. */
bool archive_read_days(struct database *db, const struct station *station, int64_t first_day,
                       int64_t last_day, size_t limit, struct day_list *list, struct error *err);

bool archive_read_gaps(struct database *db, const struct station *station, size_t limit,
                       struct gap_list *list, struct error *err);
