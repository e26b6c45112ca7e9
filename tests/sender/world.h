/* One station and one receiver in one process: their real logic, input files and SQLite stores, with buffers
 * for a network and a variable for a clock. A test makes the moves; a broken promise fails it. */
#pragma once

#include "queue_decoding.h"

#include "base/random.h"
#include "receiver/ingest.h"
#include "sender/producer.h"
#include "support/scratch.h"

/* One direction of a connection holds what was written and has not yet arrived. */
struct wire {
    struct buffer up, down;
    struct frame_reader at_receiver, at_sender;
    struct ingest_session *session;
    bool sender_open, receiver_open;
};

struct world {
    struct random rng;
    struct scratch *scratch;
    int64_t now_s;
    const struct model *model;
    const struct buffer *model_file;
    struct rule rule;

    const char *text; /* all that the logger will ever write */
    size_t written, files;
    char *log_path;

    struct inlet *inlet;
    struct producer *producer;
    struct dispatch dispatch;
    struct ingest *ingest;
    struct wire wires[2]; /* the receiver may not yet know that the one before is dead */
    struct wire *wire;
    double sender_write_failures, receiver_write_failures; /* chances */

    struct predictions produced; /* by every life of the sender, as far as its queue could be read back */
    bool corrupted;
    size_t outcomes[DISPATCH_NONSENSE + 1], failed_writes;
};

void world_start(struct world *world);
void world_end(struct world *world);

void world_log(struct world *world, size_t bytes);
void world_log_to_new_file(struct world *world);
void world_install_model(struct world *world);

void world_read_input(struct world *world);
void world_connect(struct world *world);
void world_write(struct world *world, struct dispatch_wish wish);
void world_carry_up(struct world *world, struct wire *wire, size_t bytes);
void world_commit_receiver(struct world *world);
void world_carry_down(struct world *world, size_t bytes);
void world_cut(struct world *world);

/* `meddle`, unless NULL, is given the store's path while the daemon is down. */
typedef void world_meddler(struct world *world, const char *store);
void world_kill_sender(struct world *world, world_meddler *meddle);
void world_kill_receiver(struct world *world, world_meddler *meddle);

world_meddler world_back_up, world_restore, world_erase, world_corrupt;

/* Stops the faults, closes the last block and delivers all that is left. */
void world_settle(struct world *world);

/* What the receiver has stored. Returns the gaps that it has counted. */
uint64_t world_received(struct world *world, struct predictions *received);
